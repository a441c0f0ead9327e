/* SPDX-License-Identifier: BSD-3-Clause */
/* Times the in-band exchange that sets up a session, between live nodes in memory. */
#pragma once

#include "apps/trafficgen/bench/setup.h"

/* Each figure is the mean for one set-up. */
struct bench_exchange_result {
	uint64_t setups;
	double total_ns;
	double source_ns;
	double router_ns; /* of one router, or 0 if there is none */
	double destination_ns;
	uint64_t request_len; /* as it reaches the destination */
	uint64_t reply_len;   /* as it reaches the source */
	uint64_t memory_len;
	size_t header_len;
	const char *aes_backend;
	const char *sha_backend;
};

/* Repeats the set-up of a session for the duration in @setup, and fills @result. */
PV_MUST_CHECK int bench_exchange_run(const struct bench_setup *setup,
				     struct bench_exchange_result *result, struct pv_error *error);
