/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Finishes checksums and makes segments in plain buffers. rte_gso would not serve: it lacks TCP
 * over IPv6, cuts UDP into IP fragments instead of datagrams, and computes no checksums.
 */
#include <rte_gre.h>
#include <rte_hash_crc.h>
#include <rte_sctp.h>
#include <rte_tcp.h>

#include "dataplane/port/offload.h"

#define MAX_HEADERS_LEN 512U
#define GRE_HAS_CHECKSUM 0x80
#define TCP_AT(field) offsetof(struct rte_tcp_hdr, field)

/* Where a frame's first IP header is, and what follows it and its extension headers. */
struct layers {
	struct pv_ip header;
	size_t ip;
	size_t transport;
	uint8_t protocol;
};

/* Returns the layers of the packet whose @header was read at position @ip of @frame. */
static struct layers layers_at(const uint8_t *frame, size_t len, size_t ip,
			       const struct pv_ip *header)
{
	struct layers layers = { *header, ip, ip + header->header_len, header->protocol };

	while (header->address_len == PV_IPV6_LEN && layers.transport + 2 <= len &&
	       (layers.protocol == IPPROTO_HOPOPTS || layers.protocol == IPPROTO_ROUTING ||
		layers.protocol == IPPROTO_DSTOPTS)) {
		layers.protocol = frame[layers.transport];
		layers.transport += ((size_t)frame[layers.transport + 1] + 1) * 8;
	}
	return layers;
}

/* Fills in @layers. Returns false unless @frame has a whole IP header of an unfragmented packet. */
static bool find_layers(const uint8_t *frame, size_t len, struct layers *layers)
{
	const struct pv_packet packet = { .data = (uint8_t *)frame, .len = (uint32_t)len };
	struct pv_headers headers;

	if (!pv_headers_read(&packet, &headers) || headers.ip_verdict != PV_FORWARD ||
	    (headers.ip.fragment & PV_IPV4_FRAGMENT) != 0)
		return false;
	*layers = layers_at(frame, len, headers.framing.len, &headers.ip);
	return layers->transport <= len;
}

static size_t checksum_offset(bool tcp)
{
	return tcp ? TCP_AT(cksum) : offsetof(struct pv_udp, checksum);
}

/* Works like pv_checksum_set(), but gives UDP all ones for 0, which there means no checksum. */
static void set_checksum(uint8_t *header, size_t offset, size_t len, uint64_t pseudo)
{
	pv_checksum_set(header + offset, header, len, pseudo);
	if (offset == checksum_offset(false) && pv_load(header + offset, 2) == 0)
		pv_store(header + offset, UINT16_MAX, 2);
}

/* Returns the CRC of SCTP. rte_hash_crc() would load words that are not aligned. */
static uint32_t crc32c(const uint8_t *bytes, size_t len)
{
	uint32_t crc = UINT32_MAX;
	size_t at = 0;

	for (; at + 8 <= len; at += 8)
		crc = rte_hash_crc_8byte(pv_load(bytes + at, 8), crc);
	for (; at < len; at++)
		crc = rte_hash_crc_1byte(bytes[at], crc);
	return ~crc;
}

void pv_offload_finish(uint8_t *frame, size_t len, const struct virtio_net_hdr *todo)
{
	const size_t start = todo->csum_start, offset = todo->csum_offset;
	/* Linux does not say which kind of checksum it means, but only SCTP has one here. */
	const bool sctp = offset == offsetof(struct rte_sctp_hdr, cksum);

	if ((todo->flags & VIRTIO_NET_HDR_F_NEEDS_CSUM) == 0 ||
	    start + offset + (sctp ? 4 : 2) > len)
		return;
	frame += start;
	len -= start;
	if (sctp) {
		pv_store(frame + offset, 0, 4);
		pv_store(frame + offset, crc32c(frame, len), 4);
	} else {
		set_checksum(frame, offset, len, pv_load(frame + offset, 2));
	}
}

void pv_offload_finish_by_guess(uint8_t *frame, size_t len)
{
	struct layers layers;
	size_t offset, end;
	uint16_t pseudo;

	if (!find_layers(frame, len, &layers) ||
	    (layers.protocol != IPPROTO_TCP && layers.protocol != IPPROTO_UDP))
		return;
	offset = checksum_offset(layers.protocol == IPPROTO_TCP);
	end = layers.ip + layers.header.len;
	if (end > len || layers.transport + offset + 2 > end)
		return;
	pseudo =
		pv_checksum_fold(pv_checksum_pseudo(layers.header.source, layers.header.address_len,
						    layers.protocol, end - layers.transport));
	if (pv_load(frame + layers.transport + offset, 2) == pseudo)
		set_checksum(frame + layers.transport, offset, end - layers.transport, pseudo);
}

/*
 * Returns where the IP header of a tunnel's inner packet starts, or 0 if there is none. Linux tells
 * only where it ends, so this looks for a header whose lengths fit, whatever the tunnel is.
 */
static size_t find_inner_ip(const struct pv_segmenter *s)
{
	for (size_t header_len = sizeof(struct pv_ipv4); s->tunnel + header_len <= s->transport;
	     header_len += 4) {
		const size_t at = s->transport - header_len;
		struct layers inner;
		struct pv_ip ip;

		if (pv_ip_read(s->frame + at, s->len - at, pv_ether_type_of(s->frame + at), &ip) !=
			    PV_FORWARD ||
		    ip.len != s->len - at)
			continue;
		inner = layers_at(s->frame, s->len, at, &ip);
		if (inner.transport == s->transport &&
		    inner.protocol == (s->tcp ? IPPROTO_TCP : IPPROTO_UDP) &&
		    pv_ip_header_is_intact(s->frame + at, &ip))
			return at;
	}
	return 0;
}

/* Returns true for the tunnels whose headers fix_tunnel() can make right for a segment. */
static bool is_tunnel(uint8_t protocol)
{
	return protocol == IPPROTO_UDP || protocol == IPPROTO_GRE || protocol == IPPROTO_IPIP ||
	       protocol == IPPROTO_IPV6;
}

/* Sets s->headers_len. Returns false if the TCP or UDP header is broken, or nothing follows it. */
static bool measure_headers(struct pv_segmenter *s)
{
	const size_t least = s->tcp ? sizeof(struct rte_tcp_hdr) : sizeof(struct pv_udp);

	if (s->transport + least > s->len)
		return false;
	s->headers_len =
		s->transport +
		(s->tcp ? (size_t)(s->frame[s->transport + TCP_AT(data_off)] >> 4) * 4 : least);
	return s->headers_len >= s->transport + least && s->headers_len < s->len &&
	       s->headers_len <= MAX_HEADERS_LEN;
}

bool pv_segmenter_start(struct pv_segmenter *segmenter, const uint8_t *frame, size_t len,
			const struct virtio_net_hdr *todo)
{
	const unsigned int kind = todo->gso_type & ~VIRTIO_NET_HDR_GSO_ECN;
	const bool unfinished = (todo->flags & VIRTIO_NET_HDR_F_NEEDS_CSUM) != 0;
	struct pv_segmenter s = {
		.frame = frame,
		.len = len,
		.segment_len = todo->gso_size,
		.tcp = kind == VIRTIO_NET_HDR_GSO_TCPV4 || kind == VIRTIO_NET_HDR_GSO_TCPV6,
		.cwr_first = (todo->gso_type & VIRTIO_NET_HDR_GSO_ECN) != 0,
	};
	const uint8_t protocol = s.tcp ? IPPROTO_TCP : IPPROTO_UDP;
	struct layers outer;
	uint16_t field;

	segmenter->next = segmenter->len = 0;
	if ((!s.tcp && kind != PV_GSO_UDP_L4) || s.segment_len == 0 ||
	    !find_layers(frame, len, &outer) || outer.ip + outer.header.len != len ||
	    !pv_ip_header_is_intact(frame + outer.ip, &outer.header))
		return false;
	s.ip = s.outer_ip = outer.ip;
	s.tunnel = outer.transport;
	s.tunnel_protocol = outer.protocol;
	/* A frame with no checksum to finish was joined by a receiver that checked its parts. */
	s.transport = unfinished ? todo->csum_start : outer.transport;
	if (!measure_headers(&s))
		return false;
	if (s.transport != outer.transport)
		s.ip = is_tunnel(outer.protocol) ? find_inner_ip(&s) : 0;
	else if (outer.protocol != protocol)
		return false;
	if (s.ip == 0)
		return false;
	field = (uint16_t)pv_load(frame + s.transport + checksum_offset(s.tcp), 2);
	s.unsummed = !unfinished && !s.tcp && field == 0;
	/* The sender's own sum is right behind a routing header too. Adding ~x subtracts x. */
	s.pseudo = unfinished ? (uint64_t)field +
					(uint16_t)~__builtin_bswap16((uint16_t)(len - s.transport))
			      : pv_checksum_pseudo(outer.header.source, outer.header.address_len,
						   protocol, 0);
	s.next = s.headers_len;
	*segmenter = s;
	return true;
}

/* Makes the IP header at @bytes that of segment number @index, whose packet has @len bytes. */
static void fix_ip(uint8_t *bytes, size_t len, size_t index)
{
	struct pv_ipv4 *ipv4 = (struct pv_ipv4 *)bytes;

	if (bytes[0] >> 4 == 6) {
		pv_put16(&((struct pv_ipv6 *)bytes)->payload_len,
			 (uint16_t)(len - sizeof(struct pv_ipv6)));
		return;
	}
	pv_put16(&ipv4->len, (uint16_t)len);
	pv_put16(&ipv4->id, (uint16_t)(pv_get16(&ipv4->id) + index));
	pv_ipv4_set_checksum(ipv4);
}

/* Sets the TCP or UDP header of the whole segment @out, whose payload is from s->next. */
static void fix_transport(const struct pv_segmenter *s, uint8_t *out, size_t len)
{
	const size_t before = s->next - s->headers_len;
	uint8_t *header = out + s->transport;

	if (s->tcp) {
		pv_be32 *sequence = (pv_be32 *)(header + TCP_AT(sent_seq));

		pv_put32(sequence, (uint32_t)(pv_get32(sequence) + before));
		if (before + len < s->len)
			header[TCP_AT(tcp_flags)] &= ~(RTE_TCP_FIN_FLAG | RTE_TCP_PSH_FLAG);
		if (before != 0 && s->cwr_first)
			header[TCP_AT(tcp_flags)] &= ~RTE_TCP_CWR_FLAG;
	} else {
		pv_put16(&((struct pv_udp *)header)->len, (uint16_t)(len - s->transport));
	}
	if (!s->unsummed)
		set_checksum(header, checksum_offset(s->tcp), len - s->transport,
			     s->pseudo + __builtin_bswap16((uint16_t)(len - s->transport)));
}

/* Sets the length and the checksum, if it has them, of the tunnel's header in the segment @out. */
static void fix_tunnel(const struct pv_segmenter *s, uint8_t *out, size_t len)
{
	const bool ipv6 = out[s->outer_ip] >> 4 == 6;
	const uint8_t *addresses =
		out + s->outer_ip +
		(ipv6 ? offsetof(struct pv_ipv6, source) : offsetof(struct pv_ipv4, source));
	uint8_t *header = out + s->tunnel;
	struct pv_udp *udp = (struct pv_udp *)header;

	len -= s->tunnel;
	if (s->tunnel_protocol == IPPROTO_GRE && (header[0] & GRE_HAS_CHECKSUM) != 0)
		set_checksum(header, sizeof(struct rte_gre_hdr), len, 0);
	if (s->tunnel_protocol != IPPROTO_UDP)
		return;
	pv_put16(&udp->len, (uint16_t)len);
	if (pv_load(udp->checksum, 2) != 0)
		set_checksum(header, checksum_offset(false), len,
			     pv_checksum_pseudo(addresses, ipv6 ? PV_IPV6_LEN : PV_IPV4_LEN,
						IPPROTO_UDP, len));
}

size_t pv_segmenter_next(struct pv_segmenter *s, uint8_t *out, size_t room)
{
	const size_t payload_len = PV_MIN(s->segment_len, s->len - s->next);
	const size_t len = s->headers_len + payload_len, kept = PV_MIN(len, room);
	const size_t index = (s->next - s->headers_len) / s->segment_len;
	const bool tunneled = s->ip != s->outer_ip;

	memcpy(out, s->frame, s->headers_len);
	memcpy(out + s->headers_len, s->frame + s->next, kept - s->headers_len);
	fix_ip(out + s->ip, len - s->ip, index);
	if (tunneled)
		fix_ip(out + s->outer_ip, len - s->outer_ip, index);
	if (kept == len)
		fix_transport(s, out, len);
	if (kept == len && tunneled)
		fix_tunnel(s, out, len);
	s->next += payload_len;
	return kept;
}
