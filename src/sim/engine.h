/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Moves a simulation on from event to event: hands the nodes their packets, runs their timers, and
 * carries what they forward over links and past faults. Nodes take no time for their work.
 */
#pragma once

#include "sim/cheaters.h"
#include "sim/events.h"
#include "sim/observer.h"

struct pv_sim_engine {
	/* The caller sets these, and initializes and clears the events. */
	struct pv_sim_network *network;
	struct pv_sim_results *results;
	struct pv_sim_cheaters *cheaters;
	struct pv_sim_observer *observer;
	void (*ended)(void *context, const struct pv_sim_end *end); /* may be NULL */
	void *context;
	struct pv_error *error;

	struct pv_sim_events events;
	uint64_t start_ns; /* of the traffic, or 0 during set-up, when no fault is active */
	uint64_t offered;
	uint64_t under_way; /* the hosts' packets, and copies of them, that have not ended */
	int failure;	    /* the first negative errno, which the error explains */

	/* What a cheating router has forwarded in its present turn. */
	struct pv_sim_frame **intercepted;
	size_t n_intercepted;
};

/* Polls every node for the first time. */
void pv_sim_engine_start(struct pv_sim_engine *engine);

/* Handles all events up to @until_ns, and sets the clock to that. It stops at a failure. */
void pv_sim_engine_run(struct pv_sim_engine *engine, uint64_t until_ns);

/* Has a host hand a packet to its source at the time of @offer, which has not passed. */
void pv_sim_engine_offer(struct pv_sim_engine *engine, const struct pv_sim_offer *offer);

/* Ends all packets that links and nodes still have. */
void pv_sim_engine_stop(struct pv_sim_engine *engine);
