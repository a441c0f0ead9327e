/* SPDX-License-Identifier: BSD-3-Clause */
/* How a router is attached to the appliance of its service. See docs/reference/service.md. */
#pragma once

#include "network/link.h"
#include "util/clock.h"

#define PV_MAX_SIDES 8

/* One interface of the appliance, as the router sees it. */
struct pv_side_config {
	int port;
	uint16_t vlan;
	struct pv_subnet addresses[2]; /* the router's own: at most one for each IP version */
	unsigned int n_addresses;
	/*
	 * The address that resolves to the MAC address for all frames into this side. It is the
	 * appliance's or, if that bridges, the router's own on the other side.
	 */
	struct pv_address next_hop;
};

/* What shows that the appliance is alive. */
enum pv_heartbeat {
	PV_HEARTBEAT_ARP, /* each side's next hop replies to ARP or neighbor discovery */
	PV_HEARTBEAT_UDP, /* the appliance also forwards a UDP packet from each side to the next */
};

struct pv_service_config {
	struct pv_side_config sides[PV_MAX_SIDES];
	unsigned int n_sides; /* 0 if the node has no service */
	enum pv_heartbeat heartbeat;
	uint64_t timeout_ns;
	unsigned int max_waiting; /* for each worker */
	unsigned int mtu;
	uint32_t ports; /* a bit for each port that has a side */
};

#define PV_SERVICE_CONFIG_DEFAULT    \
	((struct pv_service_config){ \
		.timeout_ns = 500 * PV_NS_PER_MS, .max_waiting = 4096, .mtu = PV_SERVICE_MTU })

static inline bool pv_service_has_port(const struct pv_service_config *service, int port)
{
	return port >= 0 && (service->ports >> port & 1);
}

/* Returns the router's address on @side that has @len bytes, or NULL. */
static inline const struct pv_subnet *pv_side_address(const struct pv_side_config *side, size_t len)
{
	for (unsigned int i = 0; i < side->n_addresses; i++)
		if (side->addresses[i].address.len == len)
			return &side->addresses[i];
	return NULL;
}
