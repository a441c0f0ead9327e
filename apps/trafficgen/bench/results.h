/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints what was measured, for people or as JSON. docs/how-to/bench.md lists the fields. */
#pragma once

#include "apps/trafficgen/bench/baselines.h"
#include "apps/trafficgen/bench/exchange.h"

/* Prints a node's result, its losses and drops, and any baselines on standard output. */
void bench_print_text(const struct bench_setup *setup, const struct bench_result *result,
		      const struct bench_baselines *baselines);

/* Prints a node's result and any baselines as one line of JSON. Returns 0 or -ENOMEM. */
PV_MUST_CHECK int bench_print_json(const struct bench_setup *setup,
				   const struct bench_result *result,
				   const struct bench_baselines *baselines, struct pv_error *error);

/* Prints the times and message sizes of in-band set-up on standard output. */
void bench_print_exchange_text(const struct bench_setup *setup,
			       const struct bench_exchange_result *result);

/* Prints the result of in-band set-up as one line of JSON. Returns 0 or -ENOMEM. */
PV_MUST_CHECK int bench_print_exchange_json(const struct bench_setup *setup,
					    const struct bench_exchange_result *result,
					    struct pv_error *error);
