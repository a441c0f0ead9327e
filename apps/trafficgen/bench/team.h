/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs the lanes of a path round by round, each on its own core, and keeps the path's clock. */
#pragma once

#include "apps/trafficgen/bench/lane.h"

struct bench_plan {
	uint64_t rate; /* the path's clock moves a second for this many packets */
	uint64_t duration_ns;
	uint64_t packets; /* if not 0, this ends the run, and not the duration */
	bool idle;	  /* the timed node has time to itself before each round */
};

/* Sets the tally of @result, and the figures that follow from it. */
PV_MUST_CHECK int bench_team_run(struct bench_lane *const *lanes, const struct bench_plan *plan,
				 struct bench_result *result, struct pv_error *error);
