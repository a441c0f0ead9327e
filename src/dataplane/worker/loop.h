/* SPDX-License-Identifier: BSD-3-Clause */
/* The worker loop, the same for every role, protocol and kind of port. */
#pragma once

#include "config/port_config.h"
#include "dataplane/net/counters.h"
#include "dataplane/net/port.h"

struct pv_crew;
struct pv_loop;
struct pv_trace_record;

struct pv_loop_setup {
	struct pv_node *node;
	const struct pv_port_config *port_config; /* every link, and a gateway's LAN, has a port */
	struct pv_port *ports[PV_MAX_PORTS];	  /* one for each of the wiring's */
	struct rte_mempool *pool;
	const uint64_t *clock_ns; /* read after each receive; NULL for the system's clock */
	bool discard_feedback;
	/* Without a crew, this may see the verdict of each received frame before that goes. */
	void (*watch)(void *context, const struct rte_mbuf *frame,
		      const struct pv_trace_record *record);
	void *context;

	/*
	 * On live ports, where the node is a host to other machines (host.h). Otherwise NULL. Such
	 * a loop adopts a first change (loop_change.h) before its first step.
	 */
	struct pv_crew *crew;
	unsigned int index; /* in the crew */
};

/* What the set-up points to must outlive the loop. */
struct pv_loop *pv_loop_new(const struct pv_loop_setup *setup, struct pv_error *error);
void pv_loop_free(struct pv_loop *loop);

/* Handles one burst from each port, then the timers. Returns how many packets it moved. */
unsigned int pv_loop_step(struct pv_loop *loop);

/* Takes in what other workers have passed on, and gives up whatever waits for a timer. */
void pv_loop_flush(struct pv_loop *loop);

/*
 * The next two are for a thread that holds the view's lock. A worker that has yet to adopt a reload
 * may not have the link with @interface.
 */

/* By verdict: the packets from that link that the worker found invalid. NULL without the link. */
const uint64_t *pv_loop_invalid(const struct pv_loop *loop, uint16_t interface);

/* The MAC address that the link sends to. Returns false if it is not known. */
bool pv_loop_next_hop(const struct pv_loop *loop, uint16_t interface, struct pv_mac *mac);

/* A number that keeps changing while a thread runs the loop. For any thread. */
uint64_t pv_loop_heartbeat(const struct pv_loop *loop);

const struct pv_counters *pv_loop_counters(const struct pv_loop *loop);
const struct pv_worker *pv_loop_worker(const struct pv_loop *loop);
