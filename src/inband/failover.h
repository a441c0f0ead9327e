/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A source probes each path, and gives traffic to the first of a path and its backups that works.
 * It counts probes and not time, so that a stall of its own thread takes no path down.
 */
#pragma once

#include "inband/session_state.h"

/* How one of a source's paths is doing. */
struct pv_path_report {
	const struct pv_session *session; /* NULL unless it can carry packets */
	enum pv_health health;
	bool in_use;
	const char *trouble; /* why set-up fails, or NULL */
};

/* Moves traffic to the best of each path and its backups, and sends the probes that are due. */
void pv_failover_tick(struct pv_session_states *states);

/* Takes in the answer to a probe on @path. */
void pv_failover_hear(struct pv_agent_context *ctx, struct pv_path_state *path);

/* Returns the session, the health and the trouble of @path, for the node's status. */
struct pv_path_report pv_failover_report(const struct pv_agent_context *ctx,
					 const struct pv_path_state *path);
