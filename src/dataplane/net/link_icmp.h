/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the ICMP errors in which an IP router inside a link says that a packet was too big. */
#pragma once

#include "dataplane/net/underlay.h"

/*
 * Returns the link that a frame from @port is such an error about, and sets @mtu to its claim.
 * Returns NULL for any other frame, and for an error that contradicts itself or the link.
 */
struct pv_link *pv_link_icmp_read(struct pv_underlay *underlay, int port,
				  const struct pv_packet *frame, uint16_t *mtu);
