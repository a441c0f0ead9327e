/* SPDX-License-Identifier: BSD-3-Clause */
/* Routes the LAN's IP packets to sessions, and checks and wraps the packets that paths deliver. */
#include "dataplane/net/lan.h"
#include "core/session.h"
#include "dataplane/net/forwarding.h"
#include "dataplane/net/icmp.h"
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

/* What a gateway's prefix rules say of one packet. */
struct match {
	const struct pv_prefix_class *source;
	const struct pv_prefix_class *destination;
	/* For an ICMP error to the sender of the packet that it quotes: that one's destination. */
	const struct pv_prefix_class *quoted;
	uint64_t required;
};

/* Returns the source address of the IP header at @ip. The destination address follows it. */
PV_INLINE const uint8_t *source_of(const uint8_t *ip, bool ipv6)
{
	return ip + (ipv6 ? offsetof(struct pv_ipv6, source) : offsetof(struct pv_ipv4, source));
}

PV_INLINE const uint8_t *destination_of(const uint8_t *ip, bool ipv6)
{
	return source_of(ip, ipv6) + (ipv6 ? PV_IPV6_LEN : PV_IPV4_LEN);
}

PV_INLINE struct match match_addresses(const struct pv_lan *lan, bool ipv6, const uint8_t *source,
				       const uint8_t *destination)
{
	const struct pv_prefix_class *classes = lan->rules->classes;
	const struct pv_prefix_class *from = &classes[pv_routes_match(lan->table, ipv6, source)];
	const struct pv_prefix_class *to = &classes[pv_routes_match(lan->table, ipv6, destination)];

	return (struct match){ from, to, NULL, from->required | to->required };
}

/*
 * An ICMP error holds data of the packet that it quotes, and acts on that packet's connection, so
 * the requirements for the quoted addresses apply to it too. All requirements apply to a fragment
 * that keeps those addresses out of sight.
 */
static void match_quote(const struct pv_lan *lan, const struct pv_packet *packet, bool ipv6,
			struct match *match)
{
	const struct pv_quote quote = pv_icmp_quote((struct pv_span){ packet->data, packet->len });
	struct match inner;

	if (quote.hidden)
		match->required = lan->rules->all_required;
	if (quote.ip == NULL)
		return;
	inner = match_addresses(lan, ipv6, source_of(quote.ip, ipv6),
				destination_of(quote.ip, ipv6));
	match->required |= inner.required;
	if (memcmp(source_of(quote.ip, ipv6), destination_of(packet->data, ipv6),
		   ipv6 ? PV_IPV6_LEN : PV_IPV4_LEN) == 0)
		match->quoted = inner.destination;
}

PV_INLINE struct match match_packet(const struct pv_lan *lan, const struct pv_packet *packet,
				    bool ipv6)
{
	const uint8_t *ip = packet->data;
	const uint8_t protocol =
		ip[ipv6 ? offsetof(struct pv_ipv6, protocol) : offsetof(struct pv_ipv4, protocol)];
	struct match match =
		match_addresses(lan, ipv6, source_of(ip, ipv6), destination_of(ip, ipv6));

	if (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP)
		match_quote(lan, packet, ipv6, &match);
	return match;
}

PV_INLINE bool meets(const struct pv_session *session, uint64_t required)
{
	return required == 0 || (required & ~session->meets) == 0;
}

/*
 * Sets @session for a packet with @match, as if it came @from that class. If the route's session
 * does not meet the requirements, only a path that the same node has opened may stand in for it: a
 * shorter prefix could lead to another site. After PV_DROP_NO_ALLOWED_PATH, @session is the
 * route's.
 */
static enum pv_verdict choose(const struct pv_lan *lan, const struct match *match,
			      const struct pv_prefix_class *from, const struct pv_session **session)
{
	const uint32_t route = pv_prefix_rules_route(lan->rules, from, match->destination);
	const uint32_t peer = match->destination->peer;
	const struct pv_route *returns;

	*session = route != 0 ? lan->routes[route - 1].session : NULL;
	if (route == 0)
		return PV_DROP_NO_ROUTE;
	if (route != peer || match->required == 0) {
		if (*session == NULL)
			return PV_DROP_NO_SESSION;
		if (meets(*session, match->required))
			return PV_FORWARD;
		if (peer == 0 || lan->routes[peer - 1].peer != (*session)->peer)
			return PV_DROP_NO_ALLOWED_PATH;
	}
	returns = &lan->routes[pv_prefix_rules_returns(lan->rules, peer - 1)];
	for (size_t i = 0; i < PV_RETURN_ROUTES && returns[i].session != NULL; i++) {
		if (meets(returns[i].session, match->required)) {
			*session = returns[i].session;
			return PV_FORWARD;
		}
	}
	return *session != NULL ? PV_DROP_NO_ALLOWED_PATH : PV_DROP_NO_SESSION;
}

/* Leaves a note of a packet that is dropped as @verdict for the log, and returns @verdict. */
static enum pv_verdict refuse(const struct pv_lan *lan, const struct pv_packet *packet, bool ipv6,
			      enum pv_verdict verdict)
{
	if (lan->refusals != NULL)
		pv_refusals_note(lan->refusals, verdict, packet->session,
				 source_of(packet->data, ipv6), ipv6 ? PV_IPV6_LEN : PV_IPV4_LEN);
	return verdict;
}

/* Works like pv_lan_route(), with rules. An ICMP error goes the way of a reply if it can. */
static PV_NOINLINE enum pv_verdict route_by_rules(const struct pv_lan *lan,
						  struct pv_packet *packet, bool ipv6)
{
	const struct match match = match_packet(lan, packet, ipv6);
	enum pv_verdict verdict = PV_DROP_NO_ROUTE;

	if (match.quoted != NULL)
		verdict = choose(lan, &match, match.quoted, &packet->session);
	if (verdict == PV_DROP_NO_ROUTE || verdict == PV_DROP_NO_ALLOWED_PATH)
		verdict = choose(lan, &match, match.source, &packet->session);
	return verdict == PV_DROP_NO_ALLOWED_PATH ? refuse(lan, packet, ipv6, verdict) : verdict;
}

enum pv_verdict pv_lan_route(const struct pv_lan *lan, struct pv_packet *packet)
{
	const bool ipv6 = packet->data[0] >> 4 == 6;
	const struct pv_route *route;

	if (lan->rules != NULL)
		return route_by_rules(lan, packet, ipv6);
	route = pv_routes_find(lan->table, lan->routes, ipv6, destination_of(packet->data, ipv6));
	packet->session = route != NULL ? route->session : NULL;
	if (packet->session != NULL)
		return PV_FORWARD;
	return route != NULL ? PV_DROP_NO_SESSION : PV_DROP_NO_ROUTE;
}

const struct pv_session *pv_lan_route_back(const struct pv_lan *lan, const struct pv_ip *ip)
{
	const bool ipv6 = ip->address_len == PV_IPV6_LEN;
	const struct pv_session *session;
	const struct pv_route *route;
	struct match match;

	if (lan->rules == NULL) {
		route = pv_routes_find(lan->table, lan->routes, ipv6, ip->source);
		return route != NULL ? route->session : NULL;
	}
	match = match_addresses(lan, ipv6, ip->source + ip->address_len, ip->source);
	return choose(lan, &match, match.source, &session) == PV_FORWARD ? session : NULL;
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

/*
 * Returns whether the peer of @session may use the source address of a packet with @match. A
 * destination, and the routers behind it, report errors from addresses that a source need not know.
 * So a reply may be an ICMP error from an address that no peer has, about a packet to that peer.
 */
static bool may_send(const struct pv_prefix_rules *rules, const struct pv_session *session,
		     const struct match *match)
{
	if (!rules->has_owners || pv_prefix_rules_owns(rules, session->peer, match->source))
		return true;
	return session->hop == 0 && match->source->owners == 0 && match->quoted != NULL &&
	       pv_prefix_rules_owns(rules, session->peer, match->quoted);
}

/* Works like pv_lan_admit() for a packet that is IP, with rules. */
static PV_NOINLINE enum pv_verdict admit_by_rules(const struct pv_lan *lan,
						  const struct pv_snapshot *snapshot,
						  const struct pv_packet *packet, bool ipv6)
{
	const struct match match = match_packet(lan, packet, ipv6);
	const struct pv_session *present;

	if (!may_send(lan->rules, packet->session, &match))
		return refuse(lan, packet, ipv6, PV_DROP_BAD_SOURCE);
	if (match.required == 0)
		return PV_DELIVER;
	/* A protocol may have held the packet over a reload, which has judged its path anew. */
	present = pv_snapshot_session(snapshot, packet->session->index);
	if (present == NULL || !meets(present, match.required))
		return refuse(lan, packet, ipv6, PV_DROP_WRONG_PATH);
	return PV_DELIVER;
}

enum pv_verdict pv_lan_admit(const struct pv_lan *lan, const struct pv_snapshot *snapshot,
			     const struct pv_packet *packet)
{
	const uint8_t *ip = packet->data;
	const bool ipv4 = packet->len >= sizeof(struct pv_ipv4) && ip[0] >> 4 == 4;
	const bool ipv6 = packet->len >= sizeof(struct pv_ipv6) && ip[0] >> 4 == 6;

	if (!ipv4 && !ipv6)
		return PV_DROP_NOT_IP;
	if (lan->rules != NULL)
		return admit_by_rules(lan, snapshot, packet, ipv6);
	/* This is a reverse-path check: the source address must route back to the same peer. */
	if (packet->session->hop != 0) {
		const struct pv_route *back =
			pv_routes_find(lan->table, lan->routes, ipv6, source_of(ip, ipv6));

		if (back == NULL || back->peer != packet->session->peer)
			return refuse(lan, packet, ipv6, PV_DROP_BAD_SOURCE);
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
