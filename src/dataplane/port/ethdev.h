/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * DPDK ports of any driver, with a pair of queues for each worker where the device allows it. A
 * port is probed, started with a pool, and then copied for each worker with pv_ethdev_share().
 */
#pragma once

#include "dataplane/net/port.h"

/* The buffers that a started port can hold in each queue. */
#define PV_ETHDEV_RX_DESCRIPTORS 2048
#define PV_ETHDEV_TX_DESCRIPTORS 1024

/* What a port asks of its pool. */
struct pv_port_demand {
	size_t frame_len;     /* that a buffer must hold */
	size_t max_frame_len; /* the most that the driver lets a buffer hold */
	unsigned int queues;  /* the most that the port will open */
};

/* Works out what the port of @device will ask of its pool. DPDK need not be running. */
struct pv_port_demand pv_ethdev_demand(const char *device, struct pv_port_needs needs);

/* Finds or creates the port that @device names, and chooses its number of queues. */
PV_MUST_CHECK int pv_ethdev_probe(struct pv_port *port, const char *device,
				  struct pv_port_needs needs, struct pv_error *error);

/*
 * Configures and starts a probed port, which receives into @pool. port->mtu may then be lower than
 * needs.mtu. Returns 0 or a negative errno.
 */
PV_MUST_CHECK int pv_ethdev_start(struct pv_port *port, struct pv_port_needs needs,
				  struct rte_mempool *pool, struct pv_error *error);

/*
 * Makes a started port receive these multicast @groups. It fails if the NIC refuses the list. The
 * port then still asks for all multicast, but a virtual function may not get that.
 */
PV_MUST_CHECK int pv_ethdev_join(const struct pv_port *port, struct rte_ether_addr *groups,
				 unsigned int count, struct pv_error *error);

/* Returns the NUMA node of the port, or that of the calling thread if the port has none. */
int pv_ethdev_socket(const struct pv_port *port);

/*
 * Returns true if the link is up. It asks the kernel if the port is on a kernel interface, and
 * otherwise the driver. It may block.
 */
bool pv_ethdev_has_link(const struct pv_port *port);

/* Updates port->missed and returns it. The count never goes down, whatever the driver says. */
uint64_t pv_ethdev_count_missed(struct pv_port *port);

/* Stops and closes all devices of the port. */
void pv_ethdev_close(struct pv_port *port);

/*
 * Returns the copy of a started port for worker @turn of @count, with that worker's queues. If the
 * port has fewer queues than workers, they share the transmit queues under @lock. The caller must
 * then see to it that only one worker receives from each queue.
 */
struct pv_port pv_ethdev_share(const struct pv_port *port, unsigned int turn, unsigned int count,
			       rte_spinlock_t *lock);

/* Registers for the removal of device @id, and for the reset or failure of any device. */
PV_MUST_CHECK int pv_ethdev_watch(uint16_t id);

/*
 * Fails with -ENODEV once a device has been reset or removed. Such a device passes no frames until
 * DPDK restarts.
 */
PV_MUST_CHECK int pv_ethdev_check_health(struct pv_error *error);
