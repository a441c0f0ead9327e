/* SPDX-License-Identifier: BSD-3-Clause */
/* Routes the LAN's IP packets to sessions, and checks and wraps the packets that paths deliver. */
#include "dataplane/net/lan.h"
#include "core/session.h"
#include "dataplane/net/forwarding.h"
#include "dataplane/net/mss.h"

/* Hashes a packet's addresses, protocol and ports. All fragments of a packet get the same flow. */
static uint16_t flow_of(const uint8_t *ip, const struct pv_ip *inner)
{
	static const uint64_t seed[2] = { 0x243f6a8885a308d3, 0x13198a2e03707344 };
	uint64_t hash = inner->protocol;

	if ((inner->protocol == IPPROTO_TCP || inner->protocol == IPPROTO_UDP ||
	     inner->protocol == IPPROTO_SCTP) &&
	    (inner->fragment & PV_IPV4_FRAGMENT) == 0 && inner->len >= inner->header_len + 4)
		hash |= pv_load(ip + inner->header_len, 4) << 8;
	for (size_t at = 0; at < 2 * inner->address_len; at += 8)
		hash = pv_mix(hash, seed) + pv_load(inner->source + at, 8);
	return (uint16_t)(pv_mix(hash, seed) >> 48);
}

enum pv_verdict pv_lan_route(const struct pv_lan *lan, struct pv_packet *packet)
{
	const bool ipv6 = packet->data[0] >> 4 == 6;
	const struct pv_route *route =
		pv_routes_find(lan->table, lan->routes, ipv6,
			       packet->data + (ipv6 ? offsetof(struct pv_ipv6, destination)
						    : offsetof(struct pv_ipv4, destination)));

	packet->session = route != NULL ? route->session : NULL;
	if (packet->session != NULL)
		return PV_FORWARD;
	return route != NULL ? PV_DROP_NO_SESSION : PV_DROP_NO_ROUTE;
}

enum pv_verdict pv_lan_unwrap(const struct pv_lan *lan, struct pv_packet *packet,
			      const struct pv_headers *headers)
{
	const struct pv_ip *inner = &headers->ip;
	enum pv_verdict verdict = headers->ip_verdict;

	if (headers->framing.vlan != lan->vlan)
		return PV_DROP_UNKNOWN_LINK;
	pv_packet_pull(packet, headers->framing.len);
	if (verdict == PV_FORWARD && lan->live != NULL)
		verdict = pv_forwarding_check(lan->live,
					      (struct pv_span){ packet->data, packet->len }, inner);
	if (verdict == PV_FORWARD)
		verdict = pv_lan_route(lan, packet);
	if (verdict != PV_FORWARD)
		return verdict;
	if (lan->decrement_ttl && pv_ttl_is_spent(packet->data, inner))
		return PV_DROP_TTL_EXPIRED;
	/* The MTU is checked first, because a port may truncate a frame that is too big. */
	if (inner->len > packet->session->mtu)
		return PV_DROP_TOO_BIG;
	if (inner->len > packet->len)
		return PV_DROP_TRUNCATED;
	pv_packet_trim(packet, inner->len);
	packet->flow = flow_of(packet->data, inner);
	/* This comes last, since the parts of a packet that is too big come through here anew. */
	if (lan->decrement_ttl)
		pv_ttl_decrement(packet->data, inner);
	if (lan->clamp_mss && pv_mss_may_apply(packet->data, inner))
		pv_mss_clamp(packet->data, inner, PV_MIN(packet->session->mtu, lan->mtu));
	return PV_FORWARD;
}

enum pv_verdict pv_lan_admit(const struct pv_lan *lan, const struct pv_packet *packet)
{
	const uint8_t *ip = packet->data;
	const bool ipv4 = packet->len >= sizeof(struct pv_ipv4) && ip[0] >> 4 == 4;
	const bool ipv6 = packet->len >= sizeof(struct pv_ipv6) && ip[0] >> 4 == 6;

	if (!ipv4 && !ipv6)
		return PV_DROP_NOT_IP;
	/* This is a reverse-path check: the source address must route back to the same peer. */
	if (packet->session->hop != 0) {
		const struct pv_route *back =
			pv_routes_find(lan->table, lan->routes, ipv6,
				       ip + (ipv6 ? offsetof(struct pv_ipv6, source)
						  : offsetof(struct pv_ipv4, source)));

		if (back == NULL || back->peer != packet->session->peer)
			return PV_DROP_BAD_SOURCE;
	}
	return PV_DELIVER;
}

enum pv_verdict pv_lan_wrap(const struct pv_lan *lan, struct pv_packet *packet)
{
	const uint16_t type = pv_ether_type_of(packet->data);

	if (packet->len > lan->mtu)
		return PV_DROP_TOO_BIG;
	if (packet->headroom < pv_framing_len(lan->vlan))
		return PV_DROP_NO_HEADROOM;
	pv_framing_write(pv_packet_push(packet, pv_framing_len(lan->vlan)), &lan->to, &lan->from,
			 lan->vlan, type);
	return PV_DELIVER;
}
