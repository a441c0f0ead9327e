/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds a map from a graph file, from a lab's topology file or from a line of nodes. */
#include <stdlib.h>

#include "lab/topology_read.h"
#include "protocols/list.h"
#include "scenario/map_parts.h"

#define ETHERNET_MTU 1500U

/* Describes what all nodes share, before any --set. A NULL @protocol is left to a lab's file. */
static int begin_lab(struct pv_sim_map *map, struct pv_lab *lab, const struct pv_protocol *protocol,
		     unsigned int mtu, struct pv_error *error)
{
	pv_lab_init(lab, protocol, 0);
	lab->mtu = mtu;
	lab->in_band = lab->simulated = true;
	if (protocol == NULL || protocol->forgeable == NULL)
		return 0;
	if (pv_lab_set_setting(lab, "allow_forgeable=true", error) < 0)
		return -EINVAL;
	return pv_sim_map_note(map, error, "The nodes have allow_forgeable, because %s.",
			       protocol->forgeable);
}

/* Describes the nodes of a graph or a line. The MTU is the largest until choose_mtu() lowers it. */
static int describe_lab(struct pv_sim_map *map, struct pv_lab *lab,
			const struct pv_sim_map_settings *settings, struct pv_error *error)
{
	const struct pv_protocol *protocol = settings->protocol;
	int ret;

	if (protocol == NULL)
		protocol = pv_protocol_find(PV_TOPOLOGY_DEFAULT_PROTOCOL, error);
	if (protocol == NULL)
		return -ENOENT;
	ret = begin_lab(map, lab, protocol, settings->mtu != 0 ? settings->mtu : PV_MAX_LINK_MTU,
			error);
	for (size_t i = 0; ret == 0 && i < settings->n_assignments; i++)
		if ((ret = pv_lab_set(lab, settings->assignments[i], error)) < 0)
			pv_error_prefix(error, "--set %s", settings->assignments[i]);
	if (ret < 0)
		return ret;
	/* Settings that fail on one hop fail on every path, and must not be blamed on a pair. */
	lab->hops = 1;
	ret = pv_lab_params(lab, &(struct pv_params){ .hops = 0 }, error);
	lab->hops = 0;
	return ret;
}

static void set_mtu(struct pv_topology *topology, unsigned int mtu)
{
	topology->lab.mtu = mtu;
	for (size_t i = 0; i < topology->n_links; i++)
		topology->links[i].mtu = mtu;
}

/* Lowers the MTU to that of Ethernet, or as near to it as the packets and their headers allow. */
static int choose_mtu(struct pv_sim_map *map, unsigned int packet_len, struct pv_error *error)
{
	struct pv_topology *topology = &map->topology;
	const unsigned int header_len = topology->lab.mtu - (unsigned int)topology->packet_len;

	packet_len = PV_MAX(packet_len != 0 ? packet_len : ETHERNET_MTU, PV_SESSION_MIN_MTU);
	set_mtu(topology, PV_MIN(PV_MAX(packet_len + header_len, ETHERNET_MTU), PV_MAX_LINK_MTU));
	topology->packet_len = topology->lab.mtu - header_len;
	if (topology->lab.mtu == ETHERNET_MTU)
		return 0;
	return pv_sim_map_note(
		map, error,
		"The links have an MTU of %u, so that %zu bytes fit behind the longest "
		"header; --mtu sets another.",
		topology->lab.mtu, topology->packet_len);
}

static int set_links(struct pv_sim_map *map, const struct pv_sim_map_settings *settings,
		     struct pv_error *error)
{
	int ret = 0;

	for (size_t i = 0; ret == 0 && i < settings->n_links; i++)
		ret = pv_sim_map_set_links(map, settings->links[i], error);
	return ret;
}

/* Gives a subnet to each node at which a path starts or ends. The others are only routers. */
static void make_sites(struct pv_topology *topology)
{
	for (size_t i = 0; i < 2 * topology->n_paths; i++) {
		const struct pv_topo_path *path = &topology->paths[i / 2];
		const uint32_t end = path->node[i % 2 == 0 ? 0 : path->hops];
		const struct pv_topo_prefixes prefixes = pv_topo_default_prefixes(end + 1);
		struct pv_topo_node *site = &topology->nodes[end];

		site->n_subnets = prefixes.count;
		for (unsigned int at = 0; at < prefixes.count; at++)
			site->subnets[at] = pv_subnet_with_host(prefixes.list[at], PV_HOST_NODE);
	}
}

static int read_graph(struct pv_sim_map *map, const struct pv_graph *graph, struct pv_error *error)
{
	int ret;

	if (graph->n_nodes < 2)
		return pv_fail(error, EINVAL, "a path needs two nodes; give a graph that has more");
	if (graph->n_nodes > PV_TOPOLOGY_MAX_NODES)
		return pv_fail(error, E2BIG, "it has %zu nodes; take a part of it with at most %d",
			       graph->n_nodes, PV_TOPOLOGY_MAX_NODES);
	ret = pv_sim_map_name_graph(map, graph, error);
	return ret < 0 ? ret : pv_sim_map_link_graph(map, graph, error);
}

static int load_graph(struct pv_sim_map *map, const struct pv_graph *graph,
		      const struct pv_sim_map_settings *settings, struct pv_sim_demands *demands,
		      struct pv_error *error)
{
	struct pv_topology *topology = &map->topology;
	int ret = describe_lab(map, &topology->lab, settings, error);

	if (ret < 0)
		return ret;
	topology->options[topology->lab.protocol->id] = topology->lab.options;
	ret = read_graph(map, graph, error);
	if (ret < 0)
		return pv_fail_in(error, ret, "%s", settings->file);
	set_mtu(topology, topology->lab.mtu);
	ret = set_links(map, settings, error);
	if (ret == 0 && settings->matrix != NULL)
		ret = pv_sim_map_read_matrix(map, settings->matrix, demands, error);
	if (ret == 0)
		ret = pv_sim_map_add_paths(map, settings, demands, error);
	if (ret == 0)
		ret = pv_sim_map_lift_slow_rates(map, error);
	if (ret < 0)
		return ret;
	make_sites(topology);
	return pv_topology_index_paths(topology, error);
}

/* Takes the firewalls away, which are programs outside the nodes. Their routers stay. */
static int remove_firewalls(struct pv_sim_map *map, struct pv_error *error)
{
	struct pv_topology *topology = &map->topology;

	if (topology->n_firewalls == 0)
		return 0;
	topology->n_firewalls = 0;
	for (size_t i = 0; i < topology->n_nodes; i++)
		topology->nodes[i].firewall = 0;
	return pv_sim_map_note(map, error,
			       "Firewalls are not simulated, so their routers pass every packet.");
}

static int read_lab(struct pv_sim_map *map, const struct pv_sim_map_settings *settings,
		    struct pv_error *error)
{
	struct pv_lab lab;
	int ret;

	if (settings->file == NULL) {
		ret = describe_lab(map, &lab, settings, error);
		lab.hops = settings->hops;
		return ret < 0 ? ret : pv_topology_of_line(&map->topology, &lab, error);
	}
	ret = begin_lab(map, &lab, settings->protocol, settings->mtu, error);
	if (ret == 0)
		ret = pv_topology_load(&map->topology, settings->file, &lab, settings->assignments,
				       settings->n_assignments, error);
	return ret < 0 ? ret : remove_firewalls(map, error);
}

/* Loads a lab's topology file or a line, both of which bring their own paths. */
static int load_lab(struct pv_sim_map *map, const struct pv_sim_map_settings *settings,
		    struct pv_sim_demands *demands, struct pv_error *error)
{
	int ret = read_lab(map, settings, error);

	if (ret < 0)
		return ret;
	if (settings->paths != 0 || settings->backups)
		return pv_fail(error, EINVAL,
			       "%s is for GML and GraphML, and %s has its own paths; leave it out",
			       settings->backups ? "--backups" : "--paths",
			       settings->file != NULL ? settings->file : "a line");
	map->links = calloc(map->topology.n_links, sizeof(*map->links));
	if (map->links == NULL)
		return pv_fail_memory(error);
	for (size_t i = 0; i < map->topology.n_links; i++)
		map->links[i] = PV_SIM_LINK_DEFAULT;
	ret = pv_sim_map_name_lab(map, error);
	if (ret == 0)
		ret = set_links(map, settings, error);
	if (ret == 0 && settings->matrix != NULL)
		ret = pv_sim_map_read_matrix(map, settings->matrix, demands, error);
	return ret;
}

/* Returns the index of the demand that @path serves, or demands->count if there is none. */
static size_t demand_of(const struct pv_sim_demands *demands, const struct pv_topo_path *path)
{
	const struct pv_sim_demand key = { .from = path->node[0], .to = path->node[path->hops] };
	const struct pv_sim_demand *found =
		bsearch(&key, demands->list, demands->count, sizeof(key), pv_sim_demand_order);

	return found != NULL && !path->backup ? (size_t)(found - demands->list) : demands->count;
}

/* Splits each of the @demands evenly among the paths of its pair. */
static int apply_matrix(const struct pv_sim_map *map, const char *file,
			const struct pv_sim_demands *demands, struct pv_error *error)
{
	const struct pv_topology *topology = &map->topology;
	unsigned int *n_paths = calloc(demands->count + 1, sizeof(*n_paths));
	int ret = 0;

	if (n_paths == NULL)
		return pv_fail_memory(error);
	for (size_t i = 0; i < topology->n_paths; i++)
		n_paths[demand_of(demands, &topology->paths[i])]++;
	for (size_t i = 0; i < topology->n_paths; i++) {
		const size_t at = demand_of(demands, &topology->paths[i]);

		map->demands[i] = at < demands->count ? demands->list[at].amount / n_paths[at] : 0;
	}
	for (size_t i = 0; ret == 0 && i < demands->count; i++)
		if (n_paths[i] == 0)
			ret = pv_fail(error, ENOENT,
				      "%s:%u: the topology has no path from %s to %s; add one, or "
				      "remove the pair",
				      file, demands->list[i].line,
				      topology->nodes[demands->list[i].from].name,
				      topology->nodes[demands->list[i].to].name);
	free(n_paths);
	return ret;
}

/* Gives each path its share of the traffic. Without @demands, all but the backups get the same. */
static int share_traffic(struct pv_sim_map *map, const char *file,
			 const struct pv_sim_demands *demands, struct pv_error *error)
{
	const size_t n_paths = map->topology.n_paths;
	double sum = 0;
	int ret;

	map->demands = calloc(n_paths, sizeof(*map->demands));
	if (map->demands == NULL)
		return pv_fail_memory(error);
	for (size_t i = 0; i < n_paths; i++)
		map->demands[i] = !map->topology.paths[i].backup;
	ret = demands->count != 0 ? apply_matrix(map, file, demands, error) : 0;
	for (size_t i = 0; i < n_paths; i++)
		sum += map->demands[i];
	for (size_t i = 0; ret == 0 && i < n_paths; i++)
		map->demands[i] /= sum;
	return ret;
}

static int check_settings(const struct pv_sim_map_settings *settings, struct pv_error *error)
{
	if (settings->file == NULL && (settings->hops < 1 || settings->hops > PV_MAX_HOPS))
		return pv_fail(error, EINVAL, "give --topology, or --hops from 1 to %d",
			       PV_MAX_HOPS);
	if (settings->paths > PV_TOPOLOGY_MAX_PATHS)
		return pv_fail(error, EINVAL, "--paths: take at most %d", PV_TOPOLOGY_MAX_PATHS);
	if (settings->paths != 0 && settings->matrix != NULL)
		return pv_fail(error, EINVAL, "--matrix chooses the paths; leave out --paths");
	return 0;
}

int pv_sim_map_load(struct pv_sim_map *map, const struct pv_sim_map_settings *settings,
		    struct pv_error *error)
{
	struct pv_sim_demands demands = { .count = 0 };
	struct pv_graph graph = { .data = NULL };
	int ret = check_settings(settings, error);
	bool is_graph;

	if (ret == 0 && settings->file != NULL)
		ret = pv_graph_read(&graph, settings->file, error);
	is_graph = graph.data != NULL;
	if (ret >= 0)
		ret = is_graph ? load_graph(map, &graph, settings, &demands, error)
			       : load_lab(map, settings, &demands, error);
	if (ret == 0 && settings->mtu == 0 && (is_graph || settings->file == NULL))
		ret = choose_mtu(map, settings->packet_len, error);
	if (ret == 0)
		ret = share_traffic(map, settings->matrix, &demands, error);
	pv_graph_clear(&graph);
	free(demands.list);
	return ret;
}
