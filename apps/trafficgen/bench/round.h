/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A round is the packets that cross the path together. This module also simulates the faults of the
 * link before the timed node.
 */
#pragma once

#include "apps/trafficgen/bench/setup.h"

struct bench_round {
	struct pv_packet packets[BENCH_ROUND];
	unsigned int count;
	unsigned int group_size;
	uint8_t *buffers;
	size_t stride;
	uint64_t random;
	uint64_t serial; /* of the next packet, which decides its size */
};

/* Allocates buffers for packets of up to @len bytes. Call bench_round_clear() even if it fails. */
PV_MUST_CHECK int bench_round_init(struct bench_round *round, size_t len);

/* Frees the round's buffers, but not @round itself. */
void bench_round_clear(struct bench_round *round);

/* Makes new payloads for the sessions of @source. The packets of a group share session and flow. */
void bench_round_fill(struct bench_round *round, const struct bench_setup *setup,
		      const struct pv_node *source);

/* Adds a copy of a packet that a worker has made, if there is room. */
void bench_round_keep(struct bench_round *round, const struct pv_packet *made);

/*
 * Corrupts, reorders, interleaves and loses packets as @setup says, and counts that in @counters.
 */
void bench_round_cross_link(struct bench_round *round, const struct bench_setup *setup,
			    struct bench_counters *counters);
