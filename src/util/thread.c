/* SPDX-License-Identifier: BSD-3-Clause */
/* Starts and stops background threads with pthreads. */
#include <string.h>

#include "util/guarded_map.h"
#include "util/thread.h"

/* Runs the function of the struct pv_thread @argument, in the new thread. */
static void *enter(void *argument)
{
	const struct pv_thread *thread = argument;

	pv_guarded_map_admit_thread();
	thread->run(thread->context);
	return NULL;
}

int pv_thread_start(struct pv_thread *thread, const char *name, void (*run)(void *context),
		    void *context, struct pv_error *error)
{
	int ret;

	*thread = (struct pv_thread){ .wanted = true, .run = run, .context = context };
	ret = pthread_create(&thread->id, NULL, enter, thread);
	if (ret != 0) {
		thread->wanted = false;
		return pv_fail(error, EAGAIN, "cannot start a thread: %s", strerror(ret));
	}
	pthread_setname_np(thread->id, name);
	return 0;
}

void pv_thread_stop(struct pv_thread *thread)
{
	if (__atomic_exchange_n(&thread->wanted, false, __ATOMIC_RELAXED))
		pthread_join(thread->id, NULL);
}
