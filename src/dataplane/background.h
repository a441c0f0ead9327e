/* SPDX-License-Identifier: BSD-3-Clause */
/* A thread for what must stay off a worker's core: its slow work, and anything that can block. */
#pragma once

#include <pthread.h>

#include "fail.h"

struct pv_background {
	const struct pv_worker *worker;
	void (*tick)(void *context); /* is called ten times a second */
	void *context;

	pthread_t thread;
	bool running;
};

/* Set the first three fields. It runs on those of @cpus that the caller does not, if there are any.
 */
PV_MUST_CHECK int pv_background_start(struct pv_background *background, const cpu_set_t *cpus,
				      struct pv_error *error);
void pv_background_stop(struct pv_background *background);
