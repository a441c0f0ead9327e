/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Judges a path by the counts that the answers to its probes bring: what each end has sent, and
 * what the other has validated. It tells a path that loses packets from one that is merely full.
 */
#pragma once

#include <stdbool.h>

#include "util/clock.h"

/* The three counts that are compared. */
enum {
	PV_LOSS_FORWARD,
	PV_LOSS_REVERSE,
	PV_LOSS_PROBES, /* questions, and their answers */
	PV_LOSS_COUNTS,
};

/* What one answer says. The counts are totals, modulo 2^32. */
struct pv_loss_sample {
	uint32_t sent[PV_LOSS_COUNTS];
	uint32_t arrived[PV_LOSS_COUNTS];
	uint64_t rtt_ns;
	uint64_t time_ns;
};

enum pv_loss_verdict {
	PV_LOSS_UNDECIDED,
	PV_LOSS_NONE,	    /* at most 1% */
	PV_LOSS_CONGESTION, /* the path loses packets because it is full */
	PV_LOSS_SOME,	    /* over 5%, for some time */
	PV_LOSS_ALL,	    /* over 90% of the data in one direction */
};

/* All zeros is a meter that has had no sample. */
struct pv_loss_meter {
	bool primed;
	struct pv_loss_sample last;
	/* The most by which sent has exceeded arrived, in this window and the one before. */
	uint32_t missing[PV_LOSS_COUNTS];
	uint64_t base_rtt_ns; /* the round trip with empty queues */
	uint64_t best_rate;   /* the most packets a second that have lately arrived */
	unsigned int percent; /* lost, at the last verdict */

	/* The samples since the last verdict. */
	struct pv_loss_window {
		uint64_t since_ns;
		uint64_t sent[PV_LOSS_COUNTS];
		uint64_t lost[PV_LOSS_COUNTS];
		uint32_t missing[PV_LOSS_COUNTS]; /* as above, in this window alone */
		unsigned int lossy_samples;
		uint64_t first_loss_ns;
		uint64_t min_rtt_ns; /* since the first loss */
	} window;
};

/*
 * Takes in a sample from a path that is probed every @interval_ns. PV_LOSS_NONE takes at least
 * @min_packets data packets.
 */
enum pv_loss_verdict pv_loss_add(struct pv_loss_meter *meter, const struct pv_loss_sample *sample,
				 uint64_t interval_ns, uint64_t min_packets);

/* Makes the meter disregard all that is lost up to its next sample. */
static inline void pv_loss_forgive(struct pv_loss_meter *meter)
{
	meter->primed = false;
	meter->window.lossy_samples = 0;
}
