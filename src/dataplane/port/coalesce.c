/* SPDX-License-Identifier: BSD-3-Clause */
/* Predicts the headers that segmentation would give the next segment, and compares them. */
#include <rte_tcp.h>

#include "dataplane/port/coalesce.h"

#define IP_AT sizeof(struct pv_ether)
#define TCP_AT(field) offsetof(struct rte_tcp_hdr, field)

/* Linux cuts a longer frame up itself, unless the interface is set up for BIG TCP. */
#define MAX_FRAME_LEN UINT16_MAX

/* Where the headers end, in every frame of a run. */
struct layout {
	bool ipv6;
	size_t tcp;
	size_t payload;
};

/* Returns false unless @frame is a TCP segment of a kind that every NIC's TSO can make. */
static bool read_layout(const struct iovec *frame, struct layout *layout)
{
	const struct pv_packet packet = { .data = frame->iov_base,
					  .len = (uint32_t)frame->iov_len };
	struct pv_headers headers;
	const uint8_t *tcp;

	if (packet.len < PV_COALESCE_MIN_PAYLOAD_LEN || !pv_headers_read(&packet, &headers) ||
	    headers.framing.len != IP_AT || headers.ip_verdict != PV_FORWARD ||
	    headers.ip.protocol != IPPROTO_TCP || (headers.ip.fragment & PV_IPV4_FRAGMENT) != 0)
		return false;
	layout->ipv6 = headers.ip.address_len == PV_IPV6_LEN;
	layout->tcp = IP_AT + headers.ip.header_len;
	tcp = packet.data + layout->tcp;
	layout->payload = layout->tcp + (size_t)(tcp[TCP_AT(data_off)] >> 4) * 4;
	/* NICs differ in which segments get the other flags, such as CWR and Accurate ECN's AE. */
	return (layout->ipv6 || headers.ip.header_len == sizeof(struct pv_ipv4)) &&
	       (tcp[TCP_AT(data_off)] & 0x0f) == 0 &&
	       (tcp[TCP_AT(tcp_flags)] & ~RTE_TCP_ECE_FLAG) == RTE_TCP_ACK_FLAG &&
	       layout->payload >= layout->tcp + sizeof(struct rte_tcp_hdr) &&
	       packet.len >= layout->payload + PV_COALESCE_MIN_PAYLOAD_LEN;
}

/* Makes @headers those of a frame of @len bytes, with the IP header's length and checksum. */
static void set_len(uint8_t *headers, const struct layout *layout, size_t len)
{
	struct pv_ipv4 *ipv4 = (struct pv_ipv4 *)(headers + IP_AT);

	if (layout->ipv6) {
		pv_put16(&((struct pv_ipv6 *)ipv4)->payload_len, (uint16_t)(len - layout->tcp));
		return;
	}
	pv_put16(&ipv4->len, (uint16_t)(len - IP_AT));
	pv_ipv4_set_checksum(ipv4);
}

/* Returns the sum of the pseudo-header of a frame of @len bytes. */
static uint64_t pseudo_sum(const uint8_t *frame, const struct layout *layout, size_t len)
{
	const size_t address_len = layout->ipv6 ? PV_IPV6_LEN : PV_IPV4_LEN;

	/* In both versions, the addresses end the IP header. */
	return pv_checksum_pseudo(frame + layout->tcp - 2 * address_len, address_len, IPPROTO_TCP,
				  len - layout->tcp);
}

/*
 * Returns whether segmentation would give @frame the TCP checksum that it has. Nobody checks that
 * of a joined segment again, so a wrong one would become right. Zero has two forms, and NICs and
 * Linux differ in which they write.
 */
static bool checksum_survives(const struct iovec *frame, const struct layout *layout)
{
	const uint8_t *tcp = (const uint8_t *)frame->iov_base + layout->tcp;
	const uint64_t field = pv_load(tcp + TCP_AT(cksum), 2);

	return field != 0 && field != UINT16_MAX &&
	       pv_checksum_is_right(pseudo_sum(frame->iov_base, layout, frame->iov_len) +
				    pv_checksum_sum(tcp, frame->iov_len - layout->tcp));
}

/*
 * Returns whether @frame has the headers of segment number @index of the run that starts with
 * @first. It leaves out the TCP checksum, and the PSH flag, which the last segment may have.
 */
static bool has_headers_of(const struct iovec *frame, unsigned int index, const struct iovec *first,
			   const struct layout *layout)
{
	const uint8_t *own_tcp = (const uint8_t *)frame->iov_base + layout->tcp;
	struct pv_coalesced expected;
	struct pv_ipv4 *ipv4 = (struct pv_ipv4 *)(expected.headers + IP_AT);
	uint8_t *tcp = expected.headers + layout->tcp;
	pv_be32 *sequence = (pv_be32 *)(tcp + TCP_AT(sent_seq));

	if (frame->iov_len <= layout->payload || frame->iov_len > first->iov_len)
		return false;
	memcpy(expected.headers, first->iov_base, layout->payload);
	if (!layout->ipv6)
		pv_put16(&ipv4->id, (uint16_t)(pv_get16(&ipv4->id) + index));
	set_len(expected.headers, layout, frame->iov_len);
	pv_put32(sequence,
		 (uint32_t)(pv_get32(sequence) + index * (first->iov_len - layout->payload)));
	tcp[TCP_AT(tcp_flags)] |= own_tcp[TCP_AT(tcp_flags)] & RTE_TCP_PSH_FLAG;
	memcpy(tcp + TCP_AT(cksum), own_tcp + TCP_AT(cksum), 2);
	return memcmp(expected.headers, frame->iov_base, layout->payload) == 0;
}

static uint8_t flags_of(const struct iovec *frame, const struct layout *layout)
{
	return ((const uint8_t *)frame->iov_base)[layout->tcp + TCP_AT(tcp_flags)];
}

unsigned int pv_coalesce(const struct iovec *frames, unsigned int n, size_t mtu,
			 struct pv_coalesced *out)
{
	size_t len = frames->iov_len;
	struct layout layout;
	unsigned int count;
	uint8_t *tcp;

	/* Linux does not hold the segments of a long frame to the MTU. */
	if (n < 2 || len > IP_AT + mtu || !read_layout(frames, &layout))
		return 1;
	for (count = 1; count < n; count++) {
		const struct iovec *frame = &frames[count], *previous = frame - 1;

		if (previous->iov_len != frames->iov_len ||
		    (flags_of(previous, &layout) & RTE_TCP_PSH_FLAG) != 0 ||
		    !has_headers_of(frame, count, frames, &layout) ||
		    len + frame->iov_len - layout.payload > MAX_FRAME_LEN ||
		    !checksum_survives(frame, &layout))
			break;
		/* The first frame is read in full only once there is another to join it. */
		if (count == 1 && !(has_headers_of(frames, 0, frames, &layout) &&
				    checksum_survives(frames, &layout)))
			break;
		len += frame->iov_len - layout.payload;
	}
	if (count == 1)
		return 1;
	out->todo = (struct virtio_net_hdr){
		.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM,
		.gso_type = layout.ipv6 ? VIRTIO_NET_HDR_GSO_TCPV6 : VIRTIO_NET_HDR_GSO_TCPV4,
		.hdr_len = (uint16_t)layout.payload,
		.gso_size = (uint16_t)(frames->iov_len - layout.payload),
		.csum_start = (uint16_t)layout.tcp,
		.csum_offset = TCP_AT(cksum),
	};
	memcpy(out->headers, frames->iov_base, layout.payload);
	set_len(out->headers, &layout, len);
	tcp = out->headers + layout.tcp;
	tcp[TCP_AT(tcp_flags)] = flags_of(&frames[count - 1], &layout);
	pv_store(tcp + TCP_AT(cksum), pv_checksum_fold(pseudo_sum(out->headers, &layout, len)), 2);
	return count;
}
