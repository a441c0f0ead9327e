/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a port's "device" setting, which is in DPDK's syntax: NAME[,KEY=VALUE]... */
#pragma once

#include <rte_pci.h>

#include "config/port_config.h"

/* The drivers whose ports are on interfaces of the kernel. */
#define PV_AF_PACKET "net_af_packet"
#define PV_AF_XDP "net_af_xdp"
#define PV_TAP "net_tap"

#define PV_MAX_DEVICE_NICS 8

/* Copies the name to @name, and returns that. */
const char *pv_device_name(const char *device, char name[PV_DEVICE_SIZE]);

/* Whether it is a virtual device of @driver. DPDK too goes by the start of the name. */
static inline bool pv_device_has_driver(const char *device, const char *driver)
{
	return strncmp(device, driver, strlen(driver)) == 0;
}

/* Returns false if it has no such argument. @value may be NULL. */
bool pv_device_argument(const char *device, const char *key, char value[PV_DEVICE_SIZE]);

/* The argument as a number, or @absent. */
unsigned long pv_device_number(const char *device, const char *key, unsigned long absent);

/* Appends an argument unless the user has given it, within @size bytes. */
void pv_device_add_default(char *device, size_t size, const char *key, size_t value);

/* Whether the name is a PCI address. */
bool pv_device_is_pci(const char *device);

/* The NICs on the PCI bus that it stands for: itself, or a bond's members. Returns how many. */
unsigned int pv_device_nics(const char *device, struct rte_pci_addr nics[PV_MAX_DEVICE_NICS]);
