/* SPDX-License-Identifier: BSD-3-Clause */
/* The command line of pv-trafficgen bench. */
#pragma once

#include "apps/common/cli.h"
#include "apps/trafficgen/bench/setup.h"

struct bench_arguments {
	struct bench_setup setup;
	struct pv_cli_lab given;
	const char *sizes; /* as given to --payload, or the file of --sizes-of */
	unsigned int repeat;
	bool exchange; /* --role setup */
	bool baselines;
	bool subtasks;
	bool json;
	bool csv;
};

/*
 * Fills @arguments from the command line, and exits on a usage error. It fails if the capture of
 * --sizes-of is unusable. Call pv_sizes_clear() on the setup's sizes in any case.
 */
PV_MUST_CHECK int bench_arguments_parse(int argc, char **argv, struct bench_arguments *arguments,
					struct pv_error *error);
