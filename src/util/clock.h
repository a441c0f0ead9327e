/* SPDX-License-Identifier: BSD-3-Clause */
/* Clocks and units of time. All times and durations in pathval are in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "util/compiler.h"

#define PV_NS_PER_US UINT64_C(1000)
#define PV_NS_PER_MS UINT64_C(1000000)
#define PV_NS_PER_S UINT64_C(1000000000)

PV_INLINE uint64_t pv_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * PV_NS_PER_S + (uint64_t)now.tv_nsec;
}

/*
 * Returns the time @ago_ns before @now_ns, or 0 if that is before 1970. The subtraction must not
 * wrap, since a capture's clock can hold any value.
 */
PV_INLINE uint64_t pv_time_before(uint64_t now_ns, uint64_t ago_ns)
{
	return now_ns - PV_MIN(now_ns, ago_ns);
}

/* Returns how far two times are apart. Either may be the later one, as between two clocks. */
PV_INLINE uint64_t pv_time_distance(uint64_t a_ns, uint64_t b_ns)
{
	return PV_MAX(a_ns, b_ns) - PV_MIN(a_ns, b_ns);
}

static inline void pv_sleep_ns(uint64_t less_than_a_second_ns)
{
	nanosleep(&(struct timespec){ .tv_nsec = (long)less_than_a_second_ns }, NULL);
}
