/* SPDX-License-Identifier: BSD-3-Clause */
/* Puts the agent together from its parts, and hands each packet and each tick to them. */
#include <stdlib.h>

#include "core/node_update.h"
#include "inband/agent.h"
#include "inband/health.h"
#include "inband/peer_health.h"
#include "inband/renewal.h"
#include "inband/return_paths.h"
#include "util/memory.h"

/* How often the agent looks for sessions that have run out. */
#define SWEEP_NS (250 * PV_NS_PER_MS)

/* The most paths that one tick looks at. A source with more gets round them in several ticks. */
#define PATHS_EACH_TICK 512U

/* Replaces the tables whose sizes depend on the configuration. If it fails, nothing has changed. */
static int configure(struct pv_agent *agent, const struct pv_config *config,
		     const struct pv_node *node)
{
	const bool provisioned = agent->paths.count != 0 && agent->ctx.config->session_file != NULL;
	struct pv_asker_limits *askers = calloc(config->network.n_nodes, sizeof(*askers));
	struct pv_link_limits *links = calloc(node->state.n_interfaces, sizeof(*links));
	uint32_t *return_paths = calloc(config->n_remotes + 1, sizeof(*return_paths));
	const size_t n_lists =
		(config->port_config.n_routes - config->n_remotes) / PV_RETURN_ROUTES;
	struct pv_return_list *lists[2] = { calloc(n_lists + 1, sizeof(**lists)),
					    calloc(n_lists + 1, sizeof(**lists)) };
	struct pv_drain_node *drain_nodes = pv_drain_nodes_new(&agent->drain, config);
	struct pv_path_states paths;
	const bool made = pv_path_states_init(&paths, config, &agent->paths, provisioned) == 0 &&
			  askers != NULL && links != NULL && return_paths != NULL &&
			  lists[0] != NULL && lists[1] != NULL && drain_nodes != NULL;

	if (made) {
		for (size_t i = 0; i < config->n_remotes; i++)
			return_paths[i] = PV_NO_SESSION;
		agent->ctx.config = config;
		PV_SWAP(agent->ctx.askers, askers);
		PV_SWAP(agent->admission.links, links);
		PV_SWAP(agent->return_paths, return_paths);
		PV_SWAP(agent->return_lists[0], lists[0]);
		PV_SWAP(agent->return_lists[1], lists[1]);
		PV_SWAP(agent->paths, paths);
		PV_SWAP(agent->drain.nodes, drain_nodes);
		agent->drain.n_nodes = config->network.n_nodes;
		pv_drain_mark_paths(&agent->drain);
	}
	free(drain_nodes);
	free(askers);
	free(links);
	free(return_paths);
	free(lists[0]);
	free(lists[1]);
	pv_path_states_clear(&paths);
	return made ? 0 : -ENOMEM;
}

/* At a destination: decides again which session each route takes, if that may have changed. */
static void choose_return_paths(struct pv_agent *agent)
{
	if (agent->sessions.routes_stale &&
	    pv_config_has_role(agent->ctx.config, PV_ROLE_DESTINATION))
		pv_return_paths_choose(&agent->sessions, agent->return_paths);
	if (agent->sessions.routes_stale && agent->ctx.config->requirements.count != 0) {
		pv_return_paths_list(&agent->sessions, agent->return_lists[1],
				     agent->return_lists[0]);
		PV_SWAP(agent->return_lists[0], agent->return_lists[1]);
	}
	agent->sessions.routes_stale = false;
}

/* At a source: fails over and sends probes, for the next paths, as far as there is room. */
static void watch_paths(struct pv_agent *agent)
{
	for (size_t left = PV_MIN(agent->paths.count, PATHS_EACH_TICK); left > 0;
	     left--, agent->next_probed++) {
		struct pv_path_state *path =
			&agent->paths.of[agent->next_probed % agent->paths.count];
		const struct pv_session *session =
			pv_snapshot_session(&agent->ctx.node->state, path->index);

		if (!path->remote->path.backup)
			pv_failover_choose(&agent->ctx, path);
		if (session != NULL &&
		    !pv_health_tick(
			    &agent->sessions, path, pv_failover_carries(path),
			    pv_transport_link_mtu(agent->exchange.transport, session->egress)))
			break;
	}
}

/* At a source: asks for the sessions that are due, among the next paths. */
static void renew_paths(struct pv_agent *agent)
{
	const size_t count = agent->ctx.config->session_file == NULL ? agent->paths.count : 0;

	/* It waits where the rate is used up, so that failing paths cannot take all of it. */
	for (size_t left = PV_MIN(count, PATHS_EACH_TICK); left > 0; left--, agent->next_path++)
		if (!pv_renewal_tick(&agent->exchange, &agent->paths.of[agent->next_path % count]))
			break;
}

/* After a step back of the clock: moves recorded times back, and asks again for what failed. */
static void forget_future(struct pv_agent *agent)
{
	const uint64_t now_ns = agent->ctx.now_ns;
	const struct pv_session *session;

	PV_FOR_EACH_SESSION(session, &agent->ctx.node->state) {
		struct pv_session_state *state = &agent->sessions.of[session->index];

		state->charter_ns = PV_MIN(state->charter_ns, now_ns);
	}
	for (struct pv_path_state *path = agent->paths.of;
	     path < agent->paths.of + agent->paths.count; path++) {
		path->granted_ns = PV_MIN(path->granted_ns, now_ns);
		path->searched_ns = PV_MIN(path->searched_ns, now_ns);
		if (path->waiting)
			pv_path_state_start_over(path);
	}
}

struct pv_agent *pv_agent_new(const struct pv_config *config, struct pv_node *node,
			      const struct pv_agent_io *io, struct pv_error *error)
{
	struct pv_agent *agent = pv_secret_new(sizeof(*agent));

	if (agent != NULL) {
		agent->ctx = (struct pv_agent_context){ .node = node, .io = *io };
		agent->sessions.ctx = agent->exchange.ctx = agent->drain.ctx = &agent->ctx;
		agent->sessions.paths = agent->drain.paths = &agent->paths;
		agent->sessions.of = pv_secret_new(pv_snapshot_session_room(&node->state) *
						   sizeof(*agent->sessions.of));
		agent->exchange.sessions = &agent->sessions;
		agent->exchange.transport = pv_transport_new(&agent->ctx);
		agent->admission.exchange = &agent->exchange;
	}
	if (agent == NULL || agent->sessions.of == NULL || agent->exchange.transport == NULL ||
	    pv_set_cache_reserve(&agent->admission.recent, PV_ADMISSION_RECENT,
				 config->settings.grows_on_demand) < 0 ||
	    configure(agent, config, node) < 0) {
		(void)pv_fail_memory(error);
		pv_agent_free(agent);
		return NULL;
	}
	pv_session_states_start(&agent->sessions);
	choose_return_paths(agent);
	return agent;
}

void pv_agent_free(struct pv_agent *agent)
{
	if (agent == NULL)
		return;
	free(agent->ctx.askers);
	free(agent->drain.nodes);
	free(agent->admission.links);
	free(agent->return_paths);
	free(agent->return_lists[0]);
	free(agent->return_lists[1]);
	pv_path_states_clear(&agent->paths);
	pv_transport_free(agent->exchange.transport);
	pv_set_cache_clear(&agent->admission.recent);
	pv_secret_free(agent->sessions.of);
	pv_secret_free(agent);
}

int pv_agent_reconfigure(struct pv_agent *agent, const struct pv_config *config,
			 struct pv_node *next, uint64_t now_ns, struct pv_error *error)
{
	agent->ctx.now_ns = now_ns;
	if (pv_session_states_check_room(&agent->sessions, config, next, error) < 0)
		return -ENOSPC;
	if (configure(agent, config, next) < 0)
		return pv_fail_memory(error);
	pv_node_reconfigure(agent->ctx.node, next);
	pv_session_states_reload(&agent->sessions, next);
	choose_return_paths(agent);
	for (size_t i = 0; i < agent->paths.count; i++)
		if (!config->remotes[i].path.backup)
			pv_failover_choose(&agent->ctx, &agent->paths.of[i]);
	return 0;
}

/* Returns the path that a source's @session belongs to. */
static struct pv_path_state *path_of(const struct pv_agent *agent, const struct pv_session *session)
{
	return &agent->paths.of[agent->sessions.of[session->index].remote];
}

/* Takes a question at a destination, or an answer at a source. Its value is @carries. */
static void hear_probe(struct pv_agent *agent, const struct pv_session *session,
		       struct pv_span payload, uint32_t carries)
{
	const struct pv_tagged_probe *tagged =
		pv_probe_verify(payload, session, agent->ctx.node->aes);
	struct pv_session_states *states = &agent->sessions;
	const enum pv_probe_trust trust = pv_probing_check(states, session, tagged);

	if (trust == PV_PROBE_REJECTED)
		return;
	if (session->hop == 0) {
		struct pv_path_state *path = path_of(agent, session);

		pv_health_hear_answer(states, path, tagged, pv_failover_carries(path) != 0);
		return;
	}
	pv_return_paths_hear(states, session->index, carries, trust == PV_PROBE_PROVEN);
	pv_session_states_note_fallback(states, session->index,
					tagged != NULL ? pv_get32(&tagged->older_id)
						       : session->source_id);
	if (tagged != NULL)
		pv_peer_health_hear(states, session->index, tagged);
}

static void take_probe(struct pv_agent *agent, const struct pv_agent_packet *packet)
{
	const struct pv_session *session =
		pv_snapshot_session(&agent->ctx.node->state, packet->session);
	const bool source = session != NULL && session->hop == 0;
	const struct pv_other_messages *other = &agent->ctx.other;
	struct pv_reader in = { packet->bytes, false };
	const uint64_t type = pv_read_number(&in, 1), value = pv_read_number(&in, 8);

	/* The index may have gone to a session that only passes here, while the probe waited. */
	if (in.failed || (session != NULL && !pv_session_ends_here(session)))
		return;
	if (!source && pv_config_has_role(agent->ctx.config, PV_ROLE_DESTINATION) &&
	    type == PV_PROBE_REQUEST) {
		pv_admission_check_sealed(&agent->admission, session, packet->interface, in.left);
	} else if (session != NULL && type == PV_PROBE_MESSAGE && other->take != NULL) {
		other->take(other->context, in.left, packet->interface, packet->session);
	} else if (session != NULL && type == (source ? PV_PROBE_ANSWER : PV_PROBE_QUESTION)) {
		hear_probe(agent, session, packet->bytes, (uint32_t)value);
	} else if (session != NULL && source && type == PV_PROBE_GRANT &&
		   session->protocol->retroactive) {
		pv_path_state_granted(&agent->ctx, path_of(agent, session), value,
				      path_of(agent, session)->asked_ns);
	} else if (session != NULL && source) {
		const struct pv_tagged_probe *tagged =
			pv_probe_verify(packet->bytes, session, agent->ctx.node->aes);

		if (tagged != NULL)
			pv_health_hear_other(&agent->ctx, path_of(agent, session), tagged);
	}
}

void pv_agent_take(struct pv_agent *agent, const struct pv_agent_packet *packet, uint64_t now_ns)
{
	const struct pv_other_messages *other = &agent->ctx.other;
	struct pv_span message;

	agent->ctx.now_ns = now_ns;
	if (!packet->probe && pv_drain_take(&agent->drain, packet))
		return;
	if (packet->probe)
		take_probe(agent, packet);
	else if (!pv_transport_take(agent->exchange.transport, packet, &message))
		agent->ctx.counters.invalid++;
	else if (message.len != 0 && message.data[0] >= PV_STEP_OTHER && other->take != NULL)
		other->take(other->context, message, packet->interface, PV_NO_SESSION);
	else if (message.len != 0)
		pv_admission_check(&agent->admission, packet->interface, message);
}

void pv_agent_tick(struct pv_agent *agent, uint64_t now_ns)
{
	const struct pv_session *session;

	agent->ctx.now_ns = now_ns;
	if (pv_clock_watch_tick(&agent->clock, &agent->ctx))
		forget_future(agent);
	pv_exchange_tick(&agent->exchange);
	if (now_ns - agent->swept_ns >= SWEEP_NS) {
		agent->swept_ns = now_ns;
		PV_FOR_EACH_SESSION(session, &agent->ctx.node->state) {
			pv_peer_health_check(&agent->sessions, session->index);
			pv_return_paths_expire(&agent->sessions, session->index);
			pv_session_states_expire(&agent->sessions, session);
		}
	}
	pv_drain_tick(&agent->drain);
	choose_return_paths(agent);
	watch_paths(agent);
	renew_paths(agent);
}

const struct pv_session *pv_agent_route(const struct pv_agent *agent, size_t index)
{
	const struct pv_agent_context *ctx = &agent->ctx;

	if (index >= ctx->config->n_remotes) {
		const size_t at = index - ctx->config->n_remotes;
		const struct pv_return_list *list = &agent->return_lists[0][at / PV_RETURN_ROUTES];

		return at % PV_RETURN_ROUTES < list->count
			       ? pv_snapshot_session(&ctx->node->state,
						     list->of[at % PV_RETURN_ROUTES].index)
			       : NULL;
	}
	return index < ctx->config->n_paths
		       ? pv_path_state_session(ctx, agent->paths.of[index].carrier)
		       : pv_snapshot_session(&ctx->node->state, agent->return_paths[index]);
}

/* Binds the routes of remote @index and, for a backup, those back to its main path. */
static void bind_route(const struct pv_agent *agent, struct pv_route *routes, size_t index)
{
	const struct pv_config *config = agent->ctx.config;

	if (index >= config->n_paths && config->requirements.count != 0) {
		const size_t first = pv_prefix_rules_returns(config->port_config.rules, index);

		for (size_t i = first; i < first + PV_RETURN_ROUTES; i++)
			routes[i].session = pv_agent_route(agent, i);
	}
	do
		routes[index].session = pv_agent_route(agent, index);
	while (config->remotes[index--].path.backup);
}

void pv_agent_bind_routes(struct pv_agent *agent, struct pv_route *routes, bool all,
			  const struct pv_index_set *changed_sessions)
{
	const size_t count = agent->ctx.config->n_remotes;
	uint64_t *recent = agent->ctx.rerouted[0], *earlier = agent->ctx.rerouted[1];

	for (uint32_t i = 0; i < changed_sessions->count; i++) {
		const size_t remote = agent->sessions.of[changed_sessions->indexes[i]].remote;

		recent[remote / 64] |= UINT64_C(1) << remote % 64;
	}
	for (size_t word = 0; word * 64 < count; word++) {
		uint64_t bits = all ? UINT64_MAX : recent[word] | earlier[word];

		for (size_t i = word * 64; bits != 0 && i < count; i++, bits >>= 1)
			if (bits & 1)
				bind_route(agent, routes, i);
		earlier[word] = recent[word];
		recent[word] = 0;
	}
}

int pv_agent_drain(struct pv_agent *agent, bool draining, uint64_t now_ns, struct pv_error *error)
{
	agent->ctx.now_ns = now_ns;
	return pv_drain_set(&agent->drain, draining, error);
}

int pv_agent_fetch_keys(struct pv_agent *agent, const struct pv_path *path, uint64_t epoch,
			uint64_t now_ns, struct pv_error *error)
{
	agent->ctx.now_ns = now_ns;
	return pv_exchange_fetch_keys(&agent->exchange, path, epoch, error);
}
