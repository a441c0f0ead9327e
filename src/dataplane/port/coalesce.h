/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Joins consecutive TCP segments into one long frame, which makes one trip through Linux instead of
 * many. It joins only segments that TSO or GSO makes again, byte for byte, from the long frame.
 *
 * The frames of links are never joined. UDP GSO would give each of them an IPv4 id and a UDP
 * checksum, where the wire format has zeros.
 */
#pragma once

#include <linux/virtio_net.h>
#include <sys/uio.h>

#include "dataplane/net/inet.h"

/* Shorter segments are not joined, so that no sender can ask a NIC for TSO with a tiny MSS. */
#define PV_COALESCE_MIN_PAYLOAD_LEN 256U

#define PV_TCP_MAX_HEADER_LEN 60U

/* What a packet socket takes in front of the segments' payloads. */
struct pv_coalesced {
	struct virtio_net_hdr todo;
	uint8_t headers[sizeof(struct pv_ether) + sizeof(struct pv_ipv6) + PV_TCP_MAX_HEADER_LEN];
};

_Static_assert(offsetof(struct pv_coalesced, headers) == sizeof(struct virtio_net_hdr),
	       "the two are sent as one piece");

/*
 * Returns how many of the @n @frames, counting from the first, can be sent as one to an interface
 * with @mtu. If that is more than 1, the long frame is the first out->todo.hdr_len bytes of
 * out->headers, and then what follows as many bytes in each of those frames. It changes no frame.
 */
unsigned int pv_coalesce(const struct iovec *frames, unsigned int n, size_t mtu,
			 struct pv_coalesced *out);
