/* SPDX-License-Identifier: BSD-3-Clause */
/* A source asks for each epoch of each path, some time before it begins, until it has it. */
#include <stdio.h>

#include "inband/agent_state.h"

#define FIRST_BACKOFF_NS (250 * PV_NS_PER_MS)
/* A node that is back is in use within seconds. One that refuses waits for its operator. */
#define MAX_BACKOFF_NS (2 * PV_NS_PER_S)
#define MAX_REFUSED_BACKOFF_NS (16 * PV_NS_PER_S)
/* Without probes, it can only ask again now and then. */
#define UNPROBED_NS (30 * PV_NS_PER_S)

/* How often a path that has fallen back tries the latest version. The older node logs each try. */
#define FALLBACK_RETRY_NS (300 * PV_NS_PER_S)

struct pv_path_state *pv_path_states_find(const struct pv_plan *plan,
					  const struct pv_digest *digest)
{
	for (size_t i = 0; plan->ways != NULL && i < plan->config->n_remotes; i++)
		if (memcmp(&plan->ways[i].digest, digest, sizeof(*digest)) == 0)
			return &plan->ways[i];
	return NULL;
}

const struct pv_session *pv_path_states_session(const struct pv_agent *agent,
						const struct pv_path_state *way)
{
	const struct pv_session *session = pv_snapshot_session(&agent->node->state, way->index);

	/* A source has a private session before the destination has agreed to it. */
	return session != NULL && pv_agent_set_up_in_band(agent, session) && way->granted_ns == 0
		       ? NULL
		       : session;
}

void pv_path_states_start_over(struct pv_path_state *way)
{
	way->wanted_epoch = 0;
	way->waiting = false;
	way->backoff_ns = FIRST_BACKOFF_NS;
}

void pv_path_states_plan(struct pv_plan *plan, const struct pv_plan *former)
{
	const struct pv_config *config = plan->config;

	for (size_t i = 0; i < config->n_remotes; i++) {
		struct pv_path_state *way = &plan->ways[i];
		const struct pv_path_state *before;
		struct pv_params params;
		struct pv_error error;

		if (pv_path_params(&config->remotes[i].path, &config->network, &params, &error) ==
		    0)
			way->digest = pv_params_digest(&params);
		way->number = params.number;
		before = pv_path_states_find(former, &way->digest);
		if (before != NULL)
			*way = *before;
		/* A reload is also how an operator says: try again now. */
		if (before == NULL || way->waiting || way->older_id != 0 ||
		    former->config->session_file != NULL)
			pv_path_states_start_over(way);
		way->index = PV_NO_SESSION;
		plan->chosen[i] = (uint32_t)i;
	}
	/* Traffic stays on the path that it is on. */
	for (size_t i = 0; former->ways != NULL && i < former->config->n_remotes; i++) {
		const struct pv_path_state *primary =
			pv_path_states_find(plan, &former->ways[i].digest);
		const struct pv_path_state *used =
			pv_path_states_find(plan, &former->ways[former->chosen[i]].digest);

		if (primary != NULL && used > primary &&
		    (size_t)(used - primary) <= config->remotes[primary - plan->ways].n_backups)
			plan->chosen[primary - plan->ways] = (uint32_t)(used - plan->ways);
	}
}

static void set_trouble(struct pv_agent *agent, struct pv_path_state *way, const char *trouble)
{
	if (strcmp(way->trouble, trouble) == 0)
		return;
	snprintf(way->trouble, sizeof(way->trouble), "%s", trouble);
	pv_agent_warn(agent, "warning: the path '%s' cannot be set up: %s",
		      pv_path_state_path(agent, way)->name, trouble);
}

static void ask(struct pv_agent *agent, struct pv_path_state *way)
{
	struct pv_charter charter = { .version = PV_SETUP_VERSION,
				      .purpose = PV_FOR_SESSION,
				      .epoch = way->wanted_epoch,
				      .path = *pv_path_state_path(agent, way) };
	struct pv_error error;

	way->waiting = true;
	way->asked_ns = agent->now_ns;
	/* So that sources which lost the same node do not all ask at once. */
	way->wait_ns = way->backoff_ns - randombytes_uniform((uint32_t)(way->backoff_ns / 4));
	if (pv_exchange_ask(agent, &charter, &way->digest, &error) < 0)
		set_trouble(agent, way, error.message);
}

/* Whether a node, or this one, may have lost what the path was granted, or may now grant more. */
static bool is_in_doubt(const struct pv_agent *agent, const struct pv_path_state *way)
{
	if (agent->node->state.settings.probe_interval_ns == 0 &&
	    agent->now_ns - way->asked_ns >= UNPROBED_NS)
		return true;
	if (way->older_id != 0 && agent->now_ns - way->asked_ns >= FALLBACK_RETRY_NS)
		return true;
	return way->health == PV_HEALTH_DOWN || pv_failover_session(agent, way) == NULL;
}

void pv_path_states_renew(struct pv_agent *agent, struct pv_path_state *way)
{
	const struct pv_timing *timing = &agent->node->state.settings.timing;
	const bool private = pv_path_state_path(agent, way)->protocol->retroactive;
	const uint64_t last = pv_last_due_epoch(timing, agent->now_ns);
	/* The destination's clock may be behind, and its replies from the epoch before. */
	const uint64_t first = private ? last : pv_epochs_from(timing, agent->now_ns, 1).first;
	const bool again = way->waiting || (way->wanted_epoch > last && is_in_doubt(agent, way));

	if (again ? agent->now_ns - way->asked_ns < way->wait_ns : way->wanted_epoch > last)
		return;
	if ((private && pv_agent_is_starting(agent)) ||
	    !pv_rate_limit_take(&agent->own_requests, pv_agent_rate(agent, 8), agent->now_ns))
		return;
	if (private && way->waiting && way->backoff_ns == MAX_BACKOFF_NS && !way->refused)
		set_trouble(agent, way,
			    "no answer; check the nodes, and that each router's policy has the "
			    "protocol and both neighbors");
	if (again)
		way->backoff_ns = PV_MIN(2 * way->backoff_ns,
					 way->refused ? MAX_REFUSED_BACKOFF_NS : MAX_BACKOFF_NS);
	if (way->wanted_epoch < first || way->wanted_epoch > last)
		way->wanted_epoch = first;
	ask(agent, way);
}

void pv_path_states_granted(struct pv_agent *agent, struct pv_path_state *way, uint64_t epoch,
			    uint64_t time_ns)
{
	if (way->granted_ns == 0 || way->trouble[0] != '\0')
		pv_agent_warn(agent, "the path '%s' is set up",
			      pv_path_state_path(agent, way)->name);
	/* Its routes get the session only now. */
	agent->node->changed |= way->granted_ns == 0;
	way->granted_ns = PV_MIN(PV_MAX(way->granted_ns, time_ns), agent->now_ns);
	way->trouble[0] = '\0';
	way->refused = false;
	if (epoch != way->wanted_epoch)
		return;
	way->wanted_epoch++;
	way->waiting = false;
	if (way->health != PV_HEALTH_DOWN)
		way->backoff_ns = FIRST_BACKOFF_NS;
}

struct pv_path_state *pv_path_states_waiting_for(const struct pv_agent *agent,
						 const struct pv_charter *charter)
{
	struct pv_path_state *way = pv_path_states_find(&agent->plan, &charter->digest);

	/* A refusal that was held back must not undo what has been granted since. */
	return way != NULL && way->waiting && charter->time_ns > way->granted_ns ? way : NULL;
}

void pv_path_states_refused(struct pv_agent *agent, const struct pv_charter *charter,
			    enum pv_cause cause, const char *trouble)
{
	struct pv_path_state *way = pv_path_states_waiting_for(agent, charter);

	if (way == NULL)
		return;
	way->refused = cause == PV_CAUSE_REFUSED;
	set_trouble(agent, way, trouble);
}
