/* SPDX-License-Identifier: BSD-3-Clause */
/* Links: pathval packets in UDP over IPv4 over Ethernet. */
#pragma once

#include <pathval/pathval.h>
#include <rte_ether.h>
#include <rte_ip.h>

#include "batch.h"
#include "wiring.h"

/* Not DPDK's structs, which must be aligned: a header of odd length puts these anywhere. */
struct pv_outer {
	struct pv_mac to;
	struct pv_mac from;
	pv_be16 ether_type;
	struct pv_ipv4 {
		uint8_t version_ihl;
		uint8_t traffic_class;
		pv_be16 len;
		pv_be16 id;
		pv_be16 fragment;
		uint8_t ttl;
		uint8_t protocol;
		uint8_t checksum[2];
		uint8_t source[4];
		uint8_t destination[4];
	} ip;
	struct pv_udp {
		pv_be16 source;
		pv_be16 destination;
		pv_be16 len;
		pv_be16 checksum;
	} udp;
};

_Static_assert(sizeof(struct pv_outer) == 42, "wire size");

/* The source port spreads flows over RSS queues and ECMP routes, within the dynamic ports. */
#define PV_FLOW_PORT_BASE 0xc000

struct pv_link {
	struct pv_outer outer; /* for sending: all but lengths, checksum and source port */
	uint32_t ip_sum;       /* of outer.ip */
	uint64_t arriving;     /* the two addresses of a frame from the peer, as they lie there */
	uint16_t interface;
	uint16_t mtu;
	int port;
};

/* All links of a node. */
struct pv_underlay {
	struct pv_link *links; /* sorted by arriving */
	size_t n_links;
	const struct pv_link **by_interface;
	size_t n_interfaces;
	const struct pv_link *recent; /* the link of the last frame */
};

void pv_link_init(struct pv_link *link, const struct pv_link_wiring *wiring,
		  const struct pv_mac *mac);

/* @macs has the address of each port. Clear it even if it fails, which it does with -ENOMEM. */
PV_MUST_CHECK int pv_underlay_init(struct pv_underlay *underlay, const struct pv_wiring *wiring,
				   const struct pv_mac *macs);
void pv_underlay_clear(struct pv_underlay *underlay);

/* The slower parts of pv_underlay_unwrap(). */
const struct pv_link *pv_underlay_search(const struct pv_underlay *underlay, uint64_t arriving);
bool pv_udp_checksum_is_right(const struct pv_outer *outer);

/* Folds a sum of 16-bit words as RFC 1071 does. */
PV_INLINE uint16_t pv_checksum_fold(uint64_t sum)
{
	sum = (sum & UINT32_MAX) + (sum >> 32);
	sum = (sum & UINT16_MAX) + (sum >> 16);
	sum = (sum & UINT16_MAX) + (sum >> 16);
	return (uint16_t)(sum + (sum >> 16));
}

/* The sum of a header without options, in the form of pv_load(). */
PV_INLINE uint16_t pv_ipv4_sum(const struct pv_ipv4 *ip)
{
	uint64_t sum = 0;

	for (size_t at = 0; at < sizeof(*ip); at += 4)
		sum += pv_load((const uint8_t *)ip + at, 4);
	return pv_checksum_fold(sum);
}

PV_INLINE void pv_ipv4_set_checksum(struct pv_ipv4 *ip)
{
	pv_store(ip->checksum, 0, 2);
	pv_store(ip->checksum, (uint16_t)~pv_ipv4_sum(ip), 2);
}

/*
 * Takes the outer headers and any padding off a frame that came in at @port, and names its
 * interface and flow. Returns PV_FORWARD, or why the frame is not a link's.
 */
PV_INLINE PV_MUST_CHECK enum pv_verdict pv_underlay_unwrap(struct pv_underlay *underlay, int port,
							   struct pv_packet *packet)
{
	const uint16_t fragment = RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK;
	const struct pv_outer *outer = (const struct pv_outer *)packet->data;
	const struct pv_link *link = underlay->recent;
	size_t ip_len;

	if (PV_UNLIKELY(packet->len < RTE_ETHER_HDR_LEN))
		return PV_DROP_TRUNCATED;
	if (PV_UNLIKELY(pv_get16(&outer->ether_type) != RTE_ETHER_TYPE_IPV4))
		return PV_DROP_NOT_PATHVAL;
	if (PV_UNLIKELY(packet->len < sizeof(*outer)))
		return PV_DROP_TRUNCATED;
	if (PV_UNLIKELY(outer->ip.version_ihl != RTE_IPV4_VHL_DEF ||
			outer->ip.protocol != IPPROTO_UDP ||
			(pv_get16(&outer->ip.fragment) & fragment) != 0))
		return PV_DROP_NOT_PATHVAL;
	if (PV_UNLIKELY(pv_ipv4_sum(&outer->ip) != UINT16_MAX))
		return PV_DROP_BAD_CHECKSUM;

	if (PV_UNLIKELY(pv_load(outer->ip.source, 8) != link->arriving)) {
		link = pv_underlay_search(underlay, pv_load(outer->ip.source, 8));
		if (link == NULL)
			return PV_DROP_UNKNOWN_LINK;
		underlay->recent = link;
	}
	if (PV_UNLIKELY(link->port != port))
		return PV_DROP_UNKNOWN_LINK;
	if (PV_UNLIKELY(pv_get16(&outer->udp.destination) !=
			pv_get16(&link->outer.udp.destination)))
		return PV_DROP_NOT_PATHVAL;

	ip_len = pv_get16(&outer->ip.len);
	if (PV_UNLIKELY(RTE_ETHER_HDR_LEN + ip_len > packet->len))
		return PV_DROP_TRUNCATED;
	if (PV_UNLIKELY(RTE_ETHER_HDR_LEN + ip_len < sizeof(*outer) ||
			sizeof(outer->ip) + pv_get16(&outer->udp.len) != ip_len))
		return PV_DROP_BAD_IP;
	if (PV_UNLIKELY(pv_get16(&outer->udp.checksum) != 0 && !pv_udp_checksum_is_right(outer)))
		return PV_DROP_BAD_CHECKSUM;

	packet->interface = link->interface;
	packet->flow = pv_get16(&outer->udp.source);
	pv_packet_trim(packet, RTE_ETHER_HDR_LEN + ip_len);
	pv_packet_pull(packet, sizeof(*outer));
	return PV_FORWARD;
}

PV_INLINE const struct pv_link *pv_underlay_link(const struct pv_underlay *underlay,
						 uint16_t interface)
{
	return interface < underlay->n_interfaces ? underlay->by_interface[interface] : NULL;
}

/* Puts the link's outer headers in front. The UDP checksum stays 0, as RFC 768 allows. */
PV_INLINE PV_MUST_CHECK enum pv_verdict pv_link_wrap(const struct pv_link *link,
						     struct pv_packet *packet)
{
	size_t udp_len = sizeof(struct pv_udp) + packet->len;
	size_t ip_len = sizeof(struct pv_ipv4) + udp_len;
	struct pv_outer *outer;

	if (PV_UNLIKELY(ip_len > link->mtu))
		return PV_DROP_TOO_BIG;
	if (PV_UNLIKELY(packet->headroom < sizeof(*outer)))
		return PV_DROP_NO_HEADROOM;
	outer = pv_packet_push(packet, sizeof(*outer));
	*outer = link->outer;
	pv_put16(&outer->ip.len, (uint16_t)ip_len);
	pv_store(outer->ip.checksum,
		 (uint16_t)~pv_checksum_fold(link->ip_sum + pv_load(&outer->ip.len, 2)), 2);
	pv_put16(&outer->udp.source, PV_FLOW_PORT_BASE | packet->flow);
	pv_put16(&outer->udp.len, (uint16_t)udp_len);
	return PV_FORWARD;
}
