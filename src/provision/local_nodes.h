/* SPDX-License-Identifier: BSD-3-Clause */
/* Nodes whose files and keys are all at hand in one process, to be asked for their consent. */
#pragma once

#include "provision/session_file.h"

struct pv_local_node {
	struct pv_config *config;
	struct pv_node *node; /* without sessions */
};

struct pv_local_nodes {
	struct pv_local_node *list; /* in the order of the files */
	size_t count;
};

/* Clear them even if it fails. */
PV_MUST_CHECK int pv_local_nodes_load(struct pv_local_nodes *local_nodes, char *const *files,
				      size_t n_files, struct pv_error *error);
void pv_local_nodes_clear(struct pv_local_nodes *local_nodes);

const struct pv_local_node *pv_local_nodes_find(const struct pv_local_nodes *local_nodes,
						const char *name);

/*
 * Asks node @hop of the session in @record, which means @path to the node that asks. It judges the
 * path by its own copy of the network file. Returns -ENOENT if its file is not among the parties.
 */
PV_MUST_CHECK int pv_local_nodes_ask(const struct pv_local_nodes *local_nodes, json_t *record,
				     const struct pv_path *path, unsigned int hop,
				     struct pv_grantor *grantor, struct pv_error *error);
