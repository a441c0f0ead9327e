/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The runtime is a running node as its other threads see it, for counters, status and traces. The
 * workers go on counting meanwhile, so figures that are read together may be a burst apart.
 */
#pragma once

#include <pthread.h>

#include "dataplane/worker/loop.h"
#include "live/live_node.h"
#include "util/json.h"

struct pv_runtime {
	const struct pv_config *config;
	const struct pv_node *node;
	struct pv_loop *loops[PV_MAX_WORKERS];
	unsigned int n_loops;

	/* These are set only for a source that has read a capture. */
	const char *pace;
	uint64_t paced_ns; /* from the first packet to the end, if there is a pace */
	bool depends_on_pace;

	/* The rest is set only for a node on live ports. */
	struct pv_live_node *live;
	struct pv_link_watch *link_watch;
	struct pv_evidence_writer *evidence; /* NULL without the setting */
	const struct pv_port *ports;	     /* the first worker's */
	struct pv_trace *trace;
	uint64_t started_ns; /* on the monotonic clock */
	uint64_t reloads;
	uint64_t failed_reloads;
	struct pv_error reload_error; /* why the last reload failed; empty if it did not */
	pthread_mutex_t *lock;
	bool stuck[PV_MAX_WORKERS]; /* the watchdog writes these without the lock */
};

static inline bool pv_runtime_is_stuck(const struct pv_runtime *runtime, unsigned int worker)
{
	return __atomic_load_n(&runtime->stuck[worker], __ATOMIC_RELAXED);
}

/* Takes the lock that every thread except the workers holds to read or change a live node. */
static inline void pv_runtime_lock(const struct pv_runtime *runtime)
{
	pthread_mutex_lock(runtime->lock);
}

static inline void pv_runtime_unlock(const struct pv_runtime *runtime)
{
	pthread_mutex_unlock(runtime->lock);
}

/* Returns the counters of docs/reference/counters.md, or NULL if memory runs out. */
json_t *pv_runtime_stats(const struct pv_runtime *runtime);

/* Returns a live node's status (docs/reference/control-socket.md), or NULL if memory runs out. */
json_t *pv_runtime_status(const struct pv_runtime *runtime);

/*
 * Gives the JSON of a @path the counters and the finding that the protocol has for its @session,
 * which may be NULL. Returns non-zero if memory runs out.
 */
int pv_runtime_add_session_data(const struct pv_runtime *runtime, const struct pv_session *session,
				json_t *path);

/* Returns how many packets from the configured link @index all workers have dropped as @verdict. */
uint64_t pv_runtime_invalid(const struct pv_runtime *runtime, size_t index,
			    enum pv_verdict verdict);

/* Return the entry of the status for the port, the link or the side with @index. */
json_t *pv_runtime_port_status(const struct pv_runtime *runtime, size_t index);
json_t *pv_runtime_link_status(const struct pv_runtime *runtime, size_t index);
json_t *pv_runtime_side_status(const struct pv_runtime *runtime, size_t index);

enum pv_drain_state {
	PV_SERVING,
	PV_DRAINING,
	PV_DRAINED, /* it is draining, and no traffic has crossed it of late */
	PV_DRAIN_STATES,
};

static const char *const pv_drain_state_names[PV_DRAIN_STATES] = { "serving", "draining",
								   "drained" };

/* Return how far a live node has been drained, and the entry of the status for that. */
enum pv_drain_state pv_runtime_drain_state(const struct pv_runtime *runtime);
json_t *pv_runtime_drain_status(const struct pv_runtime *runtime);

/* Returns whether the appliance of a live node is alive on the side with @index. */
bool pv_runtime_side_is_alive(const struct pv_runtime *runtime, size_t index);

static inline json_t *pv_json_mac(const struct pv_mac *mac)
{
	const struct pv_address address = pv_address_of(mac, sizeof(*mac));
	char text[PV_ADDRESS_TEXT_SIZE];

	return json_string(pv_format_address(text, &address));
}
