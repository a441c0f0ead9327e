/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints the benchmark's results as JSON. A released field never changes its name or meaning. */
#include <jansson.h>
#include <stdio.h>

#include "apps/trafficgen/bench/machine.h"
#include "apps/trafficgen/bench/results.h"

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

/* Returns a new object with the fields that every result has. */
static struct object begin(const struct bench_setup *setup, const char *role)
{
	struct object object = { json_object(), false };
	char cpu[BENCH_CPU_NAME_SIZE];

	put_count(&object, "version", FORMAT_VERSION);
	put(&object, "cpu", json_string(bench_cpu_name(cpu)));
	put(&object, "protocol", json_string(setup->lab.protocol->name));
	put(&object, "role", json_string(role));
	put_count(&object, "hops", setup->lab.hops);
	return object;
}

/* Prints @object and frees it. Fails if memory ran out at any step. */
static int finish(struct object *object, struct pv_error *error)
{
	if (!object->failed) {
		json_dumpf(object->json, stdout, JSON_REAL_PRECISION(DIGITS));
		putchar('\n');
	}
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
	put_count(object, "accepted", counters->accepted);
	put(object, "dropped", dropped.json);
	object->failed |= dropped.failed;
}

/* Adds the array "baselines" to @object, with the kind, name and time of each row. */
static void put_baselines(struct object *object, const struct bench_baselines *baselines)
{
	json_t *list = json_array();

	for (unsigned int i = 0; i < baselines->count; i++) {
		const struct bench_baseline *row = &baselines->rows[i];
		json_t *entry = json_pack("{ss ss sf}", "kind", row->kind, "name", row->name,
					  "ns_per_packet", row->ns);

		object->failed |= json_array_append_new(list, entry) < 0;
	}
	put(object, "baselines", list);
}

int bench_print_json(const struct bench_setup *setup, const struct bench_result *result,
		     const struct bench_baselines *baselines, struct pv_error *error)
{
	struct object object = begin(setup, pv_role_name(setup->role));

	put_count(&object, "payload", setup->payload_len);
	put_count(&object, "header_len", result->header_len);
	put(&object, "mean_header_len",
	    json_real((double)result->counters.header_bytes / (double)result->counters.packets));
	put_count(&object, "sessions", setup->sessions);
	put_count(&object, "interleave", setup->interleave);
	put_count(&object, "burst", setup->burst);
	put_count(&object, "cores", setup->cores);
	put(&object, "io", json_string(setup->ring ? "ring" : "memory"));
	put(&object, "service", json_boolean(setup->service));
	put(&object, "loss_percent", json_real(setup->loss_percent));
	put(&object, "invalid_percent", json_real(setup->invalid_percent));
	put(&object, "backend", json_string(result->aes_backend));
	put(&object, "sha_backend", json_string(result->sha_backend));
	put_count(&object, "replay_rate", result->replay_rate);
	put_count(&object, "memory_bytes", result->memory_len);
	put_counters(&object, &result->counters);
	put(&object, "ns_per_packet", json_real(result->mean_ns));
	put(&object, "best_ns_per_packet", json_real(result->best_ns));
	if (result->prepared_ns != 0)
		put(&object, "precomputed_ns_per_packet", json_real(result->prepared_ns));
	put(&object, "mpps", json_real(result->mpps));
	if (baselines->count != 0)
		put_baselines(&object, baselines);
	return finish(&object, error);
}

int bench_print_exchange_json(const struct bench_setup *setup,
			      const struct bench_exchange_result *result, struct pv_error *error)
{
	struct object object = begin(setup, "setup");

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
	return finish(&object, error);
}
