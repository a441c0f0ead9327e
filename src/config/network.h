/* SPDX-License-Identifier: BSD-3-Clause */
/* The network file, which all nodes share: their names, ids and public keys, and their links. */
#pragma once

#include "config/document.h"
#include "config/link.h"
#include "core/params.h"

/* The latest version of in-band set-up. Nodes speak all versions from 1 to this one. */
#define PV_SETUP_VERSION 2U

/* How the message for an unknown node begins. The name follows. */
#define PV_NO_SUCH_NODE "there is no node '"

struct pv_net_node {
	char name[PV_NAME_SIZE];
	struct pv_public_key key;
	uint32_t id;
	uint16_t service_mtu; /* the longest packet that its appliance takes */
	bool service;	      /* as a router, it forwards only what its appliance lets through */
	bool revoked; /* other files may still name it, but nothing may go to, from or through it */
	bool deleted; /* it is revoked because it has left the file; see pv_network_load_after() */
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
	struct pv_digest digest; /* of the file as it was loaded; see text_digest.h */
	struct pv_timing timing;
	unsigned int min_setup_version;
	struct pv_net_node *nodes;	   /* sorted by name */
	const struct pv_net_node **by_id;  /* the same nodes, sorted by id */
	const struct pv_net_node **by_key; /* and by key */
	size_t n_nodes;
	size_t n_revoked;
	struct pv_net_link *links; /* each link once for either end, sorted by node and then peer */
	size_t n_links;
};

/* Loads and checks @file. Call pv_network_clear() even if that fails. */
PV_MUST_CHECK int pv_network_load(struct pv_network *network, const char *file,
				  struct pv_error *error);

/*
 * Works like pv_network_load(), but looks among @files first. The nodes of @former, which may be
 * NULL, that the file no longer has stay in the network as revoked, and keep their links.
 */
PV_MUST_CHECK int pv_network_load_after(struct pv_network *network, const char *file,
					struct pv_files files, const struct pv_network *former,
					struct pv_error *error);

void pv_network_clear(struct pv_network *network);

/* Finds the node called @name, in the form of the parsers of util/parse.h. Fails with -ENOENT. */
PV_MUST_CHECK int pv_network_node(const char *name, const struct pv_network *network,
				  const struct pv_net_node **node, struct pv_error *error);

/* Each of these returns the node that has the given name, id or key, or NULL. */
const struct pv_net_node *pv_network_node_with_name(const struct pv_network *network,
						    const char *name);
const struct pv_net_node *pv_network_node_with_id(const struct pv_network *network, uint32_t id);
const struct pv_net_node *pv_network_node_with_key(const struct pv_network *network,
						   const struct pv_public_key *key);

/* Returns whether either end of @link is revoked, so that it carries nothing. */
static inline bool pv_net_link_is_revoked(const struct pv_net_link *link)
{
	return link->node->revoked || link->peer->revoked;
}

/* Returns the link from @node to @peer, or NULL with a message in @error. */
const struct pv_net_link *pv_network_link(const struct pv_network *network,
					  const struct pv_net_node *node,
					  const struct pv_net_node *peer, struct pv_error *error);
