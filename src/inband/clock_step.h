/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Notices when a live node's clock is set, and lets the node go on at the new time.
 *
 * A node must never take a stamp that it may have taken before. So it treats a step back like a
 * restart, and also bars the stamps, now in the future, that it took while its clock was ahead.
 */
#pragma once

#include "inband/context.h"

struct pv_clock_watch {
	uint64_t last_ns;    /* the time of the last tick, or 0 */
	uint64_t since_ns;   /* when the clock last jumped ahead, or else when the node started */
	uint64_t start_ns;   /* the node's start, by the clock as it is now */
	uint64_t jump_floor; /* later than the stamps that were taken before since_ns */
	uint64_t floor;	     /* the first stamp to take since the filter was restarted, or 0 */
};

/* Adapts the node to ctx->now_ns. Returns whether the clock has just been set back. */
bool pv_clock_watch_tick(struct pv_clock_watch *watch, struct pv_agent_context *ctx);
