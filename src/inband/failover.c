/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A source probes each path, and gives traffic to the first of a path and its backups that works.
 * It counts probes and not time, so that a stall of its own thread takes no path down.
 */
#include "inband/agent_state.h"

static uint64_t probes_in_timeout(const struct pv_agent *agent)
{
	const struct pv_node_settings *settings = &agent->node->state.settings;

	return settings->probe_timeout_ns / PV_MAX(settings->probe_interval_ns, 1);
}

const struct pv_session *pv_failover_session(const struct pv_agent *agent,
					     const struct pv_path_state *way)
{
	const struct pv_session *session = pv_path_states_session(agent, way);
	const uint64_t epoch = pv_epoch_at(&agent->node->state.settings.timing, agent->now_ns);

	return session != NULL && pv_session_outbound(session, epoch) != NULL ? session : NULL;
}

void pv_failover_hear(struct pv_agent *agent, struct pv_path_state *way)
{
	if (way->health == PV_HEALTH_DOWN)
		pv_agent_warn(agent, "the path '%s' is up", pv_path_state_path(agent, way)->name);
	way->on_trial -= way->on_trial != 0 && way->unanswered != 0;
	way->health = PV_HEALTH_UP;
	way->unanswered = 0;
}

static void probe(struct pv_agent *agent, struct pv_path_state *way, uint32_t carries)
{
	const uint64_t interval_ns = agent->node->state.settings.probe_interval_ns;

	if (interval_ns == 0 || agent->now_ns - way->probed_ns < interval_ns ||
	    pv_agent_is_starting(agent) || pv_failover_session(agent, way) == NULL)
		return;
	if (way->unanswered >= probes_in_timeout(agent) && way->health != PV_HEALTH_DOWN) {
		pv_agent_warn(agent, "warning: the path '%s' is down: its probes get no answer",
			      pv_path_state_path(agent, way)->name);
		way->health = PV_HEALTH_DOWN;
		way->on_trial = 2 * probes_in_timeout(agent);
		pv_path_states_start_over(way);
	}
	/* Each has another flow, so that one dead replica of a router does not take them all. */
	if (!pv_agent_send_probe(agent, way->index, (uint16_t)way->probes, PV_PROBE_QUESTION,
				 carries))
		return;
	way->probed_ns = agent->now_ns;
	way->probes++;
	way->unanswered++;
}

/* One that has just come back is as good as any only if it has the traffic already. */
static unsigned int merit(const struct pv_agent *agent, const struct pv_path_state *way,
			  bool in_use)
{
	if (pv_failover_session(agent, way) == NULL)
		return 0;
	if (way->health == PV_HEALTH_DOWN)
		return 1 + in_use;
	return way->on_trial != 0 && !in_use ? 3 : 4;
}

static void choose(struct pv_agent *agent, size_t primary)
{
	const size_t count = 1 + agent->plan.config->remotes[primary].n_backups;
	struct pv_path_state *ways = agent->plan.ways, *used = &ways[agent->plan.chosen[primary]];
	struct pv_path_state *best = &ways[primary];

	for (struct pv_path_state *way = best + 1; way < ways + primary + count; way++)
		if (merit(agent, way, way == used) > merit(agent, best, best == used))
			best = way;
	if (best == used)
		return;
	agent->plan.chosen[primary] = (uint32_t)(best - ways);
	agent->node->changed = true;
	best->probed_ns = 0; /* it tells the destination */
	if (pv_agent_is_starting(agent))
		return;
	agent->counters.failovers++;
	pv_agent_log(agent, "the traffic of the path '%s' now takes '%s'",
		     pv_path_state_path(agent, &ways[primary])->name,
		     pv_path_state_path(agent, best)->name);
}

void pv_failover_tick(struct pv_agent *agent)
{
	const struct pv_config *config = agent->plan.config;
	struct pv_path_state *ways = agent->plan.ways;

	for (size_t i = 0, primary = 0; i < config->n_remotes; i++) {
		if (!config->remotes[i].path.backup)
			choose(agent, primary = i);
		probe(agent, &ways[i], agent->plan.chosen[primary] == i ? ways[primary].number : 0);
	}
}

struct pv_path_report pv_agent_report(const struct pv_agent *agent, size_t remote)
{
	const struct pv_path_state *way =
		&agent->plan.ways[PV_MIN(remote, agent->plan.config->n_remotes)];
	const struct pv_session *session;
	size_t primary = remote;

	/* The caller may have the configuration from before a reload that is still under way. */
	if (remote >= agent->plan.config->n_remotes)
		return (struct pv_path_report){ .health = PV_HEALTH_UNKNOWN };
	session = pv_failover_session(agent, way);
	while (agent->plan.config->remotes[primary].path.backup)
		primary--;
	return (struct pv_path_report){
		.session = session,
		.health = session != NULL ? way->health : PV_HEALTH_DOWN,
		.in_use = session != NULL && agent->plan.chosen[primary] == remote,
		.trouble = way->trouble[0] != '\0' ? way->trouble : NULL,
	};
}
