/* SPDX-License-Identifier: BSD-3-Clause */
/* What ports on the kernel's interfaces need beyond DPDK's calls. */
#pragma once

#include "ethdev.h"

#define PV_AF_PACKET "net_af_packet"

/*
 * Adds to the arguments in @device what the user has left open, within @size bytes. Raises
 * @frame_len to what the port's buffers must hold.
 */
PV_MUST_CHECK int pv_af_packet_fit(char *device, size_t size, struct pv_port_needs needs,
				   size_t *frame_len, struct pv_error *error);

/* Whether this process may open packet sockets. */
bool pv_af_packet_is_allowed(void);

/* Discards what a queue has received before it was started. */
void pv_af_packet_drain(uint16_t id, uint16_t queue);

/* UINT16_MAX if there is no such interface. The kernel drops longer frames uncounted. */
unsigned int pv_kernel_mtu(unsigned int if_index);

/* Returns false if there is no such interface, or if it does not tell. */
PV_MUST_CHECK bool pv_kernel_carrier(unsigned int if_index, bool *carrier);
