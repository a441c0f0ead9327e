/* SPDX-License-Identifier: BSD-3-Clause */
/* Loads several nodes into one process, and asks each for its consent to a path. */
#include <stdlib.h>

#include "provision/local_nodes.h"

const struct pv_local_node *pv_local_nodes_find(const struct pv_local_nodes *nodes,
						const char *name)
{
	for (size_t i = 0; i < nodes->count; i++)
		if (strcmp(nodes->list[i].config->self->name, name) == 0)
			return &nodes->list[i];
	return NULL;
}

int pv_local_nodes_load(struct pv_local_nodes *nodes, char *const *files, size_t n_files,
			struct pv_error *error)
{
	*nodes = (struct pv_local_nodes){ .list = calloc(n_files, sizeof(*nodes->list)) };
	if (nodes->list == NULL)
		return pv_fail_memory(error);
	for (size_t i = 0; i < n_files; i++) {
		struct pv_config *config = pv_config_load(files[i], error);
		const struct pv_local_node *twin;

		if (config == NULL)
			return -EINVAL;
		twin = pv_local_nodes_find(nodes, config->self->name);
		nodes->list[nodes->count++].config = config;
		if (twin != NULL)
			return pv_fail(error, EEXIST, "%s and %s are both for %s; leave one out",
				       twin->config->file, files[i], config->self->name);
		if (pv_config_check_self(config, error) < 0)
			return -EPERM;
		if (pv_config_make_node(config, &nodes->list[i].node, error) < 0)
			return -EINVAL;
	}
	return 0;
}

void pv_local_nodes_clear(struct pv_local_nodes *nodes)
{
	for (size_t i = 0; i < nodes->count; i++) {
		pv_node_free(nodes->list[i].node);
		pv_config_free(nodes->list[i].config);
	}
	free(nodes->list);
	*nodes = (struct pv_local_nodes){ 0 };
}

int pv_local_nodes_ask(const struct pv_local_nodes *nodes, json_t *record,
		       const struct pv_path *path, unsigned int hop, struct pv_grantor *grantor,
		       struct pv_error *error)
{
	const struct pv_local_node *local = pv_local_nodes_find(nodes, path->node[hop]->name);
	struct pv_params params;
	struct pv_path seen;

	if (local == NULL)
		return pv_fail(error, ENOENT,
			       "the path '%s' of %s crosses %s; name that node's file too",
			       path->name, path->node[0]->name, path->node[hop]->name);
	if (pv_session_record_path(record, &local->config->network, &seen, &params, error) < 0) {
		pv_error_append(error, "; give all nodes the same network file");
		return pv_fail_in(error, -EINVAL, "%s", local->config->file);
	}
	*grantor = (struct pv_grantor){ .node = local->node, .aes = local->node->aes };
	if (pv_config_consent(local->config, &seen, hop, &grantor->until_ns, error) < 0)
		return -EPERM;
	return 0;
}
