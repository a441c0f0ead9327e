/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Unwraps received frames. Each function returns PV_FORWARD for a packet that goes on to the
 * worker, PV_TAKEN if the local stack or the gateway has taken the frame, or else the reason to
 * drop it.
 */
#include "dataplane/worker/rx.h"

/* Offers a frame to the local stack, if there is one. Returns whether the stack has taken it. */
static bool stack_takes(struct pv_links *links, int port, struct pv_packet *packet)
{
	struct pv_headers headers;

	return links->stack != NULL && pv_headers_read(packet, &headers) &&
	       pv_local_stack_take(links->stack, port, packet, &headers);
}

static enum pv_verdict unwrap_from_lan(struct pv_links *links, int port, struct pv_packet *packet)
{
	const struct pv_ether *ether = (const struct pv_ether *)packet->data;
	struct pv_headers headers;
	enum pv_verdict verdict;

	if (!pv_headers_read(packet, &headers))
		return PV_DROP_TRUNCATED;
	if (links->stack != NULL && pv_local_stack_take(links->stack, port, packet, &headers))
		return PV_TAKEN;
	verdict = pv_lan_unwrap(&links->lan, packet, &headers);
	if (verdict != PV_FORWARD && links->stack != NULL)
		return pv_gateway_refuse(&links->gateway, packet, &ether->from, verdict);
	return verdict;
}

/* Returns the headroom that a packet from the LAN needs for the headers of its session. */
PV_INLINE size_t headroom_for(const struct pv_links *links, const struct pv_packet *packet)
{
	const struct pv_session *session = packet->session;

	return pv_underlay_link(&links->underlay, session->egress)->template_len +
	       session->header_len;
}

/*
 * Drivers leave DPDK's default headroom of 128 bytes, so a packet from the LAN must move if its
 * headers are longer. While one packet moves, the next is fetched. Returns how many are left.
 */
static unsigned int make_headroom(struct pv_tx *tx, struct pv_packet *packets, unsigned int n)
{
	unsigned int kept = 0;

	for (struct pv_packet *packet = packets; packet < packets + n; packet++) {
		const size_t headroom = headroom_for(tx->links, packet);

		if (packet->headroom < headroom && packet + 1 < packets + n)
			pv_prefetch(packet[1].data, packet[1].len + PV_CACHE_LINE);
		if (!pv_packet_make_headroom(packet, headroom))
			pv_tx_drop_at_port(tx, tx->links->lan_port, packet, PV_DROP_NO_HEADROOM);
		else if (PV_UNLIKELY(&packets[kept++] != packet))
			packets[kept - 1] = *packet;
	}
	return kept;
}

PV_INLINE enum pv_verdict unwrap_from_link(struct pv_links *links, int port,
					   struct pv_packet *packet)
{
	const enum pv_verdict verdict = pv_underlay_unwrap(&links->underlay, port, packet,
							   pv_frame_is_summed(packet->buffer));

	/* The inner packet's traffic class is read when the packet leaves. */
	if (verdict == PV_FORWARD && packet->len >= sizeof(struct pv_header))
		__builtin_prefetch(packet->data + packet->len -
				   PV_MIN(pv_packet_payload_len(packet), packet->len));
	if (PV_UNLIKELY(verdict == PV_DROP_NOT_PATHVAL) && stack_takes(links, port, packet))
		return PV_TAKEN;
	return verdict;
}

/*
 * Unwraps one frame. On a live port, a frame that is not for the port's @mac is dropped, unless it
 * is multicast that the local stack takes.
 */
PV_INLINE enum pv_verdict unwrap(struct pv_links *links, int port, const struct pv_mac *mac,
				 bool of_links, struct pv_packet *packet)
{
	const struct pv_mac *to = (const struct pv_mac *)packet->data;

	if (links->stack != NULL && packet->len >= sizeof(struct pv_ether) &&
	    PV_UNLIKELY(memcmp(to, mac, sizeof(*to)) != 0))
		return pv_mac_is_group(to) && stack_takes(links, port, packet) ? PV_TAKEN
									       : PV_DROP_OTHER_MAC;
	if (of_links)
		return unwrap_from_link(links, port, packet);
	return port == links->lan_port ? unwrap_from_lan(links, port, packet)
				       : pv_service_unwrap(links->service, port, packet);
}

/* Offers a frame that would be dropped with @verdict to the link watch of a live node. */
static bool link_watch_takes(struct pv_tx *tx, int port, const struct pv_packet *frame,
			     enum pv_verdict verdict)
{
	return verdict == PV_DROP_NOT_PATHVAL && tx->punter != NULL &&
	       pv_punter_take_icmp(tx->punter, tx->io, &tx->links->underlay, port, frame);
}

unsigned int pv_rx_unwrap(struct pv_tx *tx, int port, struct rte_mbuf **frames, unsigned int n,
			  struct pv_packet *packets)
{
	const struct pv_mac *mac = &tx->io->ports[port]->mac;
	struct pv_links *links = tx->links;
	const bool of_links = port != links->lan_port && !(links->service_ports >> port & 1);
	unsigned int count = 0;

	tx->io->counters.received += n;
	/* This covers the outer and common headers. A protocol prefetches its hop's field. */
	for (unsigned int i = 0; i < n; i++)
		pv_prefetch(rte_pktmbuf_mtod(frames[i], void *), PV_CACHE_LINE + 1);
	for (unsigned int i = 0; i < n; i++) {
		struct pv_packet *packet = &packets[count];
		enum pv_verdict verdict = PV_DROP_TOO_BIG;

		if (pv_frame_describe(frames[i], packet))
			verdict = unwrap(links, port, mac, of_links, packet);
		if (verdict == PV_FORWARD)
			count++;
		else if (verdict != PV_TAKEN && !link_watch_takes(tx, port, packet, verdict))
			pv_tx_drop_at_port(tx, port, packet, verdict);
	}
	return port == links->lan_port ? make_headroom(tx, packets, count) : count;
}
