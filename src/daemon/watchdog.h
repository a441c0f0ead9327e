/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The thread that notices when a worker is stuck, as in a driver or on a CPU that something else
 * has taken. It takes no lock and calls no driver, so a stuck worker cannot hold it up.
 */
#pragma once

#include "daemon/controller.h"

struct pv_watchdog {
	const struct pv_controller *controller;
	/* Ends the process when the node is to stop and a worker is stuck. It must free nothing. */
	void (*abandon)(void *context, struct pv_error *error);
	void *context;

	struct pv_thread thread;
	unsigned int n_workers; /* 0 while the node starts */
	uint64_t excused;	/* a bit for each worker */
	struct pv_watched {
		uint64_t heartbeat;
		unsigned int silent_looks;
	} workers[PV_MAX_WORKERS];
};

/* Set the first three fields. Start it before DPDK, which waits for every worker's thread. */
PV_MUST_CHECK int pv_watchdog_start(struct pv_watchdog *watchdog, struct pv_error *error);

/* Moves the thread to @cpus. From here on the view is complete, and all its workers must run. */
void pv_watchdog_watch_workers(struct pv_watchdog *watchdog, const cpu_set_t *cpus);

/* Says whether @worker is expected to run. For any thread. */
void pv_watchdog_expect(struct pv_watchdog *watchdog, unsigned int worker, bool running);
