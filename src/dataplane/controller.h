/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The thread that owns a live node. It runs the agent, publishes what that changes, and does all
 * that may block or log.
 */
#pragma once

#include "live_ports.h"
#include "publisher.h"
#include "run.h"
#include "thread.h"

/* The frames that can be on their way to it and from it. */
#define PV_CONTROLLER_FRAMES (2 * PV_MAX_ERRANDS + PV_BURST)

struct pv_controller {
	const struct pv_run *run;
	struct pv_view *view;
	struct pv_live_ports *ports;
	unsigned int max_held; /* the frames that the pools have for a worker's protocols */

	bool halted; /* it has seen the run's stop or a dead NIC, and the workers may end */
	struct pv_thread thread;
	struct pv_thread reloader;
	struct pv_publisher publisher;
	struct pv_alarms *alarms;
	uint64_t looked_ns;
	uint64_t reminded_ns;
	uint64_t failed_ns;
	pthread_mutex_t reloading;
	char *file;

	/* What the agent has sent since the last revision. */
	struct pv_errand outbox[PV_MAX_ERRANDS];
	unsigned int n_errands;
};

/* Set the first four fields, for a view that has its loops. Clear it even if it fails. */
PV_MUST_CHECK int pv_controller_init(struct pv_controller *controller, struct pv_error *error);

/* From here on threads must run the loops, until it has halted. */
PV_MUST_CHECK int pv_controller_start(struct pv_controller *controller, struct pv_error *error);

static inline bool pv_controller_has_halted(const struct pv_controller *controller)
{
	return __atomic_load_n(&controller->halted, __ATOMIC_ACQUIRE);
}

void pv_controller_stop(struct pv_controller *controller);
void pv_controller_clear(struct pv_controller *controller);

/* Reads the node's files again, and logs the outcome. For any thread without the view's lock. */
PV_MUST_CHECK int pv_controller_reload(struct pv_controller *controller, struct pv_error *error);

/* The reloader's thread: it does that whenever the run asks for it. */
void pv_controller_await_reloads(void *context);

/* Logs which provisioned sessions end soon. */
void pv_controller_remind(const struct pv_controller *controller);
