/* SPDX-License-Identifier: BSD-3-Clause */
/* The IP packets that a run carries: UDP from host to host, with a tag and then only zeros. */
#pragma once

#include "apps/trafficgen/run/links.h"

/* Identifies a packet when it comes back from the device. */
struct run_tag {
	pv_be32 round;
	pv_be32 number;
};

struct run_payload {
	struct pv_ipv4 ip;
	struct pv_udp udp;
	struct run_tag tag;
};

_Static_assert(sizeof(struct run_payload) <= PV_SIZES_MIN_LEN, "every packet has a tag");

#define RUN_DISCARD_PORT 9

/* Writes the IP and UDP headers of a packet of @len bytes for the host @to, but not its tag. */
static inline void run_payload_write(struct run_payload *payload, const struct run_links *links,
				     const struct pv_address *to, size_t len, uint16_t flow)
{
	const size_t udp_len = len - sizeof(payload->ip);

	pv_ip_write((uint8_t *)payload, &links->hosts[RUN_WEST], to, IPPROTO_UDP, PV_TTL, udp_len);
	pv_put16(&payload->udp.source, PV_FLOW_PORT_BASE | flow);
	pv_put16(&payload->udp.destination, RUN_DISCARD_PORT);
	pv_put16(&payload->udp.len, (uint16_t)udp_len);
	pv_store(payload->udp.checksum, 0, sizeof(payload->udp.checksum));
}

/* Returns where the payload is in a frame from the device, or NULL if the lengths do not fit. */
PV_INLINE const struct run_payload *run_payload_find(const struct run_neighbor *neighbor,
						     const struct pv_packet *frame)
{
	const struct pv_header *header = (const void *)(frame->data + neighbor->outer_len);
	size_t len;

	if (frame->len < neighbor->outer_len + sizeof(struct run_payload))
		return NULL;
	if (neighbor->on_lan)
		return (const struct run_payload *)header;
	len = pv_get16(&header->payload_len);
	if (len < sizeof(struct run_payload) || len > frame->len - neighbor->outer_len)
		return NULL;
	return (const struct run_payload *)(frame->data + frame->len - len);
}
