/* SPDX-License-Identifier: BSD-3-Clause */
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>

#include "lan.h"
#include "session.h"

/* The shortest payload of an Ethernet frame. Bytes past a packet may be padding up to here. */
#define MIN_ETHER_PAYLOAD_LEN (RTE_ETHER_MIN_LEN - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN)

#define FIELD(bytes, type, member) ((const void *)((bytes) + offsetof(struct type, member)))

/* What a gateway reads of an IP header. */
struct inner {
	size_t len;
	size_t header_len;
	const uint8_t *source; /* the destination follows it */
	size_t address_len;
	uint8_t protocol;
	bool fragment;
};

static enum pv_verdict read_ipv4(const struct pv_packet *packet, struct inner *inner)
{
	const uint8_t *ip = packet->data;

	if (packet->len < sizeof(struct iphdr))
		return PV_DROP_TRUNCATED;
	*inner = (struct inner){
		.len = pv_get16(FIELD(ip, iphdr, tot_len)),
		.header_len = (size_t)(ip[0] & 0x0f) * 4,
		.source = FIELD(ip, iphdr, saddr),
		.address_len = sizeof(struct in_addr),
		.protocol = ip[offsetof(struct iphdr, protocol)],
		.fragment = (pv_get16(FIELD(ip, iphdr, frag_off)) & (IP_MF | IP_OFFMASK)) != 0,
	};
	if (ip[0] >> 4 != 4 || inner->header_len < sizeof(struct iphdr) ||
	    inner->len < inner->header_len)
		return PV_DROP_BAD_IP;
	return PV_FORWARD;
}

static enum pv_verdict read_ipv6(const struct pv_packet *packet, struct inner *inner)
{
	const uint8_t *ip = packet->data;

	if (packet->len < sizeof(struct ip6_hdr))
		return PV_DROP_TRUNCATED;
	*inner = (struct inner){
		.len = sizeof(struct ip6_hdr) + pv_get16(FIELD(ip, ip6_hdr, ip6_plen)),
		.header_len = sizeof(struct ip6_hdr),
		.source = FIELD(ip, ip6_hdr, ip6_src),
		.address_len = sizeof(struct in6_addr),
		.protocol = ip[offsetof(struct ip6_hdr, ip6_nxt)],
	};
	/* A jumbogram says that it is empty. Taking it at its word would cut off its data. */
	if (ip[0] >> 4 != 6 ||
	    (inner->len == inner->header_len && packet->len > MIN_ETHER_PAYLOAD_LEN))
		return PV_DROP_BAD_IP;
	return PV_FORWARD;
}

/* From the addresses, the protocol and any ports. All fragments of a packet get the same. */
static uint16_t flow_of(const uint8_t *ip, const struct inner *inner)
{
	static const uint64_t seed[2] = { 0x243f6a8885a308d3, 0x13198a2e03707344 };
	uint64_t hash = inner->protocol;

	if ((inner->protocol == IPPROTO_TCP || inner->protocol == IPPROTO_UDP ||
	     inner->protocol == IPPROTO_SCTP) &&
	    !inner->fragment && inner->len >= inner->header_len + 4)
		hash |= pv_load(ip + inner->header_len, 4) << 8;
	for (size_t at = 0; at < 2 * inner->address_len; at += 8)
		hash = pv_mix(hash, seed) + pv_load(inner->source + at, 8);
	return (uint16_t)(pv_mix(hash, seed) >> 48);
}

enum pv_verdict pv_lan_unwrap(const struct pv_lan *lan, struct pv_packet *packet)
{
	enum pv_verdict verdict;
	struct inner inner;
	uint16_t type;

	if (packet->len < RTE_ETHER_HDR_LEN)
		return PV_DROP_TRUNCATED;
	type = pv_get16(FIELD(packet->data, rte_ether_hdr, ether_type));
	if (type != RTE_ETHER_TYPE_IPV4 && type != RTE_ETHER_TYPE_IPV6)
		return PV_DROP_NOT_IP;
	pv_packet_pull(packet, RTE_ETHER_HDR_LEN);
	verdict =
		type == RTE_ETHER_TYPE_IPV4 ? read_ipv4(packet, &inner) : read_ipv6(packet, &inner);
	if (verdict != PV_FORWARD)
		return verdict;

	packet->session = pv_routes_find(lan->routes, type == RTE_ETHER_TYPE_IPV6,
					 inner.source + inner.address_len);
	if (packet->session == NULL)
		return PV_DROP_NO_ROUTE;
	/* In this order, because a port may have cut the frame short for being too big. */
	if (inner.len > packet->session->mtu)
		return PV_DROP_TOO_BIG;
	if (inner.len > packet->len)
		return PV_DROP_TRUNCATED;
	pv_packet_trim(packet, inner.len);
	packet->flow = flow_of(packet->data, &inner);
	return PV_FORWARD;
}

enum pv_verdict pv_lan_wrap(const struct pv_lan *lan, struct pv_packet *packet)
{
	const uint8_t *ip = packet->data;
	const bool ipv4 = packet->len >= sizeof(struct iphdr) && ip[0] >> 4 == 4;
	const bool ipv6 = packet->len >= sizeof(struct ip6_hdr) && ip[0] >> 4 == 6;
	struct rte_ether_hdr ether = lan->ether;

	if (!ipv4 && !ipv6)
		return PV_DROP_NOT_IP;
	/* A peer may use the addresses that traffic back to it would have. */
	if (packet->session->hop != 0) {
		const struct pv_session *back = pv_routes_find(lan->routes, ipv6,
							       ipv6 ? FIELD(ip, ip6_hdr, ip6_src)
								    : FIELD(ip, iphdr, saddr));

		if (back == NULL || back->peer != packet->session->peer)
			return PV_DROP_BAD_SOURCE;
	}
	if (packet->len > lan->mtu)
		return PV_DROP_TOO_BIG;
	if (packet->headroom < sizeof(ether))
		return PV_DROP_NO_HEADROOM;
	ether.ether_type = ipv6 ? RTE_BE16(RTE_ETHER_TYPE_IPV6) : RTE_BE16(RTE_ETHER_TYPE_IPV4);
	memcpy(pv_packet_push(packet, sizeof(ether)), &ether, sizeof(ether));
	return PV_DELIVER;
}
