/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Declares Ethernet, IP and UDP headers, and computes their checksums. DPDK's own structs must be
 * aligned, so they cannot serve: a pathval header of odd length puts these headers at any address.
 */
#pragma once

#include <rte_ether.h>
#include <rte_ip.h>

#include "core/batch.h"
#include "util/address.h"

#define PV_TTL 64
#define PV_IPV6_MIN_MTU 1280U /* RFC 8200, §5 */

struct pv_ether {
	struct pv_mac to;
	struct pv_mac from;
	pv_be16 type;
};

struct pv_ipv4 {
	uint8_t version_ihl;
	uint8_t traffic_class;
	pv_be16 len;
	pv_be16 id;
	pv_be16 fragment;
	uint8_t ttl;
	uint8_t protocol;
	uint8_t checksum[2];
	uint8_t source[PV_IPV4_LEN];
	uint8_t destination[PV_IPV4_LEN];
};

struct pv_ipv6 {
	pv_be16 version_class;
	pv_be16 flow; /* the low 16 bits of the label */
	pv_be16 payload_len;
	uint8_t protocol;
	uint8_t ttl;
	uint8_t source[PV_IPV6_LEN];
	uint8_t destination[PV_IPV6_LEN];
};

struct pv_udp {
	pv_be16 source;
	pv_be16 destination;
	pv_be16 len;
	uint8_t checksum[2];
};

#define PV_MAX_ETHER_LEN (sizeof(struct pv_ether) + RTE_VLAN_HLEN)
#define PV_IPV4_FRAGMENT (RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK)

/* Describes a frame's Ethernet header, including its VLAN tag if it has one. */
struct pv_framing {
	size_t len;
	uint16_t type;
	uint16_t vlan; /* 0 without a tag, or with one that only gives a priority */
};

/* Parses the Ethernet header of @frame. Returns false if the frame ends inside that header. */
PV_MUST_CHECK bool pv_framing_read(const struct pv_packet *frame, struct pv_framing *framing);

/* Writes an Ethernet header, with a tag unless @vlan is 0, and returns its length. */
size_t pv_framing_write(uint8_t *out, const struct pv_mac *to, const struct pv_mac *from,
			uint16_t vlan, uint16_t type);

/* Returns the length of an Ethernet header, with a tag unless @vlan is 0. */
PV_INLINE size_t pv_framing_len(uint16_t vlan)
{
	return vlan != 0 ? PV_MAX_ETHER_LEN : sizeof(struct pv_ether);
}

/* Describes an IPv4 or IPv6 header. An IPv6 extension header counts as the packet's protocol. */
struct pv_ip {
	size_t len; /* the total length that the header claims */
	size_t header_len;
	const uint8_t *source; /* the destination follows it */
	size_t address_len;
	uint8_t protocol;
	uint16_t fragment; /* IPv4's flags and offset */
};

/*
 * Parses the IP header of a packet with the Ethernet @type. Returns PV_FORWARD or a drop. The
 * caller must check that all ip->len bytes are there.
 */
PV_MUST_CHECK enum pv_verdict pv_ip_read(const uint8_t *bytes, size_t len, uint16_t type,
					 struct pv_ip *ip);

/* IPv6 extension headers are at least this long. */
#define PV_EXTENSION_UNIT 8

/*
 * Returns the length of an IPv6 extension header of type @protocol. Returns 0 for other protocols,
 * and for a later fragment, in which no header follows.
 */
size_t pv_extension_len(uint8_t protocol, const uint8_t header[PV_EXTENSION_UNIT]);

/* Describes what follows a packet's IP header and its extension headers. */
struct pv_upper {
	size_t at;	    /* its offset, which may be past the packet's end */
	size_t protocol_at; /* the offset of the field that names it */
	uint8_t protocol;   /* IPPROTO_FRAGMENT in any fragment but the first */
	bool fragment;	    /* the packet is a fragment */
};

/* Walks over the extension headers of @packet, which a port may have cut short. */
struct pv_upper pv_ip_upper(struct pv_span packet, const struct pv_ip *ip);

/* A frame's Ethernet and IP headers, parsed once for both the local stack and the LAN. */
struct pv_headers {
	struct pv_framing framing;
	struct pv_ip ip;
	enum pv_verdict ip_verdict; /* of pv_ip_read() */
};

/* Parses the headers of @frame. Returns false if the frame ends inside its Ethernet header. */
PV_MUST_CHECK bool pv_headers_read(const struct pv_packet *frame, struct pv_headers *headers);

/* Writes an IPv4 or IPv6 header for @payload_len bytes, and returns the header's length. */
size_t pv_ip_write(uint8_t *out, const struct pv_address *from, const struct pv_address *to,
		   uint8_t protocol, uint8_t ttl, size_t payload_len);

/* Returns the Ethernet type of the IP version whose addresses have @address_len bytes. */
PV_INLINE uint16_t pv_ether_type_for(size_t address_len)
{
	return address_len == PV_IPV6_LEN ? RTE_ETHER_TYPE_IPV6 : RTE_ETHER_TYPE_IPV4;
}

/* Returns the Ethernet type for a packet that is known to be IP and has at least one byte. */
PV_INLINE uint16_t pv_ether_type_of(const uint8_t *ip)
{
	return ip[0] >> 4 == 6 ? RTE_ETHER_TYPE_IPV6 : RTE_ETHER_TYPE_IPV4;
}

PV_INLINE struct pv_address pv_ip_source(const struct pv_ip *ip)
{
	return pv_address_of(ip->source, ip->address_len);
}

PV_INLINE struct pv_address pv_ip_destination(const struct pv_ip *ip)
{
	return pv_address_of(ip->source + ip->address_len, ip->address_len);
}

/* Folds a sum into 16 bits, as in RFC 1071. All sums are in the byte order of pv_load(). */
PV_INLINE uint16_t pv_checksum_fold(uint64_t sum)
{
	sum = (sum & UINT32_MAX) + (sum >> 32);
	sum = (sum & UINT16_MAX) + (sum >> 16);
	sum = (sum & UINT16_MAX) + (sum >> 16);
	return (uint16_t)(sum + (sum >> 16));
}

/* Returns the unfolded sum of @len @bytes, where @len is a multiple of PV_CACHE_LINE. */
uint64_t pv_checksum_sum_lines(const uint8_t *bytes, size_t len);

/* Returns the unfolded sum of @len @bytes. */
PV_INLINE uint64_t pv_checksum_sum(const void *bytes, size_t len)
{
	size_t at = len - len % PV_CACHE_LINE;
	uint64_t sum = at != 0 ? pv_checksum_sum_lines(bytes, at) : 0;

	for (; at + 4 <= len; at += 4)
		sum += pv_load((const uint8_t *)bytes + at, 4);
	return sum + pv_load((const uint8_t *)bytes + at, len - at);
}

/* Returns the sum of a pseudo-header. @addresses holds the source and then the destination. */
PV_INLINE uint64_t pv_checksum_pseudo(const uint8_t *addresses, size_t address_len,
				      uint8_t protocol, size_t len)
{
	return pv_checksum_sum(addresses, 2 * address_len) + ((uint64_t)protocol << 8) +
	       __builtin_bswap16((uint16_t)len);
}

/* Returns whether @sum, which includes the checksum field, is that of intact data. */
PV_INLINE bool pv_checksum_is_right(uint64_t sum)
{
	return pv_checksum_fold(sum) == UINT16_MAX;
}

/* Returns whether a complete IP header has a right checksum. IPv6 has none, and always passes. */
PV_INLINE bool pv_ip_header_is_intact(const uint8_t *bytes, const struct pv_ip *ip)
{
	return ip->address_len == PV_IPV6_LEN ||
	       pv_checksum_is_right(pv_checksum_sum(bytes, ip->header_len));
}

/* Sets the checksum @field inside the @len @bytes. @sum is that of the pseudo-header, or 0. */
PV_INLINE void pv_checksum_set(uint8_t field[2], const void *bytes, size_t len, uint64_t sum)
{
	pv_store(field, 0, 2);
	pv_store(field, (uint16_t)~pv_checksum_fold(sum + pv_checksum_sum(bytes, len)), 2);
}

/* Computes and sets the checksum of an IPv4 header, including its options. */
PV_INLINE void pv_ipv4_set_checksum(struct pv_ipv4 *ip)
{
	pv_checksum_set(ip->checksum, ip, (size_t)(ip->version_ihl & 0x0f) * 4, 0);
}

/*
 * Sets the checksum of the UDP header that directly follows @ip, and whose length is set. A result
 * of 0 is sent as all ones, since 0 means that there is no checksum.
 */
PV_INLINE void pv_udp6_set_checksum(struct pv_ipv6 *ip)
{
	struct pv_udp *udp = (struct pv_udp *)(ip + 1);
	const size_t len = pv_get16(&udp->len);

	pv_checksum_set(udp->checksum, udp, len,
			pv_checksum_pseudo(ip->source, PV_IPV6_LEN, IPPROTO_UDP, len));
	if (pv_load(udp->checksum, 2) == 0)
		pv_store(udp->checksum, UINT16_MAX, 2);
}
