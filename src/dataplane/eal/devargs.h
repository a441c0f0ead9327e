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

/* Copies the part of @device before its arguments to @name, and returns @name. */
const char *pv_device_name(const char *device, char name[PV_DEVICE_SIZE]);

/* Returns true if @device is a virtual device of @driver. DPDK too goes by the name's start. */
static inline bool pv_device_has_driver(const char *device, const char *driver)
{
	return strncmp(device, driver, strlen(driver)) == 0;
}

/* Copies the argument @key to @value, which may be NULL. Returns false if there is no such key. */
bool pv_device_argument(const char *device, const char *key, char value[PV_DEVICE_SIZE]);

/* Returns the argument @key as a number, or @absent if there is no such key. */
unsigned long pv_device_number(const char *device, const char *key, unsigned long absent);

/* Appends @key=@value to @device, a buffer of @size bytes, unless it has that key already. */
void pv_device_add_default(char *device, size_t size, const char *key, size_t value);

/* Returns true if the name of @device is a PCI address. */
bool pv_device_is_pci(const char *device);

/* Lists the PCI NICs behind @device, which are itself or a bond's members. Returns how many. */
unsigned int pv_device_nics(const char *device, struct rte_pci_addr nics[PV_MAX_DEVICE_NICS]);
