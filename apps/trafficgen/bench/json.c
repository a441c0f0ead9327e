/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints the benchmark's results as JSON or CSV. A released field keeps its name and meaning. */
#include <jansson.h>
#include <stdio.h>

#include "apps/trafficgen/bench/machine.h"
#include "apps/trafficgen/bench/results.h"
#include "util/csv.h"
#include "util/row.h"

#define FORMAT_VERSION 1
#define DIGITS 8

/* Appends @item to the array @list, which belongs to @object. */
static void append(struct pv_row *object, json_t *list, struct pv_row item)
{
	object->failed |= json_array_append_new(list, item.json) < 0 || item.failed;
}

/* Returns the arguments of --set as one string, with spaces between them, or NULL. */
static json_t *settings_json(const struct pv_cli_lab *given)
{
	json_t *json = NULL;
	char *text = NULL;
	size_t len;
	FILE *out = open_memstream(&text, &len);

	for (unsigned int i = 0; out != NULL && i < given->n_assignments; i++)
		fprintf(out, "%s%s", i != 0 ? " " : "", given->assignments[i]);
	if (out != NULL && fclose(out) == 0)
		json = pv_json_message(text);
	free(text);
	return json;
}

/* Returns a new object with the fields that every result has. */
static struct pv_row begin(const struct bench_arguments *arguments, const char *role)
{
	struct pv_row object = { json_object(), 0 };
	char cpu[BENCH_CPU_NAME_SIZE];

	pv_row_count(&object, "version", FORMAT_VERSION);
	pv_row_put(&object, "cpu", json_string(bench_cpu_name(cpu)));
	pv_row_put(&object, "protocol", json_string(arguments->setup.lab.protocol->name));
	pv_row_put(&object, "role", json_string(role));
	pv_row_count(&object, "hops", arguments->setup.lab.hops);
	pv_row_count(&object, "mtu", arguments->setup.lab.mtu);
	pv_row_put(&object, "set", settings_json(&arguments->given));
	return object;
}

/* Replaces each object in @row, which holds counts, with a column for each count. */
static void flatten(struct pv_row *object, json_t *row)
{
	json_t *nested = json_copy(row), *counts, *count;
	const char *key, *name;
	char column[128];

	object->failed |= nested == NULL;
	json_object_foreach(nested, key, counts) {
		json_object_foreach(counts, name, count) {
			snprintf(column, sizeof(column), "%s_%s", key, name);
			object->failed |= json_object_set(row, column, count) < 0;
		}
		if (json_is_object(counts))
			json_object_del(row, key);
	}
	json_decref(nested);
}

/*
 * Prints @object as JSON or, if there are @rows, a table of those, each of which repeats @object.
 * It frees both, and fails if memory ran out at any step.
 */
static int finish(struct pv_row *object, json_t *rows, struct pv_error *error)
{
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row)
		flatten(object, row);
	if (!object->failed && rows != NULL) {
		object->failed = pv_csv_table(stdout, object->json, rows) < 0;
	} else if (!object->failed) {
		json_dumpf(object->json, stdout, JSON_REAL_PRECISION(DIGITS));
		putchar('\n');
	}
	json_decref(rows);
	json_decref(object->json);
	return object->failed ? pv_fail_memory(error) : 0;
}

/* Adds the counts of packets to @object, and "dropped" with each reason that occurred. */
static void put_counters(struct pv_row *object, const struct bench_counters *counters)
{
	struct pv_row dropped = { json_object(), 0 };

	for (size_t reason = PV_DROP_FIRST; reason < PV_VERDICTS; reason++)
		if (counters->dropped[reason] != 0)
			pv_row_count(&dropped, pv_verdict_name(reason), counters->dropped[reason]);
	pv_row_count(object, "packets", counters->packets);
	pv_row_count(object, "lost", counters->lost);
	pv_row_count(object, "invalid", counters->invalid);
	pv_row_count(object, "reordered", counters->reordered);
	pv_row_count(object, "accepted", counters->accepted);
	pv_row_put(object, "dropped", dropped.json);
	object->failed |= dropped.failed;
}

/* Adds the options of a run with traffic to @object, and what follows from them alone. */
static void put_options(struct pv_row *object, const struct bench_arguments *arguments,
			const struct bench_result *result)
{
	const struct bench_setup *setup = &arguments->setup;

	pv_row_count(object, "hop", setup->hop);
	pv_row_put(object, "sizes", pv_json_message(arguments->sizes));
	pv_row_count(object, "payload", setup->sizes.longest);
	pv_row_put(object, "mean_of_sizes", json_real(pv_sizes_mean(&setup->sizes)));
	pv_row_count(object, "header_len", result->header_len);
	pv_row_count(object, "sessions", setup->sessions);
	pv_row_count(object, "interleave", setup->interleave);
	pv_row_count(object, "burst", setup->burst);
	pv_row_count(object, "cores", setup->cores);
	pv_row_put(object, "io", json_string(setup->ring ? "ring" : "memory"));
	pv_row_put(object, "service", json_boolean(setup->service));
	pv_row_put(object, "cold", json_boolean(setup->cold_round != 0));
	pv_row_put(object, "loss_percent", json_real(setup->loss_percent));
	pv_row_put(object, "invalid_percent", json_real(setup->invalid_percent));
	pv_row_put(object, "reorder_percent", json_real(setup->reorder_percent));
	pv_row_put(object, "backend", json_string(result->aes_backend));
	pv_row_put(object, "sha_backend", json_string(result->sha_backend));
}

/* Adds what was measured in one repetition, or in all together, to @object. */
static void put_result(struct pv_row *object, const struct bench_result *result)
{
	const struct bench_counters *counters = &result->counters;

	pv_row_put(object, "ns_per_packet", json_real(result->mean_ns));
	pv_row_put(object, "best_ns_per_packet", json_real(result->best_ns));
	if (result->prepared_ns != 0)
		pv_row_put(object, "precomputed_ns_per_packet", json_real(result->prepared_ns));
	pv_row_put(object, "mpps", json_real(result->mpps));
	pv_row_put(object, "goodput_gbps", json_real(bench_goodput_gbps(result)));
	pv_row_put(object, "mean_payload",
		   pv_row_ratio((double)counters->payload_bytes, (double)counters->packets));
	pv_row_put(object, "mean_header_len",
		   pv_row_ratio((double)counters->header_bytes, (double)counters->packets));
	pv_row_put(object, "overhead",
		   pv_row_ratio((double)counters->header_bytes, (double)counters->payload_bytes));
	pv_row_count(object, "replay_rate", result->replay_rate);
	pv_row_count(object, "memory_bytes", result->memory_len);
	put_counters(object, counters);
	pv_row_put(object, "protocol_counters", pv_protocol_totals_counters(&result->own));
	pv_row_put(object, "findings", pv_protocol_totals_findings(&result->own));
}

/* Returns a new object for a list, or for a table a row that says which @kind of row it is. */
static struct pv_row begin_item(const char *kind, bool table)
{
	struct pv_row item = { json_object(), 0 };

	if (table)
		pv_row_put(&item, "row", json_string(kind));
	return item;
}

/* Appends an object for each repetition to @list, which belongs to @object. */
static void append_samples(struct pv_row *object, json_t *list, const struct bench_samples *samples,
			   bool table)
{
	for (unsigned int i = 0; i < samples->count; i++) {
		struct pv_row item = begin_item("sample", table);

		pv_row_count(&item, "repetition", i + 1);
		put_result(&item, &samples->each[i]);
		append(object, list, item);
	}
}

/* Appends the baselines, or the @subtasks, in @rows to @list, which belongs to @object. */
static void append_rows(struct pv_row *object, json_t *list, const struct bench_baselines *rows,
			bool subtasks, bool table)
{
	for (unsigned int i = 0; i < rows->count; i++) {
		struct pv_row item = begin_item(subtasks ? "subtask" : "baseline", table);

		pv_row_put(&item, subtasks ? "stage" : "kind", json_string(rows->rows[i].kind));
		pv_row_put(&item, "name", json_string(rows->rows[i].name));
		pv_row_put(&item, "ns_per_packet", json_real(rows->rows[i].ns));
		append(object, list, item);
	}
}

/* Adds an empty array to @object, and returns it. */
static json_t *put_list(struct pv_row *object, const char *key)
{
	pv_row_put(object, key, json_array());
	return json_object_get(object->json, key);
}

int bench_print_json(const struct bench_arguments *arguments, const struct bench_results *results,
		     struct pv_error *error)
{
	const struct bench_samples *samples = &results->samples;
	const bool table = arguments->csv;
	struct pv_row object = begin(arguments, pv_role_name(arguments->setup.role));
	json_t *rows = table ? json_array() : NULL;

	put_options(&object, arguments, &samples->total);
	if (!table) {
		put_result(&object, &samples->total);
		pv_row_put(&object, "median_ns_per_packet", json_real(samples->median_ns));
		pv_row_put(&object, "median_interval_ns",
			   samples->high_ns != 0
				   ? json_pack("[ff]", samples->low_ns, samples->high_ns)
				   : json_null());
	}
	append_samples(&object, table ? rows : put_list(&object, "samples"), samples, table);
	if (results->subtasks.count != 0)
		append_rows(&object, table ? rows : put_list(&object, "subtasks"),
			    &results->subtasks, true, table);
	if (results->baselines.count != 0)
		append_rows(&object, table ? rows : put_list(&object, "baselines"),
			    &results->baselines, false, table);
	return finish(&object, rows, error);
}

int bench_print_exchange_json(const struct bench_arguments *arguments,
			      const struct bench_exchange_result *result, struct pv_error *error)
{
	struct pv_row object = begin(arguments, "setup");
	json_t *rows = arguments->csv ? json_pack("[{}]") : NULL;

	object.failed |= arguments->csv && rows == NULL;
	pv_row_count(&object, "header_len", result->header_len);
	pv_row_put(&object, "backend", json_string(result->aes_backend));
	pv_row_put(&object, "sha_backend", json_string(result->sha_backend));
	pv_row_count(&object, "memory_bytes", result->memory_len);
	pv_row_count(&object, "setups", result->setups);
	pv_row_put(&object, "ns_per_setup", json_real(result->total_ns));
	pv_row_put(&object, "source_ns", json_real(result->source_ns));
	pv_row_put(&object, "router_ns", json_real(result->router_ns));
	pv_row_put(&object, "destination_ns", json_real(result->destination_ns));
	pv_row_count(&object, "request_bytes", result->request_len);
	pv_row_count(&object, "reply_bytes", result->reply_len);
	return finish(&object, rows, error);
}
