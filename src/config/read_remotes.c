/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the far ends in a gateway's file: a source's paths, or a destination's peers. */
#include <stdlib.h>

#include "config/read.h"
#include "protocols/list.h"

/* The number of a remote, with its line in the file. These are sorted to find duplicates. */
struct numbered {
	uint32_t number;
	unsigned int line;
};

/* Orders remotes by their numbers, for qsort(). */
static int by_number(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(((const struct numbered *)a)->number));
}

/* Sets the protocol of @path to the one called @name, in the form of a parser. */
static int parse_protocol(const char *name, struct pv_path *path, struct pv_error *error)
{
	path->protocol = pv_protocol_find(name, error);
	return path->protocol == NULL ? -ENOENT : 0;
}

/*
 * Returns the setting @key of @item, or else that of @primary. This is how a backup inherits the
 * destination and the protocol of its primary path.
 */
static const struct pv_item *need_either(struct pv_doc *doc, const struct pv_item *item,
					 const struct pv_item *primary, const char *key)
{
	return pv_doc_need(doc, pv_doc_get(item, key) != NULL ? item : primary, key);
}

/* Reads one path of a source. @primary is @item itself unless the path is a backup. */
static void read_path(struct pv_config *config, struct pv_doc *doc, const struct pv_item *item,
		      const struct pv_item *primary, struct pv_path *path)
{
	const struct pv_item *router;
	struct pv_params params;

	pv_doc_require(doc, item, "name", pv_parse_name, path->name);
	pv_doc_parse(doc, need_either(doc, item, primary, "protocol"), parse_protocol, path);

	path->node[0] = config->self;
	PV_FOR_EACH_ITEM(router, doc, pv_doc_get(item, "via"))
		pv_doc_parse(doc, router, pv_path_extend, &config->network, path);
	pv_doc_parse(doc, need_either(doc, item, primary, "to"), pv_path_extend, &config->network,
		     path);
	pv_config_read_path_extras(path, doc, item);
	if (!doc->failed && pv_path_params(path, &config->network, &params, doc->error) < 0)
		pv_doc_blame(doc, item);
}

/* Takes the next element of config->remotes, which has room for all, for the remote at @item. */
static struct pv_remote *add_remote(struct pv_config *config, const struct pv_item *item)
{
	struct pv_remote *remote = &config->remotes[config->n_remotes++];

	remote->line = item->line;
	return remote;
}

/* Reads the backups of a path into the remotes that follow @primary. */
static void read_backups(struct pv_config *config, struct pv_doc *doc,
			 const struct pv_item *primary_item, struct pv_remote *primary)
{
	const struct pv_item *list = pv_doc_get(primary_item, "backups"), *item;

	primary->n_backups = pv_doc_count(list);
	if (primary->n_backups > PV_MAX_BACKUPS)
		pv_doc_fail(doc, list, "a path has at most %d", PV_MAX_BACKUPS);
	if (primary->n_backups != 0 && config->settings.probe_interval_ns == 0)
		pv_doc_fail(doc, list,
			    "only probes can tell when to use one; remove probe_interval");
	PV_FOR_EACH_ITEM(item, doc, list) {
		struct pv_remote *backup = add_remote(config, item);

		pv_doc_expect(doc, item, "name", "via", "to", "protocol", "options", "tags");
		backup->path.backup = true;
		if (pv_doc_get(item, "protocol") == NULL)
			backup->path.options = primary->path.options;
		read_path(config, doc, item, primary_item, &backup->path);
	}
}

const struct pv_net_node *pv_config_read_peer_name(const struct pv_config *config,
						   struct pv_doc *doc, const struct pv_item *item)
{
	const struct pv_net_node *node = NULL;

	if (item->type == PV_ITEM_TEXT) {
		pv_doc_parse(doc, item, pv_network_node, &config->network, &node);
		return node;
	}
	if (pv_config_has_role(config, PV_ROLE_DESTINATION))
		pv_doc_expect(doc, item, "name", "prefixes", "return_path");
	else
		pv_doc_expect(doc, item, "name", "prefixes");
	pv_doc_require(doc, item, "name", pv_network_node, &config->network, &node);
	return node;
}

/* Notes the remote of each of a destination's peers. */
static void index_peers(struct pv_config *config, struct pv_doc *doc)
{
	config->peer_remotes = pv_doc_array(doc, config->network.n_nodes, sizeof(uint32_t));
	for (uint32_t i = (uint32_t)config->n_paths; !doc->failed && i < config->n_remotes; i++) {
		const struct pv_net_node *peer = config->remotes[i].path.node[0];

		config->peer_remotes[peer - config->network.nodes] = i + 1;
	}
}

/*
 * Refuses two paths, or two peers, with the same name, among the remotes from @first on. Other
 * nodes know a path by the hash of its name, so the hashes must differ too.
 */
static void check_names(const struct pv_config *config, struct pv_doc *doc, size_t first,
			bool source, struct numbered *numbers)
{
	for (size_t i = first; !doc->failed && i < config->n_remotes; i++) {
		const struct pv_path *path = &config->remotes[i].path;
		const uint32_t number = source ? pv_path_number(path) : path->node[0]->id;

		numbers[i - first] = (struct numbered){ number, config->remotes[i].line };
	}
	PV_DOC_SORT_UNIQUE(
		doc, numbers, config->n_remotes - first, by_number,
		source ? "this path has the name, or by rare chance the name's hash, of the one"
		       : "this peer has the name of the one");
}

/* Adds the paths in @list if @source, and otherwise the peers, to the remotes. */
static void read_list(struct pv_config *config, struct pv_doc *doc, const struct pv_item *list,
		      bool source, struct numbered *numbers)
{
	const size_t first = config->n_remotes;
	const struct pv_item *item;

	PV_FOR_EACH_ITEM(item, doc, list) {
		struct pv_remote *remote = add_remote(config, item);

		if (source) {
			pv_doc_expect(doc, item, "name", "via", "to", "protocol", "options", "tags",
				      "prefixes", "source_prefixes", "backups");
			read_path(config, doc, item, item, &remote->path);
		} else {
			remote->path.node[0] = pv_config_read_peer_name(config, doc, item);
			pv_doc_read(doc, item, "return_path", pv_parse_name, remote->path.name);
		}
		read_backups(config, doc, item, remote);
	}
	if (!doc->failed)
		check_names(config, doc, first, source, numbers);
}

void pv_config_read_remotes(struct pv_config *config, struct pv_doc *doc)
{
	const struct pv_item *lists[2] = { NULL, NULL }, *item;
	size_t n_remotes = 0;
	struct numbered *numbers;

	if (pv_config_has_role(config, PV_ROLE_SOURCE))
		lists[0] = pv_doc_need(doc, &doc->root, "paths");
	if (pv_config_has_role(config, PV_ROLE_DESTINATION))
		lists[1] = pv_doc_need(doc, &doc->root, "peers");
	for (size_t i = 0; i < PV_COUNT(lists); i++) {
		PV_FOR_EACH_ITEM(item, doc, lists[i])
			n_remotes += 1 + pv_doc_count(pv_doc_get(item, "backups"));
		if (n_remotes > PV_MAX_ROUTES)
			pv_doc_fail(doc, lists[i], "more than %d; spread them over gateways",
				    PV_MAX_ROUTES);
	}
	if (doc->failed)
		return;
	numbers = pv_doc_array(doc, n_remotes, sizeof(*numbers));
	config->remotes = pv_doc_array(doc, n_remotes, sizeof(*config->remotes));

	read_list(config, doc, lists[0], true, numbers);
	config->n_paths = config->n_remotes;
	read_list(config, doc, lists[1], false, numbers);
	free(numbers);
	if (lists[1] != NULL)
		index_peers(config, doc);
}

size_t pv_config_find_peer(const struct pv_config *config, const struct pv_net_node *peer)
{
	const uint32_t found = config->peer_remotes != NULL && peer != NULL
				       ? config->peer_remotes[peer - config->network.nodes]
				       : 0;

	return found != 0 ? found - 1 : config->n_remotes;
}
