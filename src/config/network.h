/* SPDX-License-Identifier: BSD-3-Clause */
/* The network file, which all nodes share: their names, ids and public keys, and their links. */
#pragma once

#include "config/document.h"
#include "config/link.h"
#include "core/params.h"

/* The latest version of in-band set-up. Nodes speak all versions from 1 to this one. */
#define PV_SETUP_VERSION 2U

struct pv_net_node {
	char name[PV_NAME_SIZE];
	struct pv_public_key key;
	uint32_t id;
	bool service; /* as a router, it forwards only what its appliance lets through */
	unsigned int line;
};

/* A link as one of its ends sees it. */
struct pv_net_link {
	const struct pv_net_node *node;
	const struct pv_net_node *peer;
	struct pv_link_form form;
	unsigned int line;
};

struct pv_network {
	char *file;
	struct pv_timing timing;
	unsigned int min_setup_version;
	struct pv_net_node *nodes;	  /* sorted by name */
	const struct pv_net_node **by_id; /* the same nodes, sorted by id */
	size_t n_nodes;
	struct pv_net_link *links; /* each link once for either end, sorted by node and then peer */
	size_t n_links;
};

/* Loads and checks @file. Call pv_network_clear() even if that fails. */
PV_MUST_CHECK int pv_network_load(struct pv_network *network, const char *file,
				  struct pv_error *error);
void pv_network_clear(struct pv_network *network);

/* Finds the node called @name, in the form of the parsers of util/parse.h. Fails with -ENOENT. */
PV_MUST_CHECK int pv_network_node(const char *name, const struct pv_network *network,
				  const struct pv_net_node **node, struct pv_error *error);

/* Returns the node that has @id, or NULL. */
const struct pv_net_node *pv_network_node_with_id(const struct pv_network *network, uint32_t id);

/* Returns the link from @node to @peer, or NULL with a message in @error. */
const struct pv_net_link *pv_network_link(const struct pv_network *network,
					  const struct pv_net_node *node,
					  const struct pv_net_node *peer, struct pv_error *error);
