/* SPDX-License-Identifier: BSD-3-Clause */
/* Dijkstra's search over the delays of a map's links. */
#include <stdlib.h>

#include "scenario/map_route.h"

/* The cost of each link and node that is shared with the path to avoid. It outweighs any delay. */
#define SHARED_COST (PV_TOPOLOGY_MAX_NODES * (PV_SIM_MAX_DELAY_NS + 1))

int pv_route_tree_init(struct pv_route_tree *tree, const struct pv_sim_map *map,
		       struct pv_error *error)
{
	*tree = (struct pv_route_tree){
		.map = map,
		.steps = calloc(map->topology.n_nodes, sizeof(*tree->steps)),
		.heap.items = calloc(2 * map->topology.n_links + 1, sizeof(struct pv_heap_item)),
	};
	return tree->steps != NULL && tree->heap.items != NULL ? 0 : pv_fail_memory(error);
}

void pv_route_tree_clear(struct pv_route_tree *tree)
{
	free(tree->steps);
	free(tree->heap.items);
}

/*
 * Returns the cost of going on from @here over @link to @next. Each hop adds a nanosecond, so that
 * fewer hops win a tie.
 */
static uint64_t cost_of(const struct pv_route_step *here, const struct pv_sim_link *link,
			const struct pv_route_step *next)
{
	const bool shared_link = here->avoided_hop != 0 && next->avoided_hop != 0 &&
				 abs(next->avoided_hop - here->avoided_hop) == 1;

	return here->cost + link->delay_ns + 1 +
	       SHARED_COST * (shared_link + (next->avoided_hop != 0));
}

/* Searches until all routes of at most @max_hops hops are known. */
static void search(struct pv_route_tree *tree, uint32_t source, const struct pv_topo_path *avoided,
		   unsigned int max_hops)
{
	const struct pv_topology *topology = &tree->map->topology;
	struct pv_route_step *steps = tree->steps;
	size_t n_near = 1; /* nodes in the heap whose routes are short enough */

	for (size_t i = 0; i < topology->n_nodes; i++)
		steps[i] = (struct pv_route_step){ .cost = UINT64_MAX, .hops = UINT16_MAX };
	for (unsigned int hop = 0; avoided != NULL && hop <= avoided->hops; hop++)
		steps[avoided->node[hop]].avoided_hop = (uint8_t)(hop + 1);
	steps[source].cost = steps[source].hops = 0;
	tree->source = source;
	tree->heap.count = 0;
	pv_heap_push(&tree->heap, 0, source);
	while (n_near != 0) {
		const uint32_t at = (uint32_t)pv_heap_pop(&tree->heap).index;
		const struct pv_topo_node *node = &topology->nodes[at];

		if (steps[at].done)
			continue;
		steps[at].done = true;
		n_near -= steps[at].hops <= max_hops;
		for (size_t i = 0; i < node->n_neighbors; i++) {
			const struct pv_topo_neighbor *peer = &node->neighbors[i];
			struct pv_route_step *next = &steps[peer->node];
			const uint64_t cost =
				cost_of(&steps[at], &tree->map->links[peer->link], next);

			if (cost >= next->cost)
				continue;
			n_near -= next->hops <= max_hops;
			next->cost = cost;
			next->previous = at;
			next->hops = (uint16_t)(steps[at].hops + 1);
			n_near += next->hops <= max_hops;
			pv_heap_push(&tree->heap, cost, peer->node);
		}
	}
}

void pv_route_tree_grow(struct pv_route_tree *tree, uint32_t source,
			const struct pv_topo_path *avoided)
{
	search(tree, source, avoided, PV_MAX_HOPS);
}

bool pv_route_tree_follow(const struct pv_route_tree *tree, uint32_t target,
			  struct pv_topo_path *path)
{
	if (tree->steps[target].hops > PV_MAX_HOPS)
		return false;
	memset(path->node, 0, sizeof(path->node));
	path->hops = tree->steps[target].hops;
	for (int hop = (int)path->hops; hop >= 0; hop--, target = tree->steps[target].previous)
		path->node[hop] = target;
	return true;
}

int pv_sim_map_delays_from(const struct pv_sim_map *map, uint32_t node, uint64_t *delays_ns,
			   struct pv_error *error)
{
	struct pv_route_tree tree;
	const int ret = pv_route_tree_init(&tree, map, error);

	if (ret == 0)
		search(&tree, node, NULL, PV_TOPOLOGY_MAX_NODES);
	for (size_t i = 0; ret == 0 && i < map->topology.n_nodes; i++)
		delays_ns[i] =
			tree.steps[i].done ? tree.steps[i].cost - tree.steps[i].hops : UINT64_MAX;
	pv_route_tree_clear(&tree);
	return ret;
}
