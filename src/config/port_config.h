/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The port configuration: how a node is attached to its links and its LAN, and its routes. This is
 * the part of the configuration that the data plane reads.
 */
#pragma once

#include "config/prefix_rules.h"
#include "config/service_config.h"
#include "core/params.h"
#include "network/link.h"

#define PV_MAX_PORTS 32
#define PV_NO_PORT (-1)
#define PV_DEVICE_SIZE 256
#define PV_MAX_LAN_ADDRESSES 8
#define PV_MAX_ROUTES 65536 /* and as many prefixes */

struct pv_device_config {
	char name[PV_NAME_SIZE];
	char device[PV_DEVICE_SIZE];  /* DPDK device arguments */
	char interface[PV_NAME_SIZE]; /* the Linux interface, if the file names one instead */
	unsigned int line;
};

/* Where frames go: out of which port, and to which neighbor or router there. */
struct pv_next_hop {
	int port;   /* an index into the configuration's ports, or PV_NO_PORT */
	bool fixed; /* the MAC address is configured, so ARP and ND are not used */
	struct pv_mac mac;
	struct pv_address routers[2]; /* for destinations that are not on-link: IPv4, then IPv6 */
};

struct pv_link_config {
	char peer[PV_NAME_SIZE];
	uint32_t peer_id;
	bool revoked; /* one of its ends is, so it carries nothing */
	struct pv_link_form form;
	uint8_t side; /* with a service: where the packets from this link enter the appliance */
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
	bool decrement_ttl;
};

/* A gateway's route to one remote. It changes with the session, while its prefixes stay. */
struct pv_route {
	const struct pv_session *session; /* NULL while there is none */
	uint32_t peer; /* at a destination: the node that may send from the route's prefixes */
};

struct pv_port_config {
	struct pv_device_config ports[PV_MAX_PORTS];
	unsigned int n_ports;
	struct pv_link_config *links;
	size_t n_links;
	struct pv_lan_config lan;
	struct pv_service_config service;
	struct pv_routed_prefix *prefixes;
	size_t n_prefixes;
	struct pv_prefix_rules *rules; /* may be NULL */
	/* One for each of the configuration's remotes, and then see pv_prefix_rules_returns(). */
	struct pv_route *routes;
	size_t n_routes;
};

/* Returns the name of the neighbor on @interface, or NULL. */
static inline const char *pv_port_config_peer(const struct pv_port_config *config,
					      uint16_t interface)
{
	for (size_t i = 0; i < config->n_links; i++)
		if (config->links[i].form.interface == interface)
			return config->links[i].peer;
	return NULL;
}
