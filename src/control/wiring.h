/* SPDX-License-Identifier: BSD-3-Clause */
/* How a node is attached to its links and its LAN: what the data plane needs to know. */
#pragma once

#include "address.h"
#include "terms.h"

#define PV_MAX_PORTS 32
#define PV_NO_PORT (-1)
#define PV_DEVICE_SIZE 256

struct pv_port_wiring {
	char name[PV_NAME_SIZE];
	char device[PV_DEVICE_SIZE]; /* DPDK device arguments */
	unsigned int line;
};

/* Where frames go: out of a port, to the next machine on the wire. */
struct pv_next_hop {
	int port; /* an index into the wiring's ports, or PV_NO_PORT */
	struct pv_mac mac;
};

struct pv_link_wiring {
	char peer[PV_NAME_SIZE];
	uint32_t address;
	uint32_t peer_address;
	uint16_t interface;
	uint16_t mtu;
	uint16_t udp_port;
	struct pv_next_hop next_hop;
};

/* Inner packets to this prefix take this session. */
struct pv_route {
	struct pv_prefix prefix;
	const struct pv_session *session;
};

struct pv_wiring {
	struct pv_port_wiring ports[PV_MAX_PORTS];
	unsigned int n_ports;
	struct pv_link_wiring *links;
	size_t n_links;
	struct pv_next_hop lan;
	struct pv_route *routes;
	size_t n_routes;
};
