/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Finds out which of DPDK's drivers are installed, without starting DPDK. Each driver's library
 * carries a description in JSON, the one that dpdk-pmdinfo.py prints.
 */
#pragma once

#include <stdbool.h>

struct pv_pmd_info {
	char name[64];
	char kernel_drivers[128]; /* those that the NIC may be bound to, as text */
};

/* The device whose driver is wanted: a virtual device, or a NIC by its PCI ids. */
struct pv_pmd_query {
	const char *device; /* a port's device setting, or NULL for a NIC */
	long vendor_id;
	long device_id;
};

/* Fills @info for the driver of @wanted. Returns false if no installed driver handles it. */
bool pv_pmd_find(const struct pv_pmd_query *wanted, struct pv_pmd_info *info);
