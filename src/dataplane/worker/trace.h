/* SPDX-License-Identifier: BSD-3-Clause */
/* Reports what became of each packet: to a callback, or into the ring that 'pvctl trace' reads. */
#pragma once

#include "dataplane/net/io.h"
#include "dataplane/worker/ring.h"

#define PV_TRACE_MAX_PACKETS 4095

/* What became of one packet. It holds nothing of the payload, and no proof. */
struct pv_trace_record {
	uint64_t time_ns;
	uint32_t session; /* its index, or PV_NO_SESSION */
	uint32_t len;
	uint16_t verdict;
	uint16_t interface; /* or 0 */
	int16_t port;	    /* where the frame was dropped unvalidated, or PV_NO_PORT */
	uint8_t worker;
	uint8_t protocol; /* or 0 */
	bool leaving;	  /* whether @interface is the egress, and not the ingress */
};

/* A live node's trace. All its workers write records, and one other thread reads them. */
struct pv_trace {
	struct rte_ring *records;
	int32_t remaining; /* how many records may still be made */
	bool only_drops;
};

/* Where one worker's records go. Either @watch or @trace may be set. */
struct pv_tracer {
	void (*watch)(void *context, const struct rte_mbuf *frame,
		      const struct pv_trace_record *record);
	void *context;
	struct pv_trace *trace;
};

PV_INLINE bool pv_tracer_is_on(const struct pv_tracer *tracer)
{
	return tracer->watch != NULL ||
	       (tracer->trace != NULL &&
		__atomic_load_n(&tracer->trace->remaining, __ATOMIC_RELAXED) > 0);
}

/*
 * Returns a packet's record, without its verdict. @port is the port at which the packet was
 * dropped, or PV_NO_PORT if the packet reached the worker.
 */
struct pv_trace_record pv_trace_describe(const struct pv_io *io, const struct pv_packet *packet,
					 int port);

/* Reports the packet in @frame, unless it is held or another part has taken it. */
void pv_tracer_report(const struct pv_tracer *tracer, const struct rte_mbuf *frame,
		      const struct pv_trace_record *record);

/* Discards the unread records, and asks for @count new ones. */
void pv_trace_start(struct pv_trace *trace, unsigned int count, bool only_drops);

static inline void pv_trace_stop(struct pv_trace *trace)
{
	__atomic_store_n(&trace->remaining, 0, __ATOMIC_RELAXED);
}

/* Takes the oldest record. Returns false if there is none. */
static inline bool pv_trace_read(struct pv_trace *trace, struct pv_trace_record *record)
{
	return rte_ring_dequeue_elem(trace->records, record, sizeof(*record)) == 0;
}
