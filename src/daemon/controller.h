/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The thread that owns a live node. It runs the agent, publishes what that changes, and does all
 * that may block or log.
 */
#pragma once

#include "daemon/publisher.h"
#include "daemon/run.h"
#include "dataplane/port/live_ports.h"
#include "util/thread.h"

/* The frames that can be on their way to it, spent, and blank or on their way from it. */
#define PV_CONTROLLER_FRAMES (3 * PV_MAX_ERRANDS)

struct pv_controller {
	const struct pv_run *run;
	struct pv_runtime *runtime;
	struct pv_live_ports *ports;
	unsigned int max_held; /* the frames that the pools have for a worker's protocols */

	bool halted; /* the run is to stop, or a NIC is dead, and the workers may end */
	struct pv_thread thread;
	struct pv_thread reloader;
	struct pv_publisher publisher;
	struct pv_alarms *alarms;
	uint64_t looked_ns;
	uint64_t reminded_ns;
	uint64_t quiet_until_ns;
	pthread_mutex_t reloading;
	bool reload_waits; /* for the workers, so the agent must not start another revision */
	char *file;

	/* What the agent has sent since the last revision. */
	struct pv_errand outbox[PV_MAX_ERRANDS];
	unsigned int n_errands;
};

/* Set the first four fields, for a view that has its loops. Clear it even if it fails. */
PV_MUST_CHECK int pv_controller_init(struct pv_controller *controller, struct pv_error *error);

/* From here on threads must run the loops, until it has halted. */
PV_MUST_CHECK int pv_controller_start(struct pv_controller *controller, struct pv_error *error);

/* Tells the workers to end. For any thread. */
static inline void pv_controller_halt(struct pv_controller *controller)
{
	__atomic_store_n(&controller->halted, true, __ATOMIC_RELEASE);
}

static inline bool pv_controller_has_halted(const struct pv_controller *controller)
{
	return __atomic_load_n(&controller->halted, __ATOMIC_ACQUIRE);
}

void pv_controller_stop(struct pv_controller *controller);
void pv_controller_clear(struct pv_controller *controller);

/*
 * Reads the node's files again, waits until the workers have them, and logs the outcome. For any
 * thread without the view's lock.
 */
PV_MUST_CHECK int pv_controller_reload(struct pv_controller *controller, struct pv_error *error);

/* The reloader's thread: it does that whenever the run asks for it. */
void pv_controller_await_reloads(void *context);

/* Logs which provisioned sessions end soon. */
void pv_controller_remind(const struct pv_controller *controller);
