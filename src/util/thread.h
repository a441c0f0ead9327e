/* SPDX-License-Identifier: BSD-3-Clause */
/* A background thread that is not an lcore. All zeros is a thread that has not started. */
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

/*
 * Starts a thread that calls @run with @context, and inherits the caller's CPU affinity and signal
 * mask, less SIGBUS. @thread must stay in place until it is stopped. Returns 0 or -EAGAIN.
 */
PV_MUST_CHECK int pv_thread_start(struct pv_thread *thread, const char *name,
				  void (*run)(void *context), void *context,
				  struct pv_error *error);

/* Returns false once the thread is asked to stop. Its run function must then return soon. */
static inline bool pv_thread_is_wanted(const struct pv_thread *thread)
{
	return __atomic_load_n(&thread->wanted, __ATOMIC_RELAXED);
}

/* Asks the thread to stop, and waits for it. Does nothing if the thread is not running. */
void pv_thread_stop(struct pv_thread *thread);
