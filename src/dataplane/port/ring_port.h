/* SPDX-License-Identifier: BSD-3-Clause */
/* A DPDK port whose wire is a pair of rings, with this process at the other end. */
#pragma once

#include <rte_ring.h>

#include "dataplane/net/port.h"

#define PV_RING_PORT_FRAMES 2047

struct pv_ring_port {
	struct pv_port port;
	struct rte_ring *in;  /* put frames here for the port to receive */
	struct rte_ring *out; /* what the port has sent */
};

/* Creates and starts the port. Call pv_ring_port_close() even if that fails. */
PV_MUST_CHECK int pv_ring_port_open(struct pv_ring_port *ring_port, struct rte_mempool *pool,
				    struct pv_error *error);

/* Closes the port and frees its rings. Does nothing if @ring_port is all zeros. */
void pv_ring_port_close(struct pv_ring_port *ring_port);
