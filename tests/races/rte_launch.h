/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Stands in front of DPDK's header in the build with ThreadSanitizer.
 *
 * DPDK waits for the lcores in a library that is not instrumented. This tells ThreadSanitizer that
 * all that an lcore has done comes before the end of that wait.
 */
#pragma once

#include_next <rte_launch.h>
#include <sanitizer/tsan_interface.h>

struct races_job {
	lcore_function_t *function;
	void *context;
};

static struct races_job races_jobs[RTE_MAX_LCORE];

static inline int races_run(void *argument)
{
	const struct races_job *job = argument;
	const int ret = job->function(job->context);

	__tsan_release(races_jobs);
	return ret;
}

static inline int races_launch(lcore_function_t *function, void *context, unsigned int lcore)
{
	races_jobs[lcore] = (struct races_job){ function, context };
	return rte_eal_remote_launch(races_run, &races_jobs[lcore], lcore);
}

static inline void races_wait(void)
{
	rte_eal_mp_wait_lcore();
	__tsan_acquire(races_jobs);
}

#define rte_eal_remote_launch(...) races_launch(__VA_ARGS__)
#define rte_eal_mp_wait_lcore() races_wait()
