/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks the device's work: the rest of the path must deliver a sample of its output unchanged. */
#pragma once

#include "apps/trafficgen/run/stats.h"

/*
 * Passes the round's sample through the remaining nodes, and counts the outcome in @stats. Fails
 * only for lack of memory.
 */
PV_MUST_CHECK int run_verify(struct run_stats *stats, const struct run_round *round,
			     struct pv_error *error);
