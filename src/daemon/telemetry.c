/* SPDX-License-Identifier: BSD-3-Clause */
/* Serves a node's counters through DPDK's telemetry socket. */
#include <rte_telemetry.h>
#include <rte_version.h>

#include "daemon/metrics.h"

#if RTE_VERSION < RTE_VERSION_NUM(23, 3, 0, 0)
#define rte_tel_data_add_dict_uint rte_tel_data_add_dict_u64
#endif

/* These are global because a telemetry command has no context. Its thread outlives the workers. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct pv_runtime *served;

/* Adds each integer in @object to @data, under its key with @prefix in front. */
static void add_numbers(struct rte_tel_data *data, const char *prefix, json_t *object)
{
	char name[RTE_TEL_MAX_STRING_LEN];
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value) {
		snprintf(name, sizeof(name), "%s%s", prefix, key);
		if (json_is_integer(value))
			rte_tel_data_add_dict_uint(data, name, (uint64_t)json_integer_value(value));
	}
}

static int on_stats(const char *command __rte_unused, const char *parameters __rte_unused,
		    struct rte_tel_data *data)
{
	json_t *stats = NULL;

	pthread_mutex_lock(&lock);
	if (served != NULL) {
		pv_runtime_lock(served);
		stats = pv_runtime_stats(served);
		pv_runtime_unlock(served);
	}
	pthread_mutex_unlock(&lock);
	if (stats == NULL)
		return -1;
	rte_tel_data_start_dict(data);
	add_numbers(data, "", stats);
	add_numbers(data, "dropped_", json_object_get(stats, "dropped"));
	add_numbers(data, "feedback_", json_object_get(stats, "feedback"));
	add_numbers(data, "host_", json_object_get(stats, "host"));
	add_numbers(data, "control_", json_object_get(stats, "control"));
	add_numbers(data, "probes_", json_object_get(stats, "probes"));
	add_numbers(data, "setup_", json_object_get(stats, "setup"));
	json_decref(stats);
	return 0;
}

void pv_telemetry_serve(const struct pv_runtime *runtime)
{
	pthread_mutex_lock(&lock);
	served = runtime;
	pthread_mutex_unlock(&lock);
	if (runtime != NULL)
		rte_telemetry_register_cmd("/pathval/stats", on_stats,
					   "Returns the node's counters. Takes no parameters");
}
