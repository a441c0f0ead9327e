/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Counts what became of the packets of a benchmark run, and checks that against what should have.
 */
#pragma once

#include "dataplane/net/counters.h"
#include "util/error.h"

struct bench_counters {
	uint64_t packets;
	uint64_t payload_bytes;
	uint64_t header_bytes; /* of all packets, as they left the source */
	uint64_t lost;	       /* on the link before the timed node */
	uint64_t arrived;
	uint64_t invalid; /* arrived with a broken proof */
	uint64_t accepted;
	uint64_t accepted_bytes; /* of payload */
	uint64_t reordered;
	uint64_t dropped[PV_VERDICTS];
	uint64_t elapsed_ns;
};

/* Adds each counter of @part, and its elapsed time, to @sum. */
void bench_counters_add(struct bench_counters *sum, const struct bench_counters *part);

/* Returns the mean time for each packet that arrived between @since and @now. */
double bench_counters_ns(const struct bench_counters *since, const struct bench_counters *now);

/* Returns -EBADMSG if an invalid packet got through, or a valid one was dropped without cause. */
PV_MUST_CHECK int bench_counters_check(const struct bench_counters *counters,
				       unsigned int group_size, struct pv_error *error);
