/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the route with the fewest hops between two nodes of a topology. */
#pragma once

#include "lab/topology.h"

/* The memory of a search, which serves any number of searches in one topology. */
struct pv_search {
	const struct pv_topology *topology;
	struct pv_search_node {
		uint32_t seen_in; /* the last round that has reached or excluded the node */
		uint32_t previous;
	} *nodes;
	uint32_t *queue;
	uint32_t round;
};

/* Returns 0 or -ENOMEM. Call pv_search_clear() either way. */
PV_MUST_CHECK int pv_search_init(struct pv_search *search, const struct pv_topology *topology);
void pv_search_clear(struct pv_search *search);

/* Keeps the next call of pv_search_extend() from crossing @node. */
void pv_search_exclude(struct pv_search *search, uint32_t node);

/*
 * Extends @path, without a loop, by a shortest route from its last node to @target. Among routes of
 * equal length, the order of the links decides. Returns 0, -ENOENT if there is no route, or -E2BIG
 * if the path would have too many hops.
 */
PV_MUST_CHECK int pv_search_extend(struct pv_search *search, struct pv_topo_path *path,
				   uint32_t target);
