/* SPDX-License-Identifier: BSD-3-Clause */
/* The steps of pv_sim_map_load(). Each returns 0 or a negative errno. */
#pragma once

#include "scenario/graph_file.h"
#include "scenario/map.h"

/* What a link is like where neither its file nor the user says otherwise. */
#define PV_SIM_LINK_DEFAULT \
	((struct pv_sim_link){ .delay_ns = PV_NS_PER_MS, .queue_ns = 50 * PV_NS_PER_MS })

/* The traffic from one node to another, in any unit. */
struct pv_sim_demand {
	uint32_t from;
	uint32_t to;
	double amount;
	unsigned int line; /* of the matrix */
};

struct pv_sim_demands {
	struct pv_sim_demand *list; /* sorted by pv_sim_demand_order(), with each pair once */
	size_t count;
};

static inline int pv_sim_demand_order(const void *first, const void *second)
{
	const struct pv_sim_demand *a = first, *b = second;

	return a->from != b->from ? (int)a->from - (int)b->from : (int)a->to - (int)b->to;
}

/* Gives @map the nodes of @graph, with their labels and names. */
PV_MUST_CHECK int pv_sim_map_name_graph(struct pv_sim_map *map, const struct pv_graph *graph,
					struct pv_error *error);

/* Labels the nodes of a lab or a line with their names. */
PV_MUST_CHECK int pv_sim_map_name_lab(struct pv_sim_map *map, struct pv_error *error);

/* Gives @map, which has its nodes, the links of @graph with their delays and rates. */
PV_MUST_CHECK int pv_sim_map_link_graph(struct pv_sim_map *map, const struct pv_graph *graph,
					struct pv_error *error);

/* Applies one value of --link. */
PV_MUST_CHECK int pv_sim_map_set_links(struct pv_sim_map *map, const char *text,
				       struct pv_error *error);

/* Removes the limit of each link whose rate in the file could hardly carry its paths' probes. */
PV_MUST_CHECK int pv_sim_map_lift_slow_rates(struct pv_sim_map *map, struct pv_error *error);

/* Reads the positive @demands of a traffic matrix. The caller frees their list in any case. */
PV_MUST_CHECK int pv_sim_map_read_matrix(struct pv_sim_map *map, const char *file,
					 struct pv_sim_demands *demands, struct pv_error *error);

/*
 * Gives a graph its paths and backups: one for each of the @demands, or if there are none, for
 * pairs that it draws. It leaves the paths without an index.
 */
PV_MUST_CHECK int pv_sim_map_add_paths(struct pv_sim_map *map,
				       const struct pv_sim_map_settings *settings,
				       const struct pv_sim_demands *demands,
				       struct pv_error *error);

/* Gives @link the queue that suits its rate, unless the user has given one. */
void pv_sim_link_fit_queue(struct pv_sim_link *link);
