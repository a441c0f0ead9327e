/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Prints what was measured, for people, as JSON or as CSV. docs/how-to/bench.md lists the fields.
 */
#pragma once

#include "apps/trafficgen/bench/arguments.h"
#include "apps/trafficgen/bench/baselines.h"
#include "apps/trafficgen/bench/exchange.h"
#include "apps/trafficgen/bench/samples.h"

/* All that was measured of a node. */
struct bench_results {
	struct bench_samples samples;
	struct bench_baselines baselines;
	struct bench_baselines subtasks; /* a row's kind is its stage */
};

/* Prints a node's result, its losses and drops, and any baselines and subtasks. */
void bench_print_text(const struct bench_arguments *arguments, const struct bench_results *results);

/* Prints a node's results as one line of JSON, or with --csv as a table. Returns 0 or -ENOMEM. */
PV_MUST_CHECK int bench_print_json(const struct bench_arguments *arguments,
				   const struct bench_results *results, struct pv_error *error);

/* Prints the times and message sizes of in-band set-up on standard output. */
void bench_print_exchange_text(const struct bench_setup *setup,
			       const struct bench_exchange_result *result);

/* Prints the result of in-band set-up as JSON, or with --csv as a table. Returns 0 or -ENOMEM. */
PV_MUST_CHECK int bench_print_exchange_json(const struct bench_arguments *arguments,
					    const struct bench_exchange_result *result,
					    struct pv_error *error);
