/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Finds the longest packet that a path carries both ways, with padded probes (RFC 8899).
 *
 * A search goes in rounds. Each tries the size that is hoped for, and a few sizes between the
 * longest that has passed and the longest that may yet pass. This module only does the arithmetic.
 */
#pragma once

#include "core/session.h"

/* The most probes in a round. */
#define PV_MTU_ROUND 6

/* All zeros is a search that is not running. */
struct pv_mtu_search {
	uint16_t top;	   /* the size that is hoped for, or 0 once the search has ended */
	uint16_t low;	   /* the longest that has passed, or 0 */
	uint16_t high;	   /* the longest that has not been ruled out */
	uint16_t hint;	   /* a size to try as well, from ICMP */
	uint8_t rounds;	   /* since the bounds last moved */
	uint8_t ruled_out; /* how often high has come down */
};

/* Starts to look for a size up to @top, given that @low, which may be 0, is known to pass. */
static inline void pv_mtu_search_start(struct pv_mtu_search *search, uint16_t low, uint16_t top,
				       uint16_t hint)
{
	*search = (struct pv_mtu_search){ .top = top, .low = low, .high = top, .hint = hint };
}

/* Takes in that a probe of @size has come back. */
void pv_mtu_search_hear(struct pv_mtu_search *search, size_t size);

/*
 * Ends the last round and plans the next. Writes its @sizes, and returns their number, which is 0
 * when the search is over. Sets @mtu if it is sure enough of one.
 */
unsigned int pv_mtu_search_round(struct pv_mtu_search *search, uint16_t sizes[PV_MTU_ROUND],
				 uint16_t *mtu);
