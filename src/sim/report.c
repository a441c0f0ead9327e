/* SPDX-License-Identifier: BSD-3-Clause */
/* Works out rates, means and times from a simulation's counts, and names them. */
#include "sim/report.h"
#include "core/protocol_totals.h"

#define KEY_SIZE 128

/* An object that is being built. A failure shows only at its end. */
struct row {
	json_t *json;
	int failed;
};

static void put(struct row *row, const char *key, json_t *value)
{
	row->failed |= json_object_set_new(row->json, key, value);
}

static void put_count(struct row *row, const char *key, uint64_t count)
{
	pv_json_count(row->json, key, count, &row->failed);
}

static json_t *ratio(double part, double whole)
{
	return whole != 0 ? json_real(part / whole) : json_null();
}

/* Returns the seconds from @from_ns to @to_ns, or null if either never came. */
static json_t *seconds_between(uint64_t from_ns, uint64_t to_ns)
{
	return from_ns != PV_SIM_NEVER && to_ns != PV_SIM_NEVER
		       ? json_real((double)(to_ns - PV_MIN(from_ns, to_ns)) / PV_NS_PER_S)
		       : json_null();
}

static json_t *name_of(const struct pv_simulation *simulation, uint32_t node)
{
	return node != PV_SIM_NO_NODE ? json_string(simulation->map->topology.nodes[node].name)
				      : json_null();
}

/* Puts a column for each way in which the run has lost packets, so that all rows have the same. */
static void put_drops(struct row *row, const uint64_t *ended, const struct pv_sim_results *results)
{
	char key[KEY_SIZE];

	for (unsigned int outcome = 0; outcome < PV_SIM_OUTCOMES; outcome++) {
		if (outcome == PV_DELIVER || !results->occurred[outcome])
			continue;
		snprintf(key, sizeof(key), "dropped_%s", pv_sim_outcome_name(outcome));
		put_count(row, key, ended[outcome]);
	}
}

/* Puts the mean and the percentiles of the latency in milliseconds, between @prefix and @suffix. */
static void put_latency(struct row *row, const char *prefix, const char *suffix,
			const struct pv_sim_counts *counts)
{
	static const char *const names[] = { "mean", "p50", "p99", "max" };
	static const double shares[] = { 0, 0.5, 0.99, 1 };
	const struct pv_latency *latency = counts->latency;
	char key[KEY_SIZE];

	for (size_t i = 0; i < PV_COUNT(names); i++) {
		snprintf(key, sizeof(key), "%s%s%s", prefix, names[i], suffix);
		if (latency == NULL)
			put(row, key, json_null());
		else if (i == 0)
			put(row, key,
			    ratio((double)counts->latency_sum_ns / PV_NS_PER_MS,
				  (double)latency->count));
		else
			put(row, key,
			    ratio((double)pv_latency_at(latency, shares[i]), PV_NS_PER_MS));
	}
}

/* Puts the fields that the summary and a path's row have in common. */
static void put_counts(struct row *row, const struct pv_sim_counts *counts, uint64_t duration_ns)
{
	put_count(row, "sent", counts->sent);
	put_count(row, "delivered", counts->ended[PV_DELIVER]);
	put_count(row, "attacked", counts->attacked);
	put_count(row, "altered", counts->altered);
	put_count(row, "duplicates", counts->duplicates);
	put_count(row, "collateral_drops", counts->collateral);
	put(row, "header_bytes", ratio((double)counts->header_bytes, (double)counts->wrapped));
	put(row, "overhead", ratio((double)counts->header_bytes, (double)counts->payload_bytes));
	put(row, "goodput_bps",
	    ratio(8 * (double)counts->good_bytes, (double)duration_ns / PV_NS_PER_S));
}

/* Prints the names of the nodes from hop @from to hop @to of @path, with slashes between them. */
static void print_stretch(FILE *out, const struct pv_topology *topology,
			  const struct pv_topo_path *path, unsigned int from, unsigned int to)
{
	for (unsigned int hop = from; hop <= to; hop++)
		fprintf(out, "%s%s", hop != from ? "/" : "", topology->nodes[path->node[hop]].name);
}

static json_t *stretch_text(const struct pv_topology *topology, uint32_t path, unsigned int from,
			    unsigned int to)
{
	char text[(PV_MAX_HOPS + 1) * PV_NAME_SIZE + 1];
	FILE *out = fmemopen(text, sizeof(text), "w");

	if (out == NULL)
		return NULL;
	print_stretch(out, topology, &topology->paths[path], from, to);
	fclose(out);
	return json_string(text);
}

/* The faults and the paths that a row is about: one of either, and all of the other. */
struct scope {
	uint32_t first_path, end_path;
	unsigned int first_fault, end_fault;
};

/* Returns the keys of @set, which it frees, with spaces between them. */
static json_t *join_keys(json_t *set)
{
	json_t *joined = set != NULL ? json_string("") : NULL;
	const json_t *value;
	const char *key;

	json_object_foreach(set, key, value) {
		json_t *longer =
			joined != NULL
				? json_sprintf("%s%s%s", json_string_value(joined),
					       json_string_length(joined) != 0 ? " " : "", key)
				: NULL;

		json_decref(joined);
		joined = longer;
	}
	json_decref(set);
	return joined;
}

/*
 * Puts the stretches that were blamed on the paths of @scope. A fault's row has those of the paths
 * that the fault had touched. Returns when the first came that includes one of the scope's faults.
 */
static uint64_t put_blames(struct row *row, const struct pv_sim_results *results,
			   struct scope scope, bool of_fault)
{
	const uint32_t faults = pv_first_bits(scope.end_fault) & ~pv_first_bits(scope.first_fault);
	uint64_t first_ns = PV_SIM_NEVER, n_blames = 0, n_false = 0;
	json_t *set = json_object();

	for (const struct pv_sim_blame *at = results->blames;
	     at < results->blames + results->n_blames; at++) {
		json_t *text;

		if (at->path < scope.first_path || at->path >= scope.end_path ||
		    (of_fault && !(at->touched_by & faults)))
			continue;
		text = stretch_text(results->topology, at->path, at->from, at->to);
		row->failed |= json_object_set_new(set, json_string_value(text), json_null());
		json_decref(text);
		n_blames++;
		n_false += at->includes == 0;
		if (at->includes & faults)
			first_ns = PV_MIN(first_ns, at->at_ns);
	}
	put(row, "blamed", join_keys(set));
	put_count(row, "blames", n_blames);
	put_count(row, "false_blames", n_false);
	return first_ns;
}

/* What the faults of a scope have done to its paths, taken together. */
struct effects {
	struct pv_sim_effect sum;
	uint64_t detected;
	uint64_t attacked_paths, alarmed_paths;
};

static struct effects add_up(const struct pv_sim_results *results, struct scope scope)
{
	struct effects all = { .sum = { .attack_ns = PV_SIM_NEVER,
					.stop_ns = PV_SIM_NEVER,
					.alarm_ns = PV_SIM_NEVER } };

	for (uint32_t path = scope.first_path; path < scope.end_path; path++) {
		for (unsigned int fault = scope.first_fault; fault < scope.end_fault; fault++) {
			const struct pv_sim_effect *one = pv_sim_effect(results, path, fault);
			const bool alarmed = one->alarm_ns != PV_SIM_NEVER;

			all.sum.attacked += one->attacked;
			all.sum.stopped += one->stopped;
			all.sum.audited += one->audited;
			all.sum.succeeded += one->succeeded;
			all.sum.attack_ns = PV_MIN(all.sum.attack_ns, one->attack_ns);
			all.sum.stop_ns = PV_MIN(all.sum.stop_ns, one->stop_ns);
			all.sum.alarm_ns = PV_MIN(all.sum.alarm_ns, one->alarm_ns);
			all.detected += one->stopped + one->audited;
			if (alarmed && pv_sim_fault_drops(&results->faults[fault]))
				all.detected += one->succeeded;
			all.attacked_paths += one->attacked != 0;
			all.alarmed_paths += one->attacked != 0 && alarmed;
		}
	}
	return all;
}

/* Puts how well the faults of @scope were detected on its paths, and who was blamed. */
static void put_detection(struct row *row, const struct pv_sim_results *results, struct scope scope,
			  bool of_fault)
{
	const struct effects all = add_up(results, scope);
	const struct pv_sim_effect *sum = &all.sum;
	uint64_t blame_ns;

	if (of_fault) {
		put_count(row, "attacked_paths", all.attacked_paths);
		put_count(row, "alarmed_paths", all.alarmed_paths);
		put_count(row, "attacked", sum->attacked);
	}
	put_count(row, "stopped", sum->stopped);
	put_count(row, "audited", sum->audited);
	put_count(row, "succeeded", sum->succeeded);
	put(row, "detection_rate",
	    ratio((double)all.detected, (double)(sum->stopped + sum->audited + sum->succeeded)));
	put(row, "time_to_detection_s",
	    seconds_between(sum->attack_ns, PV_MIN(sum->stop_ns, sum->alarm_ns)));
	put(row, "time_to_alarm_s", seconds_between(sum->attack_ns, sum->alarm_ns));
	blame_ns = put_blames(row, results, scope, of_fault);
	put(row, "time_to_blame_s", seconds_between(sum->attack_ns, blame_ns));
}

static void fill_fault(struct row *row, const struct pv_simulation *simulation, uint32_t index)
{
	const struct pv_topology *topology = &simulation->map->topology;
	const struct pv_sim_fault *fault = &simulation->faults[index];
	const uint32_t *ends =
		fault->link != PV_SIM_NO_LINK ? topology->links[fault->link].ends : NULL;
	const bool with_source = fault->kind == PV_SIM_COLLUDE && fault->with == PV_SIM_NO_NODE;

	put_count(row, "fault", index + 1);
	put(row, "kind", json_string(pv_sim_fault_names[fault->kind]));
	put(row, "node",
	    ends != NULL ? json_sprintf("%s/%s", topology->nodes[ends[0]].name,
					topology->nodes[ends[1]].name)
			 : name_of(simulation, fault->node));
	put(row, "with", with_source ? json_string("source") : name_of(simulation, fault->with));
	put(row, "share", json_real(fault->share));
	put_detection(row, &simulation->results,
		      (struct scope){ 0, (uint32_t)topology->n_paths, index, index + 1 }, true);
}

/* Puts what the confirmations of @path have told its source. */
static void put_confirmations(struct row *row, const struct pv_simulation *simulation,
			      uint32_t path)
{
	const struct pv_session *session =
		pv_sim_network_report(&simulation->network, path).session;
	const struct pv_session_counters *counters;

	if (session == NULL || session->receipt_len == 0)
		return;
	counters = &pv_sim_network_at(&simulation->network, path, 0)
			    ->workers->worker->counters[session->index];
	put_count(row, "confirmed", counters->confirmed);
	put_count(row, "mismatched", counters->mismatched);
}

/* Puts each member of @counts, which it frees, as "PROTOCOL.NAME". */
static void put_own(struct row *row, const struct pv_protocol *protocol, json_t *counts)
{
	char key[KEY_SIZE];
	const char *name;
	json_t *count;

	row->failed |= counts == NULL;
	json_object_foreach(counts, name, count) {
		snprintf(key, sizeof(key), "%s.%s", protocol->name, name);
		put(row, key, json_incref(count));
	}
	json_decref(counts);
}

/* Puts the counters that the nodes of a path have for it, and the gravest of their findings. */
static void put_session_data(struct row *row, const struct pv_simulation *simulation,
			     uint32_t index)
{
	const struct pv_topo_path *path = &simulation->map->topology.paths[index];
	const struct pv_session_needs *needs = &path->protocol->session;
	struct pv_path_finding gravest = { .conclusion = PV_UNDECIDED };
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
		gravest = finding.conclusion >= gravest.conclusion ? finding : gravest;
		pv_session_sum_counters(session, &workers, own);
		for (size_t i = 0; i < PV_MAX_COUNTERS; i++)
			sums[i] += own[i];
	}
	for (unsigned int i = 0; i < needs->n_counters; i++)
		pv_json_count(counts, needs->counters[i], sums[i], &row->failed);
	put_own(row, path->protocol, counts);
	if (!needs->concludes)
		return;
	put(row, "finding", json_string(pv_conclusion_names[gravest.conclusion]));
	put(row, "suspect",
	    name_of(simulation,
		    gravest.suspect != 0 ? path->node[gravest.suspect] : PV_SIM_NO_NODE));
}

static void fill_path(struct row *row, const struct pv_simulation *simulation, uint32_t index)
{
	const struct pv_topology *topology = &simulation->map->topology;
	const struct pv_topo_path *path = &topology->paths[index];
	const struct pv_sim_path_results *own = &simulation->results.paths[index];

	put(row, "protocol", json_string(path->protocol->name));
	put_count(row, "path", index + 1);
	put(row, "name", json_string(path->name));
	put(row, "source", name_of(simulation, path->node[0]));
	put(row, "destination", name_of(simulation, path->node[path->hops]));
	put_count(row, "hops", path->hops);
	put(row, "route", stretch_text(topology, index, 0, path->hops));
	put(row, "backup", json_boolean(path->backup));
	put(row, "state",
	    json_string(
		    pv_health_names[pv_sim_network_state(&simulation->network, index)->health]));
	put_counts(row, &own->counts, simulation->duration_ns);
	put_latency(row, "latency_", "_ms", &own->counts);
	put_detection(row, &simulation->results,
		      (struct scope){ index, index + 1, 0, simulation->n_faults }, false);
	put_count(row, "alarms", own->alarms);
	put_count(row, "false_alarms", own->false_alarms);
	put_drops(row, own->counts.ended, &simulation->results);
	put_confirmations(row, simulation, index);
	put_session_data(row, simulation, index);
}

/* Puts the counters of each protocol that @worker runs, and how many paths have each finding. */
static void put_protocol_counters(struct row *row, const struct pv_worker *worker)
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

static void fill_node(struct row *row, const struct pv_simulation *simulation, uint32_t index)
{
	const struct pv_topo_node *node = &simulation->map->topology.nodes[index];
	const struct pv_sim_node_results *own = &simulation->results.nodes[index];
	const struct pv_live *live = simulation->network.nodes[index].live;
	bool faulty = false;

	for (unsigned int i = 0; i < simulation->n_faults; i++)
		faulty |=
			simulation->faults[i].node == index || simulation->faults[i].with == index;
	put(row, "node", name_of(simulation, index));
	put(row, "label", pv_json_message(simulation->map->labels[index]));
	put_count(row, "links", node->n_neighbors);
	put_count(row, "paths", node->n_paths);
	put(row, "faulty", json_boolean(faulty));
	put_count(row, "blamed", own->blamed);
	put_count(row, "forwarded", own->forwarded);
	put_count(row, "delivered", own->ended[PV_DELIVER]);
	put_count(row, "data_bytes", own->data_bytes);
	put_count(row, "control_bytes", own->control_bytes);
	put_count(row, "failovers", live != NULL ? live->live.agent->ctx.counters.failovers : 0);
	put_drops(row, own->ended, &simulation->results);
	if (live != NULL)
		put_protocol_counters(row, live->worker);
}

static json_t *make_table(const struct pv_simulation *simulation, size_t n_rows,
			  void (*fill)(struct row *, const struct pv_simulation *, uint32_t))
{
	json_t *rows = json_array();
	int failed = 0;

	for (uint32_t i = 0; failed == 0 && i < n_rows; i++) {
		struct row row = { json_object(), 0 };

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
static void put_sums(struct row *row, const struct pv_simulation *simulation)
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
	put_count(row, "data_bytes", data_bytes);
	put_count(row, "control_bytes", control_bytes);
	put_count(row, "failovers", failovers);
	put_count(row, "alarms", alarms);
	put_count(row, "false_alarms", false_alarms);
}

json_t *pv_sim_report_summary(const struct pv_simulation *simulation)
{
	const struct pv_sim_results *results = &simulation->results;
	const struct pv_topology *topology = results->topology;
	struct row row = { json_object(), 0 }, dropped = { json_object(), 0 },
		   latency = { json_object(), 0 };

	put_count(&row, "nodes", topology->n_nodes);
	put_count(&row, "links", topology->n_links);
	put_count(&row, "paths", topology->n_paths);
	put_count(&row, "paths_ready", topology->n_paths - simulation->n_unready);
	put(&row, "setup_s", seconds_between(0, simulation->setup_ns));
	put_counts(&row, &results->total, simulation->duration_ns);
	for (unsigned int outcome = 0; outcome < PV_SIM_OUTCOMES; outcome++)
		if (outcome != PV_DELIVER && results->total.ended[outcome] != 0)
			put_count(&dropped, pv_sim_outcome_name(outcome),
				  results->total.ended[outcome]);
	put(&row, "dropped", pv_json_unless(dropped.json, dropped.failed));
	put_latency(&latency, "", "", &results->total);
	put(&row, "latency_ms", pv_json_unless(latency.json, latency.failed));
	put_sums(&row, simulation);
	put_blames(&row, results,
		   (struct scope){ 0, (uint32_t)topology->n_paths, 0, simulation->n_faults },
		   false);
	put(&row, "faults", pv_sim_report_faults(simulation));
	return pv_json_unless(row.json, row.failed);
}
