/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * One receive queue of a Linux interface: a packet socket with a ring. It yields the frames that a
 * wire would have carried, with their VLAN tags, finished checksums and no joined segments.
 */
#pragma once

#include "dataplane/net/port.h"

struct pv_packet_ring;

/*
 * Opens @count rings that share the frames of the interface @if_index by flow. Each has at least
 * @slots slots, for frames of @frame_len; longer frames cost a system call each. Returns 0, or a
 * negative errno with no ring open. It may block.
 */
PV_MUST_CHECK int pv_packet_rings_open(struct pv_packet_ring **rings, unsigned int count,
				       unsigned int if_index, size_t frame_len, unsigned int slots,
				       struct pv_error *error);

/* Closes and frees @ring, which may be NULL. It may block. */
void pv_packet_ring_close(struct pv_packet_ring *ring);

/*
 * Receives up to @n frames into buffers from @pool, and returns how many. A frame that is longer
 * than a buffer is cut off. Only one thread may call this for a ring.
 */
uint16_t pv_packet_ring_receive(struct pv_packet_ring *ring, struct rte_mempool *pool,
				struct rte_mbuf **frames, uint16_t n);

/* Returns whether at least @n frames wait in @ring, or the rest of a long frame does. */
bool pv_packet_ring_has(const struct pv_packet_ring *ring, uint16_t n);

struct pv_ring_losses {
	uint64_t overflowed; /* the ring or the socket's buffer had no room */
	uint64_t uncut;	     /* long frames that could not be cut into segments */
};

/* Adds to @losses what @ring has lost since the last call. The worker may run meanwhile. */
void pv_packet_ring_collect(struct pv_packet_ring *ring, struct pv_ring_losses *losses);

/* Gives a socket's buffer, SO_RCVBUF or SO_SNDBUF, room for a burst, as far as Linux allows. */
void pv_socket_enlarge(int fd, int buffer);
