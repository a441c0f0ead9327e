/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks, answers and passes on the messages of measurements, within fixed memory and rates. */
#include <stdlib.h>

#include "inband/probe.h"
#include "locate/responder.h"
#include "util/memory.h"

/* A link's limit comes before any signature is verified, and a source's after its own is. */
#define LINK_RATE pv_rate_of(200, 200)
#define SOURCE_RATE pv_rate_of(20, 40)

#define RECENT_QUESTIONS 1024

/* How long a slot that does not count is kept from other sources. */
#define LINGER_NS (10 * PV_NS_PER_S)

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_EACH_SLOT(slot, responder)                            \
	for (struct pv_responder_slot *slot = (responder)->slots; \
	     slot < (responder)->slots + PV_RESPONDER_SLOTS; slot++)
/* NOLINTEND(bugprone-macro-parentheses) */

_Static_assert(offsetof(struct pv_tagged_probe, time_ns) == PV_TRIAL_TIME_OFFSET, "wire offset");
_Static_assert(PV_CENSUS_EPOCHS >= PV_LOCATE_MAX_SECONDS + 3, "an epoch lasts a second or more");

int pv_responder_init(struct pv_responder *responder)
{
	/* A reload may add any interface. The pages of those that no link has take no memory. */
	responder->links = calloc(UINT16_MAX + 1, sizeof(*responder->links));
	if (responder->links == NULL)
		return -ENOMEM;
	return pv_set_cache_init(&responder->recent, RECENT_QUESTIONS);
}

void pv_responder_clear(struct pv_responder *responder)
{
	FOR_EACH_SLOT(slot, responder)
		pv_secret_free(slot->census);
	free(responder->links);
	pv_set_cache_clear(&responder->recent);
}

static struct pv_responder_slot *find_slot(struct pv_responder *responder,
					   const struct pv_block *id)
{
	FOR_EACH_SLOT(slot, responder)
		if (slot->hops != 0 && memcmp(&slot->id, id, sizeof(*id)) == 0)
			return slot;
	return NULL;
}

/* Returns a slot for a new measurement of @source, or NULL. One with its share reuses its own. */
static struct pv_responder_slot *claim_slot(struct pv_responder *responder, uint32_t source)
{
	const uint64_t now_ns = responder->agent->ctx.now_ns;
	struct pv_responder_slot *vacant = NULL, *own = NULL;
	unsigned int n_own = 0;

	FOR_EACH_SLOT(slot, responder) {
		const bool is_own = slot->hops != 0 && slot->nodes[0] == source;

		n_own += is_own;
		if (slot->census != NULL)
			continue;
		if (is_own && (own == NULL || slot->asked_ns < own->asked_ns))
			own = slot;
		if (vacant == NULL && (slot->hops == 0 || now_ns - slot->asked_ns >= LINGER_NS))
			vacant = slot;
	}
	return n_own >= PV_RESPONDER_SLOTS_EACH_SOURCE || vacant == NULL ? own : vacant;
}

static void describe(struct pv_responder_slot *slot, const struct pv_locate_question *question,
		     unsigned int hop)
{
	const struct pv_params *params = &question->charter.params;

	*slot = (struct pv_responder_slot){ .id = question->id,
					    .digest = question->charter.digest,
					    .hops = params->hops,
					    .hop = hop,
					    .ingress = params->hop[hop].ingress,
					    .egress = params->hop[hop].egress,
					    .session = PV_NO_SESSION };
	for (unsigned int i = 0; i <= params->hops; i++)
		slot->nodes[i] = params->hop[i].node;
}

/* Fills in what to count of one direction. By this node's clock, the window opens at @opens_ns. */
static void plan_leg(struct pv_census_leg *out, const struct pv_locate_question *question,
		     unsigned int hop, bool reverse, uint64_t opens_ns)
{
	const struct pv_params *params = &question->charter.params;
	const struct pv_locate_window *window = &question->windows[reverse];
	const unsigned int place = pv_place_of(&question->charter, hop, reverse);
	/* A packet that waited for its group has a later stamp than its epoch. */
	const uint64_t first =
		pv_epoch_at(&params->timing, pv_time_before(window->from_ns, PV_NS_PER_S));
	const uint64_t last = pv_epoch_at(&params->timing, window->until_ns) + 1;
	struct pv_leg leg;

	*out = (struct pv_census_leg){ .from_ns = window->from_ns,
				       .until_ns = window->until_ns,
				       .first_epoch = first,
				       .age_ns = (int64_t)(opens_ns - question->windows[0].from_ns),
				       .doubt_ns = question->slack_ms * PV_NS_PER_MS };
	do {
		pv_leg_init(&leg, params, reverse, first + out->n_epochs);
		out->ids[out->n_epochs++] = params->protocol->format.leg_id(&leg);
	} while (out->n_epochs < PV_CENSUS_EPOCHS && first + out->n_epochs <= last);
	out->ingress = leg.hop[place].ingress;
	out->egress = leg.hop[place].egress;
}

static void end_count(struct pv_responder *responder, struct pv_responder_slot *slot)
{
	slot->counting = PV_COUNTING_ENDS;
	responder->agent->ctx.node->changed = true;
}

/* Has the workers count for @slot, unless the node or the source has too many counts already. */
static enum pv_locate_status start_count(struct pv_responder *responder,
					 struct pv_responder_slot *slot,
					 const struct pv_locate_question *question)
{
	const struct pv_agent_context *ctx = &responder->agent->ctx;
	const struct pv_service_config *service = &ctx->config->port_config.service;
	const uint64_t opens_ns = ctx->now_ns + question->lead_ms * PV_NS_PER_MS;
	const uint64_t slack_ns = question->slack_ms * PV_NS_PER_MS;
	unsigned int n_own = 0;
	struct pv_census *census;

	FOR_EACH_SLOT(other, responder) {
		/*
		 * A source measures a path once at a time, so it has given up on an earlier count.
		 */
		if (other->counting == PV_COUNTING_NOW &&
		    pv_digest_equal(&other->digest, &slot->digest)) {
			other->started_ns = UINT64_MAX;
			end_count(responder, other);
		}
		n_own += other->counting == PV_COUNTING_NOW && other->nodes[0] == slot->nodes[0];
	}
	if (n_own >= PV_CENSUSES_EACH_SOURCE || responder->n_censuses == PV_MAX_CENSUSES)
		return PV_LOCATE_BUSY;
	census = pv_secret_new(sizeof(*census) + responder->n_workers * sizeof(census->shares[0]));
	if (census == NULL)
		return PV_LOCATE_BUSY;
	census->protocol = question->charter.path.protocol;
	census->key = question->keys[slot->hop];
	if (!pv_locate_pad_key(&census->key, &slot->id, ctx->node,
			       &question->charter.path.node[0]->key)) {
		pv_secret_free(census);
		return PV_LOCATE_REFUSED;
	}
	census->late_ns =
		opens_ns + question->windows[0].until_ns - question->windows[0].from_ns + slack_ns;
	for (size_t reverse = 0; reverse < 2; reverse++)
		plan_leg(&census->legs[reverse], question, slot->hop, reverse, opens_ns);
	slot->census = census;
	slot->counting = PV_COUNTING_NOW;
	slot->started_ns = ctx->now_ns;
	/* What an appliance drops is known only when the wait for it is over. */
	slot->end_ns =
		census->late_ns + slack_ns + (service->n_sides != 0 ? service->timeout_ns : 0);
	responder->n_censuses++;
	ctx->node->changed = true;
	return PV_LOCATE_OK;
}

void pv_responder_send_in_probe(const struct pv_responder *responder, struct pv_span message,
				uint32_t index)
{
	const struct pv_agent_context *ctx = &responder->agent->ctx;
	uint8_t bytes[sizeof(struct pv_probe) + PV_LOCATE_MAX_LEN] = { PV_PROBE_MESSAGE };
	const struct pv_agent_packet packet =
		pv_agent_probe(bytes, sizeof(struct pv_probe) + message.len, index,
			       (uint16_t)(ctx->now_ns / PV_NS_PER_MS));

	memcpy(bytes + sizeof(struct pv_probe), message.data, message.len);
	ctx->io.send(ctx->io.context, &packet);
}

/* Returns whether the session with @index is the one of the path in @slot. */
static bool is_session_of(const struct pv_responder *responder,
			  const struct pv_responder_slot *slot, uint32_t index)
{
	const struct pv_session *session =
		pv_snapshot_session(&responder->agent->ctx.node->state, index);

	return session != NULL && pv_digest_equal(&session->digest, &slot->digest);
}

/* Sends an answer on toward the source: directly, or if @backward by way of the destination. */
static void send_answer(struct pv_responder *responder, const struct pv_responder_slot *slot,
			struct pv_span bytes, bool backward)
{
	if (!backward || slot->hop != slot->hops)
		pv_transport_post(responder->agent->exchange.transport,
				  backward ? slot->egress : slot->ingress, bytes);
	else if (is_session_of(responder, slot, slot->session))
		pv_responder_send_in_probe(responder, bytes, slot->session);
}

static void answer(struct pv_responder *responder, const struct pv_responder_slot *slot,
		   enum pv_locate_round round, enum pv_locate_status status, bool backward)
{
	const struct pv_agent_context *ctx = &responder->agent->ctx;
	struct pv_locate_answer own = { .round = round,
					.id = slot->id,
					.hop = slot->hop,
					.status = status,
					.next_is_silent = slot->next_is_silent,
					.clock_ns = ctx->now_ns };
	uint8_t bytes[PV_LOCATE_MAX_LEN];
	struct pv_writer out = { bytes, sizeof(bytes), 0, false };

	memcpy(own.counts, slot->counts, sizeof(own.counts));
	if (slot->hop == 0) {
		responder->deliver(responder->context, &own);
		return;
	}
	pv_locate_write_answer(&out, &own, &slot->digest, &ctx->node->identity);
	send_answer(responder, slot, pv_written_since(&out, 0), backward);
}

/* Returns whether this node, as node @hop, lets the source of @path measure it. */
static bool consents(const struct pv_agent_context *ctx, const struct pv_path *path,
		     unsigned int hop)
{
	struct pv_error error;
	uint64_t until_ns;

	return (hop == 0 || ctx->config->settings.locate) &&
	       path->protocol->format.leg_id != NULL &&
	       pv_config_consent(ctx->config, path, hop, &until_ns, &error) == 0 &&
	       until_ns > ctx->now_ns;
}

/* Acts on a verified question. It has come from the destination's side if @backward. */
static void serve(struct pv_responder *responder, struct pv_responder_slot *slot,
		  const struct pv_locate_question *question, struct pv_span bytes, bool backward)
{
	const uint16_t onward = backward ? slot->ingress : slot->egress;
	const struct pv_node_link *link =
		pv_snapshot_link(&responder->agent->ctx.node->state, onward);
	const uint64_t own = UINT64_C(1) << slot->hop;
	const uint64_t further =
		question->wanted & (backward ? own - 1 : ~(2 * own - 1)) & ~UINT64_C(1);
	enum pv_locate_status status = PV_LOCATE_OK;

	slot->asked_ns = responder->agent->ctx.now_ns;
	slot->owed = question->wanted & ~own;
	/* Release 0.1 would count a question as an invalid message of set-up. */
	if (further != 0 && link != NULL && !link->older)
		pv_transport_post(responder->agent->exchange.transport, onward, bytes);
	if (!(question->wanted & own) ||
	    (question->round == PV_ROUND_REPORT && slot->census != NULL))
		return;
	if (question->round == PV_ROUND_START && slot->counting == PV_COUNTING_NOT)
		status = start_count(responder, slot, question);
	if (question->round == PV_ROUND_REPORT && slot->counting != PV_COUNTING_DONE)
		status = PV_LOCATE_NOT_COUNTED;
	answer(responder, slot, question->round, status, backward);
}

/* Returns whether a question is current, new, within its source's rate, and signed by it. */
static bool admit(struct pv_responder *responder, const struct pv_locate_question *question,
		  struct pv_span bytes)
{
	struct pv_agent_context *ctx = &responder->agent->ctx;
	struct pv_rate_limit *limit =
		&pv_asker_limits(ctx, question->charter.path.node[0])->questions;
	const uint64_t sent_ns = question->charter.time_ns;
	const struct pv_timing *timing = &ctx->config->network.timing;
	struct pv_cache_name name;

	/* The charter ends with the question's signature, so its hash stands for all of it. */
	memcpy(&name, &question->charter.hash, sizeof(name));
	if (sent_ns > ctx->now_ns + timing->skew_ns ||
	    sent_ns < pv_time_before(ctx->now_ns, timing->lifetime_ns + timing->skew_ns) ||
	    pv_set_cache_get(&responder->recent, &name, &(struct pv_block){ 0 }))
		return false;
	if (!pv_rate_limit_allows(limit, SOURCE_RATE, ctx->now_ns)) {
		ctx->counters.limited++;
		return false;
	}
	if (!pv_locate_verify_question(question, bytes)) {
		ctx->counters.invalid++;
		return false;
	}
	pv_rate_limit_take(limit, SOURCE_RATE, ctx->now_ns);
	pv_set_cache_put(&responder->recent, &name, &(struct pv_block){ 0 });
	return true;
}

/* Returns whether a message has come from the source's side of @slot, or if @backward the other. */
static bool came_by(const struct pv_responder *responder, const struct pv_responder_slot *slot,
		    uint16_t interface, uint32_t session, bool backward)
{
	if (session != PV_NO_SESSION)
		return slot->hop == (backward ? slot->hops : 0) &&
		       is_session_of(responder, slot, session);
	return interface == (backward ? slot->egress : slot->ingress);
}

/* Returns false if the question is malformed, or has not come along its path. */
static bool take_question(struct pv_responder *responder, struct pv_span bytes, uint16_t interface,
			  uint32_t session)
{
	const struct pv_agent_context *ctx = &responder->agent->ctx;
	struct pv_responder_slot described, *slot = NULL;
	enum pv_locate_status refusal = PV_LOCATE_REFUSED;
	struct pv_locate_question question;
	bool backward;
	int hop;

	if (!pv_locate_read_question(&question, bytes, &ctx->config->network))
		return false;
	hop = pv_path_hop_of(&question.charter.path, ctx->config->self);
	if (hop < 0 || (hop == 0 && (interface != 0 || session != PV_NO_SESSION)))
		return false;
	describe(&described, &question, (unsigned int)hop);
	backward = hop != 0 && came_by(responder, &described, interface, session, true);
	if (!backward && !came_by(responder, &described, interface, session, false))
		return false;
	if (!admit(responder, &question, bytes))
		return true;
	described.session = session;
	if (consents(ctx, &question.charter.path, (unsigned int)hop)) {
		refusal = PV_LOCATE_BUSY;
		slot = find_slot(responder, &question.id);
		if (slot == NULL && (slot = claim_slot(responder, described.nodes[0])) != NULL)
			*slot = described;
	}
	if (slot != NULL && pv_digest_equal(&slot->digest, &described.digest)) {
		slot->session = session != PV_NO_SESSION ? session : slot->session;
		serve(responder, slot, &question, bytes, backward);
	} else if (question.wanted >> hop & 1) {
		answer(responder, &described, question.round, refusal, backward);
	}
	return true;
}

/* Returns false if the answer is malformed or forged. One that nobody waits for is ignored. */
static bool take_answer(struct pv_responder *responder, struct pv_span bytes, uint16_t interface,
			uint32_t session)
{
	const struct pv_network *network = &responder->agent->ctx.config->network;
	const struct pv_net_node *node;
	struct pv_responder_slot *slot;
	struct pv_locate_answer other;
	bool backward;

	if (!pv_locate_read_answer(&other, bytes))
		return false;
	slot = find_slot(responder, &other.id);
	if (slot == NULL || other.hop == slot->hop || other.hop > slot->hops)
		return true;
	/* Only the source has a use for more than one answer to a question. */
	if (slot->hop != 0 && !(slot->owed >> other.hop & 1))
		return true;
	backward = other.hop < slot->hop || session != PV_NO_SESSION;
	node = pv_network_node_with_id(network, slot->nodes[other.hop]);
	if (!came_by(responder, slot, interface, session, !backward) || node == NULL ||
	    !pv_locate_verify_answer(bytes, &slot->digest, &node->key))
		return false;
	slot->owed &= ~(UINT64_C(1) << other.hop);
	if (slot->hop == 0)
		responder->deliver(responder->context, &other);
	else
		send_answer(responder, slot, bytes, backward);
	return true;
}

void pv_responder_take(struct pv_responder *responder, struct pv_span message, uint16_t interface,
		       uint32_t session)
{
	struct pv_agent_context *ctx = &responder->agent->ctx;
	const bool question = message.len != 0 && message.data[0] == PV_LOCATE_QUESTION;

	if (!pv_rate_limit_take(&responder->links[interface], LINK_RATE, ctx->now_ns))
		ctx->counters.limited++;
	else if (!(question ? take_question : take_answer)(responder, message, interface, session))
		ctx->counters.invalid++;
}

void pv_responder_note_silence(struct pv_responder *responder, struct pv_span message)
{
	struct pv_locate_question question;
	struct pv_responder_slot *slot;

	if (pv_locate_read_question(&question, message, &responder->agent->ctx.config->network) &&
	    (slot = find_slot(responder, &question.id)) != NULL)
		slot->next_is_silent = true;
}

void pv_responder_tick(struct pv_responder *responder)
{
	const uint64_t now_ns = responder->agent->ctx.now_ns;

	if (responder->n_censuses == 0)
		return;
	FOR_EACH_SLOT(slot, responder) {
		/* A count that was cut short, as by a step back of the clock, is not reported. */
		const bool whole = now_ns >= slot->started_ns;

		if (slot->counting == PV_COUNTING_NOW && (now_ns >= slot->end_ns || !whole)) {
			end_count(responder, slot);
		} else if (slot->counting == PV_COUNTING_ENDED) {
			pv_census_sum(slot->census, responder->n_workers, slot->counts);
			pv_secret_free(slot->census);
			slot->census = NULL;
			slot->counting = whole ? PV_COUNTING_DONE : PV_COUNTING_NOT;
			slot->asked_ns = now_ns;
			responder->n_censuses--;
		}
	}
}

unsigned int pv_responder_publish(struct pv_responder *responder,
				  struct pv_census *censuses[PV_MAX_CENSUSES])
{
	unsigned int count = 0;

	if (responder->n_censuses == 0)
		return 0;
	FOR_EACH_SLOT(slot, responder) {
		if (slot->counting == PV_COUNTING_NOW)
			censuses[count++] = slot->census;
		if (slot->counting == PV_COUNTING_ENDS)
			slot->counting = PV_COUNTING_ENDED;
	}
	return count;
}
