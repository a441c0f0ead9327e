/* SPDX-License-Identifier: BSD-3-Clause */
/* Names a topology's ports and namespaces, and prints the list of what scripts/netlab wires. */
#include <net/if.h>
#include <stdlib.h>

#include "lab/wiring.h"

#define HOST_MTU 1500
#define SHARED_PORT "links"

struct namespace
{
	char name[PV_NAME_SIZE + 16];
};

/* One call of pv_wiring_print(). */
struct wiring {
	FILE *out;
	const struct pv_topology *topology;
	struct namespace *namespaces; /* by node */
	unsigned int *routed; /* by node: the last firewall that was given routes to this site */
	unsigned int n_wires; /* so far; a wire's number is in the MAC addresses of its ends */
};

bool pv_wiring_shares_port(const struct pv_topo_node *node)
{
	return node->n_neighbors > PV_MAX_PORTS - 2; /* a LAN or a firewall takes the rest */
}

/* Returns the Linux interface at the end of the wire from @node to its @neighbor, or to its LAN. */
static struct pv_lab_port wire_end(const struct pv_topology *topology,
				   const struct pv_topo_node *node,
				   const struct pv_topo_neighbor *neighbor)
{
	const size_t index = (size_t)(node - topology->nodes);
	struct pv_lab_port port = { "lan", "lan" };

	if (pv_topology_is_line(topology)) {
		const bool east = neighbor != NULL ? neighbor->node > index : index != 0;

		return east ? (struct pv_lab_port){ "east", "pv-east" }
			    : (struct pv_lab_port){ "west", "pv-west" };
	}
	if (neighbor == NULL)
		return port;
	if (snprintf(port.name, IF_NAMESIZE, "to-%s", topology->nodes[neighbor->node].name) >=
	    IF_NAMESIZE)
		snprintf(port.name, IF_NAMESIZE, "link%u", neighbor->link + 1);
	memcpy(port.interface, port.name, sizeof(port.interface));
	return port;
}

struct pv_lab_port pv_wiring_port(const struct pv_topology *topology,
				  const struct pv_topo_node *node,
				  const struct pv_topo_neighbor *neighbor)
{
	if (neighbor != NULL && pv_wiring_shares_port(node))
		return (struct pv_lab_port){ SHARED_PORT, SHARED_PORT };
	return wire_end(topology, node, neighbor);
}

const char *pv_wiring_side_name(enum pv_firewall_side side)
{
	return side == PV_INSIDE ? "inside" : "outside";
}

struct pv_address pv_wiring_address(const struct pv_topology *topology,
				    const struct pv_topo_node *node,
				    const struct pv_topo_neighbor *neighbor,
				    enum pv_encapsulation encapsulation)
{
	if (encapsulation == PV_IN_ETHERNET && pv_wiring_shares_port(node))
		neighbor = &node->neighbors[0]; /* a port has one MAC address */
	return pv_lab_address(encapsulation, topology->lab.ipv6, neighbor->link + 1,
			      topology->links[neighbor->link].ends[0] == neighbor->node ? 2 : 1);
}

static struct namespace host_namespace(const struct pv_topology *topology, uint32_t site)
{
	struct namespace host = { "pv-left" };

	if (!pv_topology_is_line(topology))
		snprintf(host.name, sizeof(host.name), "pv-%s-host", topology->nodes[site].name);
	else if (site != 0)
		host = (struct namespace){ "pv-right" };
	return host;
}

static struct namespace firewall_namespace(unsigned int number)
{
	struct namespace firewall = { "pv-firewall" };

	if (number > 1)
		snprintf(firewall.name, sizeof(firewall.name), "pv-firewall%u", number);
	return firewall;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Names each node's namespace pv-NAME, or pv_NAME if a host or a firewall has that name. */
static int name_namespaces(const struct wiring *wiring)
{
	const struct pv_topology *topology = wiring->topology;
	struct namespace *taken = calloc(topology->n_nodes, sizeof(*taken));

	if (taken == NULL)
		return -ENOMEM;
	for (uint32_t i = 0; i < topology->n_nodes; i++) {
		if (pv_topo_node_is_site(&topology->nodes[i]))
			taken[i] = host_namespace(topology, i);
		else if (topology->nodes[i].firewall != 0)
			taken[i] = firewall_namespace(topology->nodes[i].firewall);
	}
	qsort(taken, topology->n_nodes, sizeof(*taken), by_name);
	for (size_t i = 0; i < topology->n_nodes; i++) {
		char *name = wiring->namespaces[i].name;

		snprintf(name, sizeof(*taken), "pv-%s", topology->nodes[i].name);
		if (bsearch(name, taken, topology->n_nodes, sizeof(*taken), by_name) != NULL)
			name[2] = '_';
	}
	free(taken);
	return 0;
}

/* Prints a space and @address. */
static void print_address(FILE *out, struct pv_address address)
{
	char text[PV_ADDRESS_TEXT_SIZE];

	fprintf(out, " %s", pv_format_address(text, &address));
}

/* Prints a veth pair. @ends has the namespace and the interface of end 1, and then of end 2. */
static void print_wire(FILE *out, unsigned int number, unsigned int mtu, const char *const ends[4])
{
	fprintf(out, "wire %u", mtu);
	for (size_t end = 0; end < 2; end++) {
		fprintf(out, " %s %s", ends[2 * end], ends[2 * end + 1]);
		print_address(out,
			      pv_lab_address(PV_IN_ETHERNET, false, number, (uint8_t)(end + 1)));
	}
	fputc('\n', out);
}

/* Gives Linux its address in @subnet on @interface, and if @routes a default route to the node. */
static void print_subnet(FILE *out, const char *namespace, const char *interface,
			 struct pv_subnet subnet, bool routes)
{
	fprintf(out, "address %s %s", namespace, interface);
	print_address(out, pv_subnet_with_host(subnet, PV_HOST_LINUX).address);
	fprintf(out, "/%u\n", subnet.prefix_len);
	if (!routes)
		return;
	fprintf(out, "route %s default", namespace);
	print_address(out, subnet.address);
	fputc('\n', out);
}

static void print_links(struct wiring *wiring)
{
	const struct pv_topology *topology = wiring->topology;

	for (size_t i = 0; i < topology->n_links; i++) {
		const uint32_t *ends = topology->links[i].ends;
		struct pv_lab_port ports[2];

		for (size_t end = 0; end < 2; end++) {
			const struct pv_topo_node *node = &topology->nodes[ends[end]];

			ports[end] = wire_end(topology, node, pv_topo_node_link(node, (uint32_t)i));
		}
		print_wire(wiring->out, ++wiring->n_wires, topology->links[i].mtu,
			   (const char *[]){ wiring->namespaces[ends[0]].name, ports[0].interface,
					     wiring->namespaces[ends[1]].name,
					     ports[1].interface });
	}
}

/* Prints the bridge that joins the wires of node @index into its one port for links. */
static void print_bridge(const struct wiring *wiring, uint32_t index)
{
	const struct pv_topology *topology = wiring->topology;
	const struct pv_topo_node *node = &topology->nodes[index];
	unsigned int mtu = 0;

	for (size_t i = 0; i < node->n_neighbors; i++)
		mtu = PV_MAX(mtu, topology->links[node->neighbors[i].link].mtu);
	fprintf(wiring->out, "bridge %u %s " SHARED_PORT, mtu, wiring->namespaces[index].name);
	print_address(wiring->out,
		      pv_wiring_address(topology, node, node->neighbors, PV_IN_ETHERNET));
	for (size_t i = 0; i < node->n_neighbors; i++)
		fprintf(wiring->out, " %s",
			wire_end(topology, node, &node->neighbors[i]).interface);
	fputc('\n', wiring->out);
}

/* Prints the host of site @index, and its wire to the gateway. */
static void print_host(struct wiring *wiring, uint32_t index)
{
	const struct pv_topology *topology = wiring->topology;
	const struct pv_topo_node *node = &topology->nodes[index];
	const struct namespace host = host_namespace(topology, index);
	const struct pv_lab_port lan = wire_end(topology, node, NULL);
	const char *gateway = wiring->namespaces[index].name;
	bool routed[2] = { false, false };

	fprintf(wiring->out, "host %s %s\n", host.name, node->name);
	if (pv_topology_is_line(topology) && index == 0) /* the wire before the first link */
		print_wire(wiring->out, 0, HOST_MTU,
			   (const char *[]){ host.name, "eth0", gateway, lan.interface });
	else
		print_wire(wiring->out, ++wiring->n_wires, HOST_MTU,
			   (const char *[]){ gateway, lan.interface, host.name, "eth0" });
	for (unsigned int i = 0; i < node->n_subnets; i++) {
		const bool ipv6 = node->subnets[i].address.len == PV_IPV6_LEN;

		print_subnet(wiring->out, host.name, "eth0", node->subnets[i], !routed[ipv6]);
		routed[ipv6] = true;
	}
}

/* Routes the subnets of @site to the inside of firewall @number, unless that has been done. */
static void print_inside_routes(const struct wiring *wiring, unsigned int number, uint32_t site)
{
	const struct pv_topo_node *node = &wiring->topology->nodes[site];

	for (unsigned int i = 0; wiring->routed[site] != number && i < node->n_subnets; i++) {
		const struct pv_subnet subnet = pv_subnet_with_host(node->subnets[i], 0);

		fprintf(wiring->out, "route %s", firewall_namespace(number).name);
		print_address(wiring->out, subnet.address);
		fprintf(wiring->out, "/%u", subnet.prefix_len);
		print_address(
			wiring->out,
			pv_firewall_subnet(PV_INSIDE, subnet.address.len == PV_IPV6_LEN).address);
		fputc('\n', wiring->out);
	}
	wiring->routed[site] = number;
}

/* Prints the firewall of router @index. Whatever it does not route to the inside goes outside. */
static void print_firewall(struct wiring *wiring, uint32_t index)
{
	const struct pv_topo_node *node = &wiring->topology->nodes[index];
	const struct namespace firewall = firewall_namespace(node->firewall);

	fprintf(wiring->out, "firewall %s %s\n", firewall.name, node->name);
	for (enum pv_firewall_side side = PV_INSIDE; side <= PV_OUTSIDE; side++) {
		const char *name = pv_wiring_side_name(side);

		print_wire(wiring->out, ++wiring->n_wires, HOST_MTU,
			   (const char *[]){ wiring->namespaces[index].name, name, firewall.name,
					     name });
		for (int ipv6 = 0; ipv6 <= 1; ipv6++)
			print_subnet(wiring->out, firewall.name, name,
				     pv_firewall_subnet(side, ipv6), side == PV_OUTSIDE);
	}
	for (size_t i = 0; i < node->n_paths; i++) {
		const struct pv_topo_path *path = &wiring->topology->paths[node->paths[i]];
		const int hop = pv_topo_path_hop_of(path, index);

		if (pv_topo_node_neighbor(node, path->node[hop - 1])->inside)
			print_inside_routes(wiring, node->firewall, path->node[0]);
		if (pv_topo_node_neighbor(node, path->node[hop + 1])->inside)
			print_inside_routes(wiring, node->firewall, path->node[path->hops]);
	}
}

static bool has_address(const struct pv_topo_prefixes *prefixes, const struct pv_address *address)
{
	for (unsigned int i = 0; i < prefixes->count; i++)
		if (pv_subnet_has(&prefixes->list[i], address))
			return true;
	return false;
}

/* Returns whether the requirements let packets from or to @address take @path. */
static bool may_take(const struct pv_topology *topology, const struct pv_topo_path *path,
		     const struct pv_address *address)
{
	bool allowed = true;

	for (size_t i = 0; i < topology->n_requirements; i++) {
		const struct pv_topo_requirement *rule = &topology->requirements[i];

		allowed &= !has_address(&rule->prefixes, address) || pv_topo_path_meets(path, rule);
	}
	return allowed;
}

/*
 * Returns an address of @len bytes that the host at @hop of @path has, that is among the @prefixes,
 * and that may use the path. Returns no address if there is none.
 */
static struct pv_address host_address(const struct pv_topology *topology,
				      const struct pv_topo_path *path, unsigned int hop,
				      const struct pv_topo_prefixes *prefixes, uint8_t len)
{
	const struct pv_topo_node *site = &topology->nodes[path->node[hop]];

	for (unsigned int i = 0; i < site->n_subnets; i++) {
		const struct pv_address address =
			pv_subnet_with_host(site->subnets[i], PV_HOST_LINUX).address;

		if (address.len == len && has_address(prefixes, &address) &&
		    may_take(topology, path, &address))
			return address;
	}
	return (struct pv_address){ .len = 0 };
}

/* Prints the pings that show that @path works: one for each IP version that it carries. */
static void print_pings(const struct wiring *wiring, const struct pv_topo_path *path)
{
	static const uint8_t lens[] = { PV_IPV4_LEN, PV_IPV6_LEN };
	const struct pv_topology *topology = wiring->topology;
	const struct pv_topo_match match = pv_topo_path_match(topology, path);

	for (size_t i = 0; i < PV_COUNT(lens); i++) {
		const struct pv_address from =
			host_address(topology, path, 0, &match.from, lens[i]);
		const struct pv_address to =
			host_address(topology, path, path->hops, &match.to, lens[i]);

		if (from.len == 0 || to.len == 0)
			continue;
		fprintf(wiring->out, "ping %s", host_namespace(topology, path->node[0]).name);
		print_address(wiring->out, from);
		print_address(wiring->out, to);
		fputc('\n', wiring->out);
	}
}

/* Returns the program that runs node @index, which is that of its first role. */
static const char *program_of(const struct pv_topology *topology, uint32_t index)
{
	const unsigned int roles = pv_topology_roles(topology, index);

	return pv_role_name((enum pv_role)__builtin_ctz(roles));
}

static void print_all(struct wiring *wiring)
{
	const struct pv_topology *topology = wiring->topology;

	fputs("pathval-wiring 1\n", wiring->out);
	for (uint32_t i = 0; i < topology->n_nodes; i++)
		fprintf(wiring->out, "node %s %s pv-%s\n", wiring->namespaces[i].name,
			topology->nodes[i].name, program_of(topology, i));
	print_links(wiring);
	for (uint32_t i = 0; i < topology->n_nodes; i++) {
		if (pv_wiring_shares_port(&topology->nodes[i]))
			print_bridge(wiring, i);
		if (pv_topo_node_is_site(&topology->nodes[i]))
			print_host(wiring, i);
	}
	for (uint32_t i = 0; i < topology->n_nodes; i++)
		if (topology->nodes[i].firewall != 0)
			print_firewall(wiring, i);
	for (size_t i = 0; i < topology->n_paths; i++)
		if (!topology->paths[i].backup)
			print_pings(wiring, &topology->paths[i]);
}

int pv_wiring_print(FILE *out, const struct pv_topology *topology)
{
	struct wiring wiring = {
		.out = out,
		.topology = topology,
		.namespaces = calloc(topology->n_nodes, sizeof(*wiring.namespaces)),
		.routed = calloc(topology->n_nodes, sizeof(*wiring.routed)),
	};
	int ret = -ENOMEM;

	if (wiring.namespaces != NULL && wiring.routed != NULL)
		ret = name_namespaces(&wiring);
	if (ret == 0)
		print_all(&wiring);
	free(wiring.namespaces);
	free(wiring.routed);
	return ret;
}
