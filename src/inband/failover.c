/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells the health of a source's paths from their probes, and chooses among the paths. */
#include "inband/failover.h"
#include "inband/probing.h"

/* Returns how many probes in a row must go unanswered for a path to be down. */
static uint64_t probes_in_timeout(const struct pv_node_settings *settings)
{
	return settings->probe_timeout_ns / PV_MAX(settings->probe_interval_ns, 1);
}

void pv_failover_hear(struct pv_agent_context *ctx, struct pv_path_state *path)
{
	if (path->health == PV_HEALTH_DOWN)
		pv_agent_warn(ctx, "the path '%s' is up", path->remote->path.name);
	path->on_trial -= path->on_trial != 0 && path->unanswered != 0;
	path->health = PV_HEALTH_UP;
	path->unanswered = 0;
}

/* Sends a probe if one is due. It says that @path has the traffic of the path numbered @carries. */
static void probe(struct pv_session_states *states, struct pv_path_state *path, uint32_t carries)
{
	struct pv_agent_context *ctx = states->ctx;
	const struct pv_node_settings *settings = &ctx->config->settings;
	const uint64_t interval_ns = settings->probe_interval_ns;

	if (interval_ns == 0 || ctx->now_ns - path->probed_ns < interval_ns ||
	    pv_agent_is_starting(ctx) || pv_path_state_usable(ctx, path) == NULL)
		return;
	if (path->unanswered >= probes_in_timeout(settings) && path->health != PV_HEALTH_DOWN) {
		pv_agent_warn(ctx, "warning: the path '%s' is down: its probes get no answer",
			      path->remote->path.name);
		path->health = PV_HEALTH_DOWN;
		path->on_trial = 2 * probes_in_timeout(settings);
		pv_path_state_start_over(path);
	}
	/*
	 * Each probe has another flow, so that one dead replica of a router cannot lose them all.
	 */
	if (!pv_probing_send(states, path->index, (uint16_t)path->probes, PV_PROBE_QUESTION,
			     carries))
		return;
	path->probed_ns = ctx->now_ns;
	path->probes++;
	path->unanswered++;
}

/*
 * Ranks a path as the carrier of traffic, where higher is better. A path that has just come back
 * ranks with the healthy ones only if it is the one in use, which is @used.
 */
static unsigned int rank(const struct pv_agent_context *ctx, const struct pv_path_state *path,
			 const struct pv_path_state *used)
{
	if (pv_path_state_usable(ctx, path) == NULL)
		return 0;
	if (path->health == PV_HEALTH_DOWN)
		return 1 + (path == used);
	return path->on_trial != 0 && path != used ? 3 : 4;
}

/* Gives the traffic of @primary to the best of that path and the backups that follow it. */
static void choose(struct pv_agent_context *ctx, struct pv_path_state *primary)
{
	struct pv_path_state *best = primary;

	for (size_t i = 1; i <= primary->remote->n_backups; i++)
		if (rank(ctx, &primary[i], primary->carrier) > rank(ctx, best, primary->carrier))
			best = &primary[i];
	if (best == primary->carrier)
		return;
	primary->carrier = best;
	ctx->node->changed = true;
	best->probed_ns = 0; /* so that a probe tells the destination at once */
	if (pv_agent_is_starting(ctx))
		return;
	ctx->counters.failovers++;
	pv_agent_log(ctx, "the traffic of the path '%s' now takes '%s'", primary->remote->path.name,
		     best->remote->path.name);
}

void pv_failover_tick(struct pv_session_states *states)
{
	struct pv_path_state *path = states->paths->of, *primary = path;

	for (; path < states->paths->of + states->paths->count; path++) {
		if (!path->remote->path.backup)
			choose(states->ctx, primary = path);
		probe(states, path, primary->carrier == path ? primary->number : 0);
	}
}

struct pv_path_report pv_failover_report(const struct pv_agent_context *ctx,
					 const struct pv_path_state *path)
{
	const struct pv_session *session = pv_path_state_usable(ctx, path);
	const struct pv_path_state *primary = path;

	while (primary->remote->path.backup)
		primary--;
	return (struct pv_path_report){
		.session = session,
		.health = session != NULL ? path->health : PV_HEALTH_DOWN,
		.in_use = session != NULL && primary->carrier == path,
		.trouble = path->trouble[0] != '\0' ? path->trouble : NULL,
	};
}
