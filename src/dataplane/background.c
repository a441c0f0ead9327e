/* SPDX-License-Identifier: BSD-3-Clause */
#include <signal.h>

#include "background.h"
#include "worker.h"

/* Waking the thread would cost the worker a system call, so it looks for work this often. */
#define SLEEP_NS PV_NS_PER_MS
#define TICK_NS (100 * PV_NS_PER_MS)

static bool has_slow_work(const struct pv_worker *worker)
{
	for (const struct pv_engine *engine = worker->polled; engine != NULL;
	     engine = engine->next_polled)
		if (engine->protocol->background != NULL)
			return true;
	return false;
}

static void *run(void *argument)
{
	struct pv_background *background = argument;
	const struct timespec pause = { .tv_nsec = has_slow_work(background->worker) ? SLEEP_NS
										     : TICK_NS };
	uint64_t ticked_ns = pv_clock_ns(CLOCK_MONOTONIC);
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	while (__atomic_load_n(&background->running, __ATOMIC_RELAXED)) {
		if (pv_clock_ns(CLOCK_MONOTONIC) - ticked_ns >= TICK_NS) {
			background->tick(background->context);
			ticked_ns = pv_clock_ns(CLOCK_MONOTONIC);
		}
		if (!pv_worker_background(background->worker))
			nanosleep(&pause, NULL);
	}
	return NULL;
}

int pv_background_start(struct pv_background *background, const cpu_set_t *cpus,
			struct pv_error *error)
{
	cpu_set_t own, others;
	int ret;

	background->running = true;
	ret = pthread_create(&background->thread, NULL, run, background);
	if (ret != 0) {
		background->running = false;
		return pv_fail(error, EAGAIN, "cannot start a thread: %s", strerror(ret));
	}
	pthread_setname_np(background->thread, "pv-background");
	if (pthread_getaffinity_np(pthread_self(), sizeof(own), &own) == 0) {
		CPU_AND(&own, &own, cpus);
		CPU_XOR(&others, &own, cpus);
		pthread_setaffinity_np(background->thread, sizeof(others),
				       CPU_COUNT(&others) != 0 ? &others : cpus);
	}
	return 0;
}

void pv_background_stop(struct pv_background *background)
{
	if (__atomic_exchange_n(&background->running, false, __ATOMIC_RELAXED))
		pthread_join(background->thread, NULL);
}
