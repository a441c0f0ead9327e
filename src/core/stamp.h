/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Stamps name a packet and say when it was sent: 32 bits of seconds since 1970 and 32 bits of
 * fraction, the lowest of which hold the sending worker's number instead.
 */
#pragma once

#include <pathval/verdict.h>
#include <stdbool.h>

#include "util/clock.h"

/* A stamp has room for this many workers, which leaves each 67 million stamps a second. */
#define PV_MAX_WORKERS 64U

/* What all nodes of a network agree on about time. */
struct pv_timing {
	uint64_t epoch_ns;
	uint64_t lifetime_ns; /* how long a packet may travel */
	uint64_t skew_ns;     /* how far two clocks may differ */
};

#define PV_TIMING_DEFAULT                                     \
	((struct pv_timing){ .epoch_ns = 86400 * PV_NS_PER_S, \
			     .lifetime_ns = 2 * PV_NS_PER_S,  \
			     .skew_ns = PV_NS_PER_S })

PV_INLINE uint64_t pv_stamp_at(uint64_t time_ns)
{
	return (time_ns / PV_NS_PER_S) << 32 | ((time_ns % PV_NS_PER_S) << 32) / PV_NS_PER_S;
}

/* Returns the time of @stamp in nanoseconds, rounded down. */
PV_INLINE uint64_t pv_stamp_time(uint64_t stamp)
{
	return (stamp >> 32) * PV_NS_PER_S + ((stamp & UINT32_MAX) * PV_NS_PER_S >> 32);
}

/* The stamps that a node accepts at one moment, both ends included. */
struct pv_window {
	uint64_t oldest;
	uint64_t newest;
};

PV_INLINE struct pv_window pv_window_at(const struct pv_timing *timing, uint64_t now_ns)
{
	return (struct pv_window){
		.oldest =
			pv_stamp_at(pv_time_before(now_ns, timing->lifetime_ns + timing->skew_ns)),
		.newest = pv_stamp_at(now_ns + timing->skew_ns),
	};
}

/* Returns PV_FORWARD for a current stamp. */
PV_INLINE PV_MUST_CHECK enum pv_verdict pv_window_check(struct pv_window window, uint64_t stamp)
{
	if (PV_UNLIKELY(stamp < window.oldest))
		return PV_DROP_TOO_OLD;
	if (PV_UNLIKELY(stamp > window.newest))
		return PV_DROP_TOO_NEW;
	return PV_FORWARD;
}

/* Issues one worker's stamps. Start it with next set to the worker's number. */
struct pv_stamper {
	uint64_t next;
};

/*
 * Catches up with the clock. The stamper follows the clock backward only if its stamps would
 * otherwise be too new for @timing, and then returns true.
 */
PV_INLINE bool pv_stamper_sync(struct pv_stamper *stamper, const struct pv_timing *timing,
			       uint64_t now_ns)
{
	uint64_t now = pv_stamp_at(now_ns);
	bool stepped;

	now += stamper->next % PV_MAX_WORKERS - now % PV_MAX_WORKERS;
	stepped = PV_UNLIKELY(stamper->next > now) &&
		  stamper->next > pv_stamp_at(now_ns + timing->skew_ns);
	stamper->next = stepped ? now : PV_MAX(stamper->next, now);
	return stepped;
}

PV_INLINE uint64_t pv_stamper_next(struct pv_stamper *stamper)
{
	stamper->next += PV_MAX_WORKERS;
	return stamper->next - PV_MAX_WORKERS;
}
