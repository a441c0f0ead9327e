/* SPDX-License-Identifier: BSD-3-Clause */
/* A token bucket, kept as the time until which it is used up. All zeros is a full one. */
#pragma once

#include <stdbool.h>

#include "stamp.h"

struct pv_budget {
	uint64_t spent_until_ns;
};

/* What one use costs, and how much can be saved up. */
struct pv_rate {
	uint64_t cost_ns;
	uint64_t depth_ns;
};

PV_INLINE struct pv_rate pv_rate_of(uint64_t each_second, uint64_t burst)
{
	const uint64_t cost_ns = PV_NS_PER_S / PV_MAX(each_second, 1);

	return (struct pv_rate){ cost_ns, cost_ns * PV_MAX(burst, 1) };
}

PV_INLINE bool pv_budget_allows(struct pv_budget *budget, struct pv_rate rate, uint64_t now_ns)
{
	/* The second case is a clock that has stepped back. */
	if (budget->spent_until_ns < now_ns || budget->spent_until_ns > now_ns + rate.depth_ns)
		budget->spent_until_ns = now_ns;
	return budget->spent_until_ns + rate.cost_ns <= now_ns + rate.depth_ns;
}

PV_INLINE bool pv_budget_take(struct pv_budget *budget, struct pv_rate rate, uint64_t now_ns)
{
	const bool allowed = pv_budget_allows(budget, rate, now_ns);

	budget->spent_until_ns += allowed ? rate.cost_ns : 0;
	return allowed;
}
