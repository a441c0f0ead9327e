/* SPDX-License-Identifier: BSD-3-Clause */
/* A histogram of latencies, whose percentiles are accurate to half a percent. */
#pragma once

#include <stdint.h>

#define PV_LATENCY_BITS 7 /* the bits of a time that are kept after its leading one */

struct pv_latency {
	uint64_t count;
	uint64_t min_ns;
	uint64_t max_ns;
	uint64_t buckets[(65 - PV_LATENCY_BITS) << PV_LATENCY_BITS];
};

/* Counts one sample in its bucket, and updates the minimum and the maximum. */
void pv_latency_add(struct pv_latency *latency, uint64_t time_ns);

/* Returns the latency that @share of the samples do not exceed. It is exact for 0 and 1. */
uint64_t pv_latency_at(const struct pv_latency *latency, double share);
