/* SPDX-License-Identifier: BSD-3-Clause */
/* A breadth-first search, whose time grows only with the part of the graph that it visits. */
#include <stdlib.h>

#include "lab/shortest_path.h"

int pv_search_init(struct pv_search *search, const struct pv_topology *topology)
{
	*search = (struct pv_search){
		.topology = topology,
		.nodes = calloc(topology->n_nodes + 1, sizeof(*search->nodes)),
		.queue = calloc(topology->n_nodes + 1, sizeof(*search->queue)),
		.round = 1,
	};
	return search->nodes != NULL && search->queue != NULL ? 0 : -ENOMEM;
}

void pv_search_clear(struct pv_search *search)
{
	free(search->nodes);
	free(search->queue);
}

void pv_search_exclude(struct pv_search *search, uint32_t node)
{
	search->nodes[node].seen_in = search->round;
}

/* Visits nodes from @start on, and returns whether it has come to @target. */
static bool reach(const struct pv_search *search, uint32_t start, uint32_t target)
{
	size_t head = 0, tail = 0;

	search->queue[tail++] = start;
	while (head < tail) {
		const uint32_t at = search->queue[head++];
		const struct pv_topo_node *node = &search->topology->nodes[at];

		for (size_t i = 0; i < node->n_neighbors; i++) {
			const uint32_t next = node->neighbors[i].node;

			if (search->nodes[next].seen_in == search->round)
				continue;
			search->nodes[next] = (struct pv_search_node){ search->round, at };
			if (next == target)
				return true;
			search->queue[tail++] = next;
		}
	}
	return false;
}

int pv_search_extend(struct pv_search *search, struct pv_topo_path *path, uint32_t target)
{
	const uint32_t start = path->node[path->hops];
	unsigned int hops = path->hops;
	bool found;

	for (unsigned int hop = 0; hop <= path->hops; hop++)
		pv_search_exclude(search, path->node[hop]);
	found = reach(search, start, target);
	search->round++;
	if (!found)
		return -ENOENT;
	for (uint32_t at = target; at != start; at = search->nodes[at].previous)
		hops++;
	if (hops > PV_MAX_HOPS)
		return -E2BIG;
	path->hops = hops;
	for (uint32_t at = target; at != start; at = search->nodes[at].previous)
		path->node[hops--] = at;
	return 0;
}
