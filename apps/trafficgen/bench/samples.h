/* SPDX-License-Identifier: BSD-3-Clause */
/* Repeats a benchmark, and sums the repetitions up. */
#pragma once

#include "apps/trafficgen/bench/setup.h"

#define BENCH_MAX_SAMPLES 1000

struct bench_samples {
	struct bench_result each[BENCH_MAX_SAMPLES];
	unsigned int count;
	struct bench_result total;
	/* The median of the repetitions' mean times, and its 95% confidence interval. */
	double median_ns;
	double low_ns; /* 0, like high_ns, if there are too few repetitions for an interval */
	double high_ns;
};

/* Calls bench_run() @count times or until it fails, and returns what it last returned. */
PV_MUST_CHECK int bench_samples_take(struct bench_samples *samples, const struct bench_setup *setup,
				     unsigned int count, struct pv_error *error);
