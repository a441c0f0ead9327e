/* SPDX-License-Identifier: BSD-3-Clause */
/* A thread beside the workers. All zeros is one that has not started. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "util/error.h"

struct pv_thread {
	pthread_t id;
	bool wanted;
	void (*run)(void *context);
	void *context;
};

/* It has the CPUs and the signal mask of the one that starts it. */
PV_MUST_CHECK int pv_thread_start(struct pv_thread *thread, const char *name,
				  void (*run)(void *context), void *context,
				  struct pv_error *error);

/* For its run function, which returns soon after this turns false. */
static inline bool pv_thread_is_wanted(const struct pv_thread *thread)
{
	return __atomic_load_n(&thread->wanted, __ATOMIC_RELAXED);
}

void pv_thread_stop(struct pv_thread *thread);
