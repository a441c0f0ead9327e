/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "parties.h"

const struct pv_party *pv_parties_find(const struct pv_parties *parties, const char *name)
{
	for (size_t i = 0; i < parties->count; i++)
		if (strcmp(parties->list[i].config->self->name, name) == 0)
			return &parties->list[i];
	return NULL;
}

int pv_parties_load(struct pv_parties *parties, char *const *files, size_t n_files,
		    struct pv_error *error)
{
	*parties = (struct pv_parties){ .list = calloc(n_files, sizeof(*parties->list)) };
	if (parties->list == NULL)
		return pv_fail_memory(error);
	for (size_t i = 0; i < n_files; i++) {
		struct pv_config *config = pv_config_load(files[i], error);
		const struct pv_party *twin;

		if (config == NULL)
			return -EINVAL;
		twin = pv_parties_find(parties, config->self->name);
		parties->list[parties->count++].config = config;
		if (twin != NULL)
			return pv_fail(error, EEXIST, "%s and %s are both for %s; leave one out",
				       twin->config->file, files[i], config->self->name);
		parties->list[i].node = pv_config_node(config, error);
		if (parties->list[i].node == NULL)
			return -EINVAL;
	}
	return 0;
}

void pv_parties_clear(struct pv_parties *parties)
{
	for (size_t i = 0; i < parties->count; i++) {
		pv_node_free(parties->list[i].node);
		pv_config_free(parties->list[i].config);
	}
	free(parties->list);
	*parties = (struct pv_parties){ 0 };
}

int pv_parties_ask(const struct pv_parties *parties, json_t *record, const struct pv_path *path,
		   unsigned int hop, struct pv_grantor *grantor, struct pv_error *error)
{
	const struct pv_party *party = pv_parties_find(parties, path->node[hop]->name);
	struct pv_terms terms;
	struct pv_path seen;

	if (party == NULL)
		return pv_fail(error, ENOENT,
			       "the path '%s' of %s crosses %s; name that node's file too",
			       path->name, path->node[0]->name, path->node[hop]->name);
	if (pv_session_record_path(record, &party->config->network, &seen, &terms, error) < 0) {
		pv_error_append(error, "; give all nodes the same network file");
		return pv_fail_in(error, -EINVAL, "%s", party->config->file);
	}
	*grantor = (struct pv_grantor){ .node = party->node, .aes = party->node->aes };
	return pv_config_consent(party->config, &seen, hop, &grantor->until_ns, error) < 0 ? -EPERM
											   : 0;
}
