/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells whoever watches or traces a loop what became of each packet. */
#include "core/session.h"
#include "dataplane/worker/loop_state.h"

struct pv_trace_record pv_loop_describe(const struct pv_loop *loop, const struct pv_packet *packet,
					int port)
{
	struct pv_trace_record record = {
		.time_ns = loop->time_ns,
		.session = packet->session != NULL ? packet->session->index : PV_NO_SESSION,
		.len = packet->len,
		.interface = packet->interface,
		.port = (int16_t)port,
		.worker = (uint8_t)loop->setup.index,
		.leaving = port == PV_NO_PORT && packet->verdict == PV_FORWARD,
	};

	if (packet->session != NULL)
		record.protocol = packet->session->protocol->id;
	else if (port == PV_NO_PORT && packet->verdict != PV_DELIVER &&
		 packet->len >= sizeof(struct pv_header))
		record.protocol = ((const struct pv_header *)packet->data)->protocol;
	return record;
}

void pv_loop_trace(const struct pv_loop *loop, const struct pv_packet *packet,
		   const struct pv_trace_record *record)
{
	if (record->verdict == PV_HELD)
		return;
	if (loop->setup.watch != NULL)
		loop->setup.watch(loop->setup.context, packet->buffer, record);
	else
		pv_crew_trace(loop->setup.crew, record);
}

void pv_loop_drop_at_port(struct pv_loop *loop, int port, const struct pv_packet *packet,
			  enum pv_verdict verdict)
{
	if (PV_UNLIKELY(pv_loop_is_traced(loop))) {
		struct pv_trace_record record = pv_loop_describe(loop, packet, port);

		record.verdict = verdict;
		pv_loop_trace(loop, packet, &record);
	}
	pv_loop_drop(loop, packet->buffer, verdict);
}
