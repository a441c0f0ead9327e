/* SPDX-License-Identifier: BSD-3-Clause */
/* Adds up the effects of faults on paths, and the suspects that were named there. */
#include <stdio.h>

#include "sim/detection.h"

/* Prints the names of the nodes from hop @from to hop @to of @path, with slashes between them. */
static void print_stretch(FILE *out, const struct pv_topology *topology,
			  const struct pv_topo_path *path, unsigned int from, unsigned int to)
{
	for (unsigned int hop = from; hop <= to; hop++)
		fprintf(out, "%s%s", hop != from ? "/" : "", topology->nodes[path->node[hop]].name);
}

json_t *pv_sim_stretch_text(const struct pv_topology *topology, uint32_t path, unsigned int from,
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

uint64_t pv_sim_put_blames(struct pv_row *row, const struct pv_sim_results *results,
			   struct pv_sim_scope scope, bool of_fault)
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
		text = pv_sim_stretch_text(results->topology, at->path, at->from, at->to);
		row->failed |= json_object_set_new(set, json_string_value(text), json_null());
		json_decref(text);
		n_blames++;
		n_false += at->includes == 0;
		if (at->includes & faults)
			first_ns = PV_MIN(first_ns, at->at_ns);
	}
	pv_row_put(row, "blamed", join_keys(set));
	pv_row_count(row, "blames", n_blames);
	pv_row_count(row, "false_blames", n_false);
	return first_ns;
}

/* What the faults of a scope have done to its paths, taken together. */
struct effects {
	struct pv_sim_effect sum;
	uint64_t detected;
	uint64_t attacked_paths, alarmed_paths;
};

static struct effects add_up(const struct pv_sim_results *results, struct pv_sim_scope scope)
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
			all.attacked_paths += one->attack_ns != PV_SIM_NEVER;
			all.alarmed_paths += alarmed;
		}
	}
	return all;
}

void pv_sim_put_detection(struct pv_row *row, const struct pv_sim_results *results,
			  struct pv_sim_scope scope, bool of_fault)
{
	const struct effects all = add_up(results, scope);
	const struct pv_sim_effect *sum = &all.sum;
	uint64_t blame_ns;

	if (of_fault) {
		pv_row_count(row, "attacked_paths", all.attacked_paths);
		pv_row_count(row, "alarmed_paths", all.alarmed_paths);
		pv_row_count(row, "attacked", sum->attacked);
	}
	pv_row_count(row, "stopped", sum->stopped);
	pv_row_count(row, "audited", sum->audited);
	pv_row_count(row, "succeeded", sum->succeeded);
	pv_row_put(row, "detection_rate",
		   pv_row_ratio((double)all.detected,
				(double)(sum->stopped + sum->audited + sum->succeeded)));
	pv_row_put(row, "time_to_detection_s",
		   pv_sim_seconds(sum->attack_ns, PV_MIN(sum->stop_ns, sum->alarm_ns)));
	pv_row_put(row, "time_to_alarm_s", pv_sim_seconds(sum->attack_ns, sum->alarm_ns));
	blame_ns = pv_sim_put_blames(row, results, scope, of_fault);
	pv_row_put(row, "time_to_blame_s", pv_sim_seconds(sum->attack_ns, blame_ns));
}
