/* SPDX-License-Identifier: BSD-3-Clause */
/* Implements a live gateway's fragmentation, ICMP errors and delivery to hosts on the LAN. */
#include <rte_ip_frag.h>

#include "core/session.h"
#include "dataplane/net/gateway.h"
#include "dataplane/net/icmp.h"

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

/*
 * Returns whether a packet is complete IPv4 without DF. Its header checksum must be right, since
 * each fragment gets a new one that would hide the damage.
 */
static bool may_fragment(const struct pv_packet *packet, const struct pv_ip *ip)
{
	return ip->address_len == PV_IPV4_LEN && !(ip->fragment & RTE_IPV4_HDR_DF_FLAG) &&
	       ip->len <= packet->len && pv_ip_header_is_intact(packet->data, ip);
}

/* Cuts a packet into fragments of @mtu bytes in @queue. Returns PV_TAKEN or PV_DROP_TOO_BIG. */
static enum pv_verdict fragment(struct pv_gateway *gateway, struct pv_packet *packet,
				const struct pv_ip *ip, unsigned int mtu,
				struct pv_gateway_queue *queue)
{
	struct rte_mempool *pool = gateway->io->pool;
	struct rte_mbuf **fragments = queue->frames + queue->count;
	int count;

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
		return PV_DROP_TOO_BIG;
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
	gateway->io->counters.fragmented++;
	rte_pktmbuf_free(packet->buffer);
	return PV_TAKEN;
}

static bool is_lan_broadcast(const struct pv_gateway *gateway, struct pv_address address)
{
	const struct pv_own_address *own = pv_local_stack_lan_address(gateway->stack, &address);

	return own != NULL && pv_subnet_is_broadcast(&own->subnet, &address);
}

/*
 * Writes an ICMP error about @packet and returns its length, or 0 if none may be sent. The error
 * comes from @own, or if that is NULL from the packet's destination, which is an address that the
 * far gateway admits.
 */
static size_t write_error(struct pv_gateway *gateway, uint8_t *out, const struct pv_packet *packet,
			  const struct pv_ip *ip, struct pv_icmp kind,
			  const struct pv_own_address *own)
{
	const struct pv_address from = own != NULL ? own->subnet.address : pv_ip_destination(ip);
	size_t len;

	if (is_lan_broadcast(gateway, pv_ip_source(ip)) ||
	    is_lan_broadcast(gateway, pv_ip_destination(ip)))
		return 0;
	len = pv_icmp_error(out, packet->session->mtu, &from,
			    (struct pv_span){ packet->data, packet->len }, ip, kind);
	return len != 0 && pv_local_stack_may_send(gateway->stack) ? len : 0;
}

static enum pv_verdict too_big_for_path(struct pv_gateway *gateway, struct pv_packet *packet,
					const struct pv_mac *sender)
{
	const uint16_t type = pv_ether_type_of(packet->data);
	const unsigned int mtu = packet->session->mtu;
	uint8_t frame[PV_MAX_ETHER_LEN + PV_ICMP_MAX_ERROR_LEN];
	struct pv_address source;
	struct pv_ip ip;
	size_t at, len;

	if (pv_ip_read(packet->data, packet->len, type, &ip) != PV_FORWARD)
		return PV_DROP_BAD_IP;
	if (may_fragment(packet, &ip))
		return fragment(gateway, packet, &ip, mtu, &gateway->to_paths);
	source = pv_ip_source(&ip);
	at = pv_framing_write(frame, sender, &gateway->lan->from, gateway->lan->vlan, type);
	len = write_error(gateway, frame + at, packet, &ip, pv_icmp_too_big(&ip, mtu),
			  pv_local_stack_lan_address(gateway->stack, &source));
	if (len != 0 && !pv_mac_is_group(sender))
		pv_io_send_local(gateway->io, gateway->config->next_hop.port, frame, at + len);
	return PV_DROP_TOO_BIG;
}

/* Fragments a packet that exceeds the LAN's MTU, or else sends an error back over the path. */
static enum pv_verdict too_big_for_lan(struct pv_gateway *gateway, struct pv_packet *packet,
				       const struct pv_ip *ip)
{
	uint8_t error[PV_ICMP_MAX_ERROR_LEN];
	size_t len;

	if (may_fragment(packet, ip))
		return fragment(gateway, packet, ip, gateway->lan->mtu, &gateway->to_lan);
	len = write_error(gateway, error, packet, ip, pv_icmp_too_big(ip, gateway->lan->mtu), NULL);
	if (len != 0)
		send_over_path(gateway, error, len);
	return PV_DROP_TOO_BIG;
}

/* Consumes a packet from a path for the gateway's own address, and replies if it is a ping. */
static enum pv_verdict take_own(struct pv_gateway *gateway, struct pv_packet *packet,
				const struct pv_ip *ip)
{
	if (pv_icmp_echo(packet->data, ip))
		send_over_path(gateway, packet->data, ip->len);
	gateway->io->counters.host_received++;
	rte_pktmbuf_free(packet->buffer);
	return PV_TAKEN;
}

enum pv_verdict pv_gateway_deliver(struct pv_gateway *gateway, struct pv_packet *packet)
{
	const struct pv_own_address *own;
	const struct pv_neighbor *next_hop;
	struct pv_address destination;
	struct pv_ip ip;
	enum pv_verdict verdict =
		pv_ip_read(packet->data, packet->len, pv_ether_type_of(packet->data), &ip);

	if (verdict != PV_FORWARD)
		return verdict;
	if (ip.len > packet->len)
		return PV_DROP_TRUNCATED;
	pv_packet_trim(packet, ip.len);
	destination = pv_ip_destination(&ip);
	own = pv_local_stack_lan_address(gateway->stack, &destination);
	if (own != NULL && pv_address_equal(&own->subnet.address, &destination))
		return take_own(gateway, packet, &ip);
	verdict = pv_lan_wrap(gateway->lan, packet);
	if (verdict == PV_DROP_TOO_BIG)
		return too_big_for_lan(gateway, packet, &ip);
	if (verdict != PV_DELIVER || gateway->config->next_hop.fixed || gateway->config->own_host)
		return verdict;
	next_hop = pv_local_stack_lan_next_hop(gateway->stack, own, &destination);
	if (next_hop == NULL)
		return PV_DROP_NO_NEIGHBOR;
	return pv_frame_address(packet, next_hop)
		       ? PV_DELIVER
		       : pv_local_stack_wait(gateway->stack, next_hop, packet);
}

/* Sends "address unreachable" back over the path (RFC 4861, §7.2.2), or its IPv4 equivalent. */
static void report_unreachable(struct pv_gateway *gateway, struct pv_packet *packet,
			       const struct pv_headers *headers)
{
	const struct pv_ip *ip = &headers->ip;
	const struct pv_address destination = pv_ip_destination(ip);
	const struct pv_route *back = pv_routes_find(gateway->lan->table, gateway->lan->routes,
						     ip->address_len == PV_IPV6_LEN, ip->source);
	uint8_t error[PV_ICMP_MAX_ERROR_LEN];
	size_t len;

	if (back == NULL || back->session == NULL)
		return;
	packet->session = back->session;
	pv_packet_pull(packet, headers->framing.len);
	len = write_error(gateway, error, packet, ip, pv_icmp_unreachable(ip),
			  pv_local_stack_lan_address(gateway->stack, &destination));
	if (len != 0)
		send_over_path(gateway, error, len);
}

void pv_gateway_give_up(struct pv_gateway *gateway, struct rte_mbuf *frame)
{
	struct pv_headers headers;
	struct pv_packet packet;

	if (pv_frame_describe(frame, &packet) && pv_headers_read(&packet, &headers) &&
	    headers.ip_verdict == PV_FORWARD)
		report_unreachable(gateway, &packet, &headers);
	rte_pktmbuf_free(frame);
}

enum pv_verdict pv_gateway_refuse(struct pv_gateway *gateway, struct pv_packet *packet,
				  const struct pv_mac *sender, enum pv_verdict verdict)
{
	return verdict == PV_DROP_TOO_BIG ? too_big_for_path(gateway, packet, sender) : verdict;
}

void pv_gateway_inherit(struct pv_gateway *gateway, const struct pv_gateway *former)
{
	gateway->to_paths = former->to_paths;
	gateway->to_lan = former->to_lan;
}
