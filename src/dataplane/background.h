/* SPDX-License-Identifier: BSD-3-Clause */
/* The thread that does a worker's slow work, away from the worker's core. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "fail.h"

struct pv_background {
	const struct pv_worker *worker;
	pthread_t thread;
	bool running;
};

/*
 * Starts it if one of the worker's protocols has such work. It runs on those of @cpus that the
 * calling thread does not use, or on all of them if there is none.
 */
PV_MUST_CHECK int pv_background_start(struct pv_background *background,
				      const struct pv_worker *worker, const cpu_set_t *cpus,
				      struct pv_error *error);
void pv_background_stop(struct pv_background *background);
