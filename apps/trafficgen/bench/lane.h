/* SPDX-License-Identifier: BSD-3-Clause */
/* One core's share of a run: a worker of every node, and traffic of its own. */
#pragma once

#include "apps/trafficgen/bench/round.h"
#include "lab/lab_nodes.h"

/* No round waits longer than this for timers. */
#define BENCH_MAX_WAIT_NS (2 * PV_NS_PER_S)

struct bench_lane {
	const struct bench_setup *setup;
	const struct pv_lab_nodes *nodes;
	struct pv_worker *workers[PV_MAX_HOPS + 1];
	struct bench_ring *ring; /* in the place of the timed node's worker */
	struct bench_round data;
	struct bench_round feedback;
	/* What a worker has held of a round. One that regroups holds a packet twice. */
	struct pv_packet released[2 * BENCH_ROUND + PV_BURST];
	unsigned int n_released;
	uint64_t now_ns; /* the path's clock, which a lane moves on to wait for a timer */
	struct bench_tally tally;
};

struct bench_lane *bench_lane_new(const struct bench_setup *setup, const struct pv_lab_nodes *nodes,
				  unsigned int index, struct pv_error *error);
void bench_lane_free(struct bench_lane *lane);

/* Brings a new round up to the timed node. If @idle, that node has time to itself meanwhile. */
void bench_lane_prepare(struct bench_lane *lane, bool idle);

/* Times the node on that round. */
void bench_lane_time(struct bench_lane *lane);
