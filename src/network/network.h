/* SPDX-License-Identifier: BSD-3-Clause */
/* The network file, which all nodes share: their names, ids and public keys, and their links. */
#pragma once

#include "core/params.h"
#include "network/link.h"
#include "yaml/document.h"

/* The latest version of in-band set-up. Nodes speak all versions from 1 to this one. */
#define PV_SETUP_VERSION 2U

struct pv_net_node {
	char name[PV_NAME_SIZE];
	struct pv_public_key key;
	uint32_t id;
	uint16_t service_mtu; /* the longest packet that its appliance takes */
	bool service;	      /* as a router, it forwards only what its appliance lets through */
	bool revoked; /* other files may still name it, but nothing may go to, from or through it */
	bool deleted; /* it is revoked because it has left the file; see struct pv_load_options */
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
	const struct pv_network *running; /* only during a reload, to explain a missing node */
};

/* Where the files of a node are, and what a reload knows beside them. */
struct pv_load_options {
	struct pv_files files;		  /* these stand in for the files on disk */
	const struct pv_network *running; /* at a reload, the network in force */
	bool keep_deleted; /* its nodes that the file lacks stay as revoked, with their links */
};

#define PV_TIMING_NAMES "epoch_length", "lifetime", "skew"

/* Sets one of PV_TIMING_NAMES, in the form of the parsers of util/parse.h. */
PV_MUST_CHECK int pv_timing_set(const char *text, const char *name, struct pv_timing *timing,
				struct pv_error *error);

/* Checks that the times suit each other. Call it when all of them are set. */
PV_MUST_CHECK int pv_timing_check(const struct pv_timing *timing, struct pv_error *error);

/* Loads and checks @file. @options may be NULL. Call pv_network_clear() even if that fails. */
PV_MUST_CHECK int pv_network_load(struct pv_network *network, const char *file,
				  const struct pv_load_options *options, struct pv_error *error);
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
