/* SPDX-License-Identifier: BSD-3-Clause */
/* DPDK ports of any driver, with a pair of queues for each worker where they can. */
#pragma once

#include <rte_ether.h>

#include "dataplane/net/port.h"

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
};

/* What the port then asks of its pool. */
struct pv_port_demand {
	size_t frame_len; /* that a buffer must hold */
	size_t max_frame_len;
	unsigned int queues; /* at most */
};

/* ethdev_probe.c. This needs no running DPDK. */
struct pv_port_demand pv_ethdev_demand(const char *device, struct pv_port_needs needs);

/* Finds or creates the port that @device names, and chooses its number of queues. */
PV_MUST_CHECK int pv_ethdev_probe(struct pv_port *port, const char *device,
				  struct pv_port_needs needs, struct pv_error *error);

/* In the place of probing, for a device with one pair of queues that the caller has made. */
static inline void pv_ethdev_adopt(struct pv_port *port, uint16_t id)
{
	port->id = port->devices[0] = id;
	port->n_devices = port->n_queues = port->n_tx_queues = 1;
}

/* ethdev.c. A started port may have a lower mtu than was asked for. */
PV_MUST_CHECK int pv_ethdev_start(struct pv_port *port, struct pv_port_needs needs,
				  struct rte_mempool *pool, struct pv_error *error);

/*
 * Makes a started port receive these multicast @groups. It fails if the NIC refuses the list. The
 * port then still asks for all multicast, but a virtual function may not get that.
 */
PV_MUST_CHECK int pv_ethdev_join(const struct pv_port *port, struct rte_ether_addr *groups,
				 unsigned int count, struct pv_error *error);

/* The NUMA node whose memory is nearest to the port. */
int pv_ethdev_socket(const struct pv_port *port);

/* Asks the kernel if the port is on one of its interfaces, and else the driver. It may block. */
bool pv_ethdev_has_link(const struct pv_port *port);

/* Brings port->missed up to date, and returns it. It never goes down, whatever the driver says. */
uint64_t pv_ethdev_count_missed(struct pv_port *port);

void pv_ethdev_close(struct pv_port *port);

/*
 * ethdev_burst.c: the copy of a started port for worker @turn of @count. If the port has fewer
 * queues than that, workers share those for sending under @lock, and those for receiving as the
 * caller sees fit.
 */
struct pv_port pv_ethdev_share(const struct pv_port *port, unsigned int turn, unsigned int count,
			       rte_spinlock_t *lock);

/* ethdev_events.c: listens for the port's removal, and for the reset of any device. */
PV_MUST_CHECK int pv_ethdev_watch(uint16_t id);

/* Fails once a device has been reset or removed. It then passes no frames until DPDK restarts. */
PV_MUST_CHECK int pv_ethdev_check_health(struct pv_error *error);
