/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the routes with the least delay in a map. */
#pragma once

#include "scenario/map.h"
#include "util/heap.h"

/* The routes from one node, and the memory of any number of searches in one map. */
struct pv_route_tree {
	const struct pv_sim_map *map;
	struct pv_route_step {
		uint64_t cost; /* UINT64_MAX if the search has not come here */
		uint32_t previous;
		uint16_t hops;
		uint8_t avoided_hop; /* 1 plus the node's hop on the path to avoid, or 0 */
		bool done;
	} *steps; /* by node */
	struct pv_heap heap;
	uint32_t source;
};

/* Call pv_route_tree_clear() even if this fails. */
PV_MUST_CHECK int pv_route_tree_init(struct pv_route_tree *tree, const struct pv_sim_map *map,
				     struct pv_error *error);
void pv_route_tree_clear(struct pv_route_tree *tree);

/*
 * Finds the routes from @source. Unless @avoided is NULL, they share as few links and nodes with
 * that path as they can. Among routes of equal delay, the one with the fewest hops wins.
 */
void pv_route_tree_grow(struct pv_route_tree *tree, uint32_t source,
			const struct pv_topo_path *avoided);

/* Puts the route to @target in @path. Returns false if it has none of at most PV_MAX_HOPS hops. */
PV_MUST_CHECK bool pv_route_tree_follow(const struct pv_route_tree *tree, uint32_t target,
					struct pv_topo_path *path);
