/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Does the work that Linux leaves to a NIC, for frames that reach a node without passing one: it
 * finishes checksums, and cuts the long frames of TSO, UDP GSO and GRO into segments. A
 * virtio_net_hdr, in the host's byte order, says what is left to do.
 */
#pragma once

#include <linux/virtio_net.h>

#include "dataplane/net/inet.h"

/* The longest frame that can be cut: a whole IPv6 packet behind a VLAN tag. */
#define PV_OFFLOAD_MAX_LEN (PV_MAX_ETHER_LEN + sizeof(struct pv_ipv6) + UINT16_MAX)

/* Linux has passed on UDP GSO since 6.2, and older headers lack the name. */
#define PV_GSO_UDP_L4 5

/* A long frame that is being cut. All positions count from the start of the frame. */
struct pv_segmenter {
	const uint8_t *frame;
	size_t len;
	size_t next; /* where the next segment's payload starts; @len after the last */
	size_t headers_len;
	size_t segment_len; /* the payload of each segment but the last */
	size_t ip;	    /* the IP header of the TCP or UDP packet */
	size_t transport;
	size_t outer_ip; /* the same as @ip, unless the packet is in a tunnel */
	size_t tunnel;	 /* what follows the outer IP header */
	uint64_t pseudo; /* the sum of the pseudo-header, without its length */
	uint8_t tunnel_protocol;
	bool tcp;
	bool unsummed;	/* it is UDP that was sent without a checksum */
	bool cwr_first; /* TCP's CWR flag belongs to the first segment alone */
};

/* Finishes the checksum of @frame if @todo asks for that, and if it lies inside the frame. */
void pv_offload_finish(uint8_t *frame, size_t len, const struct virtio_net_hdr *todo);

/*
 * Finishes the TCP or UDP checksum of a frame that came without a virtio_net_hdr, if the field
 * holds exactly the sum of the pseudo-header, as Linux leaves it. Any other frame stays as it is.
 */
void pv_offload_finish_by_guess(uint8_t *frame, size_t len);

/*
 * Prepares to cut @frame, which must stay in place until the last segment is made. Returns false,
 * and leaves no segments to make, if the frame is malformed or of a kind that cannot be cut.
 */
PV_MUST_CHECK bool pv_segmenter_start(struct pv_segmenter *segmenter, const uint8_t *frame,
				      size_t len, const struct virtio_net_hdr *todo);

PV_INLINE bool pv_segmenter_has_more(const struct pv_segmenter *segmenter)
{
	return segmenter->next < segmenter->len;
}

/*
 * Writes the next segment to @out, and returns its length. A segment that is longer than @room is
 * cut off there, and its IP header tells its full length. @room must be at least 512.
 */
size_t pv_segmenter_next(struct pv_segmenter *s, uint8_t *out, size_t room);
