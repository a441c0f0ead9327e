/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "provision/local_nodes.h"

const struct pv_local_node *pv_local_nodes_find(const struct pv_local_nodes *local_nodes,
						const char *name)
{
	for (size_t i = 0; i < local_nodes->count; i++)
		if (strcmp(local_nodes->list[i].config->self->name, name) == 0)
			return &local_nodes->list[i];
	return NULL;
}

int pv_local_nodes_load(struct pv_local_nodes *local_nodes, char *const *files, size_t n_files,
			struct pv_error *error)
{
	*local_nodes =
		(struct pv_local_nodes){ .list = calloc(n_files, sizeof(*local_nodes->list)) };
	if (local_nodes->list == NULL)
		return pv_fail_memory(error);
	for (size_t i = 0; i < n_files; i++) {
		struct pv_config *config = pv_config_load(files[i], error);
		const struct pv_local_node *twin;

		if (config == NULL)
			return -EINVAL;
		twin = pv_local_nodes_find(local_nodes, config->self->name);
		local_nodes->list[local_nodes->count++].config = config;
		if (twin != NULL)
			return pv_fail(error, EEXIST, "%s and %s are both for %s; leave one out",
				       twin->config->file, files[i], config->self->name);
		local_nodes->list[i].node = pv_config_node(config, error);
		if (local_nodes->list[i].node == NULL)
			return -EINVAL;
	}
	return 0;
}

void pv_local_nodes_clear(struct pv_local_nodes *local_nodes)
{
	for (size_t i = 0; i < local_nodes->count; i++) {
		pv_node_free(local_nodes->list[i].node);
		pv_config_free(local_nodes->list[i].config);
	}
	free(local_nodes->list);
	*local_nodes = (struct pv_local_nodes){ 0 };
}

int pv_local_nodes_ask(const struct pv_local_nodes *local_nodes, json_t *record,
		       const struct pv_path *path, unsigned int hop, struct pv_grantor *grantor,
		       struct pv_error *error)
{
	const struct pv_local_node *local_node =
		pv_local_nodes_find(local_nodes, path->node[hop]->name);
	struct pv_params params;
	struct pv_path seen;

	if (local_node == NULL)
		return pv_fail(error, ENOENT,
			       "the path '%s' of %s crosses %s; name that node's file too",
			       path->name, path->node[0]->name, path->node[hop]->name);
	if (pv_session_record_path(record, &local_node->config->network, &seen, &params, error) <
	    0) {
		pv_error_append(error, "; give all nodes the same network file");
		return pv_fail_in(error, -EINVAL, "%s", local_node->config->file);
	}
	*grantor = (struct pv_grantor){ .node = local_node->node, .aes = local_node->node->aes };
	return pv_config_consent(local_node->config, &seen, hop, &grantor->until_ns, error) < 0
		       ? -EPERM
		       : 0;
}
