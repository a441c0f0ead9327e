/* SPDX-License-Identifier: BSD-3-Clause */
/* The network file: the nodes and links that everybody knows. */
#pragma once

#include "document.h"

#define PV_DEFAULT_UDP_PORT 7253
#define PV_DEFAULT_LINK_MTU 1500
#define PV_MIN_LINK_MTU 576
#define PV_MAX_LINK_MTU 65000 /* a frame and its headroom fit one DPDK buffer */

/* The outer IPv4 and UDP headers. */
#define PV_LINK_OVERHEAD 28

struct pv_net_node {
	char name[PV_NAME_SIZE];
	struct pv_public_key key;
	uint32_t id;
	unsigned int line;
};

/* A link as one of its ends sees it. */
struct pv_net_link {
	const struct pv_net_node *node;
	const struct pv_net_node *peer;
	uint32_t address;
	uint32_t peer_address;
	uint16_t interface;
	uint16_t mtu;
	uint16_t udp_port;
	unsigned int line;
};

struct pv_network {
	char *file;
	struct pv_timing timing;
	struct pv_net_node *nodes; /* sorted by name */
	size_t n_nodes;
	struct pv_net_link *links; /* each twice, sorted by node and then peer */
	size_t n_links;
};

/* Call pv_network_clear() even if it fails. */
PV_MUST_CHECK int pv_network_load(struct pv_network *network, const char *file,
				  struct pv_error *error);
void pv_network_clear(struct pv_network *network);

/* In the form of a parser of parse.h. */
PV_MUST_CHECK int pv_network_node(const char *name, const struct pv_network *network,
				  const struct pv_net_node **node, struct pv_error *error);

/* The link from @node to @peer, or NULL and an error. */
const struct pv_net_link *pv_network_link(const struct pv_network *network,
					  const struct pv_net_node *node,
					  const struct pv_net_node *peer, struct pv_error *error);
