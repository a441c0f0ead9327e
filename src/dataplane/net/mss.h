/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps TCP's segments within a path, for hosts whose firewalls drop ICMP. */
#pragma once

#include "dataplane/net/inet.h"

/* Lowers the MSS that a SYN offers to what fits @mtu. All of the TCP packet at @bytes is there. */
void pv_mss_clamp(uint8_t *bytes, const struct pv_ip *ip, size_t mtu);
