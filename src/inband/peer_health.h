/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A destination's view of a path. It takes the health, the round-trip time and the MTU from the
 * source's questions, and notices by itself when those stop.
 */
#pragma once

#include "inband/failover.h"
#include "inband/probing.h"

/* Takes in a fresh @question with a right tag. It may replace the session with @index. */
void pv_peer_health_hear(struct pv_session_states *states, uint32_t index,
			 const struct pv_tagged_probe *question);

/*
 * Looks at a session whose questions are overdue. If data still flows, it sends the source a
 * report, since the questions may be lost in a full queue. Otherwise the path is down after
 * probe_timeout.
 */
void pv_peer_health_check(struct pv_session_states *states, uint32_t index);

/* Returns what the destination knows of the path of @session. */
static inline struct pv_path_report pv_peer_health_report(const struct pv_session_states *states,
							  const struct pv_session *session)
{
	const struct pv_session_state *state = &states->of[session->index];

	return (struct pv_path_report){ .session = session,
					.health = state->health,
					.in_use = state->carries != 0,
					.rtt_ns = state->rtt_us * PV_NS_PER_US };
}
