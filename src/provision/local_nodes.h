/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Local nodes: nodes whose configuration and key files this process can read, so that it can ask
 * them for consent and grants without any message.
 */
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

/* Loads a node from each of @files. Call pv_local_nodes_clear() even if it fails. */
PV_MUST_CHECK int pv_local_nodes_load(struct pv_local_nodes *nodes, char *const *files,
				      size_t n_files, struct pv_error *error);
void pv_local_nodes_clear(struct pv_local_nodes *nodes);

/* Returns the local node called @name, or NULL. */
const struct pv_local_node *pv_local_nodes_find(const struct pv_local_nodes *nodes,
						const char *name);

/*
 * Asks node @hop of @path to consent to the session in @record, and fills @grantor for it. @path is
 * how the caller reads @record; the asked node reads it by its own copy of the network file.
 * Returns 0, -ENOENT if the node is not local, -EINVAL if its network differs, or -EPERM.
 */
PV_MUST_CHECK int pv_local_nodes_ask(const struct pv_local_nodes *nodes, json_t *record,
				     const struct pv_path *path, unsigned int hop,
				     struct pv_grantor *grantor, struct pv_error *error);
