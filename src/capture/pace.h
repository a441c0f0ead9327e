/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Works out when the packets of a capture are due, counted from the first. pv-replay follows the
 * same rules when it sends on an interface, but there it shortens no pause.
 */
#pragma once

#include "util/clock.h"
#include "util/error.h"

#define PV_PACE_CLOCKS 16

/* A longer pause is taken for a clock that was set, and shortened to outlast only the timers. */
#define PV_PACE_MAX_PAUSE_NS (PV_NS_PER_S * 7 * 86400)
#define PV_PACE_SHORTENED_NS (PV_NS_PER_S * 3600)

/* With neither a speed nor a rate, the packets have no pace. */
struct pv_pace {
	double speed; /* a multiple of the capture's own, or 0 */
	double rate;  /* packets a second, or 0 */

	uint64_t packets;
	uint64_t shortened;  /* pauses */
	uint64_t elapsed_ns; /* at the capture's own speed */
	/* Runs of capture times that belong together. The last is that of the previous packet. */
	struct pv_pace_clock {
		uint64_t latest_ns; /* in the capture */
		uint64_t due_ns;    /* of that packet */
		uint64_t gap_ns;    /* between its last two packets */
	} clocks[PV_PACE_CLOCKS];
	unsigned int n_clocks;
};

/* Parses "capture", a speed such as 10x, a rate such as 500pps, or "none". */
PV_MUST_CHECK int pv_pace_parse(const char *text, struct pv_pace *pace, struct pv_error *error);

static inline bool pv_pace_is_set(const struct pv_pace *pace)
{
	return pace->speed != 0 || pace->rate != 0;
}

/*
 * Returns when the next packet, which was captured at @time_ns, is due. That is never before the
 * previous one, and at most 50 years after the first.
 */
uint64_t pv_pace_next(struct pv_pace *pace, uint64_t time_ns);
