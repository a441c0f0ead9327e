/* SPDX-License-Identifier: BSD-3-Clause */
/* What the files of the worker loop share. */
#pragma once

#include "budget.h"
#include "gateway.h"
#include "loop_change.h"

/* Frames on their way out of one port. It is emptied after every burst. */
struct pv_port_queue {
	struct rte_mbuf *frames[PV_BURST];
	uint16_t count;
};

struct pv_loop {
	struct pv_loop_setup setup;
	struct pv_loop_change *change; /* that waits to be adopted */
	struct pv_worker *worker;
	struct pv_wires wires;
	struct pv_routes *own_table; /* NULL if it shares one */
	struct pv_lan lan;
	struct pv_gateway gateway;
	uint64_t time_ns; /* of the packets in hand */
	struct pv_counters counters;
	/* At a gateway on live ports: by session, for its probes and for those that the agent sees.
	 */
	struct pv_budget (*probe_budgets)[2];
	struct pv_errand answers[PV_BURST]; /* to the probes of the last burst */
	unsigned int n_answers;
	struct pv_port_queue queues[PV_MAX_PORTS];
};

_Static_assert(PV_MAX_PORTS <= 32, "ports are tracked in a 32-bit mask");

/* In the port field of a frame that holds one of this gateway's own probes. */
#define PV_OWN_PROBE (RTE_MBUF_PORT_INVALID - 1)

/* loop.c: carries out the verdicts on what a poll has returned. */
void pv_loop_dispatch_polled(struct pv_loop *loop, struct pv_packet *packets, unsigned int n);

/* Sends a control packet or a probe that the node has made, unless its verdict is a drop. */
void pv_loop_send_own(struct pv_loop *loop, struct pv_packet *packet,
		      struct pv_own_traffic *counters);

/* loop_errands.c: returns PV_HELD if a packet that ends here is the agent's, or else its verdict.
 */
PV_MUST_CHECK enum pv_verdict pv_loop_divert(struct pv_loop *loop, struct pv_packet *packet);

/* Sends the answers to probes. */
void pv_loop_answer_probes(struct pv_loop *loop);

/* For the first worker: sends what waits, and returns how much that was. */
unsigned int pv_loop_run_errands(struct pv_loop *loop);

/* loop_setup.c. The first takes the LAN from the set-up's wiring, and the host of the wires. */
void pv_loop_attach_lan(struct pv_loop *loop, const struct pv_routes *table,
			const struct pv_route *routes);
PV_MUST_CHECK int pv_wires_init(struct pv_wires *wires, struct pv_loop *loop,
				const struct pv_wiring *wiring);
void pv_wires_clear(struct pv_wires *wires);
