/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes the summary and the rows of paths, nodes and faults from a simulation's counts. */
#include "sim/report.h"
#include "core/protocol_totals.h"
#include "sim/detection.h"

#define KEY_SIZE 128

static json_t *name_of(const struct pv_simulation *simulation, uint32_t node)
{
	return node != PV_SIM_NO_NODE ? json_string(simulation->map->topology.nodes[node].name)
				      : json_null();
}

/* Puts a column for each way in which the run has lost packets, so that all rows have the same. */
static void put_drops(struct pv_row *row, const uint64_t *ended,
		      const struct pv_sim_results *results)
{
	char key[KEY_SIZE];

	for (unsigned int outcome = 0; outcome < PV_SIM_OUTCOMES; outcome++) {
		if (outcome == PV_DELIVER || !results->occurred[outcome])
			continue;
		snprintf(key, sizeof(key), "dropped_%s", pv_sim_outcome_name(outcome));
		pv_row_count(row, key, ended[outcome]);
	}
}

/* Puts the mean and the percentiles of the latency in milliseconds, between @prefix and @suffix. */
static void put_latency(struct pv_row *row, const char *prefix, const char *suffix,
			const struct pv_sim_counts *counts)
{
	static const char *const names[] = { "mean", "p50", "p99", "max" };
	static const double shares[] = { 0, 0.5, 0.99, 1 };
	const struct pv_latency *latency = counts->latency;
	char key[KEY_SIZE];

	for (size_t i = 0; i < PV_COUNT(names); i++) {
		snprintf(key, sizeof(key), "%s%s%s", prefix, names[i], suffix);
		if (latency == NULL)
			pv_row_put(row, key, json_null());
		else if (i == 0)
			pv_row_put(row, key,
				   pv_row_ratio((double)counts->latency_sum_ns / PV_NS_PER_MS,
						(double)latency->count));
		else
			pv_row_put(row, key,
				   pv_row_ratio((double)pv_latency_at(latency, shares[i]),
						PV_NS_PER_MS));
	}
}

/* Returns the goodput of @path. Queues that still empty after the traffic has ended count too. */
static double goodput_of(const struct pv_sim_results *results, size_t path)
{
	const struct pv_sim_counts *counts = &results->paths[path].counts;
	const uint64_t busy_ns =
		counts->latency != NULL ? counts->last_ns - counts->latency->min_ns : 0;

	return 8 * (double)counts->good_bytes * PV_NS_PER_S /
	       (double)PV_MAX(busy_ns, PV_MAX(results->duration_ns, 1));
}

/* Puts the fields that the summary and a path's row have in common. */
static void put_counts(struct pv_row *row, const struct pv_sim_counts *counts, double goodput_bps)
{
	pv_row_count(row, "sent", counts->sent);
	pv_row_count(row, "delivered", counts->ended[PV_DELIVER]);
	pv_row_count(row, "attacked", counts->attacked);
	pv_row_count(row, "altered", counts->altered);
	pv_row_count(row, "duplicates", counts->duplicates);
	pv_row_count(row, "collateral_drops", counts->collateral);
	pv_row_put(row, "header_bytes",
		   pv_row_ratio((double)counts->header_bytes, (double)counts->wrapped));
	pv_row_put(row, "overhead",
		   pv_row_ratio((double)counts->header_bytes, (double)counts->payload_bytes));
	pv_row_put(row, "goodput_bps", json_real(goodput_bps));
}

static void fill_fault(struct pv_row *row, const struct pv_simulation *simulation, uint32_t index)
{
	const struct pv_topology *topology = &simulation->map->topology;
	const struct pv_sim_fault *fault = &simulation->faults[index];
	const uint32_t *ends =
		fault->link != PV_SIM_NO_LINK ? topology->links[fault->link].ends : NULL;
	const bool with_source = fault->kind == PV_SIM_COLLUDE && fault->with == PV_SIM_NO_NODE;

	pv_row_count(row, "fault", index + 1);
	pv_row_put(row, "kind", json_string(pv_sim_fault_names[fault->kind]));
	pv_row_put(row, "node",
		   ends != NULL ? json_sprintf("%s/%s", topology->nodes[ends[0]].name,
					       topology->nodes[ends[1]].name)
				: name_of(simulation, fault->node));
	pv_row_put(row, "with",
		   with_source ? json_string("source") : name_of(simulation, fault->with));
	pv_row_put(row, "share", json_real(fault->share));
	pv_sim_put_detection(
		row, &simulation->results,
		(struct pv_sim_scope){ 0, (uint32_t)topology->n_paths, index, index + 1 }, true);
}

/* Puts what the confirmations of @path have told its source. */
static void put_confirmations(struct pv_row *row, const struct pv_simulation *simulation,
			      uint32_t path)
{
	const struct pv_session *session =
		pv_sim_network_report(&simulation->network, path).session;
	const struct pv_session_counters *counters;

	if (session == NULL || session->receipt_len == 0)
		return;
	counters = &pv_sim_network_at(&simulation->network, path, 0)
			    ->workers->worker->counters[session->index];
	pv_row_count(row, "confirmed", counters->confirmed);
	pv_row_count(row, "mismatched", counters->mismatched);
}

/* Puts each member of @counts, which it frees, as "PROTOCOL.NAME". */
static void put_own(struct pv_row *row, const struct pv_protocol *protocol, json_t *counts)
{
	char key[KEY_SIZE];
	const char *name;
	json_t *count;

	row->failed |= counts == NULL;
	json_object_foreach(counts, name, count) {
		snprintf(key, sizeof(key), "%s.%s", protocol->name, name);
		pv_row_put(row, key, json_incref(count));
	}
	json_decref(counts);
}

/* Puts the counters that the nodes of a path have for it, and the worst of their findings. */
static void put_session_data(struct pv_row *row, const struct pv_simulation *simulation,
			     uint32_t index)
{
	const struct pv_topo_path *path = &simulation->map->topology.paths[index];
	const struct pv_session_needs *needs = &path->protocol->session;
	struct pv_path_finding worst = { .conclusion = PV_UNDECIDED };
	uint64_t sums[PV_MAX_COUNTERS] = { 0 }, own[PV_MAX_COUNTERS];
	json_t *counts = json_object();

	for (unsigned int hop = 0;
	     pv_protocol_reports_sessions(path->protocol) && hop <= path->hops; hop++) {
		const struct pv_session *session =
			pv_sim_network_session(&simulation->network, index, hop);
		const struct pv_path_finding finding =
			pv_sim_network_finding(&simulation->network, index, hop);
		const struct pv_workers workers = {
			{ pv_sim_network_at(&simulation->network, index, hop)->workers->worker }, 1
		};

		if (session == NULL)
			continue;
		worst = finding.conclusion >= worst.conclusion ? finding : worst;
		pv_session_sum_counters(session, &workers, own);
		for (size_t i = 0; i < PV_MAX_COUNTERS; i++)
			sums[i] += own[i];
	}
	for (unsigned int i = 0; i < needs->n_counters; i++)
		pv_json_count(counts, needs->counters[i], sums[i], &row->failed);
	put_own(row, path->protocol, counts);
	if (!needs->concludes)
		return;
	pv_row_put(row, "finding", json_string(pv_conclusion_names[worst.conclusion]));
	pv_row_put(row, "suspect",
		   name_of(simulation,
			   worst.suspect != 0 ? path->node[worst.suspect] : PV_SIM_NO_NODE));
}

static void fill_path(struct pv_row *row, const struct pv_simulation *simulation, uint32_t index)
{
	const struct pv_topology *topology = &simulation->map->topology;
	const struct pv_topo_path *path = &topology->paths[index];
	const struct pv_sim_path_results *own = &simulation->results.paths[index];

	pv_row_put(row, "protocol", json_string(path->protocol->name));
	pv_row_count(row, "path", index + 1);
	pv_row_put(row, "name", json_string(path->name));
	pv_row_put(row, "source", name_of(simulation, path->node[0]));
	pv_row_put(row, "destination", name_of(simulation, path->node[path->hops]));
	pv_row_count(row, "hops", path->hops);
	pv_row_put(row, "route", pv_sim_stretch_text(topology, index, 0, path->hops));
	pv_row_put(row, "backup", json_boolean(path->backup));
	pv_row_put(row, "state",
		   json_string(pv_health_names[pv_sim_network_state(&simulation->network, index)
						       ->health]));
	put_counts(row, &own->counts, goodput_of(&simulation->results, index));
	put_latency(row, "latency_", "_ms", &own->counts);
	pv_sim_put_detection(row, &simulation->results,
			     (struct pv_sim_scope){ index, index + 1, 0, simulation->n_faults },
			     false);
	pv_row_count(row, "alarms", own->alarms);
	pv_row_count(row, "false_alarms", own->false_alarms);
	put_drops(row, own->counts.ended, &simulation->results);
	put_confirmations(row, simulation, index);
	put_session_data(row, simulation, index);
}

/* Puts the counters of each protocol that @worker runs, and how many paths have each finding. */
static void put_protocol_counters(struct pv_row *row, const struct pv_worker *worker)
{
	const struct pv_workers workers = { { worker }, 1 };

	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++) {
		const struct pv_instance *instance = pv_worker_instance(worker, id);
		struct pv_protocol_totals totals;

		if (instance == NULL)
			continue;
		totals = pv_protocol_totals(instance->protocol, &workers);
		put_own(row, instance->protocol, pv_protocol_totals_counters(&totals));
		put_own(row, instance->protocol, pv_protocol_totals_findings(&totals));
	}
}

static void fill_node(struct pv_row *row, const struct pv_simulation *simulation, uint32_t index)
{
	const struct pv_topo_node *node = &simulation->map->topology.nodes[index];
	const struct pv_sim_node_results *own = &simulation->results.nodes[index];
	const struct pv_live *live = simulation->network.nodes[index].live;
	bool faulty = false;

	for (unsigned int i = 0; i < simulation->n_faults; i++)
		faulty |=
			simulation->faults[i].node == index || simulation->faults[i].with == index;
	pv_row_put(row, "node", name_of(simulation, index));
	pv_row_put(row, "label", pv_json_message(simulation->map->labels[index]));
	pv_row_count(row, "links", node->n_neighbors);
	pv_row_count(row, "paths", node->n_paths);
	pv_row_put(row, "faulty", json_boolean(faulty));
	pv_row_count(row, "blamed", own->blamed);
	pv_row_count(row, "forwarded", own->forwarded);
	pv_row_count(row, "delivered", own->ended[PV_DELIVER]);
	pv_row_count(row, "data_bytes", own->data_bytes);
	pv_row_count(row, "control_bytes", own->control_bytes);
	pv_row_count(row, "failovers", live != NULL ? live->live.agent->ctx.counters.failovers : 0);
	put_drops(row, own->ended, &simulation->results);
	if (live != NULL)
		put_protocol_counters(row, live->worker);
}

static json_t *make_table(const struct pv_simulation *simulation, size_t n_rows,
			  void (*fill)(struct pv_row *, const struct pv_simulation *, uint32_t))
{
	json_t *rows = json_array();
	int failed = 0;

	for (uint32_t i = 0; failed == 0 && i < n_rows; i++) {
		struct pv_row row = { json_object(), 0 };

		fill(&row, simulation, i);
		failed = json_array_append_new(rows, row.json) | row.failed;
	}
	return pv_json_unless(rows, failed);
}

json_t *pv_sim_report_paths(const struct pv_simulation *simulation)
{
	return make_table(simulation, simulation->map->topology.n_paths, fill_path);
}

json_t *pv_sim_report_nodes(const struct pv_simulation *simulation)
{
	return make_table(simulation, simulation->map->topology.n_nodes, fill_node);
}

json_t *pv_sim_report_faults(const struct pv_simulation *simulation)
{
	return make_table(simulation, simulation->n_faults, fill_fault);
}

/* Puts the sums of what the paths' and the nodes' rows have beside the packets' counts. */
static void put_sums(struct pv_row *row, const struct pv_simulation *simulation)
{
	const struct pv_sim_results *results = &simulation->results;
	uint64_t alarms = 0, false_alarms = 0, failovers = 0, data_bytes = 0, control_bytes = 0;

	for (size_t i = 0; i < results->topology->n_paths; i++) {
		alarms += results->paths[i].alarms;
		false_alarms += results->paths[i].false_alarms;
	}
	for (size_t i = 0; i < results->topology->n_nodes; i++) {
		const struct pv_live *live = simulation->network.nodes[i].live;

		failovers += live != NULL ? live->live.agent->ctx.counters.failovers : 0;
		data_bytes += results->nodes[i].data_bytes;
		control_bytes += results->nodes[i].control_bytes;
	}
	pv_row_count(row, "data_bytes", data_bytes);
	pv_row_count(row, "control_bytes", control_bytes);
	pv_row_count(row, "failovers", failovers);
	pv_row_count(row, "alarms", alarms);
	pv_row_count(row, "false_alarms", false_alarms);
}

json_t *pv_sim_report_summary(const struct pv_simulation *simulation)
{
	const struct pv_sim_results *results = &simulation->results;
	const struct pv_topology *topology = results->topology;
	struct pv_row row = { json_object(), 0 }, dropped = { json_object(), 0 },
		      latency = { json_object(), 0 };
	double goodput_bps = 0;

	pv_row_count(&row, "nodes", topology->n_nodes);
	pv_row_count(&row, "links", topology->n_links);
	pv_row_count(&row, "paths", topology->n_paths);
	pv_row_count(&row, "paths_ready", topology->n_paths - simulation->n_unready);
	pv_row_put(&row, "setup_s", pv_sim_seconds(0, simulation->setup_ns));
	for (size_t i = 0; i < topology->n_paths; i++)
		goodput_bps += goodput_of(results, i);
	put_counts(&row, &results->total, goodput_bps);
	for (unsigned int outcome = 0; outcome < PV_SIM_OUTCOMES; outcome++)
		if (outcome != PV_DELIVER && results->total.ended[outcome] != 0)
			pv_row_count(&dropped, pv_sim_outcome_name(outcome),
				     results->total.ended[outcome]);
	pv_row_put(&row, "dropped", pv_json_unless(dropped.json, dropped.failed));
	put_latency(&latency, "", "", &results->total);
	pv_row_put(&row, "latency_ms", pv_json_unless(latency.json, latency.failed));
	put_sums(&row, simulation);
	pv_sim_put_blames(
		&row, results,
		(struct pv_sim_scope){ 0, (uint32_t)topology->n_paths, 0, simulation->n_faults },
		false);
	pv_row_put(&row, "faults", pv_sim_report_faults(simulation));
	return pv_json_unless(row.json, row.failed);
}
