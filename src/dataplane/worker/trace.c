/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes the records of a trace, and limits their number. */
#include "dataplane/worker/trace.h"
#include "inband/context.h"

struct pv_trace_record pv_trace_describe(const struct pv_io *io, const struct pv_packet *packet,
					 int port)
{
	struct pv_trace_record record = {
		.time_ns = io->now_ns,
		.session = packet->session != NULL ? packet->session->index : PV_NO_SESSION,
		.len = packet->len,
		.interface = packet->interface,
		.port = (int16_t)port,
		.worker = (uint8_t)io->worker,
		.leaving = port == PV_NO_PORT && packet->verdict == PV_FORWARD,
	};

	if (packet->session != NULL)
		record.protocol = packet->session->protocol->id;
	else if (port == PV_NO_PORT && packet->verdict != PV_DELIVER &&
		 packet->len >= sizeof(struct pv_header))
		record.protocol = ((const struct pv_header *)packet->data)->protocol;
	return record;
}

void pv_tracer_report(const struct pv_tracer *tracer, const struct rte_mbuf *frame,
		      const struct pv_trace_record *record)
{
	struct pv_trace *trace = tracer->trace;

	if (record->verdict == PV_HELD || record->verdict == PV_TAKEN)
		return;
	if (tracer->watch != NULL) {
		tracer->watch(tracer->context, frame, record);
		return;
	}
	/* Acquire: a worker that sees a new trace's count must see its choice of packets too. */
	if (__atomic_load_n(&trace->remaining, __ATOMIC_ACQUIRE) <= 0 ||
	    (record->verdict < PV_DROP_FIRST &&
	     __atomic_load_n(&trace->only_drops, __ATOMIC_RELAXED)))
		return;
	if (__atomic_fetch_sub(&trace->remaining, 1, __ATOMIC_RELAXED) > 0)
		rte_ring_enqueue_burst_elem(trace->records, record, sizeof(*record), 1, NULL);
}

void pv_trace_start(struct pv_trace *trace, unsigned int count, bool only_drops)
{
	struct pv_trace_record old;

	pv_trace_stop(trace);
	while (pv_trace_read(trace, &old))
		;
	__atomic_store_n(&trace->only_drops, only_drops, __ATOMIC_RELAXED);
	__atomic_store_n(&trace->remaining, (int32_t)count, __ATOMIC_RELEASE);
}
