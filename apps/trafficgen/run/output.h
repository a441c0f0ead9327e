/* SPDX-License-Identifier: BSD-3-Clause */
/* The result of a run, as a table, JSON or CSV. docs/how-to/trafficgen.md has the fields. */
#pragma once

#include "apps/trafficgen/run/search.h"

const char *run_bottleneck_name(enum run_bottleneck bottleneck);

/* @search is NULL if there was none. */
PV_MUST_CHECK int run_output(const struct run_tester *tester, const struct run_tally *tally,
			     const struct run_search *search, struct pv_error *error);
