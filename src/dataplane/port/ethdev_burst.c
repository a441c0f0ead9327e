/* SPDX-License-Identifier: BSD-3-Clause */
/* A worker's copy of a DPDK port: which queues it has, and how it receives and sends on them. */
#include <rte_ethdev.h>

#include "dataplane/port/ethdev.h"
#include "dataplane/port/offload.h"

_Static_assert(PV_BURST % 8 == 0, "vector drivers receive in steps of 4 or 8");

/*
 * Returns the DPDK port id behind @queue. A port's queues are either those of its one device, or
 * the first queue of each of its devices.
 */
static uint16_t device_of(const struct pv_port *port, unsigned int queue)
{
	return port->devices[port->n_devices > 1 ? queue : 0];
}

/* Returns the index that @queue has within its device. */
static uint16_t index_of(const struct pv_port *port, unsigned int queue)
{
	return (uint16_t)(port->n_devices > 1 ? 0 : queue);
}

static uint16_t receive(struct pv_port *port, struct rte_mbuf **frames, uint16_t n)
{
	return rte_eth_rx_burst(port->id, port->queue, frames, n);
}

/*
 * Receives from a worker's several queues. It starts after the queue that it read last, so that a
 * busy queue starves no other.
 */
static uint16_t receive_in_turn(struct pv_port *port, struct rte_mbuf **frames, uint16_t n)
{
	const uint16_t start = port->next_queue;
	uint16_t count = 0;

	do {
		const unsigned int queue = pv_port_take_turn(port);

		count += rte_eth_rx_burst(device_of(port, queue), index_of(port, queue),
					  frames + count, n - count);
	} while (count < n && port->next_queue != start);
	return count;
}

/* Receives like receive_in_turn(), and finishes the checksums that look unfinished. */
static uint16_t receive_and_finish(struct pv_port *port, struct rte_mbuf **frames, uint16_t n)
{
	n = receive_in_turn(port, frames, n);
	for (uint16_t i = 0; i < n; i++)
		pv_offload_finish_by_guess(rte_pktmbuf_mtod(frames[i], uint8_t *),
					   frames[i]->data_len);
	return n;
}

/* Computes in software the checksum that @frame asked of its port: always UDP over IPv6. */
static void finish_checksum(struct rte_mbuf *frame)
{
	if ((frame->ol_flags & RTE_MBUF_F_TX_UDP_CKSUM) == 0)
		return;
	frame->ol_flags &= ~(RTE_MBUF_F_TX_IPV6 | RTE_MBUF_F_TX_UDP_CKSUM);
	pv_udp6_set_checksum(rte_pktmbuf_mtod_offset(frame, struct pv_ipv6 *, frame->l2_len));
}

/*
 * Has the driver prepare the frames that ask for an offload, since only it knows what its NIC
 * needs. The driver may refuse an offload that it has advertised, and software then steps in: ENA's
 * offers UDP checksums even if the NIC has them only for IPv4.
 */
static void prepare_offloads(const struct pv_port *port, struct rte_mbuf **frames, uint16_t n)
{
	for (uint16_t at = 0; at < n;) {
		at += rte_eth_tx_prepare(port->id, port->queue, frames + at, n - at);
		if (at < n)
			finish_checksum(frames[at++]);
	}
}

static uint16_t transmit(struct pv_port *port, struct rte_mbuf **frames, uint16_t n)
{
	if (pv_port_is_down(port))
		return 0;
	if (port->lock != NULL)
		rte_spinlock_lock(port->lock);
	if (port->sums_udp)
		prepare_offloads(port, frames, n);
	n = rte_eth_tx_burst(port->id, port->queue, frames, n);
	if (port->lock != NULL)
		rte_spinlock_unlock(port->lock);
	return n;
}

struct pv_port pv_ethdev_share(const struct pv_port *port, unsigned int turn, unsigned int count,
			       rte_spinlock_t *lock)
{
	const unsigned int receiving = turn % port->n_queues, sending = turn % port->n_tx_queues;
	struct pv_port copy = *port;

	copy.id = device_of(port, sending);
	copy.queue = index_of(port, sending);
	copy.lock = port->n_tx_queues < count ? lock : NULL;
	copy.transmit = transmit;
	copy.next_queue = (uint16_t)receiving;
	copy.queue_stride = (uint16_t)count;
	copy.receive = receiving == sending && receiving + count >= port->n_queues
			       ? receive
			       : receive_in_turn;
	if (port->guesses_checksums)
		copy.receive = receive_and_finish;
	return copy;
}
