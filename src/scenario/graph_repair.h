/* SPDX-License-Identifier: BSD-3-Clause */
/* Respells what common tools write against the standards of GML and GraphML, and igraph refuses. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* In repaired text, this and a number follow the name of an attribute to make it unique. */
#define PV_GRAPH_NAME_SUFFIX "__"

/*
 * Copies the GraphML @text to @out with every attribute as a string of its own name. Old releases
 * of networkx call a type "integer", and new ones declare a name once for each type that it has.
 */
void pv_graph_repair_graphml(const char *text, FILE *out);

/*
 * Copies the GML @text to @out with small numbers for the ids of nodes, and every attribute as a
 * string. Gephi writes ids as strings, and words without quotes. The lines keep their numbers.
 * Returns false if memory runs out.
 */
bool pv_graph_repair_gml(const char *text, FILE *out);
