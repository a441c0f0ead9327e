/* SPDX-License-Identifier: BSD-3-Clause */
/* Gives each probe a time and a tag, and checks both on the probes that arrive. */
#include "inband/probing.h"

/* Returns a later time than the last probe's, unless the clock has been set back by far. */
static uint64_t next_probe_time(struct pv_session_states *states)
{
	const struct pv_timing *timing = &states->ctx->config->network.timing;

	if (states->last_probe_ns - states->ctx->now_ns <= timing->lifetime_ns + timing->skew_ns)
		return ++states->last_probe_ns;
	return states->last_probe_ns = states->ctx->now_ns;
}

bool pv_probing_send(struct pv_session_states *states, uint32_t index, uint16_t flow,
		     struct pv_tagged_probe probe, size_t len)
{
	const struct pv_agent_context *ctx = states->ctx;
	const struct pv_agent_packet packet = pv_agent_probe(states->padded, len, index, flow);

	pv_put64(&probe.time_ns, next_probe_time(states));
	pv_put32(&probe.older_id, states->of[index].older_id);
	pv_put16(&probe.len, (uint16_t)len);
	pv_probe_add_tag(&probe, ctx->node->state.sessions[index], ctx->node->aes);
	memcpy(states->padded, &probe, sizeof(probe));
	return ctx->io.send(ctx->io.context, &packet);
}

/*
 * Returns whether a tagged probe from @sent_ns is newer than the session's last, from @last_ns, and
 * no older than a round trip can be. Not every protocol and not every node suppresses replays.
 */
static bool is_fresh(const struct pv_agent_context *ctx, uint64_t last_ns, uint64_t sent_ns)
{
	const struct pv_node_settings *settings = &ctx->config->settings;
	const uint64_t window_ns = settings->timing.lifetime_ns + settings->timing.skew_ns;

	/* If the last one lies far in the future, the clocks have been set back since. */
	return (sent_ns > last_ns || last_ns > ctx->now_ns + window_ns) &&
	       sent_ns >= pv_time_before(ctx->now_ns, 2 * window_ns + settings->probe_timeout_ns);
}

enum pv_probe_trust pv_probing_check(struct pv_session_states *states,
				     const struct pv_session *session,
				     const struct pv_tagged_probe *tagged)
{
	struct pv_session_state *state = &states->of[session->index];
	struct pv_agent_context *ctx = states->ctx;

	if (tagged != NULL && !is_fresh(ctx, state->probe_ns, pv_get64(&tagged->time_ns))) {
		ctx->counters.replayed++;
		return PV_PROBE_REJECTED;
	}
	if (tagged != NULL)
		state->probe_ns = pv_get64(&tagged->time_ns);
	if (tagged != NULL || !session->protocol->payload_unprotected)
		return PV_PROBE_PROVEN;
	/* The other end may be of release 0.1, which tags no probes. */
	if (ctx->config->network.min_setup_version == 1 && state->version <= 1 &&
	    state->probe_ns == 0)
		return PV_PROBE_UNPROVEN;
	ctx->counters.invalid++;
	pv_agent_warn(ctx,
		      "warning: a probe on the path '%s' of %s has no valid tag; it was forged, or "
		      "the other end is of release 0.1",
		      session->name, session->source);
	return PV_PROBE_REJECTED;
}

bool pv_probing_send_padded(struct pv_session_states *states, const struct pv_path_state *path,
			    enum pv_probe_type type, unsigned int i, size_t size)
{
	return pv_probing_send(states, path->index,
			       (uint16_t)(path->questions + PV_PROBE_SPEEDUP + i),
			       (struct pv_tagged_probe){ .head.type = type }, size);
}
