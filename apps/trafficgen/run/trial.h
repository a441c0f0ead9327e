/* SPDX-License-Identifier: BSD-3-Clause */
/* A trial sends at one rate for the user's duration, in as many rounds as that takes. */
#pragma once

#include "apps/trafficgen/run/device.h"
#include "apps/trafficgen/run/tally.h"

struct run_tester {
	struct run_arguments args;
	struct run_device device;
	struct run_nodes nodes;
	struct run_wires wires;
	struct run_plan plan;
	struct run_round round;
	double top_rate; /* at which an unpaced round last went */
	bool told_of_rounds;
	bool told_of_filter;
};

/* Waits until the device forwards: for the links, for neighbors, and out a gateway's hold-down. */
PV_MUST_CHECK int run_await_device(struct run_tester *tester, struct pv_error *error);

/* Runs at @rate, or as fast as it goes if that is 0. A signal ends it early. */
PV_MUST_CHECK int run_trial(struct run_tester *tester, uint64_t rate, struct run_tally *tally,
			    struct pv_error *error);
