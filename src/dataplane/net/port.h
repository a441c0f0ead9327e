/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Declares the port through which a worker receives and transmits frames, which is a DPDK device,
 * a Linux interface or a capture file, and the helpers for mbufs and pools. A frame is an mbuf.
 */
#pragma once

#include <rte_ether.h>
#include <rte_mbuf.h>
#include <rte_spinlock.h>

#include "util/address.h"
#include "util/bytes.h"
#include "util/error.h"

#define PV_MAX_PORT_DEVICES 16U

/* The most that a frame has beside its MTU: the Ethernet header, two VLAN tags and the CRC. */
#define PV_FRAME_OVERHEAD (RTE_ETHER_HDR_LEN + 2 * RTE_VLAN_HLEN + RTE_ETHER_CRC_LEN)

/* What a node asks of a port. The port may give less. */
struct pv_port_needs {
	unsigned int mtu;
	uint16_t queues;
	bool udp_checksums;
	bool is_lan; /* it sends to hosts, so it may join TCP segments */
};

struct pv_port {
	/* These work like rte_eth_rx_burst() and rte_eth_tx_burst(). @receive may be NULL. */
	uint16_t (*receive)(struct pv_port *port, struct rte_mbuf **frames, uint16_t n);
	uint16_t (*transmit)(struct pv_port *port, struct rte_mbuf **frames, uint16_t n);
	struct pv_mac mac;
	unsigned int mtu;
	bool sums_udp; /* it finishes the UDP checksums of frames that ask for that */
	bool spread;   /* what it receives must be spread over the workers in software */

	/* The controller thread writes these two, and also @mac and @mtu if Linux changes them. */
	bool down;	 /* such a port takes no frames */
	uint64_t missed; /* the frames that it lost before a worker could receive them */

	/* The remaining fields are for a live port. Each worker has a copy with its own queue. */
	struct pv_socket_port *sockets; /* NULL unless it is a socket port */
	const char *trouble;		/* what the operator has to mend, or ""; for the status */
	unsigned int if_index;		/* the Linux interface that it was opened on, or 0 */
	unsigned int max_mtu;		/* the most that it can take if its interface allows */
	bool guesses_checksums;		/* frames come with unfinished checksums, and unmarked */
	uint16_t id;
	uint16_t queue;
	rte_spinlock_t *lock; /* if workers share a queue for sending */
	/* A worker that receives from several queues polls those that are queue_stride apart. */
	uint16_t next_queue;
	uint16_t queue_stride;
	uint16_t n_queues;
	uint16_t n_tx_queues;
	/* DPDK's port ids. Only AF_XDP has several, since each of its queues is a device. */
	uint16_t devices[PV_MAX_PORT_DEVICES];
	uint16_t n_devices;
	uint64_t max_sleep_ns; /* a worker that sleeps longer may find its queue overflowed */
	/* Until then the worker's socket ports wait for full bursts; NULL if they never do. */
	uint64_t *gather_until_ns;
	uint64_t missed_reading; /* the driver's own count, when it was last read */
};

/* Returns a locally administered MAC address with a node's @id, for captures and labs. */
PV_INLINE struct pv_mac pv_mac_of_id(uint32_t id)
{
	struct pv_mac mac = { { 0x02 } };

	pv_put32((pv_be32 *)&mac.bytes[2], id);
	return mac;
}

PV_INLINE bool pv_port_is_down(const struct pv_port *port)
{
	return __atomic_load_n(&port->down, __ATOMIC_RELAXED);
}

/* Returns the receive queue that the worker is to read now, and moves on to its next one. */
PV_INLINE unsigned int pv_port_take_turn(struct pv_port *port)
{
	const unsigned int queue = port->next_queue, next = queue + port->queue_stride;

	port->next_queue = (uint16_t)(next < port->n_queues ? next : next % port->queue_stride);
	return queue;
}

/* Returns the drop reason for a frame that @port did not take. */
PV_INLINE enum pv_verdict pv_port_refusal(const struct pv_port *port)
{
	return pv_port_is_down(port) ? PV_DROP_LINK_DOWN : PV_DROP_TX_FULL;
}

/* The longest frame that one buffer can hold. */
#define PV_MAX_FRAME_LEN (UINT16_MAX - RTE_PKTMBUF_HEADROOM)

/* Returns the size of a buffer that holds a frame of @frame_len bytes and its headroom. */
PV_INLINE uint16_t pv_frame_room(size_t frame_len)
{
	const size_t len = PV_MAX(frame_len, RTE_MBUF_DEFAULT_DATAROOM);

	return (uint16_t)(RTE_PKTMBUF_HEADROOM + PV_MIN(len, PV_MAX_FRAME_LEN));
}

/* A thread's cache can keep this many frames from other threads, so a pool has as many extra. */
#define PV_POOL_SLACK 256U

/* Makes a pool of @count frames of @frame_len bytes on the NUMA node @socket, or returns NULL. */
struct rte_mempool *pv_pool_new_on(int socket, unsigned int count, size_t frame_len,
				   struct pv_error *error);

/* Works like pv_pool_new_on(), on the calling thread's NUMA node. */
struct rte_mempool *pv_pool_new(unsigned int count, size_t frame_len, struct pv_error *error);

/* Copies @bytes into an empty frame that has room for them. */
void pv_frame_fill(struct rte_mbuf *frame, const void *bytes, size_t len);

/* Returns a new frame with a copy of @bytes, or NULL if the pool has no buffer that holds them. */
struct rte_mbuf *pv_frame_new(struct rte_mempool *pool, const void *bytes, size_t len);

/*
 * Fills in @packet from @frame, which it makes contiguous. Returns false if the frame is too long
 * for one buffer.
 */
PV_INLINE PV_MUST_CHECK bool pv_frame_describe(struct rte_mbuf *frame, struct pv_packet *packet)
{
	bool whole = rte_pktmbuf_linearize(frame) == 0;

	*packet = (struct pv_packet){
		.data = rte_pktmbuf_mtod(frame, uint8_t *),
		.buffer = frame,
		.len = frame->data_len,
		.headroom = frame->data_off,
		.tailroom = (uint16_t)(frame->buf_len - frame->data_off - frame->data_len),
	};
	return whole;
}

/*
 * Returns whether the port vouches for a frame's UDP checksum. CKSUM_NONE marks a frame from a
 * virtual machine on the same host, whose checksum nobody has had to finish.
 */
PV_INLINE bool pv_frame_is_summed(const struct rte_mbuf *frame)
{
	const uint64_t state = frame->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_MASK;

	return state == RTE_MBUF_F_RX_L4_CKSUM_GOOD || state == RTE_MBUF_F_RX_L4_CKSUM_NONE;
}

/* Sets the offset and length of the packet's frame to the packet's bytes, and returns the frame. */
PV_INLINE struct rte_mbuf *pv_frame_finish(const struct pv_packet *packet)
{
	struct rte_mbuf *frame = packet->buffer;

	frame->data_off = packet->headroom;
	frame->data_len = (uint16_t)packet->len;
	frame->pkt_len = packet->len;
	return frame;
}
