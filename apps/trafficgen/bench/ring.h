/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs the timed node as a whole worker loop between two ring ports, for --io ring. */
#pragma once

#include "apps/trafficgen/bench/round.h"

/* Each session has a /24 of 10.0.0.0/8, and each core two of DPDK's ports. */
#define BENCH_RING_MAX_SESSIONS 65536
#define BENCH_RING_MAX_CORES 16

struct bench_ring;

/* Returns a loop for @node that reads its time from *@now_ns, or NULL on failure. */
struct bench_ring *bench_ring_new(const struct bench_setup *setup, struct pv_node *node,
				  const uint64_t *now_ns, struct pv_error *error);
void bench_ring_free(struct bench_ring *ring);

/*
 * Registers the calling thread with DPDK, which gives it a cache of frames. Any thread but the main
 * one must call this before it uses a ring, and bench_ring_leave() afterwards.
 */
void bench_ring_enter(void);

/* Returns the calling thread's cached frames to the pool, and unregisters it from DPDK. */
void bench_ring_leave(struct bench_ring *ring);

/*
 * Makes frames of the round's packets, and queues them at the port that faces the source or, if
 * @backward, the destination.
 */
void bench_ring_feed(struct bench_ring *ring, const struct bench_round *round, bool backward);

const struct pv_worker *bench_ring_worker(const struct bench_ring *ring);

/* Runs the loop until it has nothing left. This is the part to time. */
void bench_ring_run(struct bench_ring *ring);

/* Steps the loop with no traffic, and returns when the worker next has work. */
uint64_t bench_ring_poll_idle(struct bench_ring *ring);

/*
 * Puts what the node has sent toward the destination into @round, and adds the node's new drops to
 * @dropped.
 */
void bench_ring_collect(struct bench_ring *ring, struct bench_round *round, uint64_t *dropped);
