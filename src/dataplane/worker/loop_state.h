/* SPDX-License-Identifier: BSD-3-Clause */
/* What the files of the worker loop share. */
#pragma once

#include "dataplane/net/gateway.h"
#include "dataplane/worker/loop_change.h"
#include "util/rate_limit.h"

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
	struct pv_rate_limit (*probe_budgets)[2];
	struct pv_errand answers[PV_BURST]; /* to the probes of the last burst */
	unsigned int n_answers;
	struct pv_port_queue queues[PV_MAX_PORTS];

	uint64_t heartbeat;
	/* Other threads read one copy of the wires, while an adoption writes the other. */
	struct pv_wires shown[2];
	unsigned int shown_at;
};

/* Shows the watchdog that the worker is not stuck. */
PV_INLINE void pv_loop_beat(struct pv_loop *loop)
{
	__atomic_store_n(&loop->heartbeat, loop->heartbeat + 1, __ATOMIC_RELAXED);
}

_Static_assert(PV_MAX_PORTS <= 32, "ports are tracked in a 32-bit mask");

/* In the port field of a frame that holds one of this gateway's own probes. */
#define PV_OWN_PROBE (RTE_MBUF_PORT_INVALID - 1)

PV_INLINE uint64_t pv_loop_now_ns(const struct pv_loop *loop)
{
	return loop->setup.clock_ns != NULL ? *loop->setup.clock_ns : pv_clock_ns(CLOCK_REALTIME);
}

/* PV_NO_PORT at a router. */
PV_INLINE int pv_loop_lan_port(const struct pv_loop *loop)
{
	return loop->setup.port_config->lan.next_hop.port;
}

PV_INLINE bool pv_loop_is_traced(const struct pv_loop *loop)
{
	return loop->setup.watch != NULL || pv_crew_is_traced(loop->setup.crew);
}

PV_INLINE void pv_loop_drop(struct pv_loop *loop, struct rte_mbuf *frame, enum pv_verdict verdict)
{
	loop->counters.verdict[verdict]++;
	rte_pktmbuf_free(frame);
}

/* loop.c: lets the worker judge unwrapped packets, and dispatches them. */
void pv_loop_work_on(struct pv_loop *loop, bool from_lan, struct pv_packet *packets,
		     unsigned int n);

/* Runs the timers, and all that follows from the last burst. Returns how many packets it moved. */
unsigned int pv_loop_settle(struct pv_loop *loop, bool flush);

/* loop_dispatch.c: these carry out the verdicts on received packets, and on what a poll returns. */
void pv_loop_dispatch(struct pv_loop *loop, struct pv_packet *packets, unsigned int n);
void pv_loop_dispatch_polled(struct pv_loop *loop, struct pv_packet *packets, unsigned int n);

/* Sends a control packet or a probe that the node has made, unless its verdict is a drop. */
void pv_loop_send_own(struct pv_loop *loop, struct pv_packet *packet,
		      struct pv_own_traffic *counters);

/* loop_mail.c: passes the packets of other workers' flows on. Returns how many are left. */
unsigned int pv_loop_hand_off(struct pv_loop *loop, int port, struct pv_packet *packets,
			      unsigned int n);

/* Takes in what the other workers have passed on. Returns how many packets it moved. */
unsigned int pv_loop_open_mail(struct pv_loop *loop);

/* loop_trace.c: all but the verdict of a packet that stopped at @port, or else was at the worker.
 */
struct pv_trace_record pv_loop_describe(const struct pv_loop *loop, const struct pv_packet *packet,
					int port);
void pv_loop_trace(const struct pv_loop *loop, const struct pv_packet *packet,
		   const struct pv_trace_record *record);

/* Drops and traces a packet that does not get to the worker. */
void pv_loop_drop_at_port(struct pv_loop *loop, int port, const struct pv_packet *packet,
			  enum pv_verdict verdict);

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
				const struct pv_port_config *port_config);
void pv_wires_clear(struct pv_wires *wires);

/* Lets other threads see the loop's present wires. */
void pv_loop_show_wires(struct pv_loop *loop);
