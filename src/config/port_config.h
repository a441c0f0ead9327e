/* SPDX-License-Identifier: BSD-3-Clause */
/* How a node is attached to its links and its LAN: what the data plane needs to know. */
#pragma once

#include "config/link.h"
#include "core/params.h"

#define PV_MAX_PORTS 32
#define PV_NO_PORT (-1)
#define PV_DEVICE_SIZE 256
#define PV_MAX_LAN_ADDRESSES 8

struct pv_device_config {
	char name[PV_NAME_SIZE];
	char device[PV_DEVICE_SIZE]; /* DPDK device arguments */
	unsigned int line;
};

/* Where frames go: out of a port, to the next machine on the wire. */
struct pv_next_hop {
	int port;   /* an index into the wiring's ports, or PV_NO_PORT */
	bool fixed; /* the MAC address is given, and nobody is asked for it */
	struct pv_mac mac;
	struct pv_address
		routers[2]; /* for what is not on the wire itself; by whether it is IPv6 */
};

struct pv_link_config {
	char peer[PV_NAME_SIZE];
	uint32_t peer_id;
	struct pv_link_form form;
	struct pv_next_hop next_hop;
};

struct pv_lan_config {
	struct pv_next_hop next_hop;
	struct pv_subnet addresses[PV_MAX_LAN_ADDRESSES];
	unsigned int n_addresses;
	uint16_t mtu; /* or 0, to take whatever a link can bring */
	uint16_t vlan;
	bool own_host; /* a TAP device, whose far side has the port's own MAC address */
	bool clamp_mss;
};

/* Inner packets to this prefix take this session. */
struct pv_route {
	struct pv_prefix prefix;
	const struct pv_session *session; /* NULL while there is none */
	uint32_t peer;			  /* at a destination: who may send from the prefix */
};

struct pv_port_config {
	struct pv_device_config ports[PV_MAX_PORTS];
	unsigned int n_ports;
	struct pv_link_config *links;
	size_t n_links;
	struct pv_lan_config lan;
	struct pv_route *routes;
	size_t n_routes;
};

/* The name of the neighbor on @interface, or NULL. */
static inline const char *pv_port_config_peer(const struct pv_port_config *port_config,
					      uint16_t interface)
{
	for (size_t i = 0; i < port_config->n_links; i++)
		if (port_config->links[i].form.interface == interface)
			return port_config->links[i].peer;
	return NULL;
}
