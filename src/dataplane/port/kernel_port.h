/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What ports on Linux interfaces need beyond DPDK's calls. Only pv-trafficgen, and a device that
 * --vdev has made, use DPDK's af_packet driver; a node has socket ports in its place.
 */
#pragma once

#include <net/if.h>

#include "dataplane/eal/devargs.h"
#include "dataplane/net/port.h"

/* How long a worker may sleep if Linux feeds its port, at less than a million frames a second. */
#define PV_SOCKET_SLEEP_NS PV_NS_PER_MS

/* The state of a Linux interface. */
struct pv_interface {
	unsigned int index;
	char name[IF_NAMESIZE];
	struct pv_mac mac;
	unsigned int mtu;
	bool ethernet; /* its frames have Ethernet headers */
	bool up;       /* as 'ip link set' has left it */
	bool carrier;  /* it is up, and has a link */
};

/* Reads the state of the interface @if_index. Returns false, and changes nothing, without one. */
bool pv_interface_read(unsigned int if_index, struct pv_interface *interface);

/* Returns true if the interface @if_index is one end of a veth pair. */
bool pv_kernel_is_veth(unsigned int if_index);

/* Room for a device setting and the arguments that are added to it here. */
#define PV_FULL_DEVICE_SIZE (PV_DEVICE_SIZE + 80)

/* Copies @device to @full, and adds the number and size of the rings unless the user gave them. */
void pv_af_packet_complete(char full[PV_FULL_DEVICE_SIZE], const char *device,
			   struct pv_port_needs needs);

/* Returns the frame length that the driver wants a buffer to hold, for the completed device. */
size_t pv_af_packet_frame_len(const char *full);

/* Fails with -EINVAL if the ring slots of the completed device would cut frames of @mtu. */
PV_MUST_CHECK int pv_af_packet_check(const char *full, unsigned int mtu, struct pv_error *error);

/* Discards what a queue has received before it was started. */
void pv_af_packet_drain(uint16_t id, uint16_t queue);

/*
 * An AF_XDP buffer and its mbuf must fit a page of 4096 bytes. This length makes them 61 cache
 * lines, a prime number, to which a pool adds no padding. The kernel takes the front for itself.
 */
#define PV_AF_XDP_BUFFER_LEN 3584U
#define PV_AF_XDP_HEADROOM 256U
#define PV_AF_XDP_MAX_MTU (PV_AF_XDP_BUFFER_LEN - PV_AF_XDP_HEADROOM - PV_FRAME_OVERHEAD)

/* An AF_XDP socket receives one queue of its interface. The others' frames go to the kernel. */
struct pv_af_xdp_queues {
	unsigned int receiving; /* the interface's RX queues */
	unsigned int sending;	/* the interface's TX queues */
	unsigned int opened;	/* the queues that the port opens */
	bool chosen_by_user;
};

/*
 * Works out which @queues the port opens: all, unless the user has chosen some. Returns -E2BIG if
 * there are too many. Otherwise it returns 0, and @error holds a warning for the caller to show if
 * opened is less than receiving.
 */
PV_MUST_CHECK int pv_af_xdp_plan(const char *device, struct pv_af_xdp_queues *queues,
				 struct pv_error *error);

/* Returns the index of the interface in the iface argument of @device, or 0. */
unsigned int pv_kernel_interface(const char *device);

/*
 * Returns the interface's MTU, or UINT16_MAX if there is no such interface. The kernel drops longer
 * frames without counting them.
 */
unsigned int pv_kernel_mtu(unsigned int if_index);

/* Reads the interface's @carrier. Returns false if there is no interface, or it does not tell. */
PV_MUST_CHECK bool pv_kernel_carrier(unsigned int if_index, bool *carrier);
