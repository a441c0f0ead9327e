/* SPDX-License-Identifier: BSD-3-Clause */
/* Implements a live gateway's fragmentation, ICMP errors and delivery to hosts on the LAN. */
#include <rte_ip_frag.h>
#include <rte_random.h>

#include "core/session.h"
#include "dataplane/net/forwarding.h"
#include "dataplane/net/gateway.h"
#include "dataplane/net/icmp.h"
#include "dataplane/net/mss.h"

/* Returns the bytes of @packet. */
static struct pv_span span_of(const struct pv_packet *packet)
{
	return (struct pv_span){ packet->data, packet->len };
}

/* Parses the header of a packet that is known to be IP. Returns PV_FORWARD or a drop. */
static enum pv_verdict read_ip(const struct pv_packet *packet, struct pv_ip *ip)
{
	return pv_ip_read(packet->data, packet->len, pv_ether_type_of(packet->data), ip);
}

/* Queues an IP packet for the paths, with an Ethernet header as if it came from the LAN. */
static void queue_for_paths(struct pv_gateway *gateway, struct rte_mbuf *frame)
{
	const struct pv_lan *lan = gateway->lan;
	const uint16_t type = pv_ether_type_of(rte_pktmbuf_mtod(frame, uint8_t *));

	pv_framing_write((uint8_t *)rte_pktmbuf_prepend(frame, (uint16_t)pv_framing_len(lan->vlan)),
			 &lan->from, &lan->from, lan->vlan, type);
	gateway->to_paths.frames[gateway->to_paths.count++] = frame;
}

/* Queues a copy of an IP packet for the paths, or counts it as unsent if there is no room. */
static void send_over_path(struct pv_gateway *gateway, const uint8_t *bytes, size_t len)
{
	struct rte_mbuf *frame = NULL;

	if (gateway->to_paths.count < PV_GATEWAY_QUEUE_LEN)
		frame = pv_frame_new(gateway->io->pool, bytes, len);
	if (frame != NULL)
		queue_for_paths(gateway, frame);
	else
		gateway->io->counters.host_unsent++;
}

/* Frees a packet that goes no further and needs no verdict, and counts it in @counter. */
static enum pv_verdict take(const struct pv_packet *packet, uint64_t *counter)
{
	++*counter;
	rte_pktmbuf_free(packet->buffer);
	return PV_TAKEN;
}

/*
 * Returns whether a packet is complete IPv4 without DF. Its header checksum must be right, since
 * each fragment gets a new one that would hide the damage.
 */
static bool may_fragment(const struct pv_packet *packet, const struct pv_ip *ip)
{
	return ip->address_len == PV_IPV4_LEN && !(ip->fragment & RTE_IPV4_HDR_DF_FLAG) &&
	       ip->len <= packet->len && pv_ip_header_is_intact(packet->data, ip);
}

/*
 * Cuts an IPv4 packet, which may be a fragment itself, into fragments of @mtu bytes in @queue.
 * Returns PV_TAKEN if it has counted and freed the packet, or else a drop.
 */
static enum pv_verdict fragment(struct pv_gateway *gateway, struct pv_packet *packet,
				const struct pv_ip *ip, unsigned int mtu,
				struct pv_gateway_queue *queue)
{
	struct rte_mempool *pool = gateway->io->pool;
	struct rte_mbuf **fragments = queue->frames + queue->count;
	int count;

	/* No datagram is this long, and DPDK would let the offsets run over into the flags. */
	if ((size_t)(ip->fragment & RTE_IPV4_HDR_OFFSET_MASK) * 8 + ip->len > UINT16_MAX)
		return PV_DROP_BAD_IP;
	pv_packet_trim(packet, ip->len);
	/* DPDK reads the header through a struct that must be aligned. */
	if ((uintptr_t)packet->data % 2 != 0) {
		packet->data = memmove(packet->data - 1, packet->data, packet->len);
		packet->headroom--;
	}
	count = rte_ipv4_fragment_packet(pv_frame_finish(packet), fragments,
					 (uint16_t)(PV_GATEWAY_QUEUE_LEN - queue->count),
					 (uint16_t)mtu, pool, pool);
	if (count < 0)
		return PV_DROP_QUEUE_FULL;
	for (int i = 0; i < count; i++) {
		/* A fragment is a chain of header and data, which fit the header's buffer. */
		(void)!rte_pktmbuf_linearize(fragments[i]);
		fragments[i]->ol_flags = 0;
		pv_ipv4_set_checksum(rte_pktmbuf_mtod(fragments[i], struct pv_ipv4 *));
		if (queue == &gateway->to_paths)
			queue_for_paths(gateway, fragments[i]);
		else
			queue->count++;
	}
	return take(packet, &gateway->io->counters.fragmented);
}

/*
 * Cuts an IPv6 packet into slices of @mtu bytes, and queues them for the paths. A fragment that an
 * appliance will see is split instead. Returns PV_TAKEN if it has counted and freed the packet, or
 * else a drop.
 */
static enum pv_verdict slice(struct pv_gateway *gateway, struct pv_packet *packet,
			     const struct pv_ip *ip, unsigned int mtu)
{
	struct rte_mbuf **frames = gateway->to_paths.frames + gateway->to_paths.count;
	const uint32_t id = (uint32_t)rte_rand();
	unsigned int count;
	bool split;

	if (ip->len > packet->len)
		return PV_DROP_TRUNCATED;
	pv_packet_trim(packet, ip->len);
	split = packet->session->crosses_service && pv_can_split(span_of(packet));
	count = split ? pv_split_count(ip->len, mtu) : pv_slice_count(ip->len, mtu);
	if (count > PV_GATEWAY_QUEUE_LEN - gateway->to_paths.count ||
	    rte_pktmbuf_alloc_bulk(gateway->io->pool, frames, count) != 0)
		return PV_DROP_QUEUE_FULL;
	if (gateway->lan->clamp_mss && pv_mss_may_apply(packet->data, ip))
		pv_mss_clamp(packet->data, ip, PV_MIN(mtu, gateway->lan->mtu));
	for (unsigned int i = 0; i < count; i++) {
		uint8_t *out = rte_pktmbuf_mtod(frames[i], uint8_t *);

		frames[i]->data_len =
			(uint16_t)(split ? pv_split_write(out, span_of(packet), mtu, i)
					 : pv_slice_write(out, span_of(packet), mtu, id, i));
		frames[i]->pkt_len = frames[i]->data_len;
		queue_for_paths(gateway, frames[i]);
	}
	return take(packet, &gateway->io->counters.fragmented);
}

/* Returns whether @address is one of the gateway's own on the LAN. */
static bool is_own(const struct pv_gateway *gateway, struct pv_address address)
{
	for (unsigned int i = 0; i < gateway->config->n_addresses; i++)
		if (pv_address_equal(&gateway->config->addresses[i].address, &address))
			return true;
	return false;
}

/*
 * Returns the source of an error about @ip: the gateway's own LAN address that is nearest to @host,
 * but a link-local one only for a link-local packet. A gateway without such an address borrows the
 * destination of @ip, since the sender has a route to that.
 */
static struct pv_address error_source(const struct pv_gateway *gateway, struct pv_address host,
				      const struct pv_ip *ip)
{
	const bool stays_on_link = pv_is_link_local(ip->source, ip->address_len);
	struct pv_address source = pv_ip_destination(ip);
	bool found = false;

	for (unsigned int i = 0; i < gateway->config->n_addresses; i++) {
		const struct pv_subnet *own = &gateway->config->addresses[i];

		if (own->address.len != host.len ||
		    (pv_is_link_local(own->address.bytes, host.len) && !stays_on_link))
			continue;
		if (pv_address_equal(&own->address, &host))
			return host;
		if (!found || pv_subnet_has(own, &host))
			source = own->address;
		found = true;
	}
	return source;
}

/*
 * Returns whether the error @kind about @packet may be sent, and if so charges it to its rate
 * limit. An error that only the limit holds back is counted as unsent.
 */
static bool may_report(struct pv_gateway *gateway, const struct pv_packet *packet,
		       const struct pv_ip *ip, struct pv_icmp kind)
{
	struct pv_rate_limit *limit =
		pv_icmp_is_too_big(ip, kind) ? &gateway->too_big_limit : &gateway->error_limit;

	if (!pv_icmp_may_report(span_of(packet), ip) || is_own(gateway, pv_ip_source(ip)) ||
	    pv_is_lan_broadcast(gateway->config, ip->source, ip->address_len) ||
	    pv_is_lan_broadcast(gateway->config, ip->source + ip->address_len, ip->address_len))
		return false;
	if (pv_rate_limit_take(limit, PV_ICMP_ERROR_RATE, gateway->io->now_ns))
		return true;
	gateway->io->counters.host_unsent++;
	return false;
}

/* Sends the error @kind about @packet to the LAN's machine at @sender, where that is allowed. */
static void report_to_lan(struct pv_gateway *gateway, const struct pv_packet *packet,
			  const struct pv_ip *ip, const struct pv_mac *sender, struct pv_icmp kind)
{
	const struct pv_lan *lan = gateway->lan;
	uint8_t frame[PV_MAX_ETHER_LEN + PV_ICMP_MAX_ERROR_LEN];
	struct pv_address from;
	size_t len;

	if (pv_mac_is_group(sender) || !may_report(gateway, packet, ip, kind))
		return;
	from = error_source(gateway, pv_ip_source(ip), ip);
	len = pv_framing_write(frame, sender, &lan->from, lan->vlan,
			       pv_ether_type_for(ip->address_len));
	len += pv_icmp_error(frame + len, lan->mtu, &from, span_of(packet), ip, kind);
	pv_io_send_local(gateway->io, gateway->config->next_hop.port, frame, len);
}

/* Sends the error @kind about @packet back over a path, if there is one and that is allowed. */
static void report_to_path(struct pv_gateway *gateway, const struct pv_packet *packet,
			   const struct pv_ip *ip, struct pv_icmp kind)
{
	const struct pv_session *back = pv_lan_route_back(gateway->lan, ip);
	uint8_t error[PV_ICMP_MAX_ERROR_LEN];
	struct pv_address from = pv_ip_destination(ip);
	size_t max_len = sizeof(error);

	if (back == NULL || !may_report(gateway, packet, ip, kind))
		return;
	/*
	 * A destination admits only its peer's prefixes, and a source cannot know whether they hold
	 * its own address. A lost "too big" makes a black hole, so a source sends that error from
	 * the packet's destination, which the prefixes do hold.
	 */
	if (back->hop != 0 || !pv_icmp_is_too_big(ip, kind))
		from = error_source(gateway, from, ip);
	if (ip->address_len == PV_IPV4_LEN)
		max_len = back->mtu;
	send_over_path(gateway, error,
		       pv_icmp_error(error, max_len, &from, span_of(packet), ip, kind));
}

/*
 * Fragments or slices a packet that exceeds its path's MTU, and returns PV_TAKEN or a drop. If it
 * may do neither, it tells the host at @sender the MTU.
 */
static enum pv_verdict too_big_for_path(struct pv_gateway *gateway, struct pv_packet *packet,
					const struct pv_ip *ip, const struct pv_mac *sender)
{
	const unsigned int mtu = packet->session->mtu;

	/*
	 * An ICMP error's path depends on its quote, which only the first of its parts would show.
	 */
	if (gateway->lan->rules != NULL && ip->len <= packet->len &&
	    pv_icmp_shorten(packet->data, ip, mtu)) {
		send_over_path(gateway, packet->data, mtu);
		return take(packet, &gateway->io->counters.fragmented);
	}
	if (may_fragment(packet, ip))
		return fragment(gateway, packet, ip, mtu, &gateway->to_paths);
	if (ip->address_len == PV_IPV6_LEN && ip->len <= PV_IPV6_MIN_MTU)
		return slice(gateway, packet, ip, mtu);
	report_to_lan(gateway, packet, ip, sender, pv_icmp_too_big(ip, mtu));
	return PV_DROP_TOO_BIG;
}

enum pv_verdict pv_gateway_refuse(struct pv_gateway *gateway, struct pv_packet *packet,
				  const struct pv_mac *sender, enum pv_verdict verdict)
{
	enum pv_icmp_reason reason;
	struct pv_ip ip;

	switch (verdict) {
	case PV_DROP_TOO_BIG:
		return read_ip(packet, &ip) == PV_FORWARD
			       ? too_big_for_path(gateway, packet, &ip, sender)
			       : PV_DROP_BAD_IP;
	case PV_DROP_NO_ROUTE:
		reason = PV_ICMP_NO_ROUTE;
		break;
	case PV_DROP_TTL_EXPIRED:
		reason = PV_ICMP_TTL_EXPIRED;
		break;
	case PV_DROP_NOT_ROUTABLE:
		reason = PV_ICMP_BEYOND_SCOPE;
		break;
	default:
		/* A path without a session gets one soon, and an error would end a connect(). */
		return verdict;
	}
	if (read_ip(packet, &ip) == PV_FORWARD &&
	    (reason != PV_ICMP_BEYOND_SCOPE || pv_icmp_is_beyond_scope(span_of(packet), &ip)))
		report_to_lan(gateway, packet, &ip, sender, pv_icmp_kind(&ip, reason));
	return verdict;
}

/*
 * Fragments a packet that exceeds the LAN's MTU, or else sends an error back over the path. Returns
 * PV_TAKEN or a drop. No IPv6 host would send less than 1280 bytes for such an error, so on a LAN
 * that cannot take a packet of that size the destination is unreachable.
 */
static enum pv_verdict too_big_for_lan(struct pv_gateway *gateway, struct pv_packet *packet,
				       const struct pv_ip *ip)
{
	if (may_fragment(packet, ip))
		return fragment(gateway, packet, ip, gateway->lan->mtu, &gateway->to_lan);
	report_to_path(gateway, packet, ip,
		       ip->address_len == PV_IPV6_LEN && ip->len <= PV_IPV6_MIN_MTU
			       ? pv_icmp_kind(ip, PV_ICMP_NO_HOST)
			       : pv_icmp_too_big(ip, gateway->lan->mtu));
	return PV_DROP_TOO_BIG;
}

/*
 * Counts and frees a packet from a path for the gateway's own address. It replies to a ping, and
 * reports that no other port or protocol is open. Returns PV_TAKEN.
 */
static enum pv_verdict take_own(struct pv_gateway *gateway, struct pv_packet *packet,
				const struct pv_ip *ip)
{
	struct pv_icmp kind;

	if (pv_icmp_echo(packet->data, ip))
		send_over_path(gateway, packet->data, ip->len);
	else if (pv_icmp_closed(packet->data, ip, &kind))
		report_to_path(gateway, packet, ip, kind);
	return take(packet, &gateway->io->counters.host_received);
}

/*
 * Hands a slice to the joiner. If that completes a packet, it puts the packet in the slice's place
 * and returns PV_FORWARD. Otherwise it returns a drop, or counts and frees the slice and returns
 * PV_TAKEN.
 */
static enum pv_verdict join(struct pv_gateway *gateway, struct pv_packet *packet)
{
	struct pv_counters *counters = &gateway->io->counters;
	const size_t room = packet->headroom + packet->len + packet->tailroom;
	struct pv_span whole;
	const enum pv_verdict verdict =
		pv_joiner_add(&gateway->joiner, span_of(packet), packet->session->peer,
			      gateway->io->now_ns, &whole);

	/* The slices of a packet that is given up had no verdict, so the packet counts anew. */
	counters->received += gateway->joiner.given_up;
	counters->verdict[PV_DROP_SLICE_MISSING] += gateway->joiner.given_up;
	gateway->joiner.given_up = 0;
	if (verdict != PV_DELIVER)
		return verdict == PV_HELD ? take(packet, &counters->host_received) : verdict;
	if (RTE_PKTMBUF_HEADROOM + whole.len > room)
		return PV_DROP_NO_HEADROOM;
	packet->data = memcpy(packet->data - packet->headroom + RTE_PKTMBUF_HEADROOM, whole.data,
			      whole.len);
	packet->len = (uint32_t)whole.len;
	packet->headroom = RTE_PKTMBUF_HEADROOM;
	packet->tailroom = (uint16_t)(room - RTE_PKTMBUF_HEADROOM - whole.len);
	return PV_FORWARD;
}

/*
 * Parses a packet for the LAN into @ip, trims it, and joins it if it is a slice. Returns PV_FORWARD
 * for a complete packet, PV_TAKEN or a drop. A slice was cut again if its path's MTU fell while it
 * was queued, so what is joined may be a slice too.
 */
static enum pv_verdict read_whole(struct pv_gateway *gateway, struct pv_packet *packet,
				  struct pv_ip *ip)
{
	enum pv_verdict verdict;

	do {
		verdict = read_ip(packet, ip);
		if (verdict != PV_FORWARD)
			return verdict;
		if (ip->len > packet->len)
			return PV_DROP_TRUNCATED;
		pv_packet_trim(packet, ip->len);
		if (!pv_is_slice(packet->data, ip) || packet->session == NULL)
			return PV_FORWARD;
		verdict = join(gateway, packet);
	} while (verdict == PV_FORWARD);
	return verdict;
}

/* Lowers the MSS of a SYN from a path to what fits the LAN, that path and the path back. */
static void clamp_for_lan(const struct pv_gateway *gateway, const struct pv_packet *packet,
			  const struct pv_ip *ip)
{
	const struct pv_session *back = pv_lan_route_back(gateway->lan, ip);
	const unsigned int mtu = PV_MIN(gateway->lan->mtu, packet->session->mtu);

	pv_mss_clamp(packet->data, ip, back != NULL ? PV_MIN(mtu, back->mtu) : mtu);
}

/*
 * Does a router's part for a packet from a path: it checks that the packet may be forwarded, takes
 * it if it is for the address @own, and lowers its TTL and MSS. Returns PV_FORWARD, PV_TAKEN or a
 * drop.
 */
static enum pv_verdict forward_to_lan(struct pv_gateway *gateway, struct pv_packet *packet,
				      const struct pv_ip *ip, bool own)
{
	const enum pv_verdict verdict = pv_forwarding_check(gateway->config, span_of(packet), ip);

	if (verdict != PV_FORWARD)
		return verdict;
	if (own)
		return take_own(gateway, packet, ip);
	if (gateway->lan->decrement_ttl) {
		if (pv_ttl_is_spent(packet->data, ip)) {
			report_to_path(gateway, packet, ip, pv_icmp_kind(ip, PV_ICMP_TTL_EXPIRED));
			return PV_DROP_TTL_EXPIRED;
		}
		pv_ttl_decrement(packet->data, ip);
	}
	if (gateway->lan->clamp_mss && pv_mss_may_apply(packet->data, ip))
		clamp_for_lan(gateway, packet, ip);
	return PV_FORWARD;
}

enum pv_verdict pv_gateway_deliver(struct pv_gateway *gateway, struct pv_packet *packet)
{
	const struct pv_own_address *own;
	const struct pv_neighbor *next_hop;
	struct pv_address destination;
	struct pv_ip ip;
	enum pv_verdict verdict = read_whole(gateway, packet, &ip);

	if (verdict != PV_FORWARD)
		return verdict;
	destination = pv_ip_destination(&ip);
	own = pv_local_stack_lan_address(gateway->stack, &destination);
	/* A fragment that the gateway has made has no session, and has passed this step whole. */
	if (packet->session != NULL)
		verdict = forward_to_lan(
			gateway, packet, &ip,
			own != NULL && pv_address_equal(&own->subnet.address, &destination));
	if (verdict != PV_FORWARD)
		return verdict;
	verdict = pv_lan_wrap(gateway->lan, packet);
	if (verdict == PV_DROP_TOO_BIG)
		return too_big_for_lan(gateway, packet, &ip);
	if (verdict != PV_DELIVER || gateway->config->next_hop.fixed || gateway->config->own_host)
		return verdict;
	next_hop = pv_local_stack_lan_next_hop(gateway->stack, own, &destination);
	if (next_hop == NULL) {
		pv_packet_pull(packet, pv_framing_len(gateway->lan->vlan));
		report_to_path(gateway, packet, &ip, pv_icmp_kind(&ip, PV_ICMP_NO_ROUTE));
		return PV_DROP_NO_NEIGHBOR;
	}
	return pv_frame_address(packet, next_hop)
		       ? PV_DELIVER
		       : pv_local_stack_wait(gateway->stack, next_hop, packet);
}

void pv_gateway_give_up(struct pv_gateway *gateway, struct rte_mbuf *frame)
{
	struct pv_headers headers;
	struct pv_packet packet;

	if (pv_frame_describe(frame, &packet) && pv_headers_read(&packet, &headers) &&
	    headers.ip_verdict == PV_FORWARD) {
		pv_packet_pull(&packet, headers.framing.len);
		report_to_path(gateway, &packet, &headers.ip,
			       pv_icmp_kind(&headers.ip, PV_ICMP_NO_HOST));
	}
	rte_pktmbuf_free(frame);
}

void pv_gateway_inherit(struct pv_gateway *gateway, const struct pv_gateway *former)
{
	if (former->lan == NULL) /* a router */
		return;
	gateway->to_paths = former->to_paths;
	gateway->to_lan = former->to_lan;
	gateway->too_big_limit = former->too_big_limit;
	gateway->error_limit = former->error_limit;
	gateway->joiner = former->joiner;
}
