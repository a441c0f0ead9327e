/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The watchdog is the thread that notices when a worker is stuck, as in a driver or on a CPU that
 * something else has taken. It takes no lock and calls no driver, so a stuck worker cannot block
 * it.
 */
#pragma once

#include "daemon/controller.h"

struct pv_watchdog {
	const struct pv_controller *controller;
	/* Ends the process when the node is to stop and a worker is stuck. It must free nothing. */
	void (*abandon)(void *context, struct pv_error *error);
	void *context;

	struct pv_thread thread;
	unsigned int n_workers;	      /* 0 while the node starts */
	bool stopped[PV_MAX_WORKERS]; /* such a worker needs no heartbeat */
	struct pv_watched_worker {
		uint64_t heartbeat;
		unsigned int silent_checks;
	} workers[PV_MAX_WORKERS];
};

/*
 * Starts the thread, given the first three fields. Call it before starting DPDK, which waits for
 * every worker's thread and so can get stuck too.
 */
PV_MUST_CHECK int pv_watchdog_start(struct pv_watchdog *watchdog, struct pv_error *error);

/* Moves the thread to @cpus, and starts checking the workers. The runtime must be complete. */
void pv_watchdog_watch_workers(struct pv_watchdog *watchdog, const cpu_set_t *cpus);

/* Sets whether @worker is expected to be running. Any thread may call it. */
static inline void pv_watchdog_expect(struct pv_watchdog *watchdog, unsigned int worker,
				      bool running)
{
	__atomic_store_n(&watchdog->stopped[worker], !running, __ATOMIC_RELEASE);
}
