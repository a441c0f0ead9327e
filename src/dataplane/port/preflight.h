/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Checks whether this machine is ready for a node, without starting DPDK and without changing
 * anything. 'pvctl check --host' runs all checks. A node runs those of a port that has failed, to
 * name the cause.
 */
#pragma once

#include "config/config.h"
#include "dataplane/eal/devargs.h"
#include "dataplane/port/ethdev.h"
#include "dataplane/port/findings.h"

/* Checks the DPDK driver, the binding, the IOMMU and the firmware of one NIC of @device. */
void pv_preflight_nic(const struct rte_pci_addr *address, const char *device,
		      struct pv_findings *findings);

/* Returns the NUMA node of @nic, or -1 if Linux names none. */
int pv_nic_numa_node(const struct rte_pci_addr *nic);

/* Appends to @error what keeps @device from working. Returns false if it finds nothing. */
bool pv_preflight_explain(const char *device, struct pv_error *error);

/* Checks the device of port @index, and whether its MTU, queues and NUMA node suit the node. */
void pv_preflight_port(const struct pv_config *config, unsigned int index,
		       struct pv_findings *findings);

/* Checks the CPUs, the hugepages and locked memory for a heap of @heap_len, and the clock. */
void pv_preflight_machine(const struct pv_config *config, size_t heap_len,
			  struct pv_findings *findings);
