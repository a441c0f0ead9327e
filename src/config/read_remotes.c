/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the far ends in a gateway's file: a source's paths, or a destination's peers. */
#include <stdlib.h>

#include "config/read.h"
#include "protocols/list.h"

#define MAX_ROUTES 65536
#define MAX_BACKUPS 8

/* A prefix or a number, with its line in the file. Marks are sorted to find duplicates. */
struct mark {
	uint8_t bytes[sizeof(struct pv_prefix)];
	unsigned int line;
};

/* Orders marks by their bytes, for qsort(). */
static int by_bytes(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(((const struct mark *)a)->bytes));
}

/* Orders a destination's remotes by their peers' places in the network, for qsort(). */
static int by_peer(const void *a, const void *b)
{
	const struct pv_net_node *x = ((const struct pv_remote *)a)->path.node[0];
	const struct pv_net_node *y = ((const struct pv_remote *)b)->path.node[0];

	return (x > y) - (x < y);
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
	remote->first_route = config->port_config.n_routes;
	return remote;
}

/* Reads the backups of a path into the remotes that follow @primary. */
static void read_backups(struct pv_config *config, struct pv_doc *doc,
			 const struct pv_item *primary_item, struct pv_remote *primary)
{
	const struct pv_item *list = pv_doc_get(primary_item, "backups"), *item;

	primary->n_backups = pv_doc_count(list);
	if (primary->n_backups > MAX_BACKUPS)
		pv_doc_fail(doc, list, "a path has at most %d", MAX_BACKUPS);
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

/* Reads a peer of a destination into @path: its node, and the name of its return path. */
static void read_peer(struct pv_config *config, struct pv_doc *doc, const struct pv_item *item,
		      struct pv_path *path)
{
	pv_doc_expect(doc, item, "name", "prefixes", "return_path");
	pv_doc_require(doc, item, "name", pv_network_node, &config->network, &path->node[0]);
	pv_doc_read(doc, item, "return_path", pv_parse_name, path->name);
}

/* Adds a route, and a mark, for each prefix in @list. */
static void read_prefixes(struct pv_port_config *port_config, struct pv_doc *doc,
			  const struct pv_item *list, struct pv_remote *remote, struct mark *marks)
{
	const struct pv_item *item;

	PV_FOR_EACH_ITEM(item, doc, list) {
		struct mark *mark = &marks[port_config->n_routes];
		struct pv_route *route = &port_config->routes[port_config->n_routes++];

		route->peer = remote->path.node[0]->id;
		pv_doc_parse(doc, item, pv_parse_prefix, &route->prefix);
		mark->line = item->line;
		memcpy(mark->bytes, &route->prefix, sizeof(route->prefix));
		remote->n_routes++;
	}
}

/*
 * Refuses two remotes with the same name. Other nodes know a path by the hash of its name, so the
 * hashes must differ too.
 */
static void check_names(const struct pv_config *config, struct pv_doc *doc, struct mark *marks)
{
	for (size_t i = 0; !doc->failed && i < config->n_remotes; i++) {
		const struct pv_path *path = &config->remotes[i].path;
		const uint32_t number =
			config->role == PV_ROLE_SOURCE ? pv_path_number(path) : path->node[0]->id;

		marks[i] = (struct mark){ .line = config->remotes[i].line };
		memcpy(marks[i].bytes, &number, sizeof(number));
	}
	PV_DOC_SORT_UNIQUE(
		doc, marks, config->n_remotes, by_bytes,
		config->role == PV_ROLE_SOURCE
			? "this path has the name, or by rare chance the name's hash, of the one"
			: "this peer has the name of the one");
}

void pv_config_read_remotes(struct pv_config *config, struct pv_doc *doc)
{
	const bool source = config->role == PV_ROLE_SOURCE;
	const char *key = source ? "paths" : "peers";
	const struct pv_item *list = pv_doc_need(doc, &doc->root, key), *item;
	size_t n_routes = 0, n_remotes = 0;
	struct mark *marks;

	PV_FOR_EACH_ITEM(item, doc, list) {
		n_routes += pv_doc_count(pv_doc_get(item, "prefixes"));
		n_remotes += 1 + pv_doc_count(pv_doc_get(item, "backups"));
	}
	if (n_routes > MAX_ROUTES)
		pv_doc_fail(doc, list, "more than %d prefixes; aggregate them", MAX_ROUTES);
	if (n_remotes > MAX_ROUTES)
		pv_doc_fail(doc, list, "more than %d; spread them over gateways", MAX_ROUTES);
	if (doc->failed)
		return;
	marks = pv_doc_array(doc, PV_MAX(n_routes, n_remotes), sizeof(*marks));
	config->port_config.routes = pv_doc_array(doc, n_routes, sizeof(struct pv_route));
	config->remotes = pv_doc_array(doc, n_remotes, sizeof(*config->remotes));

	PV_FOR_EACH_ITEM(item, doc, list) {
		struct pv_remote *remote = add_remote(config, item);

		if (source) {
			pv_doc_expect(doc, item, "name", "via", "to", "protocol", "options", "tags",
				      "prefixes", "backups");
			read_path(config, doc, item, item, &remote->path);
		} else {
			read_peer(config, doc, item, &remote->path);
		}
		read_prefixes(&config->port_config, doc, pv_doc_need(doc, item, "prefixes"), remote,
			      marks);
		read_backups(config, doc, item, remote);
	}
	PV_DOC_SORT_UNIQUE(doc, marks, config->port_config.n_routes, by_bytes,
			   "this prefix is listed twice, here and");
	check_names(config, doc, marks);
	free(marks);
	if (!source && !doc->failed) /* for pv_config_find_peer() */
		qsort(config->remotes, config->n_remotes, sizeof(*config->remotes), by_peer);
}

size_t pv_config_find_peer(const struct pv_config *config, const struct pv_net_node *peer)
{
	const struct pv_remote wanted = { .path.node[0] = peer };
	const struct pv_remote *found =
		bsearch(&wanted, config->remotes, config->n_remotes, sizeof(wanted), by_peer);

	return found != NULL ? (size_t)(found - config->remotes) : config->n_remotes;
}
