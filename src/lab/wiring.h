/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How a topology is wired in Linux: the names of its ports, interfaces and namespaces, and the list
 * from which scripts/netlab builds it. docs/reference/topology.md describes the list.
 */
#pragma once

#include <stdio.h>

#include "lab/topology.h"

/* One of a node's ports. */
struct pv_lab_port {
	char name[PV_NAME_SIZE];
	char interface[PV_NAME_SIZE];
};

/* Returns true if @node has more links than ports, so that they all share one. */
bool pv_wiring_shares_port(const struct pv_topo_node *node);

/* Returns the port that leads from @node to its @neighbor, or to its LAN if that is NULL. */
struct pv_lab_port pv_wiring_port(const struct pv_topology *topology,
				  const struct pv_topo_node *node,
				  const struct pv_topo_neighbor *neighbor);

/* Returns the name of a firewall's @side, which the ports and interfaces on that side have too. */
const char *pv_wiring_side_name(enum pv_firewall_side side);

/* Returns the address, in @encapsulation, that @node has on the link to its @neighbor. */
struct pv_address pv_wiring_address(const struct pv_topology *topology,
				    const struct pv_topo_node *node,
				    const struct pv_topo_neighbor *neighbor,
				    enum pv_encapsulation encapsulation);

/* Prints the list for scripts/netlab. Returns 0 or -ENOMEM. */
PV_MUST_CHECK int pv_wiring_print(FILE *out, const struct pv_topology *topology);
