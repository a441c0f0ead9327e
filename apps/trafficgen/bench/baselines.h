/* SPDX-License-Identifier: BSD-3-Clause */
/* What to hold a figure against, measured on the same machine in the same run. */
#pragma once

#include "bench.h"

#define BENCH_MAX_BASELINES 32

struct bench_baselines {
	struct bench_baseline {
		const char *kind;
		char name[32];
		double ns; /* for each packet */
	} rows[BENCH_MAX_BASELINES];
	unsigned int count;
};

PV_MUST_CHECK int bench_baselines_run(const struct bench_setup *setup,
				      struct bench_baselines *baselines, struct pv_error *error);
