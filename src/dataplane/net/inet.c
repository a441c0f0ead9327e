/* SPDX-License-Identifier: BSD-3-Clause */
/* Parses and writes Ethernet, VLAN, IPv4 and IPv6 headers, and sums long runs for checksums. */
#include <netinet/ip6.h>

#include "crypto/block.h"
#include "dataplane/net/inet.h"

/* The shortest payload of an Ethernet frame. Bytes past a packet may be padding up to here. */
#define MIN_ETHER_PAYLOAD_LEN (RTE_ETHER_MIN_LEN - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN)
#define VLAN_ID_MASK 0x0fff

struct tag {
	pv_be16 control;
	pv_be16 type;
};

uint64_t pv_checksum_sum_lines(const uint8_t *bytes, size_t len)
{
	pv_vector whole = { 0, 0 }, high = { 0, 0 }, halves;

	for (size_t line = 0; line < len; line += PV_CACHE_LINE) {
		PV_UNROLLED
		for (size_t at = line; at < line + PV_CACHE_LINE; at += sizeof(pv_vector)) {
			const pv_vector words = { pv_load(bytes + at, 8),
						  pv_load(bytes + at + 8, 8) };

			whole += words;
			high += words >> 32;
		}
	}
	/* Modulo 2^64, whole - (high << 32) is the sum of the words' low halves. */
	halves = whole - (high << 32) + high;
	return halves[0] + halves[1];
}

bool pv_framing_read(const struct pv_packet *frame, struct pv_framing *framing)
{
	const struct pv_ether *ether = (const struct pv_ether *)frame->data;
	const struct tag *tag;

	if (frame->len < sizeof(*ether))
		return false;
	*framing = (struct pv_framing){ sizeof(*ether), pv_get16(&ether->type), 0 };
	if (framing->type != RTE_ETHER_TYPE_VLAN)
		return true;
	if (frame->len < PV_MAX_ETHER_LEN)
		return false;
	tag = (const struct tag *)(ether + 1);
	*framing = (struct pv_framing){ PV_MAX_ETHER_LEN, pv_get16(&tag->type),
					pv_get16(&tag->control) & VLAN_ID_MASK };
	return true;
}

size_t pv_framing_write(uint8_t *out, const struct pv_mac *to, const struct pv_mac *from,
			uint16_t vlan, uint16_t type)
{
	/* Both addresses are read first, since an answer may overwrite the frame that has them. */
	const uint64_t to_bytes = pv_load(to, sizeof(*to)),
		       from_bytes = pv_load(from, sizeof(*from));
	struct pv_ether *ether = (struct pv_ether *)out;
	struct tag *tag = (struct tag *)(ether + 1);

	pv_store(&ether->to, to_bytes, sizeof(*to));
	pv_store(&ether->from, from_bytes, sizeof(*from));
	pv_put16(&ether->type, vlan != 0 ? RTE_ETHER_TYPE_VLAN : type);
	if (vlan != 0) {
		pv_put16(&tag->control, vlan);
		pv_put16(&tag->type, type);
	}
	return pv_framing_len(vlan);
}

/* Does pv_ip_read()'s work for IPv4. It checks neither the checksum nor that options are there. */
static enum pv_verdict read_ipv4(const struct pv_ipv4 *header, size_t len, struct pv_ip *ip)
{
	if (len < sizeof(*header))
		return PV_DROP_TRUNCATED;
	*ip = (struct pv_ip){
		.len = pv_get16(&header->len),
		.header_len = (size_t)(header->version_ihl & 0x0f) * 4,
		.source = header->source,
		.address_len = PV_IPV4_LEN,
		.protocol = header->protocol,
		.fragment = pv_get16(&header->fragment),
	};
	if (header->version_ihl >> 4 != 4 || ip->header_len < sizeof(*header) ||
	    ip->len < ip->header_len)
		return PV_DROP_BAD_IP;
	return PV_FORWARD;
}

/* Does pv_ip_read()'s work for IPv6's fixed header. It refuses jumbograms. */
static enum pv_verdict read_ipv6(const struct pv_ipv6 *header, size_t len, struct pv_ip *ip)
{
	if (len < sizeof(*header))
		return PV_DROP_TRUNCATED;
	*ip = (struct pv_ip){
		.len = sizeof(*header) + pv_get16(&header->payload_len),
		.header_len = sizeof(*header),
		.source = header->source,
		.address_len = PV_IPV6_LEN,
		.protocol = header->protocol,
	};
	/* A jumbogram has a payload length of 0, so trimming would cut off its data. */
	if (pv_get16(&header->version_class) >> 12 != 6 ||
	    (ip->len == ip->header_len && len > MIN_ETHER_PAYLOAD_LEN))
		return PV_DROP_BAD_IP;
	return PV_FORWARD;
}

enum pv_verdict pv_ip_read(const uint8_t *bytes, size_t len, uint16_t type, struct pv_ip *ip)
{
	if (type == RTE_ETHER_TYPE_IPV4)
		return read_ipv4((const struct pv_ipv4 *)bytes, len, ip);
	if (type == RTE_ETHER_TYPE_IPV6)
		return read_ipv6((const struct pv_ipv6 *)bytes, len, ip);
	return PV_DROP_NOT_IP;
}

size_t pv_extension_len(uint8_t protocol, const uint8_t header[PV_EXTENSION_UNIT])
{
	const pv_be16 *fragment = (const pv_be16 *)(header + offsetof(struct ip6_frag, ip6f_offlg));

	switch (protocol) {
	case IPPROTO_HOPOPTS:
	case IPPROTO_ROUTING:
	case IPPROTO_DSTOPTS:
		return ((size_t)header[1] + 1) * PV_EXTENSION_UNIT;
	case IPPROTO_AH:
		return ((size_t)header[1] + 2) * 4;
	case IPPROTO_FRAGMENT:
		return pv_get16(fragment) >> 3 == 0 ? sizeof(struct ip6_frag) : 0;
	default:
		return 0;
	}
}

struct pv_upper pv_ip_upper(struct pv_span packet, const struct pv_ip *ip)
{
	struct pv_upper upper = { .at = ip->header_len, .protocol = ip->protocol };
	const size_t end = PV_MIN(packet.len, ip->len);

	if (ip->address_len == PV_IPV4_LEN) {
		upper.protocol_at = offsetof(struct pv_ipv4, protocol);
		upper.fragment = (ip->fragment & PV_IPV4_FRAGMENT) != 0;
		if (ip->fragment & RTE_IPV4_HDR_OFFSET_MASK)
			upper.protocol = IPPROTO_FRAGMENT;
		return upper;
	}
	upper.protocol_at = offsetof(struct pv_ipv6, protocol);
	while (upper.at + PV_EXTENSION_UNIT <= end) {
		const size_t len = pv_extension_len(upper.protocol, packet.data + upper.at);

		upper.fragment |= upper.protocol == IPPROTO_FRAGMENT;
		if (len == 0)
			break;
		upper.protocol = packet.data[upper.at];
		upper.protocol_at = upper.at;
		upper.at += len;
	}
	return upper;
}

bool pv_headers_read(const struct pv_packet *frame, struct pv_headers *headers)
{
	const struct pv_framing *framing = &headers->framing;

	if (!pv_framing_read(frame, &headers->framing))
		return false;
	headers->ip_verdict = pv_ip_read(frame->data + framing->len, frame->len - framing->len,
					 framing->type, &headers->ip);
	return true;
}

size_t pv_ip_write(uint8_t *out, const struct pv_address *from, const struct pv_address *to,
		   uint8_t protocol, uint8_t ttl, size_t payload_len)
{
	struct pv_ipv4 ipv4 = { .version_ihl = RTE_IPV4_VHL_DEF, .ttl = ttl, .protocol = protocol };
	struct pv_ipv6 ipv6 = { .version_class = { { 6 << 4 } }, .protocol = protocol, .ttl = ttl };

	if (from->len == PV_IPV6_LEN) {
		pv_put16(&ipv6.payload_len, (uint16_t)payload_len);
		memcpy(ipv6.source, from->bytes, PV_IPV6_LEN);
		memcpy(ipv6.destination, to->bytes, PV_IPV6_LEN);
		memcpy(out, &ipv6, sizeof(ipv6));
		return sizeof(ipv6);
	}
	pv_put16(&ipv4.len, (uint16_t)(sizeof(ipv4) + payload_len));
	pv_put16(&ipv4.fragment, RTE_IPV4_HDR_DF_FLAG); /* so that it needs no id (RFC 6864) */
	memcpy(ipv4.source, from->bytes, PV_IPV4_LEN);
	memcpy(ipv4.destination, to->bytes, PV_IPV4_LEN);
	pv_checksum_set(ipv4.checksum, &ipv4, sizeof(ipv4), 0);
	memcpy(out, &ipv4, sizeof(ipv4));
	return sizeof(ipv4);
}
