/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A node's turn in the exchange: it consents, grants, opens what it holds, and passes the message
 * on.
 *
 * Grants chain from a leg's receiver back to its sender. So a request builds the reverse leg for
 * the destination, and an answer the forward leg for the source. A node grants the other leg too,
 * for its receiver, with no word from downstream.
 */
#include <stdio.h>

#include "inband/agent_state.h"
#include "provision/audit.h"
#include "provision/audited_paths.h"

/* Each makes the node write a file. */
#define NEW_PATHS_RATE pv_rate_of(5, 50)

/* The link from node @hop toward the asker, or away from it. */
static uint16_t interface_of(const struct pv_charter *charter, unsigned int hop, bool to_asker)
{
	return to_asker == (pv_charter_asker(charter) == 0) ? charter->params.hop[hop].ingress
							    : charter->params.hop[hop].egress;
}

static int check_epoch(const struct pv_agent *agent, const struct pv_charter *charter,
		       uint64_t until_ns, struct pv_error *error)
{
	const struct pv_timing *timing = &charter->params.timing;
	const uint64_t now_ns = agent->now_ns, epoch = charter->epoch;
	char until[PV_TIME_TEXT_SIZE];

	if (charter->purpose != PV_FOR_SESSION)
		return pv_audit_is_answered(&agent->node->state.settings, epoch, now_ns)
			       ? 0
			       : pv_fail(error, ERANGE,
					 "audit_epochs: it does not answer for then");
	if (epoch > pv_last_due_epoch(timing, now_ns + timing->skew_ns))
		return pv_fail(error, EPERM, "it grants no keys that far ahead; check the clocks");
	if (epoch < pv_oldest_epoch(timing, now_ns))
		return -ESTALE;
	if (until_ns <= PV_MAX(now_ns, epoch * timing->epoch_ns))
		return pv_fail(error, EPERM, "policy: its consent ends at %s; move 'until'",
			       pv_format_time(until, until_ns));
	return 0;
}

static int consent(const struct pv_agent *agent, const struct pv_charter *charter, unsigned int hop,
		   uint64_t *until_ns, struct pv_error *error)
{
	const struct pv_config *config = agent->plan.config;

	if (!pv_charter_is_recent_enough(charter, &config->network))
		return pv_fail(error, EPERM,
			       "min_setup_version: it does not take version %u of set-up; upgrade "
			       "the path's nodes",
			       charter->version);
	/* A source that took another's tags could not be shut out by revoking its own. */
	if (!pv_path_has_own_tags(&charter->path))
		return pv_fail(error, EPERM, "tags: in band, a source gets only its own");
	if (pv_config_consent(config, &charter->path, hop, until_ns, error) == 0)
		return check_epoch(agent, charter, *until_ns, error);
	/* Where a node keeps its files is none of the asker's business. */
	if (strlen(error->message) > strlen(config->file) + strlen(": "))
		memmove(error->message, error->message + strlen(config->file) + strlen(": "),
			strlen(error->message + strlen(config->file) + strlen(": ")) + 1);
	return -EPERM;
}

/* Puts this node's grants among those of the others. */
static int grant(struct pv_agent *agent, const struct pv_charter *charter, unsigned int hop,
		 uint64_t until_ns, struct pv_error *error)
{
	const struct pv_grantor grantor = { .node = agent->node,
					    .aes = agent->node->aes,
					    .until_ns = until_ns };

	for (size_t reverse = 0; reverse < 2; reverse++) {
		const unsigned int place = pv_place_of(charter, hop, reverse);
		struct pv_grant *own = &agent->grants.of[reverse].hop[place];
		struct pv_leg leg;

		pv_leg_init(&leg, &charter->params, reverse, charter->epoch);
		if (charter->path.protocol->setup.grant(
			    &grantor, &leg, place,
			    place < charter->path.hops ? &own[1].part[PV_FOR_ALL] : NULL, own,
			    error) < 0)
			return -EPERM;
	}
	return 0;
}

/* Sends what @body holds, with this node's entry after it if @entry. */
static int pass_on(struct pv_agent *agent, const struct pv_charter *charter, unsigned int hop,
		   enum pv_step step, struct pv_span body, bool entry, struct pv_error *error)
{
	struct pv_writer out = pv_agent_writer(agent);

	pv_message_begin(&out, step, charter->bytes);
	pv_write_bytes(&out, body.data, body.len);
	if (entry)
		pv_message_add_entry(&out, charter, step, hop, &agent->grants,
				     &agent->node->identity);
	if (out.failed)
		return pv_fail(error, EMSGSIZE, "the grants do not fit a message; take fewer hops");
	pv_transport_post(agent->transport, interface_of(charter, hop, step != PV_STEP_REQUEST),
			  pv_written_since(&out, 0), agent->now_ns);
	return 0;
}

/* An audit may come long after the session has gone, so its ends write down what it was. */
static int open_private(struct pv_agent *agent, const struct pv_charter *charter, unsigned int hop,
			uint64_t until_ns, uint32_t *index, struct pv_error *error)
{
	const struct pv_session *known = pv_snapshot_session(
		&agent->node->state,
		pv_session_states_find(agent, charter->params.hop[0].node, charter->params.number));
	const bool fresh = known == NULL ||
			   memcmp(&known->digest, &charter->digest, sizeof(known->digest)) != 0;
	int ret;

	if (fresh && hop != 0 &&
	    !pv_rate_limit_take(
		    &pv_agent_budgets_of(agent, charter->path.node[0])[PV_ASKERS_NEW_PATHS],
		    NEW_PATHS_RATE, agent->now_ns))
		return -EAGAIN;
	ret = pv_session_states_open(agent, charter, hop, PV_BOTH_LEGS, until_ns, index, error);
	if (ret < 0 || !fresh)
		return ret;
	ret = pv_audited_paths_add(agent->plan.config, &charter->path, &charter->params, error);
	if (ret < 0)
		pv_session_states_drop(agent, *index);
	return ret < 0 ? -EIO : 0;
}

static int ask_in_private(struct pv_agent *agent, const struct pv_charter *charter,
			  struct pv_error *error)
{
	uint8_t bytes[sizeof(struct pv_probe) + crypto_box_SEALBYTES + 3 + PV_CHARTER_MAX_LEN] = {
		PV_PROBE_REQUEST
	};
	struct pv_writer out = pv_agent_writer(agent);
	uint32_t index;

	if (open_private(agent, charter, 0, UINT64_MAX, &index, error) < 0)
		return -EINVAL;
	pv_message_begin(&out, PV_STEP_REQUEST, charter->bytes);
	if (crypto_box_seal(bytes + sizeof(struct pv_probe), out.start, out.len,
			    charter->path.node[charter->path.hops]->key.exchange) < 0)
		return pv_fail(error, EINVAL, "the destination's public_key is no key; correct it");
	agent->io.send_probe(agent->io.context, index, (uint16_t)agent->counters.requests,
			     (struct pv_span){ bytes, sizeof(struct pv_probe) +
							      crypto_box_SEALBYTES + out.len });
	return 0;
}

int pv_exchange_ask(struct pv_agent *agent, struct pv_charter *charter,
		    const struct pv_digest *digest, struct pv_error *error)
{
	const bool session = charter->purpose == PV_FOR_SESSION;
	uint8_t bytes[PV_CHARTER_MAX_LEN];
	struct pv_writer out = { bytes, sizeof(bytes), 0, false };
	int ret;

	agent->counters.requests++;
	charter->time_ns = agent->now_ns;
	/* No grant travels in private, and routers of release 0.1 must be able to pass a refusal
	 * on. */
	if (pv_charter_is_private(charter))
		charter->version = 1;
	pv_charter_write(&out, charter, digest, &agent->node->identity);
	if (!pv_charter_peek(charter, pv_written_since(&out, 0)) ||
	    pv_charter_read(charter, &agent->plan.config->network, error) < 0)
		return pv_fail(error, EINVAL, "the request cannot be written");
	if (pv_charter_is_private(charter))
		return ask_in_private(agent, charter, error);
	ret = session ? grant(agent, charter, 0, UINT64_MAX, error) : 0;
	if (ret == 0)
		ret = pass_on(agent, charter, pv_charter_asker(charter), PV_STEP_REQUEST,
			      (struct pv_span){ NULL, 0 }, session, error);
	sodium_memzero(&agent->grants, sizeof(agent->grants));
	return ret;
}

static int take_at_source(struct pv_agent *agent, const struct pv_charter *charter,
			  struct pv_error *error)
{
	struct pv_path_state *way = pv_path_states_find(&agent->plan, &charter->digest);
	uint32_t index;
	int ret;

	if (way == NULL || agent->plan.config->session_file != NULL)
		return -ESTALE; /* a reload has come between */
	ret = grant(agent, charter, 0, UINT64_MAX, error);
	if (ret == 0)
		ret = pv_session_states_open(agent, charter, 0, PV_BOTH_LEGS, UINT64_MAX, &index,
					     error);
	if (ret < 0)
		return ret;
	pv_path_states_granted(agent, way, charter->epoch, charter->time_ns);
	if (agent->session_states[index].version == PV_SETUP_VERSION)
		way->older_id = 0;
	pv_fallback_note(agent, index, way->older_id);
	return 0;
}

static int take_for_session(struct pv_agent *agent, const struct pv_message *message,
			    unsigned int hop, uint64_t until_ns, struct pv_error *error)
{
	const struct pv_charter *charter = &message->charter;
	const bool last = hop == charter->path.hops;
	uint32_t index;
	int ret;

	if (hop == 0)
		return take_at_source(agent, charter, error);
	if (pv_charter_is_private(charter)) {
		ret = open_private(agent, charter, hop, until_ns, &index, error);
		if (ret == 0)
			pv_agent_send_probe(agent, index, (uint16_t)charter->time_ns,
					    PV_PROBE_GRANT, charter->epoch);
		return ret;
	}
	ret = grant(agent, charter, hop, until_ns, error);
	/* A router has the grants of those before it on the leg that goes the message's way. */
	if (ret == 0 && pv_params_held_at(&charter->params, hop))
		ret = pv_session_states_open(
			agent, charter, hop,
			last ? PV_BOTH_LEGS : PV_FORWARD_LEG << (message->step == PV_STEP_ANSWER),
			until_ns, &index, error);
	if (ret < 0)
		return ret;
	return pass_on(agent, charter, hop, last ? PV_STEP_ANSWER : message->step,
		       last ? (struct pv_span){ NULL, 0 } : message->body, true, error);
}

/* The keys are collected on the way back. */
static int take_for_audit(struct pv_agent *agent, const struct pv_message *message,
			  unsigned int hop, struct pv_error *error)
{
	const struct pv_charter *charter = &message->charter;
	const bool back = message->step == PV_STEP_ANSWER ||
			  pv_charter_distance(charter, hop) == pv_charter_reach(charter);

	if (back && grant(agent, charter, hop, UINT64_MAX, error) < 0)
		return -EPERM;
	return pass_on(agent, charter, hop, back ? PV_STEP_ANSWER : PV_STEP_REQUEST, message->body,
		       back, error);
}

/* Tells the asker, which may be this node, why node @refuser of the path will not go on. */
static void tell_self(struct pv_agent *agent, const struct pv_charter *charter,
		      unsigned int refuser, enum pv_cause cause, const char *reason)
{
	char trouble[sizeof(agent->plan.ways->trouble)];

	snprintf(trouble, sizeof(trouble), "%s %s: %.*s", charter->path.node[refuser]->name,
		 cause == PV_CAUSE_SILENCE ? "reports" : "refuses", PV_REASON_SIZE, reason);
	(charter->purpose == PV_FOR_SESSION ? pv_path_states_refused
					    : pv_key_fetch_refused)(agent, charter, cause, trouble);
}

static void stop_here(struct pv_agent *agent, const struct pv_charter *charter, unsigned int hop,
		      enum pv_cause cause, const char *reason)
{
	if (hop == pv_charter_asker(charter))
		tell_self(agent, charter, hop, cause, reason);
	else
		pv_exchange_refuse(agent, charter, interface_of(charter, hop, true), cause, reason);
}

void pv_exchange_take(struct pv_agent *agent, const struct pv_message *message, unsigned int hop)
{
	const struct pv_charter *charter = &message->charter;
	const bool session = charter->purpose == PV_FOR_SESSION;
	struct pv_error error;
	uint64_t until_ns;
	int ret;

	if (!session && hop == pv_charter_asker(charter)) {
		pv_key_fetch_answered(agent, message);
		return;
	}
	ret = consent(agent, charter, hop, &until_ns, &error);
	if (ret == 0)
		ret = session ? take_for_session(agent, message, hop, until_ns, &error)
			      : take_for_audit(agent, message, hop, &error);
	if (ret == 0)
		pv_fallback_count(agent, message, hop);
	agent->counters.granted += ret == 0;
	agent->counters.replayed += ret == -ESTALE;
	agent->counters.limited += ret == -EAGAIN;
	if (ret < 0 && ret != -ESTALE && ret != -EAGAIN)
		stop_here(agent, charter, hop, ret == -ERANGE ? PV_CAUSE_EPOCH : PV_CAUSE_REFUSED,
			  error.message);
}

void pv_exchange_refuse(struct pv_agent *agent, const struct pv_charter *charter,
			uint16_t interface, enum pv_cause cause, const char *reason)
{
	struct pv_writer out = pv_agent_writer(agent);

	pv_message_write_refusal(&out, charter, agent->plan.config->self->id, cause, reason,
				 &agent->node->identity);
	pv_transport_post(agent->transport, interface, pv_written_since(&out, 0), agent->now_ns);
	if (cause != PV_CAUSE_REFUSED)
		return;
	agent->counters.refused++;
	pv_agent_warn(agent, "refused a request: %s", reason);
}

void pv_exchange_take_refusal(struct pv_agent *agent, const struct pv_message *message,
			      unsigned int hop, const struct pv_refusal *refusal)
{
	const struct pv_charter *charter = &message->charter;

	if (hop != pv_charter_asker(charter))
		pv_transport_post(agent->transport, interface_of(charter, hop, true),
				  message->bytes, agent->now_ns);
	else if (refusal->version == charter->version)
		tell_self(agent, charter, refusal->hop, refusal->cause, refusal->reason);
	else if (refusal->version < agent->plan.config->network.min_setup_version)
		tell_self(agent, charter, refusal->hop, PV_CAUSE_REFUSED,
			  "its release is too old for min_setup_version; upgrade it, or lower that "
			  "setting on all nodes");
	else
		pv_fallback_ask(agent, charter, refusal);
}

void pv_exchange_give_up(struct pv_agent *agent, struct pv_span bytes)
{
	const struct pv_config *config = agent->plan.config;
	struct pv_message message;
	struct pv_charter *charter = &message.charter;
	struct pv_error error;
	unsigned int hop, next;

	if (!pv_message_split(&message, bytes) || message.step != PV_STEP_REQUEST ||
	    pv_charter_read(charter, &config->network, &error) < 0)
		return;
	hop = (unsigned int)pv_path_hop_of(&charter->path, config->self);
	next = pv_charter_distance(charter, pv_charter_distance(charter, hop) + 1);
	pv_error_set(&error, "%s does not answer; check that node, its link, its key and its clock",
		     charter->path.node[next]->name);
	stop_here(agent, charter, hop, PV_CAUSE_SILENCE, error.message);
}
