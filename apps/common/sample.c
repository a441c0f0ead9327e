/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes the IPv4 or IPv6 header and the UDP header of a synthetic packet. */
#include <netinet/ip6.h>
#include <rte_udp.h>

#include "apps/common/sample.h"
#include "dataplane/net/underlay.h"

#define TTL 64
#define DISCARD_PORT 9

void pv_sample_headers(uint8_t *packet, size_t len, bool ipv6, uint16_t network, uint16_t port)
{
	size_t ip_len = ipv6 ? sizeof(struct ip6_hdr) : sizeof(struct rte_ipv4_hdr);
	const struct rte_udp_hdr udp = {
		.src_port = rte_cpu_to_be_16(port),
		.dst_port = RTE_BE16(DISCARD_PORT),
		.dgram_len = rte_cpu_to_be_16((uint16_t)(len - ip_len)),
	};

	if (ipv6) {
		struct ip6_hdr ip = {
			.ip6_src.s6_addr = { 0x20, 0x01, 0x0d, 0xb8, [15] = 1 },
			.ip6_dst.s6_addr = { 0x20, 0x01, 0x0d, 0xb8, [15] = 2 },
		};

		ip.ip6_vfc = 6 << 4;
		ip.ip6_plen = udp.dgram_len;
		ip.ip6_nxt = IPPROTO_UDP;
		ip.ip6_hlim = TTL;
		memcpy(packet, &ip, sizeof(ip));
	} else {
		struct rte_ipv4_hdr ip = {
			.version_ihl = RTE_IPV4_VHL_DEF,
			.total_length = rte_cpu_to_be_16((uint16_t)len),
			.time_to_live = TTL,
			.next_proto_id = IPPROTO_UDP,
			.src_addr =
				rte_cpu_to_be_32(RTE_IPV4(10, 0, 0, 1) | (uint32_t)network << 8),
			.dst_addr =
				rte_cpu_to_be_32(RTE_IPV4(10, 0, 0, 2) | (uint32_t)network << 8),
		};

		memcpy(packet, &ip, sizeof(ip));
		pv_ipv4_set_checksum((struct pv_ipv4 *)packet);
	}
	memcpy(packet + ip_len, &udp, sizeof(udp));
}
