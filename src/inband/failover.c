/* SPDX-License-Identifier: BSD-3-Clause */
/* Ranks a path and its backups by their health. */
#include "inband/failover.h"

/* Returns whether @path is known to carry all that the path in use does for @primary. */
static bool can_relieve(const struct pv_agent_context *ctx, const struct pv_path_state *path,
			const struct pv_path_state *primary)
{
	const struct pv_session *used = pv_path_state_session(ctx, primary->carrier);
	const uint64_t needed = used != NULL ? used->meets & primary->remote->required : 0;

	return path->health == PV_HEALTH_UP &&
	       (needed & ~pv_path_state_session(ctx, path)->meets) == 0;
}

/*
 * Ranks a path as the carrier of the traffic of @primary, where higher is better. The path in use
 * keeps its traffic against one that is down too, one that has only just come back, and a degraded
 * one unless that loses less than half as much. If it crosses a draining router, it gives way only
 * to a path on which nothing would be lost.
 */
static unsigned int rank(const struct pv_agent_context *ctx, const struct pv_path_state *path,
			 const struct pv_path_state *primary)
{
	const struct pv_path_state *used = primary->carrier;

	if (pv_path_state_usable(ctx, path) == NULL)
		return 0;
	if (path->health == PV_HEALTH_DOWN)
		return 1 + (path == used);
	if (path->health == PV_HEALTH_DEGRADED)
		return 300 - (path == used ? path->loss.percent : 2 * path->loss.percent + 1);
	if (path->drained_hop != 0)
		return path == used ? 303 : 301;
	if (path == used)
		return 304;
	if (path->answers_owed != 0 || (used->drained_hop != 0 && !can_relieve(ctx, path, primary)))
		return 302;
	return 304;
}

void pv_failover_choose(struct pv_agent_context *ctx, struct pv_path_state *primary)
{
	struct pv_path_state *best = primary;

	for (size_t i = 1; i <= primary->remote->n_backups; i++)
		if (rank(ctx, &primary[i], primary) > rank(ctx, best, primary))
			best = &primary[i];
	if (best == primary->carrier)
		return;
	primary->carrier = best;
	pv_agent_reroute(ctx, (size_t)(primary->remote - ctx->config->remotes));
	best->probed_ns = 0; /* so that a probe tells the destination at once */
	if (pv_agent_is_starting(ctx))
		return;
	ctx->counters.failovers++;
	pv_agent_log(ctx, "the traffic of the path '%s' now takes '%s'", primary->remote->path.name,
		     best->remote->path.name);
}

uint32_t pv_failover_carries(const struct pv_path_state *path)
{
	const struct pv_path_state *primary = path;

	while (primary->remote->path.backup)
		primary--;
	return primary->carrier == path ? primary->number : 0;
}

struct pv_path_report pv_failover_report(const struct pv_agent_context *ctx,
					 const struct pv_path_state *path)
{
	const struct pv_session *session = pv_path_state_usable(ctx, path);

	return (struct pv_path_report){
		.session = session,
		.health = session != NULL ? path->health : PV_HEALTH_DOWN,
		.in_use = session != NULL && pv_failover_carries(path) != 0,
		.rtt_ns = path->rtt_ns,
		.loss_percent = path->lossy != PV_LOSS_UNDECIDED ? path->loss.percent : 0,
		.drained_by = path->drained_hop != 0
				      ? path->remote->path.node[path->drained_hop]->name
				      : NULL,
		.trouble = path->trouble[0] != '\0' ? path->trouble : NULL,
	};
}
