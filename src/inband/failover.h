/* SPDX-License-Identifier: BSD-3-Clause */
/* A source gives traffic to the best of a path and its backups, and among equals to the first. */
#pragma once

#include "inband/session_state.h"

/* How one of a source's paths is doing. */
struct pv_path_report {
	const struct pv_session *session; /* NULL unless it can carry packets */
	enum pv_health health;
	bool in_use;
	uint64_t rtt_ns;	   /* or 0 if it is not known */
	unsigned int loss_percent; /* of a path that is degraded, or down for its loss */
	const char *trouble;	   /* why set-up fails, or NULL */
	const char *drained_by;	   /* the first of its routers that is draining, or NULL */
};

/* Gives the traffic of @primary to the best of that path and the backups that follow it. */
void pv_failover_choose(struct pv_agent_context *ctx, struct pv_path_state *primary);

/* Returns the number of the path whose traffic @path has, which may be its own, or else 0. */
uint32_t pv_failover_carries(const struct pv_path_state *path);

/* Tells how @path is doing. */
struct pv_path_report pv_failover_report(const struct pv_agent_context *ctx,
					 const struct pv_path_state *path);
