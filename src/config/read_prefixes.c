/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Collects the inner prefixes of a gateway's paths, peers and requirements, and makes its routes.
 */
#include <stdlib.h>

#include "config/read.h"
#include "util/array.h"

struct reader {
	struct pv_config *config;
	struct pv_doc *doc;
	struct pv_prefix_use *uses;
	size_t n_uses;
	struct far_end {
		bool ends_a_path;
		bool is_peer;
		bool has_prefixes; /* of its own, under peers */
	} *far_ends;		   /* by node */
	/* Whether uses name owners. A plain destination needs none: its routes name its peers. */
	bool owners;
};

/* Appends @use to the list. */
static void add(struct reader *reader, struct pv_prefix_use use)
{
	if (PV_ARRAY_APPEND(reader->uses, reader->n_uses))
		reader->uses[reader->n_uses - 1] = use;
	else
		pv_doc_fail(reader->doc, &reader->doc->root, "out of memory");
}

/* Returns a use of the prefix at @item. */
static struct pv_prefix_use use_of(struct reader *reader, const struct pv_item *item,
				   enum pv_prefix_use_kind kind, size_t value)
{
	struct pv_prefix_use use = { .kind = kind, .value = (uint32_t)value, .line = item->line };

	pv_doc_parse(reader->doc, item, pv_parse_prefix, &use.prefix);
	return use;
}

/* Refuses @list if its items have more than PV_MAX_ROUTES prefixes under @key. */
static void check_count(struct pv_doc *doc, const struct pv_item *list, const char *key)
{
	const struct pv_item *item;
	size_t count = 0;

	PV_FOR_EACH_ITEM(item, doc, list)
		count += pv_doc_count(pv_doc_get(item, key));
	if (count > PV_MAX_ROUTES)
		pv_doc_fail(doc, list, "more than %d %s; aggregate them", PV_MAX_ROUTES, key);
}

/* Adds the prefixes of @path, whose route has the index @route. */
static void read_path(struct reader *reader, const struct pv_item *path, size_t route)
{
	struct pv_doc *doc = reader->doc;
	const struct pv_item *sources = pv_doc_optional(doc, path, "source_prefixes"), *item;
	const struct pv_item *prefixes = pv_doc_need(doc, path, "prefixes");
	/* By IP version. A source prefix of length 0 is the same as none, also in precedence. */
	bool any[2] = { sources == NULL, sources == NULL }, some[2] = { false, false };
	bool routed[2] = { false, false };

	PV_FOR_EACH_ITEM(item, doc, sources) {
		const struct pv_prefix prefix = use_of(reader, item, PV_USE_SOURCE, route).prefix;

		(prefix.len == 0 ? any : some)[prefix.ipv6] = true;
	}
	PV_FOR_EACH_ITEM(item, doc, prefixes) {
		const struct pv_prefix_use use = use_of(reader, item, PV_USE_PATH, route);

		routed[use.prefix.ipv6] = true;
		if (any[use.prefix.ipv6])
			add(reader, use);
		else if (!some[use.prefix.ipv6])
			pv_doc_fail(doc, item, "no source prefix is IPv%d like this; add one",
				    use.prefix.ipv6 ? 6 : 4);
	}
	PV_FOR_EACH_ITEM(item, doc, sources) {
		const struct pv_prefix_use use = use_of(reader, item, PV_USE_SOURCE, route);

		if (!routed[use.prefix.ipv6])
			pv_doc_fail(doc, item, "none of the prefixes is IPv%d like this; add one",
				    use.prefix.ipv6 ? 6 : 4);
		if (!any[use.prefix.ipv6])
			add(reader, use);
	}
	PV_FOR_EACH_ITEM(item, doc, sources != NULL ? prefixes : NULL) {
		const struct pv_prefix_use use = use_of(reader, item, PV_USE_TARGET, route);

		if (!any[use.prefix.ipv6])
			add(reader, use);
	}
}

/* Lets @node send from the prefixes in @list. If it is a destination's peer, it routes them too. */
static void give(struct reader *reader, const struct pv_net_node *node, const struct pv_item *list,
		 bool inherited)
{
	const size_t route = pv_config_find_peer(reader->config, node);
	const struct pv_item *item;

	PV_FOR_EACH_ITEM(item, reader->doc, list) {
		struct pv_prefix_use use = use_of(reader, item, PV_USE_PEER, route);

		use.inherited = inherited;
		if (route < reader->config->n_remotes)
			add(reader, use);
		use.kind = PV_USE_OWNER;
		use.value = node->id;
		if (reader->owners)
			add(reader, use);
	}
}

/* Adds the prefixes that the peer at @item lists. A peer that lists none must end a path. */
static void read_peer(struct reader *reader, const struct pv_item *item)
{
	struct pv_doc *doc = reader->doc;
	const struct pv_net_node *node = pv_config_read_peer_name(reader->config, doc, item);
	const struct pv_item *prefixes = pv_doc_optional(doc, item, "prefixes");
	struct far_end *end;

	if (doc->failed)
		return;
	end = &reader->far_ends[node - reader->config->network.nodes];
	if (end->is_peer)
		pv_doc_fail(doc, item, "%s is listed twice; remove one", node->name);
	if (!end->ends_a_path && !pv_config_has_role(reader->config, PV_ROLE_DESTINATION))
		pv_doc_fail(doc, item, "no path ends at %s; remove it, or add the role destination",
			    node->name);
	if (!end->ends_a_path && prefixes == NULL)
		pv_doc_fail(doc, item, "the setting 'prefixes' is missing; add it");
	end->is_peer = true;
	end->has_prefixes = prefixes != NULL;
	give(reader, node, prefixes, false);
}

/* Returns the destination of the path with @index. */
static const struct pv_net_node *destination_of(const struct pv_config *config, size_t index)
{
	return config->remotes[index].path.node[config->remotes[index].path.hops];
}

/* Gives the prefixes of @path to its destination and its backups', unless those list their own. */
static void inherit(struct reader *reader, const struct pv_item *path, size_t route)
{
	const struct pv_config *config = reader->config;

	for (size_t i = route; i <= route + config->remotes[route].n_backups; i++) {
		const struct pv_net_node *node = destination_of(config, i);

		if (!reader->far_ends[node - config->network.nodes].has_prefixes &&
		    (i == route || node != destination_of(config, route)))
			give(reader, node, pv_doc_get(path, "prefixes"), true);
	}
}

/* Calls @visit for each of the @paths, with the index of its route. */
static void for_each_path(struct reader *reader, const struct pv_item *paths,
			  void (*visit)(struct reader *, const struct pv_item *, size_t))
{
	const struct pv_item *item;
	size_t route = 0;

	PV_FOR_EACH_ITEM(item, reader->doc, paths) {
		visit(reader, item, route);
		route += 1 + reader->config->remotes[route].n_backups;
	}
}

/* Makes a route for each remote and, with requirements, each peer's further return routes. */
static void make_routes(struct pv_config *config, struct pv_doc *doc)
{
	struct pv_port_config *ports = &config->port_config;

	ports->n_routes = config->n_remotes;
	if (ports->rules != NULL) {
		ports->rules->n_paths = (uint32_t)config->n_paths;
		ports->rules->n_remotes = (uint32_t)config->n_remotes;
		if (config->requirements.count != 0)
			ports->n_routes = pv_prefix_rules_returns(ports->rules, config->n_remotes);
	}
	ports->routes = pv_doc_array(doc, ports->n_routes, sizeof(*ports->routes));
	for (size_t i = config->n_paths; !doc->failed && i < config->n_remotes; i++)
		ports->routes[i].peer = config->remotes[i].path.node[0]->id;
}

void pv_config_read_prefixes(struct pv_config *config, struct pv_doc *doc)
{
	const struct pv_item *paths = pv_doc_get(&doc->root, "paths");
	const struct pv_item *peers = pv_doc_optional(doc, &doc->root, "peers");
	const struct pv_item *required = pv_doc_get(&doc->root, "require"), *item, *prefix;
	struct pv_port_config *ports = &config->port_config;
	struct reader reader = {
		.config = config,
		.doc = doc,
		.far_ends = pv_doc_array(doc, config->network.n_nodes, sizeof(struct far_end)),
		.owners = paths != NULL || config->requirements.count != 0,
	};

	check_count(doc, paths, "prefixes");
	check_count(doc, paths, "source_prefixes");
	check_count(doc, peers, "prefixes");
	check_count(doc, required, "prefixes");
	for (size_t i = 0; !doc->failed && i < config->n_paths; i++)
		reader.far_ends[destination_of(config, i) - config->network.nodes].ends_a_path =
			true;
	for_each_path(&reader, paths, read_path);
	PV_FOR_EACH_ITEM(item, doc, peers)
		read_peer(&reader, item);
	if (peers != NULL)
		for_each_path(&reader, paths, inherit);
	PV_FOR_EACH_ITEM(item, doc, required)
		PV_FOR_EACH_ITEM(prefix, doc, pv_doc_need(doc, item, "prefixes"))
			add(&reader, use_of(&reader, prefix, PV_USE_REQUIREMENT, item_index));
	ports->prefixes = pv_doc_array(doc, reader.n_uses, sizeof(*ports->prefixes));
	ports->rules = pv_prefix_rules_build(doc, reader.uses, reader.n_uses, ports->prefixes,
					     &ports->n_prefixes);
	make_routes(config, doc);
	free(reader.uses);
	free(reader.far_ends);
}
