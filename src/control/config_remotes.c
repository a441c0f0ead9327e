/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the far ends in a gateway's file: a source's paths, or a destination's peers. */
#include <stdlib.h>

#include "config.h"
#include "list.h"

#define MAX_ROUTES 65536
#define MAX_BACKUPS 8

static int parse_protocol(const char *name, struct pv_path *path, struct pv_error *error)
{
	path->protocol = pv_protocol_find(name, error);
	return path->protocol == NULL ? -ENOENT : 0;
}

/* A backup has the end and the protocol of its @primary unless it says otherwise. */
static const struct pv_item *need_either(struct pv_doc *doc, const struct pv_item *item,
					 const struct pv_item *primary, const char *key)
{
	return pv_doc_need(doc, pv_doc_get(item, key) != NULL ? item : primary, key);
}

static void read_path(struct pv_config *config, struct pv_doc *doc, const struct pv_item *item,
		      const struct pv_item *primary, struct pv_path *path)
{
	const struct pv_item *router;
	struct pv_terms terms;

	pv_doc_parse(doc, pv_doc_need(doc, item, "name"), pv_parse_name, path->name);
	pv_doc_parse(doc, need_either(doc, item, primary, "protocol"), parse_protocol, path);

	path->node[0] = config->self;
	PV_FOR_EACH_ITEM(router, doc, pv_doc_get(item, "via"))
		pv_doc_parse(doc, router, pv_path_extend, &config->network, path);
	pv_doc_parse(doc, need_either(doc, item, primary, "to"), pv_path_extend, &config->network,
		     path);
	pv_config_read_path_extras(path, doc, item);
	if (!doc->failed && pv_path_terms(path, &config->network, &terms, doc->error) < 0)
		pv_doc_blame(doc, item);
}

static struct pv_remote *add_remote(struct pv_config *config, const struct pv_item *item)
{
	struct pv_remote *remote = &config->remotes[config->n_remotes++];

	remote->line = item->line;
	remote->first_route = config->wiring.n_routes;
	return remote;
}

static void check_unique(const struct pv_config *config, struct pv_doc *doc,
			 const struct pv_item *item, const struct pv_remote *remote)
{
	const struct pv_path *path = &remote->path;

	for (const struct pv_remote *other = config->remotes; other < remote; other++)
		if (config->role == PV_ROLE_SOURCE ? strcmp(path->name, other->path.name) == 0
						   : path->node[0] == other->path.node[0])
			pv_doc_fail(doc, item, "line %u has the same name; change or remove one",
				    other->line);
}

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
		check_unique(config, doc, item, backup);
	}
}

static void read_peer(struct pv_config *config, struct pv_doc *doc, const struct pv_item *item,
		      struct pv_path *path)
{
	pv_doc_expect(doc, item, "name", "prefixes", "return_path");
	pv_doc_parse(doc, pv_doc_need(doc, item, "name"), pv_network_node, &config->network,
		     &path->node[0]);
	pv_doc_parse(doc, pv_doc_get(item, "return_path"), pv_parse_name, path->name);
}

static void read_prefixes(struct pv_wiring *wiring, struct pv_doc *doc, const struct pv_item *list,
			  struct pv_remote *remote)
{
	const struct pv_item *item;

	PV_FOR_EACH_ITEM(item, doc, list) {
		struct pv_route *route = &wiring->routes[wiring->n_routes];

		route->peer = remote->path.node[0]->id;
		pv_doc_parse(doc, item, pv_parse_prefix, &route->prefix);
		for (size_t i = 0; i < wiring->n_routes; i++)
			if (memcmp(&route->prefix, &wiring->routes[i].prefix,
				   sizeof(route->prefix)) == 0)
				pv_doc_fail(doc, item, "%s is listed twice; remove one",
					    item->text);
		wiring->n_routes++;
		remote->n_routes++;
	}
}

/* Two paths whose names give one number would be one session to the other nodes. */
static void check_numbers(const struct pv_config *config, struct pv_doc *doc)
{
	uint32_t *numbers = pv_doc_array(doc, config->n_remotes, sizeof(*numbers));

	for (size_t i = 0; !doc->failed && i < config->n_remotes; i++) {
		const struct pv_item place = { .line = config->remotes[i].line };

		numbers[i] = pv_path_number(&config->remotes[i].path);
		for (size_t other = 0; other < i; other++)
			if (numbers[other] == numbers[i])
				pv_doc_fail(
					doc, &place,
					"its name has the same hash as that on line %u; rename one",
					config->remotes[other].line);
	}
	free(numbers);
}

void pv_config_read_remotes(struct pv_config *config, struct pv_doc *doc)
{
	const bool source = config->role == PV_ROLE_SOURCE;
	const struct pv_item *list = pv_doc_need(doc, &doc->root, source ? "paths" : "peers"),
			     *item;
	size_t n_routes = 0, n_remotes = 0;

	PV_FOR_EACH_ITEM(item, doc, list) {
		n_routes += pv_doc_count(pv_doc_get(item, "prefixes"));
		n_remotes += 1 + pv_doc_count(pv_doc_get(item, "backups"));
	}
	if (n_routes > MAX_ROUTES)
		pv_doc_fail(doc, list, "more than %d prefixes; aggregate them", MAX_ROUTES);
	config->wiring.routes = pv_doc_array(doc, n_routes, sizeof(*config->wiring.routes));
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
		read_prefixes(&config->wiring, doc, pv_doc_need(doc, item, "prefixes"), remote);
		check_unique(config, doc, item, remote);
		read_backups(config, doc, item, remote);
	}
	if (source)
		check_numbers(config, doc);
}

size_t pv_config_find_peer(const struct pv_config *config, const struct pv_net_node *peer)
{
	size_t i = 0;

	while (i < config->n_remotes && config->remotes[i].path.node[0] != peer)
		i++;
	return i;
}
