/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the throughput of RFC 2544, section 26.1: the highest rate at which nothing is lost. */
#pragma once

#include "apps/trafficgen/run/trial.h"

#define RUN_MAX_TRIALS 16

struct run_search {
	uint64_t rate;			/* 0 if none was found */
	enum run_bottleneck bottleneck; /* what prevents a higher rate */
	struct run_step {
		uint64_t rate;
		uint64_t sent;
		uint64_t lost;
		enum run_bottleneck bottleneck;
	} steps[RUN_MAX_TRIALS];
	unsigned int n_steps;
};

/*
 * Searches for the highest lossless rate, and puts the trial at that rate into @result. If there is
 * no such rate, or the device makes a mistake, @result has the last trial.
 */
PV_MUST_CHECK int run_search(struct run_tester *tester, struct run_search *search,
			     struct run_stats *result, struct pv_error *error);
