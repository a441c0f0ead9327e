/* SPDX-License-Identifier: BSD-3-Clause */
/* A simulation's clock, and what is due on it. Events of one time keep the order of their adding.
 */
#pragma once

#include "sim/frame.h"

/* A frame arrives at a node or, without one, the node's timer runs out. */
struct pv_sim_event {
	uint64_t at_ns;
	uint64_t serial;
	struct pv_sim_frame *frame;
	uint32_t node;
};

/* It starts as all zeros, apart from now_ns. */
struct pv_sim_events {
	uint64_t now_ns;
	struct pv_sim_event *heap;
	size_t count;
	size_t capacity;
	uint64_t serial;
};

/* Adds an event no earlier than now. It takes over @frame even if it returns -ENOMEM. */
PV_MUST_CHECK int pv_sim_events_add(struct pv_sim_events *events, uint64_t at_ns, uint32_t node,
				    struct pv_sim_frame *frame);

/* Takes the earliest event and sets the clock to its time, unless that is after @until_ns. */
PV_MUST_CHECK bool pv_sim_events_take(struct pv_sim_events *events, uint64_t until_ns,
				      struct pv_sim_event *event);

/* Frees the queue and the frames in it. */
void pv_sim_events_clear(struct pv_sim_events *events);
