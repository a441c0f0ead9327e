/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The loop of one worker, the same for every role, protocol and kind of port: receive, unwrap
 * (rx.h), validate and update (the core), then wrap and transmit (tx.h). Every frame has one owner
 * at a time.
 */
#pragma once

#include "dataplane/worker/handoff.h"
#include "dataplane/worker/tx.h"

struct pv_loop;

struct pv_loop_setup {
	const struct pv_port_config *port_config; /* every link, and a gateway's LAN, has a port */
	struct pv_port *ports[PV_MAX_PORTS];	  /* one for each port of port_config */
	struct rte_mempool *pool;
	const uint64_t *clock_ns; /* read after each receive; NULL for the system's clock */
	bool discard_feedback;
	struct pv_tracer tracer;

	/* For a node with fixed sessions, set only this. The loop makes a worker and a table. */
	struct pv_node *node;
	/* For a worker of a live node, set these six instead. */
	struct pv_live_worker *live;
	const struct pv_routes *table;
	struct pv_handoff *handoff;
	struct pv_punt_rings *punt_rings;
	const struct pv_link_facts *link_facts;
	struct pv_side_times *side_times;
};

/* Makes a loop, or returns NULL. What @setup points to must outlive the loop. */
struct pv_loop *pv_loop_new(const struct pv_loop_setup *setup, struct pv_error *error);
void pv_loop_free(struct pv_loop *loop);

/* Handles one burst from each port, and then the timers. Returns how many packets it moved. */
unsigned int pv_loop_step(struct pv_loop *loop);

/* Takes in what other workers have handed off, and gives up whatever waits for a timer. */
void pv_loop_flush(struct pv_loop *loop);

/*
 * For a reload, while no update is under way: makes the links that the loop takes up with its
 * worker's next update, or returns -ENOMEM. With a NULL @config it only frees those that are not in
 * use, which are the ones from a failed reload or the ones that a reload has replaced.
 */
int pv_loop_stage_links(struct pv_loop *loop, const struct pv_port_config *config,
			const struct pv_routes *table);

/*
 * While no update is under way: the loop counts in @meter, by its next generation, from the next
 * on.
 */
void pv_loop_stage_meter(struct pv_loop *loop, struct pv_meter *meter);

/*
 * Takes up the staged meter at once. Only the loop's thread may call it, or any before that runs.
 */
void pv_loop_adopt_meter(struct pv_loop *loop);

/* Returns the current links. Another thread may use them while it holds the runtime's lock. */
struct pv_links *pv_loop_links(const struct pv_loop *loop);

/* Returns a number that keeps changing while a thread runs the loop. Any thread may ask. */
uint64_t pv_loop_heartbeat(const struct pv_loop *loop);

/* Returns the worker's notes of refused packets, which one other thread may take. */
struct pv_refusals *pv_loop_refusals(struct pv_loop *loop);

const struct pv_counters *pv_loop_counters(const struct pv_loop *loop);
const struct pv_worker *pv_loop_worker(const struct pv_loop *loop);
