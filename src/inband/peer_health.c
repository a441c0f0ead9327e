/* SPDX-License-Identifier: BSD-3-Clause */
/* Follows the source's view of a path at its destination, and reports when questions stop. */
#include "inband/peer_health.h"

/* Sets the health of the session with @index, and logs a change with its @cause. */
static void set_health(struct pv_session_states *states, uint32_t index, enum pv_health health,
		       const char *cause)
{
	const struct pv_session *session = states->ctx->node->state.sessions[index];
	struct pv_session_state *state = &states->of[index];
	const enum pv_health before = state->health;

	state->health = health;
	if (health == before || health == PV_HEALTH_UNKNOWN ||
	    (before == PV_HEALTH_UNKNOWN && health == PV_HEALTH_UP &&
	     !pv_agent_may_warn(states->ctx)))
		return;
	pv_agent_tell(states->ctx, "%sthe path '%s' of %s is %s, %s a round trip of %.2f ms",
		      health != PV_HEALTH_UP ? "warning: " : "", session->name, session->source,
		      pv_health_names[health], cause, state->rtt_us / 1000.0);
}

void pv_peer_health_hear(struct pv_session_states *states, uint32_t index,
			 const struct pv_tagged_probe *question)
{
	struct pv_session_state *state = &states->of[index];

	state->asked_ns = state->alive_ns = states->ctx->now_ns;
	state->interval_ns = pv_get32(&question->interval_ms) * PV_NS_PER_MS;
	state->rtt_us = pv_get32(&question->rtt_us);
	state->traffic = pv_snapshot_traffic(&states->ctx->node->state, index);
	/* A later release may know more states. */
	set_health(states, index,
		   question->health < PV_HEALTHS ? question->health : PV_HEALTH_UNKNOWN,
		   "by its source's word, with");
	pv_session_states_set_mtu(states, index, pv_get16(&question->mtu));
}

void pv_peer_health_check(struct pv_session_states *states, uint32_t index)
{
	const struct pv_agent_context *ctx = states->ctx;
	struct pv_session_state *state = &states->of[index];
	struct pv_tagged_probe report = { .head.type = PV_PROBE_REPORT };
	struct pv_traffic traffic;

	if (state->asked_ns == 0 || ctx->now_ns - state->asked_ns <= state->interval_ns * 3 / 2)
		return;
	traffic = pv_snapshot_traffic(&ctx->node->state, index);
	if (traffic.delivered != state->traffic.delivered)
		state->alive_ns = state->heard_ns = ctx->now_ns;
	pv_put32(&report.destination_delivered, traffic.delivered);
	pv_put32(&report.destination_sent, traffic.sent);
	if (memcmp(&traffic, &state->traffic, sizeof(traffic)) != 0)
		pv_probing_send(states, index, (uint16_t)traffic.delivered, report, sizeof(report));
	state->traffic = traffic;
	if (ctx->now_ns - state->alive_ns >
	    state->interval_ns + ctx->config->settings.probe_timeout_ns)
		set_health(states, index, PV_HEALTH_DOWN, "since nothing comes on it; it last had");
}
