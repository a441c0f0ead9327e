/* SPDX-License-Identifier: BSD-3-Clause */
/* Chooses which pairs of a graph's nodes get a path, and routes their paths and backups. */
#include <inttypes.h>
#include <stdio.h>

#include "scenario/map_parts.h"
#include "scenario/map_route.h"
#include "scenario/random.h"
#include "util/array.h"

#define DEFAULT_PATHS 200
#define SHUFFLE_ROUNDS 4

/* A part of the graph whose nodes all reach each other. It may be one node. */
struct island {
	uint64_t first_pair; /* the ordered pairs of all islands are numbered in a row */
	uint32_t first_member;
	uint32_t size;
};

struct planner {
	struct pv_sim_map *map;
	struct pv_route_tree tree;
	struct island *islands;
	uint32_t n_islands;
	uint32_t *members;   /* all nodes, island after island */
	uint32_t *island_of; /* by node: 1 plus the index of its island */
	uint64_t n_pairs;
};

static void find_islands(struct planner *planner)
{
	const struct pv_topology *topology = &planner->map->topology;
	uint32_t head = 0, tail = 0;

	for (uint32_t start = 0; start < topology->n_nodes; start++) {
		struct island island = { .first_pair = planner->n_pairs, .first_member = tail };

		if (planner->island_of[start] != 0)
			continue;
		planner->island_of[start] = ++planner->n_islands;
		for (planner->members[tail++] = start; head < tail; head++) {
			const struct pv_topo_node *node = &topology->nodes[planner->members[head]];

			for (size_t i = 0; i < node->n_neighbors; i++) {
				const uint32_t peer = node->neighbors[i].node;

				if (planner->island_of[peer] == 0)
					planner->members[tail++] = peer;
				planner->island_of[peer] = planner->n_islands;
			}
		}
		island.size = tail - island.first_member;
		planner->n_pairs += (uint64_t)island.size * (island.size - 1);
		planner->islands[planner->n_islands - 1] = island;
	}
}

/* Returns the pair with @number. */
static struct pv_sim_demand pair_at(const struct planner *planner, uint64_t number)
{
	const struct island *island = planner->islands;
	const uint32_t *members;
	uint64_t from, to;

	for (uint32_t left = planner->n_islands; left > 1; left -= left / 2)
		if (island[left / 2].first_pair <= number)
			island += left / 2;
	members = planner->members + island->first_member;
	from = (number - island->first_pair) / (island->size - 1);
	to = (number - island->first_pair) % (island->size - 1);
	return (struct pv_sim_demand){ .from = members[from], .to = members[to + (to >= from)] };
}

/*
 * Returns the number at place @index when those below @count are shuffled by @key. This is a
 * Feistel network that is repeated until its result is in range, so it needs no table.
 */
static uint64_t shuffled(uint64_t index, uint64_t count, uint64_t key)
{
	const int bits = (65 - __builtin_clzll(count)) / 2;
	const uint64_t mask = (UINT64_C(1) << bits) - 1;

	do {
		for (uint64_t round = 0; round < SHUFFLE_ROUNDS; round++) {
			uint64_t state = key ^ (round << 32 | (index & mask));

			index = (index & mask) << bits |
				(index >> bits ^ (pv_splitmix64(&state) & mask));
		}
	} while (index >= count);
	return index;
}

/* Routes @path to @target in the present tree. Returns 0, or -E2BIG if the route is too long. */
static int route(const struct planner *planner, uint32_t target, struct pv_topo_path *path,
		 struct pv_error *error)
{
	struct pv_topology *topology = &planner->map->topology;

	*path = (struct pv_topo_path){ .protocol = topology->lab.protocol,
				       .options = topology->lab.options };
	memcpy(path->name, topology->nodes[target].name, sizeof(path->name));
	if (!pv_route_tree_follow(&planner->tree, target, path))
		return pv_fail(error, E2BIG, "its route has more than %d hops; remove the pair",
			       PV_MAX_HOPS);
	return pv_topology_check_path(topology, path, error) < 0 ? -E2BIG : 0;
}

static int append(struct pv_topology *topology, const struct pv_topo_path *path,
		  struct pv_error *error)
{
	if (!PV_ARRAY_APPEND(topology->paths, topology->n_paths))
		return pv_fail_memory(error);
	topology->paths[topology->n_paths - 1] = *path;
	return 0;
}

/* Adds the path of @pair. Pairs with the same source share a search if they come in a row. */
static int join(struct planner *planner, const struct pv_sim_demand *pair, struct pv_error *error)
{
	struct pv_topo_path path;
	int ret;

	if (planner->island_of[pair->from] != planner->island_of[pair->to])
		return pv_fail(error, ENOENT, "no links lead there; remove the pair");
	if (planner->tree.source != pair->from || !planner->tree.steps[pair->from].done)
		pv_route_tree_grow(&planner->tree, pair->from, NULL);
	ret = route(planner, pair->to, &path, error);
	return ret < 0 ? ret : append(&planner->map->topology, &path, error);
}

static int join_named(struct planner *planner, const char *file,
		      const struct pv_sim_demands *demands, struct pv_error *error)
{
	const struct pv_topo_node *nodes = planner->map->topology.nodes;

	for (size_t i = 0; i < demands->count; i++) {
		const struct pv_sim_demand *pair = &demands->list[i];
		const int ret = join(planner, pair, error);

		if (ret < 0)
			return pv_fail_in(error, ret, "%s:%u: the path from %s to %s", file,
					  pair->line, nodes[pair->from].name, nodes[pair->to].name);
	}
	return 0;
}

static int by_ends(const void *first, const void *second)
{
	const struct pv_topo_path *a = first, *b = second;

	return pv_sim_demand_order(
		&(struct pv_sim_demand){ .from = a->node[0], .to = a->node[a->hops] },
		&(struct pv_sim_demand){ .from = b->node[0], .to = b->node[b->hops] });
}

/* Tells the user about the pairs that have no path, after @n_drawn were tried. */
static int note_choice(const struct planner *planner, unsigned int asked, uint64_t n_drawn,
		       struct pv_error *error)
{
	struct pv_sim_map *map = planner->map;
	const size_t n_paths = map->topology.n_paths;
	int ret = 0;

	if (planner->n_islands > 1)
		ret = pv_sim_map_note(
			map, error,
			"The graph has %u islands, counting nodes without a link, and "
			"no path leads from one to another.",
			planner->n_islands);
	if (ret == 0 && n_drawn > n_paths)
		ret = pv_sim_map_note(
			map, error,
			"Pairs whose route has more than %d hops, or too many for the "
			"MTU, are left out (%" PRIu64 " of the %" PRIu64 " tried).",
			PV_MAX_HOPS, n_drawn - n_paths, n_drawn);
	if (ret == 0 && asked > n_paths)
		ret = pv_sim_map_note(map, error,
				      "Only %zu pairs of nodes can have a path, and not %u.",
				      n_paths, asked);
	if (ret == 0 && asked == 0 && n_drawn < planner->n_pairs)
		ret = pv_sim_map_note(map, error,
				      "The seed has chosen %zu of the %" PRIu64
				      " connected pairs for paths; --paths takes another number.",
				      n_paths, planner->n_pairs);
	return ret;
}

/* Adds paths for the first pairs of a seeded shuffle that have a route that is short enough. */
static int join_drawn(struct planner *planner, const struct pv_sim_map_settings *settings,
		      struct pv_error *error)
{
	const size_t wanted =
		PV_MIN(settings->paths != 0 ? settings->paths : DEFAULT_PATHS, planner->n_pairs);
	const uint64_t key = pv_sim_stream(settings->seed, "pairs", 0);
	struct pv_topology *topology = &planner->map->topology;
	struct pv_sim_demand *pairs = calloc(wanted + 1, sizeof(*pairs));
	int ret = pairs != NULL ? 0 : pv_fail_memory(error);
	uint64_t n_drawn = 0;

	while (ret != -ENOMEM && topology->n_paths < wanted && n_drawn < planner->n_pairs) {
		const size_t count = PV_MIN(wanted - topology->n_paths, planner->n_pairs - n_drawn);

		for (size_t i = 0; i < count; i++)
			pairs[i] = pair_at(planner, shuffled(n_drawn++, planner->n_pairs, key));
		qsort(pairs, count, sizeof(*pairs), pv_sim_demand_order);
		for (size_t i = 0; ret != -ENOMEM && i < count; i++)
			ret = join(planner, &pairs[i], error);
	}
	free(pairs);
	if (ret == -ENOMEM || topology->n_paths == 0)
		return ret;
	qsort(topology->paths, topology->n_paths, sizeof(*topology->paths), by_ends);
	return note_choice(planner, settings->paths, n_drawn, error);
}

/* Puts a backup after each path that has another route. */
static int add_backups(struct planner *planner, struct pv_error *error)
{
	struct pv_topology *topology = &planner->map->topology;
	struct pv_topo_path *primaries = topology->paths, backup;
	const size_t count = topology->n_paths;
	int ret = 0;

	topology->paths = NULL;
	topology->n_paths = 0;
	for (size_t i = 0; ret == 0 && i < count; i++) {
		const struct pv_topo_path *path = &primaries[i];

		ret = append(topology, path, error);
		pv_route_tree_grow(&planner->tree, path->node[0], path);
		if (ret < 0 || route(planner, path->node[path->hops], &backup, error) < 0 ||
		    memcmp(backup.node, path->node, sizeof(backup.node)) == 0)
			continue;
		backup.backup = true;
		/* No node's name has two hyphens in a row, so no other path has this name. */
		snprintf(backup.name, sizeof(backup.name), "%.55s--backup", path->name);
		ret = append(topology, &backup, error);
	}
	free(primaries);
	if (ret < 0 || topology->n_paths == 2 * count)
		return ret;
	return pv_sim_map_note(planner->map, error,
			       "For want of another route, %zu of %zu paths have no backup.",
			       2 * count - topology->n_paths, count);
}

int pv_sim_map_add_paths(struct pv_sim_map *map, const struct pv_sim_map_settings *settings,
			 const struct pv_sim_demands *demands, struct pv_error *error)
{
	const size_t n_nodes = map->topology.n_nodes;
	struct planner planner = {
		.map = map,
		.islands = calloc(n_nodes, sizeof(*planner.islands)),
		.members = calloc(n_nodes, sizeof(*planner.members)),
		.island_of = calloc(n_nodes, sizeof(*planner.island_of)),
	};
	int ret = pv_route_tree_init(&planner.tree, map, error);

	if (planner.islands == NULL || planner.members == NULL || planner.island_of == NULL)
		ret = pv_fail_memory(error);
	if (ret == 0) {
		find_islands(&planner);
		ret = demands->count != 0 ? join_named(&planner, settings->matrix, demands, error)
					  : join_drawn(&planner, settings, error);
	}
	if (ret == 0 && settings->backups)
		ret = add_backups(&planner, error);
	pv_route_tree_clear(&planner.tree);
	free(planner.islands);
	free(planner.members);
	free(planner.island_of);
	return ret;
}
