/* SPDX-License-Identifier: BSD-3-Clause */
/* Reference figures to compare a result with, measured on the same machine in the same run. */
#pragma once

#include <stdio.h>

#include "apps/trafficgen/bench/setup.h"

#define BENCH_MAX_BASELINES 256

struct bench_baselines {
	struct bench_baseline {
		const char *kind;
		char name[32];
		double ns; /* for each packet */
	} rows[BENCH_MAX_BASELINES];
	unsigned int count;
};

/* Appends a row, for which there must be room. It copies @name, but only points to @kind. */
static inline void bench_baselines_add(struct bench_baselines *baselines, const char *kind,
				       const char *name, double ns)
{
	struct bench_baseline *row = &baselines->rows[baselines->count++];

	*row = (struct bench_baseline){ .kind = kind, .ns = ns };
	snprintf(row->name, sizeof(row->name), "%s", name);
}

/*
 * Adds rows that time the node with one thing changed in each. It sets PATHVAL_AES in the
 * environment while it runs.
 */
PV_MUST_CHECK int bench_baselines_of_node(struct bench_baselines *baselines,
					  const struct bench_setup *setup, struct pv_error *error);

/* Adds rows for the MAC and the hash of each library, and logs which libraries it leaves out. */
PV_MUST_CHECK int bench_baselines_of_libraries(struct bench_baselines *baselines,
					       const struct bench_setup *setup,
					       struct pv_error *error);
