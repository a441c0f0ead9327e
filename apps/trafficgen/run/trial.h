/* SPDX-License-Identifier: BSD-3-Clause */
/* A trial sends at one rate for the requested duration, in as many rounds as that takes. */
#pragma once

#include "apps/trafficgen/run/device.h"
#include "apps/trafficgen/run/stats.h"

/* All the state of pv-trafficgen run. */
struct run_tester {
	struct run_arguments args;
	struct run_device device;
	struct run_nodes nodes;
	struct run_links links;
	struct run_plan plan;
	struct run_round round;
	double top_rate; /* the rate that the last unpaced round reached */
	bool told_of_rounds;
	bool told_of_filter;
};

/*
 * Waits until the device forwards a packet. That takes links that are up, resolved neighbors, and
 * the end of a gateway's hold-down.
 */
PV_MUST_CHECK int run_await_device(struct run_tester *tester, struct pv_error *error);

/* Runs a trial at @rate, or unpaced if that is 0, and fills @stats. A signal ends it early. */
PV_MUST_CHECK int run_trial(struct run_tester *tester, uint64_t rate, struct run_stats *stats,
			    struct pv_error *error);
