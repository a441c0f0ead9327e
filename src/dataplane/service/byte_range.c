/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the byte range of an IP packet, and hashes and compares ranges. */
#include <netinet/ip6.h>
#include <rte_tcp.h>

#include "dataplane/service/byte_range.h"

/* The key of a first fragment covers this much of its data, which is the least that it can have. */
#define FIRST_BYTES 8

#define TCP_FIELD(name) offsetof(struct rte_tcp_hdr, name)

/* Only the first or the last of coalesced segments has one of these flags. */
#define TCP_EDGE_FLAGS (RTE_TCP_CWR_FLAG | RTE_TCP_PSH_FLAG | RTE_TCP_FIN_FLAG)

/* Returns whether @a and @b have the same bytes from @from up to @end. */
PV_INLINE bool equal(const uint8_t *a, const uint8_t *b, size_t from, size_t end)
{
	return memcmp(a + from, b + from, end - from) == 0;
}

/* Makes @range the part of its packet from @data_at on. */
static void narrow(struct pv_byte_range *range, enum pv_byte_range_kind kind, size_t data_at)
{
	range->kind = (uint8_t)kind;
	range->data_len = (uint16_t)(range->data_at + range->data_len - data_at);
	range->data_at = (uint16_t)data_at;
}

/* Narrows a whole TCP packet to its data, unless it has none or a flag forbids coalescing. */
static void read_segment(struct pv_byte_range *range)
{
	const uint8_t *tcp = range->ip + range->header_len;
	size_t tcp_len;

	if (range->data_len <= sizeof(struct rte_tcp_hdr))
		return;
	tcp_len = (size_t)(tcp[TCP_FIELD(data_off)] >> 4) * 4;
	if (tcp_len < sizeof(struct rte_tcp_hdr) || tcp_len >= range->data_len ||
	    tcp[TCP_FIELD(tcp_flags)] & (RTE_TCP_SYN_FLAG | RTE_TCP_RST_FLAG | RTE_TCP_URG_FLAG))
		return;
	narrow(range, PV_RANGE_SEGMENT, range->header_len + tcp_len);
	range->start = pv_get32((const pv_be32 *)(tcp + TCP_FIELD(sent_seq)));
	range->last = tcp[TCP_FIELD(tcp_flags)] & RTE_TCP_FIN_FLAG;
}

/* Narrows a whole fragment to the data at @data_at, unless that is too short for its key. */
static bool read_fragment(struct pv_byte_range *range, size_t data_at, uint32_t offset, bool last)
{
	if ((size_t)range->data_at + range->data_len < data_at + (offset == 0 ? FIRST_BYTES : 1))
		return false;
	narrow(range, PV_RANGE_FRAGMENT, data_at);
	range->start = offset;
	range->last = last;
	if (!range->ipv6)
		range->id = pv_get16(&((const struct pv_ipv4 *)range->ip)->id);
	return true;
}

/* Reads a fragment header that directly follows IPv6's fixed header. */
static void read_ipv6_fragment(struct pv_byte_range *range)
{
	const uint8_t *header = range->ip + sizeof(struct pv_ipv6);
	uint16_t field;

	if (range->data_len < sizeof(struct ip6_frag))
		return;
	field = pv_get16((const pv_be16 *)(header + offsetof(struct ip6_frag, ip6f_offlg)));
	if (!read_fragment(range, sizeof(struct pv_ipv6) + sizeof(struct ip6_frag), field & ~7U,
			   !(field & 1)))
		return;
	range->protocol = header[offsetof(struct ip6_frag, ip6f_nxt)];
	range->id = (uint32_t)pv_load(header + offsetof(struct ip6_frag, ip6f_ident), 4);
}

struct pv_byte_range pv_byte_range_of(struct pv_span packet)
{
	const struct pv_ipv4 *ipv4 = (const struct pv_ipv4 *)packet.data;
	const struct pv_ipv6 *ipv6 = (const struct pv_ipv6 *)packet.data;
	const bool is_ipv6 = packet.data[0] >> 4 == 6;
	const uint16_t header_len =
		is_ipv6 ? sizeof(*ipv6) : (size_t)(ipv4->version_ihl & 0x0f) * 4;
	const uint16_t fragment = is_ipv6 ? 0 : pv_get16(&ipv4->fragment) & PV_IPV4_FRAGMENT;
	struct pv_byte_range range = {
		.ip = packet.data,
		.header_len = header_len,
		.data_at = header_len,
		.data_len = (uint16_t)(packet.len - header_len),
		.protocol = is_ipv6 ? ipv6->protocol : ipv4->protocol,
		.ttl = is_ipv6 ? ipv6->ttl : ipv4->ttl,
		.ipv6 = is_ipv6,
	};

	if (fragment != 0)
		read_fragment(&range, header_len, (fragment & RTE_IPV4_HDR_OFFSET_MASK) * 8U,
			      !(fragment & RTE_IPV4_HDR_MF_FLAG));
	else if (is_ipv6 && range.protocol == IPPROTO_FRAGMENT)
		read_ipv6_fragment(&range);
	else if (range.protocol == IPPROTO_TCP)
		read_segment(&range);
	return range;
}

bool pv_byte_range_as_datagram(struct pv_byte_range *range)
{
	const struct pv_ipv4 *ipv4 = (const struct pv_ipv4 *)range->ip;

	if (range->ipv6 ? ((const struct pv_ipv6 *)range->ip)->protocol == IPPROTO_FRAGMENT
			: (pv_get16(&ipv4->fragment) & PV_IPV4_FRAGMENT) != 0)
		return false;
	return read_fragment(range, range->header_len, 0, true);
}

uint64_t pv_addresses_hash(const uint8_t *ip, const uint64_t seed[2])
{
	uint64_t hash = 0;

	if (ip[0] >> 4 != 6)
		return pv_mix(pv_load(ip + offsetof(struct pv_ipv4, source), 8), seed);
	for (size_t at = offsetof(struct pv_ipv6, source); at < sizeof(struct pv_ipv6); at += 8)
		hash = pv_mix(hash + pv_load(ip + at, 8), seed);
	return hash;
}

/* Hashes @len @bytes. The products are independent, so the CPU computes several at a time. */
static uint64_t hash_bytes(const uint8_t *bytes, size_t len, const uint64_t seed[2])
{
	uint64_t sum = len, key = seed[0];
	size_t at = 0;

	for (; at + 16 <= len; at += 16, key += seed[1] | 1) {
		const __uint128_t product = (__uint128_t)(pv_load(bytes + at, 8) ^ key) *
					    (pv_load(bytes + at + 8, 8) ^ seed[1]);

		sum += (uint64_t)product ^ (uint64_t)(product >> 64);
	}
	for (; at < len; at += 8)
		sum = pv_mix(sum, seed) + pv_load(bytes + at, PV_MIN(len - at, 8));
	return sum;
}

uint64_t pv_byte_range_key(const struct pv_byte_range *range, uint32_t position, uint32_t id,
			   const uint64_t seed[2])
{
	const uint8_t *upper = range->ip + range->header_len;
	uint64_t hash = pv_addresses_hash(range->ip, seed) + range->kind + (range->protocol << 8);

	if (range->kind == PV_RANGE_SEGMENT)
		return pv_mix(pv_mix(hash, seed) + (pv_load(upper, 4) << 32 | position), seed);
	/* The first seven bytes of either IP header come before its TTL. */
	if (range->kind == PV_RANGE_WHOLE)
		return pv_mix(pv_mix(pv_mix(hash, seed) + pv_load(range->ip, 7), seed) +
				      hash_bytes(upper, range->data_len, seed),
			      seed);
	/* IPv6 loses the id when fragments are joined, so a first one is known by its data. */
	if (position == 0) {
		hash = pv_mix(hash, seed) + pv_load(range->ip + range->data_at, FIRST_BYTES);
		id = range->ipv6 ? 0 : id;
	}
	return pv_mix(pv_mix(hash, seed) + ((uint64_t)id << 32 | position), seed);
}

bool pv_byte_range_is_same(const struct pv_byte_range *sent, const struct pv_byte_range *back)
{
	const size_t len = (size_t)sent->data_at + sent->data_len;
	const size_t ttl_at =
		sent->ipv6 ? offsetof(struct pv_ipv6, ttl) : offsetof(struct pv_ipv4, ttl);
	const size_t source_at =
		sent->ipv6 ? offsetof(struct pv_ipv6, source) : offsetof(struct pv_ipv4, source);

	/* Between the TTL and the source, IPv4 has its protocol and its checksum. */
	return len == (size_t)back->data_at + back->data_len && back->ttl <= sent->ttl &&
	       sent->protocol == back->protocol && equal(sent->ip, back->ip, 0, ttl_at) &&
	       equal(sent->ip, back->ip, source_at, len);
}

/* Compares two IP headers, apart from the lengths, checksums and fields of fragmentation. */
static bool ip_headers_agree(const struct pv_byte_range *sent, const struct pv_byte_range *back)
{
	if (sent->ip[0] != back->ip[0] || sent->protocol != back->protocol || back->ttl > sent->ttl)
		return false;
	if (sent->ipv6)
		return equal(sent->ip, back->ip, 0, offsetof(struct pv_ipv6, payload_len)) &&
		       equal(sent->ip, back->ip, offsetof(struct pv_ipv6, source),
			     sent->header_len);
	return sent->id == back->id &&
	       equal(sent->ip, back->ip, 0, offsetof(struct pv_ipv4, len)) &&
	       equal(sent->ip, back->ip, offsetof(struct pv_ipv4, source), sent->header_len);
}

/* Compares two TCP headers, apart from the sequence numbers, checksums and TCP_EDGE_FLAGS. */
static bool tcp_headers_agree(const struct pv_byte_range *sent, const struct pv_byte_range *back)
{
	const uint8_t *a = sent->ip + sent->header_len, *b = back->ip + back->header_len;

	return equal(a, b, 0, TCP_FIELD(sent_seq)) &&
	       equal(a, b, TCP_FIELD(recv_ack), TCP_FIELD(tcp_flags)) &&
	       ((a[TCP_FIELD(tcp_flags)] ^ b[TCP_FIELD(tcp_flags)]) & ~TCP_EDGE_FLAGS) == 0 &&
	       equal(a, b, TCP_FIELD(rx_win), TCP_FIELD(cksum)) &&
	       equal(a, b, TCP_FIELD(tcp_urp), sent->data_at - sent->header_len);
}

bool pv_byte_range_agrees(const struct pv_byte_range *sent, size_t sent_at,
			  const struct pv_byte_range *back, size_t back_at)
{
	const size_t sent_left = sent->data_len - sent_at, back_left = back->data_len - back_at;
	const size_t len = PV_MIN(sent_left, back_left);

	if (sent->kind == PV_RANGE_WHOLE || sent->kind != back->kind ||
	    (uint32_t)(sent->start + sent_at) != (uint32_t)(back->start + back_at) ||
	    (sent->last && sent_left == len) != (back->last && back_left == len))
		return false;
	return ip_headers_agree(sent, back) &&
	       (sent->kind != PV_RANGE_SEGMENT || tcp_headers_agree(sent, back)) &&
	       memcmp(sent->ip + sent->data_at + sent_at, back->ip + back->data_at + back_at,
		      len) == 0;
}
