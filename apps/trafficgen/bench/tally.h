/* SPDX-License-Identifier: BSD-3-Clause */
/* What became of the packets of a run, and whether that is as it should be. */
#pragma once

#include "dataplane/net/counters.h"
#include "util/error.h"

struct bench_tally {
	uint64_t packets;
	uint64_t header_bytes; /* of all those, as they left the source */
	uint64_t lost;	       /* on the link before the timed node */
	uint64_t arrived;
	uint64_t invalid; /* of those that arrived */
	uint64_t accepted;
	uint64_t dropped[PV_VERDICTS];
	uint64_t elapsed_ns;
};

void bench_tally_add(struct bench_tally *sum, const struct bench_tally *part);

/* The time for each packet that has arrived since @since. */
double bench_tally_ns(const struct bench_tally *since, const struct bench_tally *now);

/* Returns -EBADMSG if an invalid packet got through, or a valid one was dropped for no cause. */
PV_MUST_CHECK int bench_tally_judge(const struct bench_tally *tally, unsigned int group_size,
				    struct pv_error *error);
