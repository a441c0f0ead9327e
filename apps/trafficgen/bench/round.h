/* SPDX-License-Identifier: BSD-3-Clause */
/* The packets that go through the path together, and what the link before the timed node does. */
#pragma once

#include "apps/trafficgen/bench/bench.h"

struct bench_round {
	struct pv_packet packets[BENCH_ROUND];
	unsigned int count;
	unsigned int group_size;
	uint8_t *buffers;
	size_t stride;
	uint64_t random;
};

/* For packets of up to @len bytes. Clear it even if it fails. */
PV_MUST_CHECK int bench_round_init(struct bench_round *round, size_t len);
void bench_round_clear(struct bench_round *round);

/* Makes new payloads for the sessions of @source. Those of a group have one session and flow. */
void bench_round_fill(struct bench_round *round, const struct bench_setup *setup,
		      const struct pv_node *source);

/* Adds a copy of a packet that a worker has made, if there is room. */
void bench_round_keep(struct bench_round *round, const struct pv_packet *made);

/* Breaks, mixes and loses packets as @setup says, and counts that. */
void bench_round_cross_link(struct bench_round *round, const struct bench_setup *setup,
			    struct bench_tally *tally);
