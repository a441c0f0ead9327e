/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Sends the packets of a plan and receives what comes back. To stay faster than the device, a round
 * only records which packet came when, and copies a sample. All checks come afterwards.
 */
#pragma once

#include "apps/trafficgen/run/plan.h"

/* A frame that has come back, in a buffer with room for its header to grow. */
struct run_sample {
	struct pv_packet frame;
	uint64_t time_ns; /* by the clock of stamps */
};

/* The state of the progress line that is printed each second. It counts only time spent sending. */
struct run_progress {
	uint64_t elapsed_ns; /* totals before the current round */
	uint64_t sent;
	uint64_t returned;
	uint64_t shown_ns; /* totals at the last printed line */
	uint64_t shown_sent;
	uint64_t shown_returned;
};

/* Says how fast to send a round, and how long to wait for its packets. */
struct run_pace {
	bool unpaced;		       /* send as fast as the port takes the frames */
	uint64_t limit_ns;	       /* the longest that an unpaced round sends */
	uint64_t timeout_ns;	       /* the silence after which missing packets are lost */
	struct run_progress *progress; /* or NULL */
};

struct run_round {
	struct run_plan *plan;
	struct run_links *links;
	struct rte_mempool *pool; /* for sending; the buffers stay zero after the head */
	struct run_sample *samples;
	uint8_t *sample_buffers;
	size_t sample_stride;
	uint32_t max_samples;

	/* The current round. Times are by the monotonic clock. */
	struct run_pace pace;
	uint64_t start_ns;
	uint64_t stamp_offset_ns; /* how far the stamps' clock is ahead */
	uint32_t sample_mask;

	/* The cores update the remaining fields atomically. */
	uint32_t senders;
	uint32_t n_samples; /* this and n_arrivals may exceed their maximums */
	uint64_t n_arrivals;
	uint64_t sent;
	uint64_t awaited; /* the valid packets among those sent */
	uint64_t heard_ns;
	uint64_t sending_ns; /* the longest that a core took */
	uint64_t blocked_ns; /* summed over the cores: while the device took no more */
	uint32_t reached;    /* the furthest position in the plan that a core got to */
};

/*
 * Allocates the transmit pool and the sample buffers. Set plan and links first. Call
 * run_round_clear() even if it fails.
 */
PV_MUST_CHECK int run_round_init(struct run_round *round, struct pv_error *error);
void run_round_clear(struct run_round *round);

/*
 * Sends the plan on all cores, and waits for the packets to return. Sending ends early if the
 * stamps get too far ahead of the clock or behind it.
 */
void run_round_play(struct run_round *round, struct run_pace pace);

/* Prints the rates since the previous progress line, given the totals of the trial. */
void run_progress_show(struct run_progress *progress, uint64_t elapsed_ns, uint64_t sent,
		       uint64_t returned);
