/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Sends a plan, and takes in what comes back. To be faster than the device it only notes which
 * packet came when, and copies a sample; all judging is left for afterwards.
 */
#pragma once

#include "apps/trafficgen/run/plan.h"

/* A frame that has come back, in a buffer with room for its header to grow. */
struct run_sample {
	struct pv_packet frame;
	uint64_t time_ns; /* by the clock of stamps */
};

/* The line for each second of a trial, whose clock runs only while it sends. */
struct run_progress {
	uint64_t elapsed_ns; /* these three up to the present round */
	uint64_t sent;
	uint64_t returned;
	uint64_t shown_ns; /* and these up to the last line */
	uint64_t shown_sent;
	uint64_t shown_returned;
};

struct run_pace {
	bool unpaced;		       /* send as fast as the port takes the frames */
	uint64_t limit_ns;	       /* but for no longer than this */
	uint64_t patience_ns;	       /* the silence after which missing packets are lost */
	struct run_progress *progress; /* or NULL */
};

struct run_round {
	struct run_plan *plan;
	struct run_wires *wires;
	struct rte_mempool *pool; /* for sending; behind the head, its buffers are always zeros */
	struct run_sample *samples;
	uint8_t *sample_buffers;
	size_t sample_stride;
	uint32_t max_samples;

	/* Of the present round. Times are by the monotonic clock. */
	struct run_pace pace;
	uint64_t start_ns;
	uint64_t stamp_offset_ns; /* what the clock of stamps is ahead */
	uint32_t sample_mask;

	/* The cores share these. */
	uint32_t senders;
	uint32_t n_samples; /* either may pass its maximum */
	uint64_t n_arrivals;
	uint64_t sent;
	uint64_t awaited; /* the valid ones among those */
	uint64_t heard_ns;
	uint64_t sending_ns; /* the longest that a core took */
	uint64_t blocked_ns; /* summed over the cores: while the device took no more */
	uint32_t reached;    /* the furthest position in the plan that a core got to */
};

/* Set the first two fields before. Clear it even if it fails. */
PV_MUST_CHECK int run_round_init(struct run_round *round, struct pv_error *error);
void run_round_clear(struct run_round *round);

/* Runs on all cores. It ends early if the stamps get too far from the clock, in either direction.
 */
void run_round_play(struct run_round *round, struct run_pace pace);

/* Prints the line for the time since the last one, given the totals of the trial. */
void run_progress_show(struct run_progress *progress, uint64_t elapsed_ns, uint64_t sent,
		       uint64_t returned);
