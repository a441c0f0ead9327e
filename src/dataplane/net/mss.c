/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds and rewrites the MSS option of a TCP SYN. */
#include "dataplane/net/mss.h"

#define OFFSET_AT 12 /* the header's length is in the high four bits */

/* Returns the offset of the first MSS option's value in a TCP header, or 0 if there is none. */
static size_t find_mss(const uint8_t *tcp, size_t header_len)
{
	size_t at = sizeof(struct tcphdr);

	while (at + TCPOLEN_MAXSEG <= header_len && tcp[at] != TCPOPT_EOL) {
		if (tcp[at] == TCPOPT_MAXSEG && tcp[at + 1] == TCPOLEN_MAXSEG)
			return at + 2;
		if (tcp[at] != TCPOPT_NOP && tcp[at + 1] < 2)
			break;
		at += tcp[at] == TCPOPT_NOP ? 1 : tcp[at + 1];
	}
	return 0;
}

void pv_mss_clamp(uint8_t *bytes, const struct pv_ip *ip, size_t mtu)
{
	/* RFC 6691: an MSS allows for the fixed headers alone. */
	const size_t limit =
		mtu - sizeof(struct tcphdr) -
		(ip->address_len == PV_IPV6_LEN ? sizeof(struct pv_ipv6) : sizeof(struct pv_ipv4));
	const struct pv_upper upper = pv_ip_upper((struct pv_span){ bytes, ip->len }, ip);
	uint8_t *tcp, *checksum;
	size_t len, header_len, at;
	uint64_t sum;

	if (upper.protocol != IPPROTO_TCP || upper.at + sizeof(struct tcphdr) > ip->len)
		return;
	tcp = bytes + upper.at;
	len = ip->len - upper.at;
	if (!(tcp[PV_TCP_FLAGS_AT] & TH_SYN))
		return;
	header_len = PV_MIN((size_t)(tcp[OFFSET_AT] >> 4) * 4, len);
	at = find_mss(tcp, header_len);
	if (at == 0 || pv_get16((const pv_be16 *)(tcp + at)) <= limit)
		return;
	/* The header keeps its sum, so a checksum that was wrong stays wrong. */
	checksum = tcp + offsetof(struct tcphdr, check);
	sum = pv_checksum_fold(pv_checksum_sum(tcp, header_len));
	pv_put16((pv_be16 *)(tcp + at), (uint16_t)limit);
	pv_checksum_set(checksum, tcp, header_len, (uint16_t)~sum);
}
