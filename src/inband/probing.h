/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends a gateway's probes, and decides which of those that arrive it believes. */
#pragma once

#include "inband/probe.h"
#include "inband/session_state.h"

/* A path in doubt is probed this many times as often. It also gets as many trials each interval. */
#define PV_PROBE_SPEEDUP 4U

/* All questions of a source keep to this rate, so that their answers overflow no queue. */
#define PV_QUESTION_RATE pv_rate_of(PV_MAX_PROBE_RATE, 96)

/* How far a question or an answer can be believed. */
enum pv_probe_trust {
	PV_PROBE_REJECTED, /* it is forged or replayed, and has been counted as that */
	PV_PROBE_UNPROVEN, /* anyone may have written it, but release 0.1 sends no better */
	PV_PROBE_PROVEN,
};

/*
 * Adds the time, the length and the tag to @probe, pads it to @len bytes, and sends it on the
 * session with @index. Returns false if there is no room now.
 */
bool pv_probing_send(struct pv_session_states *states, uint32_t index, uint16_t flow,
		     struct pv_tagged_probe probe, size_t len);

/*
 * Sends the padded probe number @i of a round. Each has a flow of its own, since Symphony groups
 * the packets of a flow, and loses a whole group with any one of them.
 */
bool pv_probing_send_padded(struct pv_session_states *states, const struct pv_path_state *path,
			    enum pv_probe_type type, unsigned int i, size_t size);

/* Returns how far a probe on @session can be believed. @tagged is from pv_probe_verify(). */
enum pv_probe_trust pv_probing_check(struct pv_session_states *states,
				     const struct pv_session *session,
				     const struct pv_tagged_probe *tagged);
