/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds what a reload changes about revoked nodes, so that no revocation ends unnoticed. */
#include <stdio.h>

#include "network/revoked.h"

/* The most nodes that one reload names for having left the file. */
#define MAX_DELETIONS_LOGGED 10

int pv_revoked_check_reload(const struct pv_network *next, const struct pv_network *running,
			    struct pv_error *error)
{
	for (size_t i = 0; running->n_revoked != 0 && i < next->n_nodes; i++) {
		const struct pv_net_node *node = &next->nodes[i];
		const struct pv_net_node *former = pv_network_node_with_key(running, &node->key);

		if (former != NULL && former->revoked && !node->revoked &&
		    strcmp(former->name, node->name) != 0)
			return pv_fail(error, EINVAL,
				       "%s:%u: public_key: %s has the key of %s, which is revoked; "
				       "give it a new one from pvctl keygen",
				       next->file, node->line, node->name, former->name);
	}
	return 0;
}

/* Logs what has become of the revocation of @former, if @next no longer has it. */
static void log_end(const struct pv_network *next, const struct pv_net_node *former,
		    void (*log)(const char *format, ...))
{
	const struct pv_net_node *by_key = pv_network_node_with_key(next, &former->key);
	const struct pv_net_node *by_id = pv_network_node_with_id(next, former->id);

	if (by_key != NULL && !by_key->revoked)
		log("warning: %s is no longer revoked, and has the same key as before",
		    former->name);
	else if (by_key == NULL)
		log("warning: the revoked key of %s has left %s, so nothing keeps it from being "
		    "listed again; keep its entry under another name",
		    former->name, next->file);
	/* EPIC derives the keys that it grants from the ends' ids, and not from their own keys. */
	if (by_id != NULL && by_id != by_key && !by_id->revoked)
		log("warning: %s has the id of a revoked key, whose holder can use its EPIC grants "
		    "again until they run out; give it a new id",
		    by_id->name);
}

void pv_revoked_log_changes(const struct pv_network *next, const struct pv_network *running,
			    void (*log)(const char *format, ...))
{
	size_t deleted = 0;

	for (size_t i = 0; next->n_revoked != 0 && i < next->n_nodes; i++) {
		const struct pv_net_node *node = &next->nodes[i];
		const struct pv_net_node *former = pv_network_node_with_key(running, &node->key);

		if (node->deleted)
			log("warning: %s has left %s, but is still named, so it counts as revoked. "
			    "This node cannot START with these files: put the entry and its links "
			    "back, and add 'revoked: true' to it",
			    node->name, next->file);
		else if (node->revoked && (former == NULL || !former->revoked || former->deleted))
			log("%s is revoked", node->name);
	}
	for (size_t i = 0; i < running->n_nodes; i++) {
		const struct pv_net_node *former = &running->nodes[i];

		if (former->revoked)
			log_end(next, former, log);
		else if (pv_network_node_with_id(next, former->id) == NULL &&
			 deleted++ < MAX_DELETIONS_LOGGED)
			log("warning: %s has left %s without being revoked; if it was stolen, put "
			    "its entry back and add 'revoked: true' to it",
			    former->name, next->file);
	}
}
