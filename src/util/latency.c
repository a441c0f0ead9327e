/* SPDX-License-Identifier: BSD-3-Clause */
/* Implements the latency histogram, with a fixed number of buckets for each power of two. */
#include <stddef.h>

#include "util/compiler.h"
#include "util/latency.h"

#define STEPS (1U << PV_LATENCY_BITS)

void pv_latency_add(struct pv_latency *latency, uint64_t time_ns)
{
	const size_t shift = 63 - PV_LATENCY_BITS - __builtin_clzll(time_ns | STEPS);

	latency->buckets[shift * STEPS + (time_ns >> shift)]++;
	latency->min_ns = latency->count++ == 0 ? time_ns : PV_MIN(latency->min_ns, time_ns);
	latency->max_ns = PV_MAX(latency->max_ns, time_ns);
}

/* Returns the time in the middle of the range that @bucket counts. */
static uint64_t middle_of(size_t bucket)
{
	const size_t shift = PV_MAX(bucket / STEPS, 1) - 1;

	return ((bucket - shift * STEPS) << shift) + (UINT64_C(1) << shift >> 1);
}

uint64_t pv_latency_at(const struct pv_latency *latency, double share)
{
	uint64_t seen = latency->buckets[0];
	size_t bucket = 0;

	if (share <= 0 || share >= 1)
		return share <= 0 ? latency->min_ns : latency->max_ns;
	while ((double)seen < share * (double)latency->count)
		seen += latency->buckets[++bucket];
	return PV_MIN(PV_MAX(middle_of(bucket), latency->min_ns), latency->max_ns);
}
