/* SPDX-License-Identifier: BSD-3-Clause */
/* Clamps TCP's maximum segment size to a path's MTU, for hosts whose firewalls drop ICMP. */
#pragma once

#include "dataplane/net/inet.h"

/* Lowers the MSS that a SYN offers to what fits @mtu. The IP packet at @bytes must be complete. */
void pv_mss_clamp(uint8_t *bytes, const struct pv_ip *ip, size_t mtu);
