/* SPDX-License-Identifier: BSD-3-Clause */
/* One core's share of a benchmark run: a worker at every node of the path, and its own traffic. */
#pragma once

#include "apps/trafficgen/bench/round.h"
#include "lab/lab_nodes.h"

/* No round waits longer than this for timers. */
#define BENCH_MAX_WAIT_NS (2 * PV_NS_PER_S)

struct bench_core {
	const struct bench_setup *setup;
	const struct pv_lab_nodes *nodes;
	struct pv_worker *workers[PV_MAX_HOPS + 1];
	struct bench_ring *ring; /* with --io ring, replaces the timed node's worker */
	struct bench_round data;
	struct bench_round feedback;
	/*
	 * The packets that a worker held and has released. A worker that regroups holds a packet
	 * twice.
	 */
	struct pv_packet released[2 * BENCH_ROUND + PV_BURST];
	unsigned int n_released;
	uint64_t now_ns; /* the path's clock, which a core advances to reach a timer */
	struct bench_counters counters;
	bool out_of_memory; /* for the new caches of --cold */
};

/* Returns the state of core number @index, or NULL. It borrows @setup and @nodes. */
struct bench_core *bench_core_new(const struct bench_setup *setup, const struct pv_lab_nodes *nodes,
				  unsigned int index, struct pv_error *error);
void bench_core_free(struct bench_core *core);

/*
 * Carries a new round of packets up to the timed node. With @idle, that node may first precompute
 * all that it can.
 */
void bench_core_prepare(struct bench_core *core, bool idle);

/* Times the node on the prepared round, and adds the outcome to core->counters. */
void bench_core_time(struct bench_core *core);
