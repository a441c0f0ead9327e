/* SPDX-License-Identifier: BSD-3-Clause */
#include <signal.h>

#include "background.h"
#include "worker.h"

/* Waking the thread would cost the worker a system call, so it looks for work this often. */
#define SLEEP_NS PV_NS_PER_MS

static void *run(void *argument)
{
	struct pv_background *background = argument;
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	while (__atomic_load_n(&background->running, __ATOMIC_RELAXED))
		if (!pv_worker_background(background->worker))
			nanosleep(&(struct timespec){ .tv_nsec = SLEEP_NS }, NULL);
	return NULL;
}

int pv_background_start(struct pv_background *background, const struct pv_worker *worker,
			const cpu_set_t *cpus, struct pv_error *error)
{
	cpu_set_t own, others;
	int ret;

	*background = (struct pv_background){ .worker = worker };
	for (const struct pv_engine *engine = worker->polled; engine != NULL;
	     engine = engine->next_polled)
		background->running |= engine->protocol->background != NULL;
	if (!background->running)
		return 0;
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
