/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Wraps pathval packets in the outer headers of their links, which are UDP, IP or plain Ethernet,
 * and unwraps them. The default, UDP over IPv4 without a VLAN, has an inline fast path.
 */
#pragma once

#include "config/port_config.h"
#include "dataplane/net/port.h"
#include "dataplane/net/traffic_class.h"
#include "inband/link_watch.h"

/* RFC 3692 and IEEE 802 reserve these two numbers for experiments. */
#define PV_IP_PROTOCOL 253
#define PV_ETHER_TYPE 0x88b5

/* The source port spreads flows over RSS queues and ECMP routes, within the dynamic ports. */
#define PV_FLOW_PORT_BASE 0xc000

/* The default outer headers. */
struct pv_outer {
	struct pv_ether ether;
	struct pv_ipv4 ip;
	struct pv_udp udp;
};

_Static_assert(sizeof(struct pv_outer) == 42, "wire size");

/* The longest outer headers. */
#define PV_MAX_OUTER_LEN (PV_MAX_ETHER_LEN + sizeof(struct pv_ipv6) + sizeof(struct pv_udp))

#define PV_ROAMING_BUCKETS 256

/*
 * What a link hands to the link watch. Each kind has its own limit, so that replays crowd out
 * little.
 */
enum pv_link_event {
	PV_LINK_EVENT_HELLO,
	PV_LINK_EVENT_MOVED_HELLO, /* from a new address */
	PV_LINK_EVENT_STALE_HELLO, /* with a stamp that is not current */
	PV_LINK_EVENT_ICMP,
	PV_LINK_EVENTS,
};

struct pv_neighbor;

/* The frames that have crossed a link in one direction, and their bytes with all outer headers. */
struct pv_link_count {
	uint64_t packets;
	uint64_t bytes;
};

struct pv_link_traffic {
	struct pv_link_count received;
	struct pv_link_count sent;
};

struct pv_link {
	/* The outer headers for sending, complete except for lengths, checksums, class and flow. */
	union {
		struct pv_outer outer;
		uint8_t template[PV_MAX_OUTER_LEN];
	};
	uint8_t template_len;
	bool is_default;
	bool revoked;	      /* it sends nothing; the pipeline drops what arrives */
	bool port_sums;	      /* the port finishes its UDP checksums */
	uint8_t copied_class; /* the bits of a packet's traffic class that the link takes over */
	uint8_t fixed_class;  /* and the values of the other bits */
	uint32_t ip_sum;      /* of an IPv4 template */
	unsigned int room;    /* for the pathval header and its payload */
	int port;
	struct pv_neighbor *next_hop; /* NULL if the template has the MAC address */
	/* The two addresses of a frame from the peer, in wire order and padded with zeros. */
	uint8_t arriving[2 * PV_IPV6_LEN];
	struct pv_link_traffic traffic; /* other threads read this */
	struct pv_link_form form;
	uint32_t peer_id;
	uint8_t side; /* of the service, if there is one */
	struct pv_rate_limit limits[PV_LINK_EVENTS];

	/* The rest is for a link whose peer roams. */
	bool lacks_endpoint; /* the peer's address is unknown, so nothing can be sent */
	bool learns_mac;     /* frames go to the MAC address that the peer's come from */
	struct pv_endpoint peer;
	struct pv_link *next_roaming; /* in its bucket */
};

/* All links of a node. */
struct pv_underlay {
	struct pv_link *links; /* sorted by the length of their addresses, and by arriving */
	size_t n_links;
	struct pv_link **by_interface;
	size_t n_interfaces;
	struct pv_link *recent; /* the link of the last frame */
	bool has_roaming_ends;
	bool is_live; /* if false, as in capture mode, a roaming end may have any address */
	struct pv_link *roaming[PV_ROAMING_BUCKETS]; /* the links whose peers roam, by endpoint */
};

/* Fills in @link and its header template, for sending from @port. */
void pv_link_init(struct pv_link *link, const struct pv_link_config *config,
		  const struct pv_port *port);

/* Makes the links of @config, or returns -ENOMEM. The caller clears @underlay in either case. */
PV_MUST_CHECK int pv_underlay_init(struct pv_underlay *underlay,
				   const struct pv_port_config *config,
				   struct pv_port *const *ports);
void pv_underlay_clear(struct pv_underlay *underlay);

/* Makes the links of a live node follow @facts, which are by interface. */
void pv_underlay_follow(struct pv_underlay *underlay, const struct pv_link_facts *facts);

/* Makes @link send to @endpoint, or nowhere if that has no address. */
void pv_link_aim(struct pv_link *link, const struct pv_endpoint *endpoint);

/* Returns where a whole @frame, which pv_underlay_unwrap() has taken for @link, came from. */
struct pv_endpoint pv_link_origin(const struct pv_link *link, const struct pv_packet *frame);

/*
 * Returns the link on @port and @vlan that sends packets with the header @ip, or NULL. @udp has the
 * eight bytes after that header.
 */
struct pv_link *pv_underlay_sender(struct pv_underlay *underlay, int port, uint16_t vlan,
				   const struct pv_ip *ip, const struct pv_udp *udp);

/* Implements pv_underlay_unwrap() for the frames that miss its fast path. */
PV_MUST_CHECK enum pv_verdict pv_underlay_unwrap_any(struct pv_underlay *underlay, int port,
						     struct pv_packet *packet, bool summed);

/* Implements pv_link_wrap() for links that are not of the default form, after its checks. */
void pv_link_wrap_any(const struct pv_link *link, struct pv_packet *packet);

/* Counts a @frame that has come from @link, and still has its outer headers. */
PV_INLINE void pv_link_count_received(struct pv_link *link, const struct pv_packet *frame)
{
	link->traffic.received.packets++;
	link->traffic.received.bytes += frame->len;
}

/* Returns whether a frame is exactly what the peer on a default @link sends, with no padding. */
PV_INLINE bool pv_link_is_plain_frame(const struct pv_link *link, const struct pv_packet *packet)
{
	const struct pv_outer *outer = (const struct pv_outer *)packet->data;

	return packet->len >= sizeof(*outer) &&
	       pv_get16(&outer->ether.type) == RTE_ETHER_TYPE_IPV4 &&
	       outer->ip.version_ihl == RTE_IPV4_VHL_DEF && outer->ip.protocol == IPPROTO_UDP &&
	       (pv_get16(&outer->ip.fragment) & PV_IPV4_FRAGMENT) == 0 &&
	       pv_load(outer->ip.source, 8) == pv_load(link->arriving, 8) &&
	       pv_get16(&outer->ip.len) + sizeof(outer->ether) == packet->len &&
	       pv_get16(&outer->udp.len) + offsetof(struct pv_outer, udp) == packet->len &&
	       pv_get16(&outer->udp.destination) == link->form.udp_port &&
	       pv_load(outer->udp.checksum, 2) == 0 &&
	       pv_checksum_is_right(pv_checksum_sum(&outer->ip, sizeof(outer->ip)));
}

/*
 * Takes the outer headers and any padding off a frame from @port, and sets the packet's interface,
 * flow and class. @summed says that the port has verified the UDP checksum. Returns PV_FORWARD and
 * counts the frame for its link, or else returns a drop and leaves the frame unchanged.
 */
PV_INLINE PV_MUST_CHECK enum pv_verdict pv_underlay_unwrap(struct pv_underlay *underlay, int port,
							   struct pv_packet *packet, bool summed)
{
	struct pv_link *link = underlay->recent;

	if (PV_UNLIKELY(!link->is_default || link->port != port ||
			!pv_link_is_plain_frame(link, packet)))
		return pv_underlay_unwrap_any(underlay, port, packet, summed);
	pv_link_count_received(link, packet);
	packet->interface = link->form.interface;
	packet->flow = pv_get16(&((const struct pv_outer *)packet->data)->udp.source);
	packet->reserved = ((const struct pv_outer *)packet->data)->ip.traffic_class;
	pv_packet_pull(packet, sizeof(struct pv_outer));
	return PV_FORWARD;
}

/* Returns the link with @interface, or NULL. */
PV_INLINE struct pv_link *pv_underlay_link(const struct pv_underlay *underlay, uint16_t interface)
{
	return interface < underlay->n_interfaces ? underlay->by_interface[interface] : NULL;
}

/*
 * Sets the class with which a valid pathval packet leaves on @link, from the packet inside it and
 * the mark that it came with. Returns PV_FORWARD, or PV_DROP_CONGESTED if that mark cannot go on.
 */
PV_INLINE PV_MUST_CHECK enum pv_verdict pv_link_classify(const struct pv_link *link,
							 struct pv_packet *packet)
{
	const uint8_t inner = pv_class_inside(packet);

	if (PV_UNLIKELY((packet->reserved & PV_ECN_MASK) == PV_ECN_CE) &&
	    ((const struct pv_header *)packet->data)->kind == PV_KIND_DATA) {
		/* The proofs cover the inner header, so only an outer one can take the mark. */
		const bool lost =
			!(link->copied_class & PV_ECN_MASK) && (inner & PV_ECN_MASK) != PV_ECN_CE;

		if (lost || pv_class_must_drop(inner, packet->reserved))
			return PV_DROP_CONGESTED;
	}
	packet->reserved =
		(pv_class_merge(inner, packet->reserved) & link->copied_class) | link->fixed_class;
	return PV_FORWARD;
}

/*
 * Puts the link's outer headers in front of @packet, and returns PV_FORWARD or a drop. Over IPv4
 * the UDP checksum stays 0, as RFC 768 allows.
 */
PV_INLINE PV_MUST_CHECK enum pv_verdict pv_link_wrap(const struct pv_link *link,
						     struct pv_packet *packet)
{
	const uint16_t udp_len = (uint16_t)(sizeof(struct pv_udp) + packet->len);
	const uint16_t ip_len = sizeof(struct pv_ipv4) + udp_len, flow = packet->flow;
	const uint8_t class = (uint8_t)packet->reserved;
	struct pv_outer *outer;
	uint32_t sum;

	if (PV_UNLIKELY(packet->len > link->room))
		return PV_DROP_TOO_BIG;
	if (PV_UNLIKELY(packet->headroom < link->template_len))
		return PV_DROP_NO_HEADROOM;
	if (PV_UNLIKELY(!link->is_default)) {
		if (link->revoked)
			return PV_DROP_REVOKED;
		if (link->lacks_endpoint)
			return PV_DROP_NO_NEIGHBOR;
		pv_link_wrap_any(link, packet);
		return PV_FORWARD;
	}
	/* The sum of three 16-bit words needs only two folds. */
	sum = link->ip_sum + __builtin_bswap16(ip_len) + (class << 8);
	sum = (sum & UINT16_MAX) + (sum >> 16);
	outer = pv_packet_push(packet, sizeof(*outer));
	*outer = link->outer;
	pv_put16(&outer->ip.len, ip_len);
	outer->ip.traffic_class = class;
	pv_store(outer->ip.checksum, (uint16_t)~(sum + (sum >> 16)), 2);
	pv_put16(&outer->udp.source, PV_FLOW_PORT_BASE | flow);
	pv_put16(&outer->udp.len, udp_len);
	return PV_FORWARD;
}
