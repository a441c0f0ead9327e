/* SPDX-License-Identifier: BSD-3-Clause */
/* A token bucket, stored as the time at which it will be full again. All zeros is a full bucket. */
#pragma once

#include <stdbool.h>

#include "util/clock.h"

struct pv_rate_limit {
	uint64_t spent_until_ns;
};

/* A rate in terms of time: what one event costs, and how much the bucket can save up. */
struct pv_rate {
	uint64_t cost_ns;
	uint64_t depth_ns;
};

/* Returns the rate of @each_second events a second, of which @burst may come at once. */
PV_INLINE struct pv_rate pv_rate_of(uint64_t each_second, uint64_t burst)
{
	const uint64_t cost_ns = PV_NS_PER_S / PV_MAX(each_second, 1);

	return (struct pv_rate){ cost_ns, cost_ns * PV_MAX(burst, 1) };
}

/* Returns true if one more event is allowed at @now_ns, without charging for it. */
PV_INLINE bool pv_rate_limit_allows(struct pv_rate_limit *limit, struct pv_rate rate,
				    uint64_t now_ns)
{
	/* The second case is a clock that has stepped back. */
	if (limit->spent_until_ns < now_ns || limit->spent_until_ns > now_ns + rate.depth_ns)
		limit->spent_until_ns = now_ns;
	return limit->spent_until_ns + rate.cost_ns <= now_ns + rate.depth_ns;
}

/* Charges for one event and returns true, or returns false if the event is over the limit. */
PV_INLINE bool pv_rate_limit_take(struct pv_rate_limit *limit, struct pv_rate rate, uint64_t now_ns)
{
	const bool allowed = pv_rate_limit_allows(limit, rate, now_ns);

	limit->spent_until_ns += allowed ? rate.cost_ns : 0;
	return allowed;
}
