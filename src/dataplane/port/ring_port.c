/* SPDX-License-Identifier: BSD-3-Clause */
/* Creates a port of DPDK's ring driver, for traffic that stays inside the process. */
#include <rte_errno.h>
#include <rte_eth_ring.h>

#include "dataplane/port/ethdev.h"
#include "dataplane/port/ring_port.h"
#include "network/link.h"

static unsigned int serial; /* makes the names of the rings unique */

static struct rte_ring *new_ring(void)
{
	char name[RTE_RING_NAMESIZE];

	snprintf(name, sizeof(name), "pv_ring%u", serial++);
	return rte_ring_create(name, PV_RING_PORT_FRAMES + 1, SOCKET_ID_ANY,
			       RING_F_SP_ENQ | RING_F_SC_DEQ);
}

int pv_ring_port_open(struct pv_ring_port *ring_port, struct rte_mempool *pool,
		      struct pv_error *error)
{
	struct pv_port *port = &ring_port->port;
	int id = -1;

	*ring_port = (struct pv_ring_port){ .in = new_ring(), .out = new_ring() };
	if (ring_port->in != NULL && ring_port->out != NULL)
		id = rte_eth_from_rings(ring_port->in->name, &ring_port->in, 1, &ring_port->out, 1,
					rte_socket_id());
	if (id < 0)
		return pv_fail(error, ENOMEM, "cannot make a ring port: %s",
			       rte_strerror(rte_errno));
	port->id = port->devices[0] = (uint16_t)id;
	port->n_devices = port->n_queues = port->n_tx_queues = 1;
	return pv_ethdev_start(port, (struct pv_port_needs){ .mtu = PV_MAX_LINK_MTU }, pool, error);
}

void pv_ring_port_close(struct pv_ring_port *ring_port)
{
	if (ring_port->port.transmit != NULL)
		pv_ethdev_close(&ring_port->port);
	rte_ring_free(ring_port->in);
	rte_ring_free(ring_port->out);
	*ring_port = (struct pv_ring_port){ 0 };
}
