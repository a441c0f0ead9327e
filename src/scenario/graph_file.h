/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a graph and its attributes from GML or GraphML, with the igraph library. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"

enum pv_graph_part {
	PV_GRAPH_NODES,
	PV_GRAPH_EDGES,
};

struct pv_graph {
	bool directed;
	size_t n_nodes;
	size_t n_edges;
	struct pv_graph_data *data;
};

/* An attribute of all nodes or of all edges. A file may declare it several times. */
struct pv_graph_attribute {
	const char *name; /* NULL if the file lacks it */
	enum pv_graph_part part;
	const char *columns[4];
	size_t n_columns;
};

/*
 * Reads @file, which may be in gzip. Returns 0, a negative errno, or 1 if neither its name nor its
 * contents are those of a graph file. Call pv_graph_clear() in any case.
 */
PV_MUST_CHECK int pv_graph_read(struct pv_graph *graph, const char *file, struct pv_error *error);
void pv_graph_clear(struct pv_graph *graph);

/* Returns the node at @end 0 or 1 of @edge. */
uint32_t pv_graph_end(const struct pv_graph *graph, size_t edge, int end);

/* Finds the first of @names, which end with NULL, that @part has in any mix of cases. */
struct pv_graph_attribute pv_graph_find(const struct pv_graph *graph, enum pv_graph_part part,
					const char *const *names);

/* Returns the value for node or edge @index as the file spells it, or "" if it has none. */
const char *pv_graph_value(const struct pv_graph *graph, const struct pv_graph_attribute *attribute,
			   size_t index);
