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

/* These return false if no installed driver takes the device. */
bool pv_pmd_for_nic(long vendor_id, long device_id, struct pv_pmd_info *info);
bool pv_pmd_for_virtual_device(const char *device, struct pv_pmd_info *info);
