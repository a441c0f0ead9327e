/* SPDX-License-Identifier: BSD-3-Clause */
/* Indexes and checks a topology's graph, and makes the topology of a line. */
#include <stdlib.h>

#include "lab/topology.h"
#include "protocols/list.h"
#include "util/nearest.h"

void pv_topology_clear(struct pv_topology *topology)
{
	for (size_t i = 0; i < PV_COUNT(topology->assignments); i++)
		free(topology->assignments[i]);
	free(topology->nodes);
	free(topology->links);
	free(topology->paths);
	free(topology->requirements);
	free(topology->names);
	free(topology->matches);
	free(topology->all_neighbors);
	free(topology->all_paths);
	*topology = (struct pv_topology){ 0 };
}

int pv_topo_path_hop_of(const struct pv_topo_path *path, uint32_t index)
{
	int hop = (int)path->hops;

	while (hop >= 0 && path->node[hop] != index)
		hop--;
	return hop;
}

struct pv_topo_prefixes pv_topo_site_prefixes(const struct pv_topo_node *site)
{
	struct pv_topo_prefixes prefixes = { .count = site->n_subnets };

	for (unsigned int i = 0; i < site->n_subnets; i++)
		prefixes.list[i] = pv_subnet_with_host(site->subnets[i], 0);
	return prefixes;
}

struct pv_topo_prefixes pv_topo_default_prefixes(size_t number)
{
	const uint8_t second = (uint8_t)((number - 1) % 254 + 1),
		      third = (uint8_t)((number - 1) / 254);

	return (struct pv_topo_prefixes){
		.list = { { { { 10, second, third }, PV_IPV4_LEN }, 24 },
			  { { { 0x20, 0x01, 0x0d, 0xb8, (uint8_t)(number >> 8), (uint8_t)number },
			      PV_IPV6_LEN },
			    64 } },
		.count = 2,
	};
}

/* Removes those of the @prefixes whose IP version none of the @others has. */
static void keep_shared_versions(struct pv_topo_prefixes *prefixes,
				 const struct pv_topo_prefixes *others)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < prefixes->count; i++) {
		bool shared = false;

		for (unsigned int at = 0; at < others->count; at++)
			shared |= others->list[at].address.len == prefixes->list[i].address.len;
		if (shared)
			prefixes->list[kept++] = prefixes->list[i];
	}
	prefixes->count = kept;
}

bool pv_topo_path_binds_fully(const struct pv_topo_path *path)
{
	return path->protocol->always_binds_fully ||
	       (pv_options_flags(path->protocol, &path->options) & PV_FLAG_FULL_BINDING);
}

bool pv_topo_path_meets(const struct pv_topo_path *path, const struct pv_topo_requirement *rule)
{
	bool meets = (!rule->lists_protocols || rule->protocols[path->protocol->id]) &&
		     (!rule->full_binding || pv_topo_path_binds_fully(path));

	for (unsigned int at = 0; at < rule->must_pass.count; at++)
		meets &= pv_topo_path_hop_of(path, rule->must_pass.list[at]) >= 0;
	for (unsigned int at = 0; at < rule->must_avoid.count; at++)
		meets &= pv_topo_path_hop_of(path, rule->must_avoid.list[at]) < 0;
	return meets;
}

struct pv_topo_match pv_topo_path_match(const struct pv_topology *topology,
					const struct pv_topo_path *path)
{
	struct pv_topo_match match = { .from.count = 0 };

	if (path->match != NULL)
		match = *path->match;
	if (match.from.count == 0)
		match.from = pv_topo_site_prefixes(&topology->nodes[path->node[0]]);
	if (match.to.count == 0)
		match.to = pv_topo_site_prefixes(&topology->nodes[path->node[path->hops]]);
	keep_shared_versions(&match.from, &match.to);
	keep_shared_versions(&match.to, &match.from);
	return match;
}

struct pv_topo_neighbor *pv_topo_node_neighbor(const struct pv_topo_node *node, uint32_t peer)
{
	for (size_t i = 0; i < node->n_neighbors; i++)
		if (node->neighbors[i].node == peer)
			return &node->neighbors[i];
	return NULL;
}

static int by_link(const void *link, const void *neighbor)
{
	return (int)*(const uint32_t *)link -
	       (int)((const struct pv_topo_neighbor *)neighbor)->link;
}

const struct pv_topo_neighbor *pv_topo_node_link(const struct pv_topo_node *node, uint32_t link)
{
	return bsearch(&link, node->neighbors, node->n_neighbors, sizeof(*node->neighbors),
		       by_link);
}

unsigned int pv_topology_roles(const struct pv_topology *topology, uint32_t index)
{
	const struct pv_topo_node *node = &topology->nodes[index];
	unsigned int roles = pv_topo_node_is_site(node) ? 0 : PV_ROLE_BIT(PV_ROLE_ROUTER);

	for (size_t i = 0; i < node->n_paths; i++)
		roles |= PV_ROLE_BIT(pv_topo_path_role(&topology->paths[node->paths[i]], index));
	return roles;
}

struct pv_subnet pv_subnet_with_host(struct pv_subnet subnet, unsigned int host)
{
	uint8_t *last = &subnet.address.bytes[subnet.address.len - 1];

	*last = (uint8_t)((*last & ~3U) | host);
	return subnet;
}

struct pv_subnet pv_firewall_subnet(enum pv_firewall_side side, bool ipv6)
{
	const uint8_t number = side == PV_INSIDE ? 1 : 2;
	const struct pv_subnet subnets[] = {
		{ { { 10, 255, number, PV_HOST_NODE }, PV_IPV4_LEN }, 24 },
		{ { { 0xfd, 0, 0, 0xff, 0, number, [15] = PV_HOST_NODE }, PV_IPV6_LEN }, 64 },
	};

	return subnets[ipv6];
}

int pv_topology_index_links(struct pv_topology *topology, struct pv_error *error)
{
	struct pv_topo_neighbor *next = calloc(2 * topology->n_links + 1, sizeof(*next));

	topology->all_neighbors = next;
	if (next == NULL)
		return pv_fail_memory(error);
	for (size_t i = 0; i < 2 * topology->n_links; i++)
		topology->nodes[topology->links[i / 2].ends[i % 2]].n_neighbors++;
	for (size_t i = 0; i < topology->n_nodes; i++) {
		topology->nodes[i].neighbors = next;
		next += topology->nodes[i].n_neighbors;
		topology->nodes[i].n_neighbors = 0;
	}
	for (uint32_t i = 0; i < 2 * topology->n_links; i++) {
		const uint32_t *ends = topology->links[i / 2].ends;
		struct pv_topo_node *node = &topology->nodes[ends[i % 2]];

		node->neighbors[node->n_neighbors++] =
			(struct pv_topo_neighbor){ .node = ends[1 - i % 2], .link = i / 2 };
	}
	return 0;
}

int pv_topology_add_firewall(const char *name, struct pv_topology *topology, struct pv_error *error)
{
	const char *routers[8];
	struct pv_nearest nearest = { .typed = name };
	size_t n_routers = 0;

	for (size_t i = 0; i < topology->n_nodes; i++) {
		struct pv_topo_node *node = &topology->nodes[i];

		if (pv_topo_node_is_site(node))
			continue;
		if (strcmp(node->name, name) != 0) {
			pv_nearest_offer(&nearest, node->name);
			routers[n_routers++ % PV_COUNT(routers)] = node->name;
			continue;
		}
		if (node->firewall != 0)
			return pv_fail(error, EEXIST, "%s has a firewall already; name it once",
				       name);
		node->firewall = ++topology->n_firewalls;
		return 0;
	}
	pv_error_set(error, "a firewall stands beside a router, and there is no router '%s'", name);
	if (n_routers == 0)
		pv_error_append(error, "; %s",
				pv_topology_is_line(topology) ? "give --hops 2 or more"
							      : "add it under routers");
	else if (n_routers <= PV_COUNT(routers))
		pv_error_offer(error, name, "there are:", routers, n_routers);
	else
		pv_nearest_suggest(&nearest, "; name one of the routers", error);
	return -ENOENT;
}

int pv_topology_add_given_firewalls(struct pv_topology *topology, struct pv_error *error)
{
	const struct pv_lab *lab = &topology->lab;

	for (unsigned int i = 0; i < lab->n_firewalls; i++)
		if (pv_topology_add_firewall(lab->firewalls[i], topology, error) < 0)
			return pv_fail_in(error, -EINVAL, "--firewall %s", lab->firewalls[i]);
	return 0;
}

uint32_t pv_topo_path_link(const struct pv_topology *topology, const struct pv_topo_path *path,
			   unsigned int hop)
{
	const uint32_t a = path->node[hop], b = path->node[hop + 1];
	/* The shorter list is searched. */
	const bool from_a = topology->nodes[a].n_neighbors <= topology->nodes[b].n_neighbors;

	return pv_topo_node_neighbor(&topology->nodes[from_a ? a : b], from_a ? b : a)->link;
}

/* Fails because @protocol cannot cross the firewall of @router, and names those that can. */
static int refuse_protocol(const struct pv_protocol *protocol, const char *router,
			   struct pv_error *error)
{
	pv_error_set(error,
		     "%s cannot cross the firewall of %s, because a router's proof in it does not "
		     "cover the payload; take one of:",
		     protocol->name, router);
	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++)
		if (protocol->binds_payload)
			pv_error_append(error, " %s", protocol->name);
	return -EINVAL;
}

int pv_topology_check_path(struct pv_topology *topology, const struct pv_topo_path *path,
			   struct pv_error *error)
{
	struct pv_lab line = topology->lab;
	struct pv_params params;
	size_t packet_len = SIZE_MAX;
	int ret;

	/* The header and the room for packets are those of a line with the narrowest link's MTU. */
	line.protocol = path->protocol;
	line.options = path->options;
	line.hops = path->hops;
	line.mtu = PV_MAX_LINK_MTU;
	for (unsigned int hop = 1; hop <= path->hops; hop++) {
		const struct pv_topo_node *node = &topology->nodes[path->node[hop]];

		line.mtu = PV_MIN(line.mtu,
				  topology->links[pv_topo_path_link(topology, path, hop - 1)].mtu);
		if (node->firewall == 0 || topology->lab.simulated)
			continue;
		if (!path->protocol->binds_payload)
			return refuse_protocol(path->protocol, node->name, error);
		packet_len = PV_SERVICE_MTU;
	}
	ret = pv_lab_params(&line, &params, error);
	if (ret < 0)
		return ret;
	packet_len = PV_MIN(packet_len, params.mtu - path->protocol->format.header_len(&params));
	if (topology->packet_len == 0 || packet_len < topology->packet_len)
		topology->packet_len = packet_len;
	return 0;
}

/*
 * Chooses the inside of the firewall of node @index: the neighbors that paths only come from. If
 * there are none, it is the neighbor that the first path comes from.
 */
static void choose_inside(const struct pv_topology *topology, uint32_t index)
{
	const struct pv_topo_node *node = &topology->nodes[index];
	const struct pv_topo_path *first = &topology->paths[node->paths[0]];

	for (int step = -1; step <= 1; step += 2) {
		for (size_t i = 0; i < node->n_paths; i++) {
			const struct pv_topo_path *path = &topology->paths[node->paths[i]];
			const uint32_t peer = path->node[pv_topo_path_hop_of(path, index) + step];

			pv_topo_node_neighbor(node, peer)->inside = step < 0;
		}
	}
	for (size_t i = 0; i < node->n_neighbors; i++)
		if (node->neighbors[i].inside)
			return;
	pv_topo_node_neighbor(node, first->node[pv_topo_path_hop_of(first, index) - 1])->inside =
		true;
}

int pv_topology_index_paths(struct pv_topology *topology, struct pv_error *error)
{
	const struct pv_topo_path *paths = topology->paths;
	struct pv_topo_node *nodes = topology->nodes;
	size_t total = 0;
	uint32_t *next;

	for (size_t i = 0; i < topology->n_paths; i++)
		for (unsigned int hop = 0; hop <= paths[i].hops; hop++, total++)
			nodes[paths[i].node[hop]].n_paths++;
	next = topology->all_paths = calloc(total + 1, sizeof(*next));
	if (next == NULL)
		return pv_fail_memory(error);
	for (size_t i = 0; i < topology->n_nodes; i++) {
		nodes[i].paths = next;
		next += nodes[i].n_paths;
		nodes[i].n_paths = 0;
	}
	for (uint32_t i = 0; i < topology->n_paths; i++) {
		for (unsigned int hop = 0; hop <= paths[i].hops; hop++) {
			struct pv_topo_node *node = &nodes[paths[i].node[hop]];

			node->paths[node->n_paths++] = i;
		}
	}
	for (uint32_t i = 0; i < topology->n_nodes; i++) {
		bool chosen = nodes[i].firewall == 0 || nodes[i].n_paths == 0;

		for (size_t at = 0; !chosen && at < nodes[i].n_neighbors; at++)
			chosen = nodes[i].neighbors[at].inside;
		if (!chosen)
			choose_inside(topology, i);
	}
	return 0;
}

/* Fills the nodes, the links and the one path of a line. */
static void fill_line(struct pv_topology *topology, const struct pv_lab *lab)
{
	struct pv_topo_path *path = &topology->paths[topology->n_paths++];

	*path = (struct pv_topo_path){ .name = "main",
				       .protocol = lab->protocol,
				       .options = lab->options,
				       .hops = lab->hops };
	topology->options[lab->protocol->id] = lab->options;
	for (uint32_t hop = 0; hop <= lab->hops; hop++) {
		struct pv_topo_node *node = &topology->nodes[topology->n_nodes++];
		struct pv_link_config links[2];
		struct pv_port_config ports;

		pv_lab_name(node->name, lab, hop);
		pv_lab_port_config(lab, hop, &ports, links);
		memcpy(node->subnets, ports.lan.addresses, sizeof(node->subnets));
		node->n_subnets = ports.lan.n_addresses;
		path->node[hop] = hop;
		if (hop > 0)
			topology->links[topology->n_links++] =
				(struct pv_topo_link){ .ends = { hop - 1, hop }, .mtu = lab->mtu };
	}
}

/* Adds copies of a line's one path, each for an address of its own. */
static void add_extra_paths(struct pv_topology *topology)
{
	for (unsigned int number = 1; number <= topology->lab.extra_paths; number++) {
		struct pv_topo_path *path = &topology->paths[topology->n_paths++];
		struct pv_topo_match *match = &topology->matches[number];

		match->to.list[match->to.count++] =
			(struct pv_subnet){ .address = pv_lab_extra_address(number),
					    .prefix_len = 8 * PV_IPV4_LEN };
		*path = topology->paths[0];
		path->match = match;
		snprintf(path->name, sizeof(path->name), "extra%u", number);
	}
}

int pv_topology_of_line(struct pv_topology *topology, const struct pv_lab *lab,
			struct pv_error *error)
{
	int ret;

	*topology = (struct pv_topology){
		.lab = *lab,
		.nodes = calloc(lab->hops + 1, sizeof(*topology->nodes)),
		.links = calloc(lab->hops, sizeof(*topology->links)),
		.paths = calloc(lab->extra_paths + 1, sizeof(*topology->paths)),
		.matches = calloc(lab->extra_paths + 1, sizeof(*topology->matches)),
	};
	if (topology->nodes == NULL || topology->links == NULL || topology->paths == NULL ||
	    topology->matches == NULL)
		return pv_fail_memory(error);
	fill_line(topology, lab);
	add_extra_paths(topology);
	ret = pv_topology_index_links(topology, error);
	if (ret == 0)
		ret = pv_topology_add_given_firewalls(topology, error);
	if (ret == 0)
		ret = pv_topology_check_path(topology, &topology->paths[0], error);
	return ret < 0 ? ret : pv_topology_index_paths(topology, error);
}
