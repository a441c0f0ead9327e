/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends the probes of a gateway, and decides which of those that arrive it believes. */
#include "inband/agent_state.h"

/* Each probe has a later time than the one before, unless the clock has been set back by far. */
static uint64_t next_probe_time(struct pv_agent *agent)
{
	const struct pv_timing *timing = &agent->node->state.settings.timing;

	if (agent->probe_ns - agent->now_ns <= timing->lifetime_ns + timing->skew_ns)
		return ++agent->probe_ns;
	return agent->probe_ns = agent->now_ns;
}

bool pv_agent_send_probe(struct pv_agent *agent, uint32_t index, uint16_t flow,
			 enum pv_probe_type type, uint64_t value)
{
	struct pv_tagged_probe probe = { .head.type = (uint8_t)type };
	const size_t len = type == PV_PROBE_QUESTION ? sizeof(probe) : sizeof(probe.head);

	pv_put64(&probe.head.value, value);
	pv_put64(&probe.time_ns, next_probe_time(agent));
	pv_put32(&probe.older_id, agent->session_states[index].older_id);
	pv_probe_add_tag(&probe, agent->node->state.sessions[index], agent->node->aes);
	return agent->io.send_probe(agent->io.context, index, flow,
				    (struct pv_span){ (const uint8_t *)&probe, len });
}

/*
 * Whether a tagged probe from @sent_ns is newer than the session's last, and no older than a round
 * trip can be. Not every protocol suppresses replays, and not every node has that on.
 */
static bool is_fresh(const struct pv_agent *agent, const struct pv_session_state *state,
		     uint64_t sent_ns)
{
	const struct pv_node_settings *settings = &agent->node->state.settings;
	const uint64_t window_ns = settings->timing.lifetime_ns + settings->timing.skew_ns;

	/* If the last one lies far in the future, the clocks have been set back since. */
	return (sent_ns > state->probe_ns || state->probe_ns > agent->now_ns + window_ns) &&
	       sent_ns >= pv_time_before(agent->now_ns, 2 * window_ns + settings->probe_timeout_ns);
}

/* Whether the other end may be of release 0.1, which tags no probes. */
static bool may_lack_tags(const struct pv_agent *agent, const struct pv_session_state *state)
{
	return agent->plan.config->network.min_setup_version == 1 && state->version <= 1 &&
	       state->probe_ns == 0;
}

/* Takes a question at a destination, or an answer at a source. */
static void hear_probe(struct pv_agent *agent, const struct pv_session *session,
		       struct pv_span payload, uint32_t value)
{
	const struct pv_tagged_probe *tagged = pv_probe_verify(payload, session, agent->node->aes);
	const bool proven = tagged != NULL || !session->protocol->payload_unprotected;
	struct pv_session_state *state = &agent->session_states[session->index];

	if (!proven && !may_lack_tags(agent, state)) {
		agent->counters.invalid++;
		pv_agent_warn(agent,
			      "warning: a probe on the path '%s' of %s has no valid tag; it was "
			      "forged, or the other end is of release 0.1",
			      session->name, session->source);
		return;
	}
	if (tagged != NULL && !is_fresh(agent, state, pv_get64(&tagged->time_ns))) {
		agent->counters.replayed++;
		return;
	}
	if (tagged != NULL)
		state->probe_ns = pv_get64(&tagged->time_ns);
	if (session->hop == 0) {
		pv_failover_hear(agent, &agent->plan.ways[state->remote]);
		return;
	}
	pv_return_paths_hear(agent, session->index, value, proven);
	pv_fallback_note(agent, session->index,
			 tagged != NULL ? pv_get32(&tagged->older_id) : session->source_id);
}

void pv_agent_take_probe(struct pv_agent *agent, uint32_t index, uint16_t interface,
			 struct pv_span payload, uint64_t now_ns)
{
	const struct pv_session *session = pv_snapshot_session(&agent->node->state, index);
	struct pv_reader in = { payload, false };
	const uint64_t type = pv_read_number(&in, 1), value = pv_read_number(&in, 8);
	const bool source = agent->plan.ways != NULL;

	agent->now_ns = now_ns;
	if (in.failed)
		return;
	if (!source && type == PV_PROBE_REQUEST) {
		pv_admission_check_sealed(agent, session, interface, in.left);
	} else if (session != NULL && type == (source ? PV_PROBE_ANSWER : PV_PROBE_QUESTION)) {
		hear_probe(agent, session, payload, (uint32_t)value);
	} else if (session != NULL && source && type == PV_PROBE_GRANT &&
		   session->protocol->retroactive) {
		struct pv_path_state *way = &agent->plan.ways[agent->session_states[index].remote];

		pv_path_states_granted(agent, way, value, way->asked_ns);
	}
}
