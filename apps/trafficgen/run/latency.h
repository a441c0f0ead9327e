/* SPDX-License-Identifier: BSD-3-Clause */
/* A histogram of times, whose percentiles are right to within half a percent. */
#pragma once

#include <stdint.h>

#define RUN_LATENCY_BITS 7 /* that are kept after a time's leading one */

struct run_latency {
	uint64_t count;
	uint64_t min_ns;
	uint64_t max_ns;
	uint64_t buckets[(65 - RUN_LATENCY_BITS) << RUN_LATENCY_BITS];
};

void run_latency_add(struct run_latency *latency, uint64_t time_ns);

/* The time that @share of those added do not exceed. It is exact for 0 and 1. */
uint64_t run_latency_at(const struct run_latency *latency, double share);
