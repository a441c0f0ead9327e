/* SPDX-License-Identifier: BSD-3-Clause */
/* The timed node as a whole worker loop between two ring ports. */
#pragma once

#include "bench.h"

/* Each session has a /24 of 10.0.0.0/8. */
#define BENCH_RING_MAX_SESSIONS 65536

struct bench_ring;

struct bench_ring *bench_ring_new(const struct pv_lab *lab, unsigned int hop, struct pv_node *node,
				  const uint64_t *now_ns, struct pv_error *error);
void bench_ring_free(struct bench_ring *ring);

/* Makes frames of packets, and queues them at the port that faces the source or the destination. */
void bench_ring_feed(struct bench_ring *ring, const struct pv_packet *packets, unsigned int n,
		     bool backward);

/* Runs the loop until it has nothing left. This is the part to time. */
void bench_ring_run(struct bench_ring *ring);

/* Steps the loop, with no traffic, until the worker has nothing left to do. */
void bench_ring_idle(struct bench_ring *ring);

/*
 * Takes what the node has sent toward the destination, and copies each packet to @buffers, which
 * are @stride apart. Returns how many there were. @a_drop is set if the node has dropped any.
 */
unsigned int bench_ring_collect(struct bench_ring *ring, struct pv_packet *packets,
				uint8_t *buffers, size_t stride, enum pv_verdict *a_drop);
