/* SPDX-License-Identifier: BSD-3-Clause */
/* The payload of a probe, which crosses a path in the path's own protocol. */
#pragma once

#include "batch.h"

enum pv_probe_type {
	/* From the source. The value is the number of the path whose traffic this one has, or 0. */
	PV_PROBE_QUESTION = 1,
	PV_PROBE_ANSWER, /* a worker sends the question back as this */
	/* Where routers must not hear of a session: a sealed request follows, and the value is 0.
	 */
	PV_PROBE_REQUEST,
	PV_PROBE_GRANT, /* the value is the last epoch that the destination has opened */
};

struct pv_probe {
	uint8_t type;
	pv_be64 value;
};

/* The probe in a packet that still has its header, or NULL if it is none. */
PV_INLINE struct pv_probe *pv_packet_probe(const struct pv_packet *packet)
{
	const struct pv_header *header = (const struct pv_header *)packet->data;

	if (packet->len < sizeof(*header) || header->kind != PV_KIND_PROBE ||
	    pv_packet_payload_len(packet) < sizeof(struct pv_probe) ||
	    pv_packet_payload_len(packet) > packet->len - sizeof(*header))
		return NULL;
	return (struct pv_probe *)(packet->data + packet->len - pv_packet_payload_len(packet));
}
