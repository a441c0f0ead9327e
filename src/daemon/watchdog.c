/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks the workers' heartbeats, and ends a process that cannot stop because it is stuck. */
#include "daemon/watchdog.h"
#include "dataplane/eal/eal.h"

#define CHECK_NS (50 * PV_NS_PER_MS)
/* The watchdog counts checks and not time, so a pause of the whole machine blames no worker. */
#define STUCK_S 3U
#define STUCK_CHECKS (STUCK_S * PV_NS_PER_S / CHECK_NS)
/* How long a node that is told to stop may go on starting. */
#define START_CHECKS (10 * PV_NS_PER_S / CHECK_NS)

void pv_watchdog_watch_workers(struct pv_watchdog *watchdog, const cpu_set_t *cpus)
{
	pthread_setaffinity_np(watchdog->thread.id, sizeof(*cpus), cpus);
	__atomic_store_n(&watchdog->n_workers, watchdog->controller->runtime->n_loops,
			 __ATOMIC_RELEASE);
}

/* Checks a worker's heartbeat, and logs any change of its state. Returns whether it is stuck. */
static bool check_worker(struct pv_watchdog *watchdog, unsigned int index)
{
	struct pv_runtime *runtime = watchdog->controller->runtime;
	const struct pv_run *run = watchdog->controller->run;
	struct pv_watched_worker *worker = &watchdog->workers[index];
	const uint64_t heartbeat = pv_loop_heartbeat(runtime->loops[index]);
	const bool stopped = __atomic_load_n(&watchdog->stopped[index], __ATOMIC_RELAXED);
	bool stuck;

	if (stopped || heartbeat != worker->heartbeat)
		*worker = (struct pv_watched_worker){ .heartbeat = heartbeat };
	else if (worker->silent_checks < STUCK_CHECKS)
		worker->silent_checks++;
	stuck = worker->silent_checks == STUCK_CHECKS;
	if (stuck == pv_runtime_is_stuck(runtime, index))
		return stuck;
	if (stuck)
		run->log("warning: worker %u is stuck: it has not polled its ports for %u s; "
			 "see what else runs on its CPU, or restart the node",
			 index, STUCK_S);
	else
		run->log("worker %u is no longer stuck", index);
	__atomic_store_n(&runtime->stuck[index], stuck, __ATOMIC_RELAXED);
	return stuck;
}

static void run(void *context)
{
	struct pv_watchdog *watchdog = context;
	const struct pv_controller *controller = watchdog->controller;
	unsigned int start_checks = 0;
	struct pv_error error;

	while (pv_thread_is_wanted(&watchdog->thread)) {
		const unsigned int count = __atomic_load_n(&watchdog->n_workers, __ATOMIC_ACQUIRE);
		/* The controller may be waiting in a driver for the worker, and so never halt. */
		const bool stopping =
			pv_run_is_to_stop(controller->run) || pv_controller_has_halted(controller);

		if (count == 0 && stopping && ++start_checks == START_CHECKS) {
			pv_error_set(&error, "the node is stuck in its start, so it ends at once; "
					     "see what else runs on its cores");
			pv_eal_restore_stderr();
			controller->run->abandon(controller->run, &error);
		}
		for (unsigned int i = 0; i < count; i++) {
			if (!check_worker(watchdog, i) || !stopping)
				continue;
			pv_error_set(&error,
				     "worker %u is stuck, so the node ends without "
				     "closing its ports",
				     i);
			watchdog->abandon(watchdog->context, &error);
		}
		pv_sleep_ns(CHECK_NS);
	}
}

int pv_watchdog_start(struct pv_watchdog *watchdog, struct pv_error *error)
{
	return pv_thread_start(&watchdog->thread, "pv-watchdog", run, watchdog, error);
}
