/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs the rounds of a benchmark on all its cores in step, and advances the path's clock. */
#pragma once

#include "apps/trafficgen/bench/core.h"

struct bench_plan {
	uint64_t rate; /* the path's clock moves a second for this many packets */
	uint64_t duration_ns;
	uint64_t packets; /* if not 0, this count ends the run instead of the duration */
	bool idle;	  /* the timed node may precompute before each round */
};

/*
 * Runs @plan on @cores, and sets the counters, times and rate in @result. Fails only if a thread
 * cannot start.
 */
PV_MUST_CHECK int bench_runner_run(struct bench_core *const *cores, const struct bench_plan *plan,
				   struct bench_result *result, struct pv_error *error);
