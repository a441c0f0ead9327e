/* SPDX-License-Identifier: BSD-3-Clause */
/* What ports on the kernel's interfaces need beyond DPDK's calls. */
#pragma once

#include "dataplane/eal/devargs.h"
#include "dataplane/port/ethdev.h"

/* Room for a device setting and the arguments that are added to it here. */
#define PV_FULL_DEVICE_SIZE (PV_DEVICE_SIZE + 80)

/* Copies @device to @full, and adds the size of the rings where the user has left that open. */
void pv_af_packet_complete(char full[PV_FULL_DEVICE_SIZE], const char *device,
			   struct pv_port_needs needs);

/* These take the completed device. The first is what the driver wants a buffer to hold. */
size_t pv_af_packet_frame_len(const char *full);
PV_MUST_CHECK int pv_af_packet_check(const char *full, unsigned int mtu, struct pv_error *error);

/* The memory that the port locks. */
size_t pv_af_packet_rings_len(const char *device, struct pv_port_needs needs);

/* Discards what a queue has received before it was started. */
void pv_af_packet_drain(uint16_t id, uint16_t queue);

/*
 * An AF_XDP buffer and its mbuf must fit a page of 4096 bytes. This length makes them 61 cache
 * lines, a prime number, to which a pool adds no padding. The kernel takes the front for itself.
 */
#define PV_AF_XDP_BUFFER_LEN 3584U
#define PV_AF_XDP_HEADROOM 256U
#define PV_AF_XDP_MAX_MTU (PV_AF_XDP_BUFFER_LEN - PV_AF_XDP_HEADROOM - PV_FRAME_OVERHEAD)

/* An AF_XDP socket hears one queue of its interface. The frames of the others go to the kernel. */
struct pv_af_xdp_queues {
	unsigned int receiving; /* of the interface */
	unsigned int sending;
	unsigned int opened; /* by the port */
	bool chosen_by_user;
};

/*
 * A port opens all queues, unless the user has chosen some. If that choice leaves any out, this
 * returns 0 with a warning in @error.
 */
PV_MUST_CHECK int pv_af_xdp_plan(const char *device, struct pv_af_xdp_queues *queues,
				 struct pv_error *error);

/* The index of the interface that @device names, or 0. */
unsigned int pv_kernel_interface(const char *device);

/* UINT16_MAX if there is no such interface. The kernel drops longer frames uncounted. */
unsigned int pv_kernel_mtu(unsigned int if_index);

/* Returns false if there is no such interface, or if it does not tell. */
PV_MUST_CHECK bool pv_kernel_carrier(unsigned int if_index, bool *carrier);
