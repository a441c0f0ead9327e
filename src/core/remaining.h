/* SPDX-License-Identifier: BSD-3-Clause */
/* Notes which traffic still crosses a router that is draining. Each worker has its own notes. */
#pragma once

#include "core/batch.h"

/* Traffic has left once none has come for this long. Even idle paths are probed more often. */
#define PV_REMAINING_NS (2 * PV_NS_PER_S)

#define PV_REMAINING_SLOTS 32

struct pv_remaining {
	uint64_t last_ns; /* of any traffic, also such as has found no slot */
	struct pv_remaining_slot {
		uint64_t last_ns;
		uint64_t packets;   /* of data; 0 if only probes say that the path is in use */
		uint16_t interface; /* by which it comes */
		uint32_t session;   /* its index, or UINT32_MAX if the router holds none */
		uint8_t protocol;
	} slots[PV_REMAINING_SLOTS];
};

/* Returns whether traffic that was last seen at @last_ns still counts, also after a clock step. */
static inline bool pv_remains(uint64_t last_ns, uint64_t now_ns)
{
	return pv_time_distance(last_ns, now_ns) < PV_REMAINING_NS;
}

/*
 * Notes the validated packets of a router's @batch that are data, or are questions on a path that
 * is in use. Trials and other probes cross a path that has no traffic too, and so do not count.
 */
void pv_remaining_note(struct pv_remaining *remaining, const struct pv_batch *batch);
