/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The map of a simulation: a topology with its paths, and what a lab's topology does not say, such
 * as how long each link takes. It comes from a graph file, from a lab's topology file or from a
 * line of nodes.
 */
#pragma once

#include "lab/topology.h"

#define PV_SIM_MAX_DELAY_NS (10 * PV_NS_PER_S)

/* How a link treats packets, alike in both directions. */
struct pv_sim_link {
	uint64_t delay_ns;
	uint64_t jitter_ns; /* each packet takes up to this much longer, and keeps its place */
	uint64_t queue_ns;  /* a packet that would wait longer than this to be sent is dropped */
	double rate_bps;    /* 0 for no limit */
	double loss;	    /* the share of packets that it loses */
	double reorder;	    /* the share of packets that later ones overtake */
	bool queue_given;   /* by the user */
	bool rate_given;    /* by the user, and not by the file */
};

/* What the user has asked for. Everything that it points to must outlive the map. */
struct pv_sim_map_settings {
	const char *file;  /* NULL for a line */
	unsigned int hops; /* of a line */
	/* Unless they are NULL and 0, these two replace the defaults of a lab's topology file. */
	const struct pv_protocol *protocol;
	unsigned int mtu;
	/* The longest inner packet, for which the default MTU leaves room, or 0 for 1500 bytes. */
	unsigned int packet_len;
	const char *const *assignments; /* as for pv_lab_set() */
	size_t n_assignments;
	const char *const *links; /* the values of --link, which are applied in order */
	size_t n_links;
	const char *matrix; /* the file of a traffic matrix, or NULL */
	unsigned int paths; /* how many pairs of a graph's nodes get a path, or 0 for the default */
	bool backups;	    /* each path of a graph gets a backup, where there is another route */
	uint64_t seed;
};

struct pv_sim_map {
	/* Its paths are indexed and checked, and lab.in_band is set. A node may have no path. */
	struct pv_topology topology;
	char **labels;		   /* by node: what the file calls it, in valid UTF-8 */
	struct pv_sim_link *links; /* by link */
	double *demands;	   /* by path: its share of all traffic; 0 for a backup */
	/* What was assumed or left out, in whole sentences for the user. */
	char **notes;
	size_t n_notes;
	/* Each text that means a node, with the node's index, or -1 if several have that label. */
	struct json_t *node_index;
};

/* Fills the zeroed @map. Call pv_sim_map_clear() even if that fails. */
PV_MUST_CHECK int pv_sim_map_load(struct pv_sim_map *map,
				  const struct pv_sim_map_settings *settings,
				  struct pv_error *error);
void pv_sim_map_clear(struct pv_sim_map *map);

/* Returns a hash of all that a simulation takes from @map, which tells edited files apart. */
uint64_t pv_sim_map_fingerprint(const struct pv_sim_map *map);

/* Adds a sentence to the notes. */
PV_MUST_CHECK int pv_sim_map_note(struct pv_sim_map *map, struct pv_error *error,
				  const char *format, ...) PV_PRINTF(3, 4);

/* Finds the node that has @text as its name, as a label that no other node has, or as its id. */
PV_MUST_CHECK int pv_sim_map_find_node(const struct pv_sim_map *map, const char *text,
				       uint32_t *node, struct pv_error *error);

/* Finds the link that @text names as "NODE/NODE". */
PV_MUST_CHECK int pv_sim_map_find_link(const struct pv_sim_map *map, const char *text,
				       uint32_t *link, struct pv_error *error);

/*
 * Fills @delays_ns, by node, with the least delay from @node. It is UINT64_MAX where no route
 * leads.
 */
PV_MUST_CHECK int pv_sim_map_delays_from(const struct pv_sim_map *map, uint32_t node,
					 uint64_t *delays_ns, struct pv_error *error);
