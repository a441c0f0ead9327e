/* SPDX-License-Identifier: BSD-3-Clause */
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
	const struct timespec pause = {
		.tv_nsec = has_slow_work(pv_loop_worker(background->view->loops[0])) ? SLEEP_NS
										     : TICK_NS
	};
	uint64_t ticked_ns = pv_clock_ns(CLOCK_MONOTONIC);

	while (__atomic_load_n(&background->running, __ATOMIC_RELAXED)) {
		bool worked = false;

		if (pv_clock_ns(CLOCK_MONOTONIC) - ticked_ns >= TICK_NS) {
			background->tick(background->context);
			ticked_ns = pv_clock_ns(CLOCK_MONOTONIC);
		}
		for (unsigned int i = 0; i < background->view->n_loops; i++)
			worked |= pv_worker_background(pv_loop_worker(background->view->loops[i]));
		if (!worked)
			nanosleep(&pause, NULL);
	}
	return NULL;
}

int pv_background_start(struct pv_background *background, struct pv_error *error)
{
	int ret;

	background->running = true;
	ret = pthread_create(&background->thread, NULL, run, background);
	if (ret != 0) {
		background->running = false;
		return pv_fail(error, EAGAIN, "cannot start a thread: %s", strerror(ret));
	}
	pthread_setname_np(background->thread, "pv-background");
	return 0;
}

void pv_background_stop(struct pv_background *background)
{
	if (__atomic_exchange_n(&background->running, false, __ATOMIC_RELAXED))
		pthread_join(background->thread, NULL);
}
