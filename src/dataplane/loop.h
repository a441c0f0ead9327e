/* SPDX-License-Identifier: BSD-3-Clause */
/* The worker loop, the same for every role, protocol and kind of port. */
#pragma once

#include "counters.h"
#include "port.h"
#include "wiring.h"

struct pv_loop_setup {
	struct pv_node *node;
	const struct pv_wiring *wiring;	     /* every link, and a gateway's LAN, has a port */
	struct pv_port *ports[PV_MAX_PORTS]; /* one for each of the wiring's */
	struct rte_mempool *pool;
	const uint64_t *clock_ns; /* read after each receive; NULL for the system's clock */
	bool discard_feedback;
	bool on_wires; /* other machines are there: the node is a host to them, as in host.h */
};

struct pv_loop;

/* What the set-up points to must outlive the loop. */
struct pv_loop *pv_loop_new(const struct pv_loop_setup *setup, struct pv_error *error);
void pv_loop_free(struct pv_loop *loop);

/* Handles one burst from each port, then the timers. Returns how many packets it moved. */
unsigned int pv_loop_step(struct pv_loop *loop);

/* Gives up whatever waits for a timer. */
void pv_loop_flush(struct pv_loop *loop);

/* The node at the far end of a link, and how many packets from it the worker found invalid. */
struct pv_previous_hop {
	const char *name;
	uint64_t invalid;
};

/* Returns false past the last link. */
bool pv_loop_previous_hop(const struct pv_loop *loop, size_t index, struct pv_previous_hop *hop);

const struct pv_counters *pv_loop_counters(const struct pv_loop *loop);
const struct pv_worker *pv_loop_worker(const struct pv_loop *loop);
