/* SPDX-License-Identifier: BSD-3-Clause */
/* Signs, checks and passes on the notices of draining routers, and marks the paths across them. */
#include <stdlib.h>

#include "inband/drain.h"

#define PURPOSE "pathval 2 drain"

#define PACKETS_EACH_TICK 64U /* so that set-up keeps room in the queue */
#define STOP_REPEATS 4U

/* A notice may take this long to cross the network, beside the skew. */
#define LIFE_NS (2 * PV_NS_PER_S)

/* One router cannot flood the network, and one neighbor cannot keep the agent checking. */
#define NOTICE_RATE pv_rate_of(8, 16)
#define CHECK_RATE pv_rate_of(500, 128)

static struct pv_drain_node *state_of(const struct pv_drain *drain, const struct pv_net_node *node)
{
	return &drain->nodes[node - drain->ctx->config->network.nodes];
}

struct pv_drain_node *pv_drain_nodes_new(const struct pv_drain *drain,
					 const struct pv_config *config)
{
	const struct pv_network *network = &config->network;
	struct pv_drain_node *nodes = calloc(network->n_nodes, sizeof(*nodes));

	for (size_t i = 0; nodes != NULL && i < drain->n_nodes; i++) {
		const struct pv_net_node *node =
			pv_network_node_with_id(network, drain->nodes[i].id);

		if (node != NULL)
			nodes[node - network->nodes] = drain->nodes[i];
	}
	for (size_t i = 0; nodes != NULL && i < network->n_nodes; i++) {
		nodes[i].id = network->nodes[i].id;
		nodes[i].links_left = 0;
	}
	return nodes;
}

void pv_drain_mark_paths(struct pv_drain *drain)
{
	const struct pv_node_settings *settings = &drain->ctx->config->settings;

	for (size_t i = 0; i < drain->paths->count; i++) {
		struct pv_path_state *state = &drain->paths->of[i];
		const struct pv_path *path = &state->remote->path;
		const bool was_drained = state->drained_hop != 0;

		state->drained_hop = 0;
		for (unsigned int hop = path->hops - 1; hop > 0; hop--)
			if (state_of(drain, path->node[hop])->draining)
				state->drained_hop = hop;
		/* The router may be restarting, so traffic returns only after fresh answers. */
		if (was_drained && state->drained_hop == 0 && settings->probe_interval_ns != 0)
			pv_path_state_owe_answers(state, settings);
	}
}

/* Moves traffic off the paths across @router, which has begun to drain, and logs the outcome. */
static void move_paths(struct pv_drain *drain, const struct pv_net_node *router)
{
	struct pv_agent_context *ctx = drain->ctx;
	const char *example = NULL;
	size_t crossing = 0, staying = 0;

	for (size_t i = 0; i < drain->paths->count; i++) {
		struct pv_path_state *state = &drain->paths->of[i];
		const struct pv_path *path = &state->remote->path;
		const int hop = pv_path_hop_of(path, router);

		if (!path->backup)
			pv_failover_choose(ctx, state);
		if (hop <= 0 || hop == (int)path->hops)
			continue;
		crossing++;
		if (pv_failover_carries(state) != 0 && staying++ == 0)
			example = path->name;
	}
	if (staying != 0)
		pv_agent_tell(ctx,
			      "warning: %s is draining, but the traffic of '%s'%s stays on it, "
			      "since no backup can take it",
			      router->name, example, staying > 1 ? " and other paths" : "");
	else if (crossing != 0)
		pv_agent_tell(ctx, "%s is draining, and no traffic of this source crosses it now",
			      router->name);
}

static void set_draining(struct pv_drain *drain, const struct pv_net_node *router, bool draining)
{
	bool crossed = false;

	if (state_of(drain, router)->draining == draining)
		return;
	state_of(drain, router)->draining = draining;
	for (size_t i = 0; i < drain->paths->count; i++) {
		const struct pv_path_state *state = &drain->paths->of[i];

		crossed |= state->drained_hop != 0 &&
			   state->remote->path.node[state->drained_hop] == router;
	}
	pv_drain_mark_paths(drain);
	if (draining)
		move_paths(drain, router);
	else if (crossed)
		pv_agent_tell(drain->ctx,
			      "%s is no longer draining; traffic returns once probes pass it",
			      router->name);
}

/* Records the latest @notice of @node, and has it sent on all links but @interface. */
static void record(struct pv_drain *drain, struct pv_drain_node *node,
		   const struct pv_drain_notice *notice, uint16_t interface)
{
	node->notice = *notice;
	node->interface = interface;
	node->heard_ns = drain->ctx->now_ns;
	/* Links that are still waiting for the notice before keep their turn. */
	if (node->links_left == 0)
		node->links_left = drain->ctx->config->port_config.n_links;
	drain->busy = true;
}

static struct pv_span signed_part(const struct pv_drain_notice *notice)
{
	return (struct pv_span){ (const uint8_t *)notice,
				 offsetof(struct pv_drain_notice, signature) };
}

/* Returns the time of the latest notice of @node, or 0 if the clocks have been set back since. */
static uint64_t latest_time(const struct pv_agent_context *ctx, const struct pv_drain_node *node)
{
	const uint64_t time_ns = pv_get64(&node->notice.time_ns);

	return time_ns <= ctx->now_ns + ctx->config->network.timing.skew_ns ? time_ns : 0;
}

static void announce(struct pv_drain *drain)
{
	const struct pv_agent_context *ctx = drain->ctx;
	struct pv_drain_node *self = state_of(drain, ctx->config->self);
	struct pv_drain_notice notice = { .draining = ctx->node->state.draining };
	struct pv_writer out = { notice.signature, sizeof(notice.signature), 0, false };

	pv_put32(&notice.router, self->id);
	pv_put64(&notice.time_ns, PV_MAX(ctx->now_ns, latest_time(ctx, self) + 1));
	pv_sign(&out, &ctx->node->identity, PURPOSE, NULL, signed_part(&notice));
	record(drain, self, &notice, 0);
}

int pv_drain_set(struct pv_drain *drain, bool draining, struct pv_error *error)
{
	struct pv_agent_context *ctx = drain->ctx;

	if (!pv_config_has_role(ctx->config, PV_ROLE_ROUTER))
		return pv_fail(error, EINVAL,
			       "%s is no router, and a path cannot avoid its own ends",
			       ctx->config->self->name);
	if (ctx->node->state.draining == draining)
		return 0;
	ctx->node->state.draining = draining;
	ctx->node->changed = true;
	drain->since_ns = ctx->now_ns;
	drain->repeats = draining ? 0 : STOP_REPEATS;
	announce(drain);
	pv_agent_log(ctx, draining ? "draining: the sources are asked to avoid this router"
				   : "no longer draining");
	return 0;
}

/*
 * Takes in a @notice from the link on @interface. Returns the counter of why it did not, or NULL.
 */
static uint64_t *hear(struct pv_drain *drain, const struct pv_drain_notice *notice,
		      uint16_t interface)
{
	struct pv_agent_context *ctx = drain->ctx;
	const struct pv_network *network = &ctx->config->network;
	const struct pv_node_link *link = pv_snapshot_link(&ctx->node->state, interface);
	const struct pv_net_node *router =
		pv_network_node_with_id(network, pv_get32(&notice->router));
	const struct pv_net_node *neighbor =
		link != NULL ? pv_network_node_with_id(network, link->peer_id) : NULL;
	const uint64_t time_ns = pv_get64(&notice->time_ns), skew_ns = network->timing.skew_ns;
	struct pv_drain_node *node;

	if (router == NULL || router->revoked || neighbor == NULL || notice->draining > 1)
		return &ctx->counters.invalid;
	node = state_of(drain, router);
	if (time_ns > ctx->now_ns + skew_ns ||
	    time_ns < pv_time_before(ctx->now_ns, skew_ns + LIFE_NS))
		return &ctx->counters.replayed;
	/* Copies arrive by every way through the network. */
	if (router == ctx->config->self || time_ns <= latest_time(ctx, node))
		return NULL;
	/* Only a notice with the right signature uses up the router's rate. */
	if (!pv_rate_limit_allows(&node->notices, NOTICE_RATE, ctx->now_ns) ||
	    !pv_rate_limit_take(&state_of(drain, neighbor)->checks, CHECK_RATE, ctx->now_ns))
		return &ctx->counters.limited;
	if (!pv_verify(&router->key, PURPOSE, NULL,
		       (struct pv_span){ (const uint8_t *)notice, sizeof(*notice) }))
		return &ctx->counters.invalid;
	(void)pv_rate_limit_take(&node->notices, NOTICE_RATE, ctx->now_ns);
	record(drain, node, notice, interface);
	set_draining(drain, router, notice->draining);
	return NULL;
}

bool pv_drain_take(struct pv_drain *drain, const struct pv_agent_packet *packet)
{
	const struct pv_piece *piece = (const struct pv_piece *)packet->bytes.data;
	uint64_t *refusals = &drain->ctx->counters.invalid;

	if (piece->count != 0 || piece->index != PV_DRAIN_NOTICE)
		return false;
	if (pv_get16(&piece->common.payload_len) == sizeof(struct pv_drain_notice) &&
	    pv_piece_has_its_payload(piece))
		refusals =
			hear(drain, (const struct pv_drain_notice *)(piece + 1), packet->interface);
	if (refusals != NULL)
		++*refusals;
	return true;
}

/* Sends the notice of @node on its next link. Returns false if there is no room now. */
static bool pass_on(const struct pv_agent_context *ctx, const struct pv_drain_node *node)
{
	const struct pv_link_config *to = &ctx->config->port_config.links[node->links_left - 1];
	const struct pv_node_link *link = pv_snapshot_link(&ctx->node->state, to->form.interface);
	struct {
		struct pv_piece piece;
		struct pv_drain_notice notice;
	} out = { { .index = PV_DRAIN_NOTICE }, node->notice };
	/* Each notice has another flow, so that all replicas of a router get some. */
	const struct pv_agent_packet packet = {
		.bytes = { (const uint8_t *)&out, sizeof(out) },
		.interface = to->form.interface,
		.flow = (uint16_t)pv_load(node->notice.signature, 2),
	};

	if (link == NULL || to->form.interface == node->interface || to->peer_id == node->id)
		return true;
	pv_piece_finish(&out.piece, sizeof(out.notice), ctx->node, ctx->config->self->id, link,
			ctx->now_ns);
	return ctx->io.send(ctx->io.context, &packet);
}

void pv_drain_tick(struct pv_drain *drain)
{
	const struct pv_agent_context *ctx = drain->ctx;
	const bool speaks = ctx->node->state.draining || drain->repeats != 0;
	unsigned int room = PACKETS_EACH_TICK;

	/* These differences wrap if the clock steps back, which also makes them due. */
	if (speaks &&
	    ctx->now_ns - state_of(drain, ctx->config->self)->heard_ns >= PV_DRAIN_REPEAT_NS) {
		drain->repeats -= drain->repeats != 0;
		announce(drain);
	}
	if (!drain->busy)
		return;
	drain->busy = false;
	for (size_t i = 0; i < drain->n_nodes; i++) {
		struct pv_drain_node *node = &drain->nodes[i];

		for (; node->links_left != 0 && room != 0 && pass_on(ctx, node); room--)
			node->links_left--;
		if (ctx->now_ns - node->heard_ns >= PV_DRAIN_HOLD_NS)
			set_draining(drain, &ctx->config->network.nodes[i], false);
		drain->busy |= node->draining || node->links_left != 0;
	}
}
