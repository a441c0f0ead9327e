/* SPDX-License-Identifier: BSD-3-Clause */
/* Clamps TCP's maximum segment size to a path's MTU, for hosts whose firewalls drop ICMP. */
#pragma once

#include <netinet/tcp.h>

#include "dataplane/net/inet.h"

#define PV_TCP_FLAGS_AT 13

/* Returns false if the complete packet at @bytes is plainly no SYN, so that it needs no clamp. */
PV_INLINE bool pv_mss_may_apply(const uint8_t *bytes, const struct pv_ip *ip)
{
	if (ip->protocol == IPPROTO_TCP)
		return ip->len >= ip->header_len + sizeof(struct tcphdr) &&
		       (bytes[ip->header_len + PV_TCP_FLAGS_AT] & TH_SYN);
	return ip->address_len == PV_IPV6_LEN &&
	       (ip->protocol == IPPROTO_HOPOPTS || ip->protocol == IPPROTO_ROUTING ||
		ip->protocol == IPPROTO_DSTOPTS);
}

/* Lowers the MSS that a SYN offers to what fits @mtu. The IP packet at @bytes must be complete. */
void pv_mss_clamp(uint8_t *bytes, const struct pv_ip *ip, size_t mtu);
