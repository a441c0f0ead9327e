/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A topology is a lab's graph: its nodes, links, sites, firewalls and paths. It comes from a
 * topology file (lab/topology_read.h) or from a line of nodes, and knows nothing of keys or of the
 * files that are written for it (lab/lab_files.h).
 *
 * Nodes, links and paths refer to each other by their indexes.
 */
#pragma once

#include "config/config.h"
#include "lab/lab.h"

#define PV_TOPOLOGY_MAX_NODES 10000
#define PV_TOPOLOGY_MAX_PATHS 250000
/* It binds payloads and distrusts the source, so it suits firewalls too. */
#define PV_TOPOLOGY_DEFAULT_PROTOCOL "opt-ext"

/* The host numbers, in each subnet, of pathval's node and of the Linux host or firewall. */
enum {
	PV_HOST_NODE = 1,
	PV_HOST_LINUX = 2,
};

enum pv_firewall_side {
	PV_INSIDE,
	PV_OUTSIDE,
};

/* One of a node's links, as that node sees it. */
struct pv_topo_neighbor {
	uint32_t node;
	uint32_t link;
	bool inside; /* at a router with a firewall: this neighbor's packets enter by the inside */
};

struct pv_topo_node {
	char name[PV_NAME_SIZE];
	unsigned int line;
	/* A site's subnets, each with the gateway's address. A router has none. */
	struct pv_subnet subnets[PV_MAX_LAN_ADDRESSES];
	unsigned int n_subnets;
	unsigned int firewall; /* the number of the node's firewall, from 1, or 0 */

	struct pv_topo_neighbor *neighbors; /* in the order of the links */
	size_t n_neighbors;
	uint32_t *paths; /* those that start at, cross or end at the node, in order */
	size_t n_paths;
};

struct pv_topo_link {
	uint32_t ends[2];
	unsigned int mtu;
	unsigned int line;
};

struct pv_topo_nodes {
	uint32_t list[PV_MAX_HOPS];
	unsigned int count;
};

struct pv_topo_prefixes {
	struct pv_subnet list[PV_MAX_LAN_ADDRESSES]; /* with no host bits set */
	unsigned int count;
};

/* The inner packets that a path is for. */
struct pv_topo_match {
	struct pv_topo_prefixes from;
	struct pv_topo_prefixes to;
};

/* What every site demands of the paths on which packets from or to the prefixes arrive. */
struct pv_topo_requirement {
	struct pv_topo_prefixes prefixes;
	struct pv_topo_nodes must_pass;
	struct pv_topo_nodes must_avoid;
	bool lists_protocols; /* otherwise any will do */
	bool protocols[PV_PROTOCOL_IDS];
	bool full_binding;
};

struct pv_topo_path {
	char name[PV_NAME_SIZE];
	unsigned int line;
	const struct pv_protocol *protocol;
	struct pv_options options;
	const struct pv_topo_match *match; /* NULL, or an empty list, for all of a site */
	bool backup;			   /* of the nearest path before it that is no backup */
	unsigned int hops;
	uint32_t node[PV_MAX_HOPS + 1]; /* from the source to the destination */
};

struct pv_topology {
	/* What all nodes and links share. Its hops are 0 unless the topology is a line. */
	struct pv_lab lab;
	struct pv_options options[PV_PROTOCOL_IDS]; /* of all nodes, and the defaults of paths */
	char *assignments[PV_LAB_MAX_SETTINGS];	    /* a file's settings, which lab points to */

	struct pv_topo_node *nodes; /* a node's id is its index plus 1 */
	size_t n_nodes;
	struct pv_topo_link *links;
	size_t n_links;
	struct pv_topo_path *paths;
	size_t n_paths;
	struct pv_topo_requirement *requirements;
	size_t n_requirements;
	unsigned int n_firewalls;
	size_t packet_len; /* the longest packet that fits every path */

	/* A file's nodes, sorted by name. */
	struct pv_topo_name {
		const char *name;
		uint32_t node;
	} *names;

	/* The storage of what nodes and paths point to. */
	struct pv_topo_match *matches;
	struct pv_topo_neighbor *all_neighbors;
	uint32_t *all_paths;
};

/* Makes the topology of the line @lab. Call pv_topology_clear() even if that fails. */
PV_MUST_CHECK int pv_topology_of_line(struct pv_topology *topology, const struct pv_lab *lab,
				      struct pv_error *error);
void pv_topology_clear(struct pv_topology *topology);

static inline bool pv_topology_is_line(const struct pv_topology *topology)
{
	return topology->lab.hops != 0;
}

static inline bool pv_topo_node_is_site(const struct pv_topo_node *node)
{
	return node->n_subnets != 0;
}

/* Returns the hop at which node @index is on @path, or -1. */
int pv_topo_path_hop_of(const struct pv_topo_path *path, uint32_t index);

/* Returns the link from node @hop of @path to the next. */
uint32_t pv_topo_path_link(const struct pv_topology *topology, const struct pv_topo_path *path,
			   unsigned int hop);

/* Returns whether @path has the full binding, or a protocol that needs no such option. */
bool pv_topo_path_binds_fully(const struct pv_topo_path *path);

/* Returns whether @path meets all conditions of @rule. */
bool pv_topo_path_meets(const struct pv_topo_path *path, const struct pv_topo_requirement *rule);

/* Returns the role of node @index, which must be on @path. */
static inline enum pv_role pv_topo_path_role(const struct pv_topo_path *path, uint32_t index)
{
	if (path->node[0] == index)
		return PV_ROLE_SOURCE;
	return path->node[path->hops] == index ? PV_ROLE_DESTINATION : PV_ROLE_ROUTER;
}

/* Returns the prefixes that the primary @path joins, in the IP versions that both its ends have. */
struct pv_topo_match pv_topo_path_match(const struct pv_topology *topology,
					const struct pv_topo_path *path);

/* Returns the prefixes of @site. */
struct pv_topo_prefixes pv_topo_site_prefixes(const struct pv_topo_node *site);

/* Returns the prefixes of the site with @number, from 1, if its file gives it none. */
struct pv_topo_prefixes pv_topo_default_prefixes(size_t number);

/* Returns the entry for node @peer among the neighbors of @node, or NULL. */
struct pv_topo_neighbor *pv_topo_node_neighbor(const struct pv_topo_node *node, uint32_t peer);

/* Returns the entry for @link, which must be one of its own, among the neighbors of @node. */
const struct pv_topo_neighbor *pv_topo_node_link(const struct pv_topo_node *node, uint32_t link);

/* Returns the roles that its paths give node @index, as a mask of PV_ROLE_BIT(). */
unsigned int pv_topology_roles(const struct pv_topology *topology, uint32_t index);

/* Returns @subnet with the address of its host number @host, which is from 0 to 3. */
struct pv_subnet pv_subnet_with_host(struct pv_subnet subnet, unsigned int host);

/* Returns the router's IPv4 or IPv6 address on a @side of its firewall. */
struct pv_subnet pv_firewall_subnet(enum pv_firewall_side side, bool ipv6);

/*
 * The steps by which a topology is built, in this order. Each returns 0 or a negative errno.
 */

/* Gives each node its neighbors, once all nodes and links are there. */
PV_MUST_CHECK int pv_topology_index_links(struct pv_topology *topology, struct pv_error *error);

/* Puts a firewall beside the router @name, in the form of the parsers of util/parse.h. */
PV_MUST_CHECK int pv_topology_add_firewall(const char *name, struct pv_topology *topology,
					   struct pv_error *error);

/* Adds the firewalls that topology->lab names. */
PV_MUST_CHECK int pv_topology_add_given_firewalls(struct pv_topology *topology,
						  struct pv_error *error);

/* Checks that the nodes, links and firewalls can carry @path, and updates packet_len. */
PV_MUST_CHECK int pv_topology_check_path(struct pv_topology *topology,
					 const struct pv_topo_path *path, struct pv_error *error);

/* Gives each node its paths, and an inside to each firewall that is crossed and has none yet. */
PV_MUST_CHECK int pv_topology_index_paths(struct pv_topology *topology, struct pv_error *error);
