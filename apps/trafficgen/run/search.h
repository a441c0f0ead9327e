/* SPDX-License-Identifier: BSD-3-Clause */
/* The throughput of RFC 2544, section 26.1: the highest rate at which the device loses nothing. */
#pragma once

#include "apps/trafficgen/run/trial.h"

#define RUN_MAX_TRIALS 16

struct run_search {
	uint64_t rate;			/* 0 if none was found */
	enum run_bottleneck bottleneck; /* what stands in the way of a higher one */
	struct run_step {
		uint64_t rate;
		uint64_t sent;
		uint64_t lost;
		enum run_bottleneck bottleneck;
	} steps[RUN_MAX_TRIALS];
	unsigned int n_steps;
};

/* Leaves in @result the trial at that rate; or the last one, if it found none or a mistake. */
PV_MUST_CHECK int run_search(struct run_tester *tester, struct run_search *search,
			     struct run_tally *result, struct pv_error *error);
