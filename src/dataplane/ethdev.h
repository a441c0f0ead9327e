/* SPDX-License-Identifier: BSD-3-Clause */
/* DPDK ports of any driver, with a pair of queues for each worker where they can. */
#pragma once

#include <rte_ether.h>

#include "port.h"

/* The buffers that a started port can hold in each queue. */
#define PV_ETHDEV_RX_DESCRIPTORS 2048
#define PV_ETHDEV_TX_DESCRIPTORS 1024

/* The most that a frame has beside its MTU: the Ethernet header, two VLAN tags and the CRC. */
#define PV_FRAME_OVERHEAD (RTE_ETHER_HDR_LEN + 2 * RTE_VLAN_HLEN + RTE_ETHER_CRC_LEN)

/* What a node would like of a port. */
struct pv_port_needs {
	unsigned int mtu;
	uint16_t queues;
	bool udp_checksums;
	bool multicast; /* for neighbor discovery */
};

/*
 * Finds or creates the port that the device arguments @device name. Raises
 * @frame_len to what its buffers must hold.
 */
PV_MUST_CHECK int pv_ethdev_probe(struct pv_port *port, const char *device,
				  struct pv_port_needs needs, size_t *frame_len,
				  struct pv_error *error);

/* Starts the port with the id port->id. It may end up with a lower mtu and fewer queues. */
PV_MUST_CHECK int pv_ethdev_start(struct pv_port *port, struct pv_port_needs needs,
				  struct rte_mempool *pool, struct pv_error *error);

/* The NUMA node whose memory is nearest to the port. */
int pv_ethdev_socket(const struct pv_port *port);

/* Asks the kernel if the port is on one of its interfaces, and else the driver. It may block. */
bool pv_ethdev_has_link(const struct pv_port *port);

/* The frames that the port lost before the worker could receive them, as far as it knows. */
uint64_t pv_ethdev_missed(const struct pv_port *port);

void pv_ethdev_close(struct pv_port *port);
