/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints the benchmark's results as JSON or CSV. A released field keeps its name and meaning. */
#include <jansson.h>
#include <stdio.h>

#include "apps/trafficgen/bench/machine.h"
#include "apps/trafficgen/bench/results.h"
#include "util/csv.h"
#include "util/json.h"

#define FORMAT_VERSION 1
#define DIGITS 8

/* An object that remembers whether memory ran out, so that only the last step need ask. */
struct object {
	json_t *json;
	bool failed;
};

/* Sets @key to @value, and takes over the reference. A failure is noted in object->failed. */
static void put(struct object *object, const char *key, json_t *value)
{
	object->failed |= json_object_set_new(object->json, key, value) < 0;
}

/* Sets @key to the integer @count. A failure is noted in object->failed. */
static void put_count(struct object *object, const char *key, uint64_t count)
{
	put(object, key, json_integer((json_int_t)count));
}

/* Sets @key to @part / @whole, or to null if @whole is 0. */
static void put_ratio(struct object *object, const char *key, uint64_t part, uint64_t whole)
{
	put(object, key, whole != 0 ? json_real((double)part / (double)whole) : json_null());
}

/* Appends @item to the array @list, which belongs to @object. */
static void append(struct object *object, json_t *list, struct object item)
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
static struct object begin(const struct bench_arguments *arguments, const char *role)
{
	struct object object = { json_object(), false };
	char cpu[BENCH_CPU_NAME_SIZE];

	put_count(&object, "version", FORMAT_VERSION);
	put(&object, "cpu", json_string(bench_cpu_name(cpu)));
	put(&object, "protocol", json_string(arguments->setup.lab.protocol->name));
	put(&object, "role", json_string(role));
	put_count(&object, "hops", arguments->setup.lab.hops);
	put_count(&object, "mtu", arguments->setup.lab.mtu);
	put(&object, "set", settings_json(&arguments->given));
	return object;
}

/* Replaces each object in @row, which holds counts, with a column for each count. */
static void flatten(struct object *object, json_t *row)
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
static int finish(struct object *object, json_t *rows, struct pv_error *error)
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
static void put_counters(struct object *object, const struct bench_counters *counters)
{
	struct object dropped = { json_object(), false };

	for (size_t reason = PV_DROP_FIRST; reason < PV_VERDICTS; reason++)
		if (counters->dropped[reason] != 0)
			put_count(&dropped, pv_verdict_name(reason), counters->dropped[reason]);
	put_count(object, "packets", counters->packets);
	put_count(object, "lost", counters->lost);
	put_count(object, "invalid", counters->invalid);
	put_count(object, "reordered", counters->reordered);
	put_count(object, "accepted", counters->accepted);
	put(object, "dropped", dropped.json);
	object->failed |= dropped.failed;
}

/* Adds the options of a run with traffic to @object, and what follows from them alone. */
static void put_options(struct object *object, const struct bench_arguments *arguments,
			const struct bench_result *result)
{
	const struct bench_setup *setup = &arguments->setup;

	put_count(object, "hop", setup->hop);
	put(object, "sizes", pv_json_message(arguments->sizes));
	put_count(object, "payload", setup->sizes.longest);
	put(object, "mean_of_sizes", json_real(pv_sizes_mean(&setup->sizes)));
	put_count(object, "header_len", result->header_len);
	put_count(object, "sessions", setup->sessions);
	put_count(object, "interleave", setup->interleave);
	put_count(object, "burst", setup->burst);
	put_count(object, "cores", setup->cores);
	put(object, "io", json_string(setup->ring ? "ring" : "memory"));
	put(object, "service", json_boolean(setup->service));
	put(object, "cold", json_boolean(setup->cold_round != 0));
	put(object, "loss_percent", json_real(setup->loss_percent));
	put(object, "invalid_percent", json_real(setup->invalid_percent));
	put(object, "reorder_percent", json_real(setup->reorder_percent));
	put(object, "backend", json_string(result->aes_backend));
	put(object, "sha_backend", json_string(result->sha_backend));
}

/* Adds what was measured in one repetition, or in all together, to @object. */
static void put_result(struct object *object, const struct bench_result *result)
{
	const struct bench_counters *counters = &result->counters;

	put(object, "ns_per_packet", json_real(result->mean_ns));
	put(object, "best_ns_per_packet", json_real(result->best_ns));
	if (result->prepared_ns != 0)
		put(object, "precomputed_ns_per_packet", json_real(result->prepared_ns));
	put(object, "mpps", json_real(result->mpps));
	put(object, "goodput_gbps", json_real(bench_goodput_gbps(result)));
	put_ratio(object, "mean_payload", counters->payload_bytes, counters->packets);
	put_ratio(object, "mean_header_len", counters->header_bytes, counters->packets);
	put_ratio(object, "overhead", counters->header_bytes, counters->payload_bytes);
	put_count(object, "replay_rate", result->replay_rate);
	put_count(object, "memory_bytes", result->memory_len);
	put_counters(object, counters);
	put(object, "protocol_counters", pv_protocol_totals_counters(&result->own));
	put(object, "findings", pv_protocol_totals_findings(&result->own));
}

/* Returns a new object for a list, or for a table a row that says which @kind of row it is. */
static struct object begin_item(const char *kind, bool table)
{
	struct object item = { json_object(), false };

	if (table)
		put(&item, "row", json_string(kind));
	return item;
}

/* Appends an object for each repetition to @list, which belongs to @object. */
static void append_samples(struct object *object, json_t *list, const struct bench_samples *samples,
			   bool table)
{
	for (unsigned int i = 0; i < samples->count; i++) {
		struct object item = begin_item("sample", table);

		put_count(&item, "repetition", i + 1);
		put_result(&item, &samples->each[i]);
		append(object, list, item);
	}
}

/* Appends the baselines, or the @subtasks, in @rows to @list, which belongs to @object. */
static void append_rows(struct object *object, json_t *list, const struct bench_baselines *rows,
			bool subtasks, bool table)
{
	for (unsigned int i = 0; i < rows->count; i++) {
		struct object item = begin_item(subtasks ? "subtask" : "baseline", table);

		put(&item, subtasks ? "stage" : "kind", json_string(rows->rows[i].kind));
		put(&item, "name", json_string(rows->rows[i].name));
		put(&item, "ns_per_packet", json_real(rows->rows[i].ns));
		append(object, list, item);
	}
}

/* Adds an empty array to @object, and returns it. */
static json_t *put_list(struct object *object, const char *key)
{
	put(object, key, json_array());
	return json_object_get(object->json, key);
}

int bench_print_json(const struct bench_arguments *arguments, const struct bench_results *results,
		     struct pv_error *error)
{
	const struct bench_samples *samples = &results->samples;
	const bool table = arguments->csv;
	struct object object = begin(arguments, pv_role_name(arguments->setup.role));
	json_t *rows = table ? json_array() : NULL;

	put_options(&object, arguments, &samples->total);
	if (!table) {
		put_result(&object, &samples->total);
		put(&object, "median_ns_per_packet", json_real(samples->median_ns));
		put(&object, "median_interval_ns",
		    samples->high_ns != 0 ? json_pack("[ff]", samples->low_ns, samples->high_ns)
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
	struct object object = begin(arguments, "setup");
	json_t *rows = arguments->csv ? json_pack("[{}]") : NULL;

	object.failed |= arguments->csv && rows == NULL;
	put_count(&object, "header_len", result->header_len);
	put(&object, "backend", json_string(result->aes_backend));
	put(&object, "sha_backend", json_string(result->sha_backend));
	put_count(&object, "memory_bytes", result->memory_len);
	put_count(&object, "setups", result->setups);
	put(&object, "ns_per_setup", json_real(result->total_ns));
	put(&object, "source_ns", json_real(result->source_ns));
	put(&object, "router_ns", json_real(result->router_ns));
	put(&object, "destination_ns", json_real(result->destination_ns));
	put_count(&object, "request_bytes", result->request_len);
	put_count(&object, "reply_bytes", result->reply_len);
	return finish(&object, rows, error);
}
