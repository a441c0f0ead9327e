/* SPDX-License-Identifier: BSD-3-Clause */
/* A thread for what must stay off the workers' cores: their slow work, and anything that can block.
 */
#pragma once

#include <pthread.h>

#include "view.h"

struct pv_background {
	const struct pv_view *view;
	void (*tick)(void *context); /* is called ten times a second */
	void *context;

	pthread_t thread;
	bool running;
};

/* Set the first three fields. */
PV_MUST_CHECK int pv_background_start(struct pv_background *background, struct pv_error *error);
void pv_background_stop(struct pv_background *background);
