/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints the configuration files of a topology. */
#pragma once

#include <stdio.h>

#include "lab/topology.h"

/* Prints the network file. @keys has the public key of each node. */
void pv_lab_print_network(FILE *out, const struct pv_topology *topology,
			  const struct pv_public_key *keys);

/* Prints the file of node @index. */
void pv_lab_print_node(FILE *out, const struct pv_topology *topology, uint32_t index);
