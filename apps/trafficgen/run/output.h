/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Prints the result of a run as a table, JSON or CSV. docs/how-to/trafficgen.md lists the fields.
 */
#pragma once

#include "apps/trafficgen/run/search.h"

/* Prints @stats in the format that the user chose. @search is NULL for a single trial. */
PV_MUST_CHECK int run_output(const struct run_tester *tester, const struct run_stats *stats,
			     const struct run_search *search, struct pv_error *error);
