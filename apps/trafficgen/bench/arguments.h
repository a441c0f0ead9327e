/* SPDX-License-Identifier: BSD-3-Clause */
/* The arguments of pv-trafficgen bench. */
#pragma once

#include "apps/trafficgen/bench/bench.h"

struct bench_arguments {
	struct bench_setup setup;
	bool exchange; /* --role setup */
	bool baselines;
	bool json;
};

/* Exits on a mistake. */
void bench_arguments_parse(int argc, char **argv, struct bench_arguments *arguments);
