/* SPDX-License-Identifier: BSD-3-Clause */
/* The command line of pv-trafficgen bench. */
#pragma once

#include "apps/trafficgen/bench/setup.h"

struct bench_arguments {
	struct bench_setup setup;
	bool exchange; /* --role setup */
	bool baselines;
	bool json;
};

/* Fills @arguments from the command line, and exits on a usage error. */
void bench_arguments_parse(int argc, char **argv, struct bench_arguments *arguments);
