/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A simulation's clock, and what is due on it. Each node gets its events in the order of time, and
 * those of one time in the order of their adding.
 *
 * Between nodes the order is looser, which changes no result. Nothing that another node does now
 * can reach a node sooner than the delay of its shortest link. So the node whose event is next also
 * gets all that follow within that lookahead, while its state is in the CPU's caches.
 */
#pragma once

#include "scenario/map.h"
#include "sim/frame.h"
#include "util/heap.h"

enum pv_sim_event_kind {
	PV_SIM_ARRIVAL,
	PV_SIM_OFFER, /* a host hands the node a packet */
	PV_SIM_TIMER,
};

/* It begins as an item of a heap does. */
struct pv_sim_event {
	uint64_t at_ns;
	uint64_t serial; /* set by pv_sim_events_add() */
	union {
		struct pv_sim_frame *frame; /* of an arrival */
		uint64_t number;	    /* of an offered packet, like the next three */
	};
	uint32_t path;
	uint32_t len;
	uint16_t flow;
	uint8_t kind;
	uint32_t node;
};

/* A heap of events that grows. */
struct pv_sim_heap {
	struct pv_heap heap;
	size_t capacity;
};

struct pv_sim_events {
	uint64_t now_ns; /* at the node of the latest event */
	struct pv_sim_queue {
		struct pv_sim_heap due;
		uint64_t lookahead_ns;
		uint64_t listed_ns; /* the time of its entry in the agenda; others are stale */
	} *queues;		    /* by node */
	size_t n_nodes;
	struct pv_sim_heap agenda;    /* when each node's first event is */
	struct pv_sim_queue *running; /* the one that has the turn, or NULL */
	uint64_t horizon_ns;	      /* when its turn ends */
	uint64_t serial;
};

/*
 * Prepares the zeroed @events for the nodes of @map. Returns 0 or -ENOMEM. Clear them either way.
 */
PV_MUST_CHECK int pv_sim_events_init(struct pv_sim_events *events, const struct pv_sim_map *map,
				     uint64_t now_ns);

/* Frees the queues, but no frames. */
void pv_sim_events_clear(struct pv_sim_events *events);

/*
 * Adds @event, and returns 0 or -ENOMEM. If one node causes an event at another, that is at least
 * the delay of one of the other's links from now.
 */
PV_MUST_CHECK int pv_sim_events_add(struct pv_sim_events *events, struct pv_sim_event event);

/*
 * Takes the next @event up to @until_ns, and sets the clock to its time. If there is none, it sets
 * the clock to @until_ns and returns false.
 */
PV_MUST_CHECK bool pv_sim_events_take(struct pv_sim_events *events, uint64_t until_ns,
				      struct pv_sim_event *event);
