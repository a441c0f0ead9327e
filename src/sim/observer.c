/* SPDX-License-Identifier: BSD-3-Clause */
/* Looks at each source's paths and measurements, at findings, and at audit logs. */
#include "sim/observer.h"
#include "provision/audit.h"
#include "sim/attribution.h"

int pv_sim_observer_init(struct pv_sim_observer *observer)
{
	const struct pv_topology *topology = observer->results->topology;

	observer->paths = calloc(topology->n_paths, sizeof(*observer->paths));
	observer->measured = calloc(topology->n_nodes, sizeof(*observer->measured));
	for (size_t i = 0; i < topology->n_paths; i++)
		observer->concludes |= topology->paths[i].protocol->session.concludes;
	return observer->paths != NULL && observer->measured != NULL ? 0 : -ENOMEM;
}

void pv_sim_observer_clear(struct pv_sim_observer *observer)
{
	for (size_t i = 0; observer->paths != NULL && i < observer->results->topology->n_paths;
	     i++) {
		if (observer->paths[i].auditor != NULL)
			pv_auditor_clear(observer->paths[i].auditor);
		free(observer->paths[i].auditor);
	}
	free(observer->paths);
	free(observer->measured);
}

/* Notes the suspects of a finished @measurement of the source @node. */
static int read_suspects(struct pv_sim_observer *observer, const struct pv_sim_node *node,
			 const struct pv_measurement *measurement, uint64_t traffic_ns)
{
	const struct pv_path_states *states = &node->live->live.agent->paths;
	const uint32_t path =
		node->paths[pv_path_states_find(states, &measurement->digest) - states->of];
	struct pv_diagnosis diagnosis;
	int ret = 0;

	pv_find_suspects(&measurement->result, &diagnosis);
	for (unsigned int i = 0; ret == 0 && i < diagnosis.n_suspects; i++) {
		const struct pv_suspect *suspect = &diagnosis.suspects[i];

		ret = pv_sim_attribute_blame(
			observer->results,
			(struct pv_sim_blame){ .at_ns = traffic_ns,
					       .path = path,
					       .from = PV_MIN(suspect->from, suspect->to),
					       .to = PV_MAX(suspect->from, suspect->to) });
	}
	return ret;
}

static int look_at_source(struct pv_sim_observer *observer, uint32_t index, uint64_t traffic_ns)
{
	const struct pv_sim_node *node = &observer->network->nodes[index];
	const struct pv_live_node *live = &node->live->live;

	for (size_t i = 0; i < live->agent->paths.count; i++) {
		const enum pv_health health = live->agent->paths.of[i].health;
		const unsigned int severity =
			health == PV_HEALTH_DOWN ? 2 : health == PV_HEALTH_DEGRADED;
		struct pv_sim_observed_path *path = &observer->paths[node->paths[i]];

		if (severity > path->severity)
			pv_sim_attribute_alarm(observer->results, node->paths[i], false,
					       traffic_ns);
		path->severity = severity;
	}
	for (size_t i = 0; live->locator->serial != 0 && i < PV_LOCATOR_MEASUREMENTS; i++) {
		const struct pv_measurement *at = &live->locator->measurements[i];

		if (at->running || at->serial == observer->measured[index][i])
			continue;
		observer->measured[index][i] = at->serial;
		if (at->failure == NULL && read_suspects(observer, node, at, traffic_ns) < 0)
			return -ENOMEM;
	}
	return 0;
}

int pv_sim_observer_read_finding(struct pv_sim_observer *observer, uint32_t path, unsigned int hop,
				 uint64_t traffic_ns)
{
	uint64_t *read_ns = &observer->paths[path].off_path_ns[hop];
	const struct pv_path_finding finding = pv_sim_network_finding(observer->network, path, hop);
	const struct pv_sim_blame blame = { .at_ns = traffic_ns,
					    .path = path,
					    .from = finding.suspect - 1,
					    .to = finding.suspect };

	if (finding.conclusion != PV_OFF_PATH)
		return 0;
	if (finding.since_ns == *read_ns)
		return 1;
	*read_ns = finding.since_ns;
	pv_sim_attribute_alarm(observer->results, path, true, traffic_ns);
	return finding.suspect != 0 && pv_sim_attribute_blame(observer->results, blame) < 0
		       ? -ENOMEM
		       : 1;
}

int pv_sim_observer_look(struct pv_sim_observer *observer, uint64_t traffic_ns)
{
	const struct pv_topology *topology = observer->results->topology;

	for (uint32_t path = 0; observer->concludes && path < topology->n_paths; path++)
		for (unsigned int hop = 0; hop <= topology->paths[path].hops; hop++)
			if (pv_sim_observer_read_finding(observer, path, hop, traffic_ns) < 0)
				return -ENOMEM;
	for (uint32_t i = 0; i < topology->n_nodes; i++)
		if (observer->network->nodes[i].live != NULL &&
		    look_at_source(observer, i, traffic_ns) < 0)
			return -ENOMEM;
	return 0;
}

int pv_sim_observer_audit(struct pv_sim_observer *observer, uint32_t path, uint64_t now_ns,
			  struct pv_error *error)
{
	const struct pv_topo_path *own = &observer->results->topology->paths[path];
	const struct pv_node *node = pv_sim_network_at(observer->network, path, own->hops)->node;
	const struct pv_audit_log *log = node->state.audit_log;
	struct pv_auditor *auditor = observer->paths[path].auditor;
	struct pv_audit_record record;
	enum pv_finding finding;

	if (!own->protocol->retroactive || !pv_audit_log_get(log, pv_audit_log_last(log), &record))
		return 0;
	if (auditor == NULL) {
		observer->paths[path].auditor = auditor = calloc(1, sizeof(*auditor));
		if (auditor == NULL)
			return pv_fail_memory(error);
		auditor->node = node;
		if (pv_sim_network_grantors(observer->network, path, &auditor->params,
					    auditor->grantors, error) < 0)
			return -EINVAL;
	}
	auditor->now_ns = now_ns;
	if (pv_auditor_judge(auditor, &record, &finding, error) < 0)
		return -EINVAL;
	return finding == PV_FINDING_OFF_PATH;
}
