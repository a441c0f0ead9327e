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

/* preflight_nic.c: DPDK's driver, the binding, the IOMMU and the firmware of one of @device's. */
void pv_preflight_nic(const struct rte_pci_addr *address, const char *device,
		      struct pv_findings *findings);

/* -1 if Linux names none. */
int pv_nic_numa_node(const struct rte_pci_addr *nic);

/* preflight_port.c: the NICs of a port, or its virtual device and the interface behind that. */
void pv_preflight_device(const char *device, struct pv_findings *findings);

/* Appends to @error what keeps @device from working. Returns false if it finds nothing. */
bool pv_preflight_explain(const char *device, struct pv_error *error);

/* The device, and whether its MTU, its queues and its NUMA node suit the node. */
void pv_preflight_port(const struct pv_config *config, unsigned int index,
		       struct pv_findings *findings);

/* preflight_machine.c: CPUs, hugepages, locked memory and the clock. */
void pv_preflight_machine(const struct pv_config *config, size_t heap_len,
			  struct pv_findings *findings);
