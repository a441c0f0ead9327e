/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reads and writes an IP header's traffic class, which holds the DSCP and the ECN field, and has
 * the rules by which congestion marks leave a tunnel (RFC 6040).
 *
 * A packet's descriptor keeps the class of its outer header in the field "reserved", which the core
 * leaves alone. It is the class that the packet came with, until the packet is readied to leave.
 */
#pragma once

#include "dataplane/net/inet.h"

#define PV_ECN_BITS 2
#define PV_ECN_MASK 0x03U
#define PV_DSCP_MASK 0xfcU

enum pv_ecn {
	PV_ECN_NOT_ECT,
	PV_ECN_ECT_1,
	PV_ECN_ECT_0,
	PV_ECN_CE,
};

/* Returns the class in the first two bytes of @ip, or 0 if they start neither IPv4 nor IPv6. */
PV_INLINE uint8_t pv_class_of(const uint8_t *ip)
{
	if (ip[0] >> 4 == 4)
		return ip[1];
	return ip[0] >> 4 == 6 ? (uint8_t)(pv_get16((const pv_be16 *)ip) >> 4) : 0;
}

/* Sets the class of an IPv4 or IPv6 header, and leaves the checksum to the caller. */
PV_INLINE void pv_class_write(uint8_t *ip, uint8_t class)
{
	if (ip[0] >> 4 == 4)
		ip[1] = class;
	else
		pv_put16((pv_be16 *)ip, (uint16_t)(6 << 12 | class << 4 | (ip[1] & 0x0f)));
}

/* Returns the class of the IP packet inside a valid pathval packet, or 0 if it carries none. */
PV_INLINE uint8_t pv_class_inside(const struct pv_packet *packet)
{
	const size_t len = pv_packet_payload_len(packet);

	if (((const struct pv_header *)packet->data)->kind != PV_KIND_DATA || len < 2 ||
	    len > packet->len)
		return 0;
	return pv_class_of(packet->data + packet->len - len);
}

/* Returns whether the @outer class has a mark that the @inner one has no way to pass on. */
PV_INLINE bool pv_class_must_drop(uint8_t inner, unsigned int outer)
{
	return (outer & PV_ECN_MASK) == PV_ECN_CE && (inner & PV_ECN_MASK) == PV_ECN_NOT_ECT;
}

/* Returns the @inner class, with the ECN field that figure 4 of RFC 6040 gives for the two. */
PV_INLINE uint8_t pv_class_merge(uint8_t inner, unsigned int outer)
{
	const unsigned int own = inner & PV_ECN_MASK, mark = outer & PV_ECN_MASK;

	if (own == PV_ECN_NOT_ECT || own == PV_ECN_CE ||
	    (mark != PV_ECN_ECT_1 && mark != PV_ECN_CE))
		return inner;
	return (uint8_t)((inner & PV_DSCP_MASK) | mark);
}

/*
 * Moves the outer header's mark into a delivered packet, which starts with a whole IP header.
 * Returns PV_DELIVER or PV_DROP_CONGESTED.
 */
PV_INLINE PV_MUST_CHECK enum pv_verdict pv_class_deliver(struct pv_packet *packet)
{
	uint8_t *ip = packet->data, *checksum = ((struct pv_ipv4 *)ip)->checksum;
	const uint8_t inner = pv_class_of(ip), merged = pv_class_merge(inner, packet->reserved);
	const uint16_t before = (uint16_t)pv_load(ip, 2);

	if (PV_UNLIKELY(pv_class_must_drop(inner, packet->reserved)))
		return PV_DROP_CONGESTED;
	if (merged == inner)
		return PV_DELIVER;
	pv_class_write(ip, merged);
	/* The update is incremental (RFC 1624), so that a wrong checksum stays wrong. */
	if (ip[0] >> 4 == 4)
		pv_store(checksum,
			 (uint16_t)~pv_checksum_fold((pv_load(checksum, 2) ^ UINT16_MAX) +
						     (before ^ UINT16_MAX) + pv_load(ip, 2)),
			 2);
	return PV_DELIVER;
}
