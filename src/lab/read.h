/* SPDX-License-Identifier: BSD-3-Clause */
/* The parts of the reader of topology files. Each records its mistakes in the document. */
#pragma once

#include "lab/topology.h"
#include "yaml/document.h"

/* Reads the sites, routers and links. */
void pv_topology_read_graph(struct pv_topology *topology, struct pv_doc *doc);

/* Refuses subnets that overlap, once the firewalls are known. */
void pv_topology_check_subnets(const struct pv_topology *topology, struct pv_doc *doc);

/* Reads the paths, once the graph, the firewalls and the default options are known. */
void pv_topology_read_paths(struct pv_topology *topology, struct pv_doc *doc);

/* Finds the index of the node called @name, in the form of the parsers of util/parse.h. */
PV_MUST_CHECK int pv_topology_parse_node(const char *name, const struct pv_topology *topology,
					 uint32_t *index, struct pv_error *error);

/* Finds the protocol called @name, in the form of a parser. */
PV_MUST_CHECK int pv_topology_parse_protocol(const char *name, const struct pv_protocol **protocol,
					     struct pv_error *error);

/* Reads the names in @list, which may be NULL. */
void pv_topology_read_nodes(const struct pv_topology *topology, struct pv_doc *doc,
			    const struct pv_item *list, struct pv_topo_nodes *nodes);

/* Reads the prefixes in @list, which may be NULL. */
void pv_topology_read_prefixes(struct pv_doc *doc, const struct pv_item *list,
			       struct pv_topo_prefixes *prefixes);
