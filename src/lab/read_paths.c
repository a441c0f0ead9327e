/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the paths of a topology file: which sites each item joins, and by which routes. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "config/options.h"
#include "lab/read.h"
#include "lab/shortest_path.h"

struct reader {
	struct pv_topology *topology;
	struct pv_doc *doc;
	struct pv_search search;
	size_t n_sites;	 /* the sites are the first nodes */
	size_t room;	 /* for paths */
	uint8_t *joined; /* a bit for each pair of sites that has a path for all its prefixes */
};

/* What the file says of a path or a backup, whichever sites it joins. */
struct plan {
	struct pv_topo_path path; /* without its nodes, and its name may be empty */
	const struct pv_item *item;
	struct pv_topo_nodes via;
	struct pv_topo_nodes avoid;
};

/* An item of paths. */
struct entry {
	struct plan plans[1 + PV_MAX_BACKUPS];
	size_t n_plans;
	size_t number; /* its place in the list, from 1 */
};

/* Returns whether the setting from or to at @item, which may be NULL, means all sites. */
static bool is_all(const struct pv_item *item)
{
	return item == NULL || (item->type == PV_ITEM_TEXT && strcasecmp(item->text, "all") == 0);
}

static bool names_one(const struct pv_item *item, const char *key)
{
	return !is_all(pv_doc_get(item, key)) && pv_doc_count(pv_doc_get(item, key)) == 1;
}

/* Returns the site with @index in the setting from or to at @list. */
static uint32_t site_at(const struct reader *reader, const struct pv_item *list, size_t index)
{
	const struct pv_item *item = pv_doc_at(reader->doc, list, index);
	uint32_t site = 0;

	if (is_all(list))
		return (uint32_t)index;
	pv_doc_parse(reader->doc, item, pv_topology_parse_node, reader->topology, &site);
	if (site >= reader->n_sites)
		pv_doc_fail(
			reader->doc, item,
			"%s is a router, and paths join sites; move it to sites, or name it in via",
			reader->topology->nodes[site].name);
	return site;
}

static int parse_option(const char *text, const char *name, struct pv_topo_path *path,
			struct pv_error *error)
{
	return pv_options_set(&path->options, path->protocol, PV_SCOPE_PATH, name, text, error);
}

/* Reads what paths and backups have in common into @plan, which has the defaults. */
static void read_plan(const struct reader *reader, const struct pv_item *item, struct plan *plan)
{
	const struct pv_topology *topology = reader->topology;
	struct pv_doc *doc = reader->doc;
	const struct pv_item *options = pv_doc_map(doc, item, "options");
	struct pv_topo_path *path = &plan->path;

	plan->item = item;
	path->line = item->line;
	pv_doc_read(doc, item, "name", pv_parse_name, path->name);
	pv_doc_read(doc, item, "protocol", pv_topology_parse_protocol, &path->protocol);
	if (!path->backup || pv_doc_get(item, "protocol") != NULL)
		path->options = topology->options[path->protocol->id];
	for (size_t i = 0; options != NULL && i < options->count; i++)
		pv_doc_parse(doc, &options->items[i], parse_option, options->items[i].key, path);
	if (pv_options_flags(path->protocol, &topology->options[path->protocol->id]) &
	    ~pv_options_flags(path->protocol, &path->options))
		pv_doc_fail(
			doc, options != NULL ? options : item,
			"the nodes demand the full binding; remove this, or put 'binding: paper' "
			"in the options at the top of the file");
	pv_topology_read_nodes(topology, doc, pv_doc_get(item, "via"), &plan->via);
	pv_topology_read_nodes(topology, doc, pv_doc_get(item, "avoid"), &plan->avoid);
}

/* Reads the prefixes under @key of @item, which must lie in the one site under @site_key. */
static void read_match(const struct reader *reader, const struct pv_item *item, const char *key,
		       const char *site_key, struct pv_topo_prefixes *prefixes)
{
	struct pv_doc *doc = reader->doc;
	const struct pv_item *list = pv_doc_get(item, key);
	const struct pv_topo_node *site;

	if (list == NULL)
		return;
	if (!names_one(item, site_key))
		pv_doc_fail(doc, list, "these belong to one site; name it in '%s'", site_key);
	pv_topology_read_prefixes(doc, list, prefixes);
	site = &reader->topology->nodes[site_at(reader, pv_doc_get(item, site_key), 0)];
	for (unsigned int i = 0; !doc->failed && i < prefixes->count; i++) {
		bool inside = false;

		for (unsigned int at = 0; at < site->n_subnets; at++)
			inside |= site->subnets[at].prefix_len <= prefixes->list[i].prefix_len &&
				  pv_subnet_has(&site->subnets[at], &prefixes->list[i].address);
		if (!inside)
			pv_doc_fail(doc, pv_doc_at(doc, list, i),
				    "%s is not within the prefixes of the site %s; add it there",
				    pv_doc_at(doc, list, i)->text, site->name);
	}
}

static void read_entry(const struct reader *reader, const struct pv_item *item, struct entry *entry)
{
	struct pv_doc *doc = reader->doc;
	struct pv_topo_match *match = &reader->topology->matches[entry->number - 1];
	const struct pv_item *backups = pv_doc_get(item, "backups"), *backup;
	struct plan *primary = &entry->plans[entry->n_plans++];

	if (item->type != PV_ITEM_TEXT || strcasecmp(item->text, "mesh") != 0) {
		if (item->type != PV_ITEM_MAP)
			pv_doc_fail(doc, item,
				    "write each path as '- {from: a, to: b}', or 'mesh'");
		pv_doc_expect(doc, item, "from", "to", "via", "avoid", "name", "protocol",
			      "options", "prefixes", "source_prefixes", "backups");
		pv_doc_need(doc, item, "from");
		pv_doc_need(doc, item, "to");
	}
	primary->path.protocol = reader->topology->lab.protocol;
	read_plan(reader, item, primary);
	read_match(reader, item, "prefixes", "to", &match->to);
	read_match(reader, item, "source_prefixes", "from", &match->from);
	if (match->to.count + match->from.count != 0)
		primary->path.match = match;
	if (pv_doc_count(backups) > PV_MAX_BACKUPS)
		pv_doc_fail(doc, backups, "a path has at most %d", PV_MAX_BACKUPS);
	if (pv_doc_count(backups) != 0 && reader->topology->lab.settings.probe_interval_ns == 0)
		pv_doc_fail(doc, backups,
			    "only probes can tell when to use one; remove probe_interval");
	PV_FOR_EACH_ITEM(backup, doc, backups) {
		struct plan *plan = &entry->plans[entry->n_plans++];

		pv_doc_expect(doc, backup, "via", "avoid", "name", "protocol", "options");
		plan->path = (struct pv_topo_path){ .protocol = primary->path.protocol,
						    .options = primary->path.options,
						    .backup = true };
		read_plan(reader, backup, plan);
	}
}

/* Gives @path, which has only its source, the shortest route to @to that follows @plan. */
static int find_route(struct reader *reader, const struct plan *plan, uint32_t to,
		      struct pv_topo_path *path, struct pv_error *error)
{
	const struct pv_topo_node *nodes = reader->topology->nodes;
	const struct pv_topo_nodes *via = &plan->via;

	for (unsigned int step = 0; step <= via->count; step++) {
		const uint32_t target = step < via->count ? via->list[step] : to;
		const char *start = nodes[path->node[path->hops]].name;
		int ret;

		/* A hub that other sites' paths cross is also an end of its own paths. */
		if (step < via->count && (target == path->node[0] || target == to))
			continue;
		if (pv_topo_path_hop_of(path, target) >= 0)
			return pv_fail(error, ELOOP, "%s is in via twice; remove one",
				       nodes[target].name);
		for (unsigned int i = 0; i < plan->avoid.count; i++)
			pv_search_exclude(&reader->search, plan->avoid.list[i]);
		for (unsigned int later = step + 1; later <= via->count; later++) {
			const uint32_t node = later < via->count ? via->list[later] : to;

			if (node != target)
				pv_search_exclude(&reader->search, node);
		}
		ret = pv_search_extend(&reader->search, path, target);
		if (ret == -E2BIG)
			return pv_fail(error, E2BIG,
				       "it has more than %d hops; add a shorter route",
				       PV_MAX_HOPS);
		if (ret < 0)
			return pv_fail(
				error, ENOENT, "no links lead from %s to %s%s", start,
				nodes[target].name,
				via->count + plan->avoid.count == 0
					? "; add some"
					: " without a loop or a node to avoid; add links, or "
					  "change via or avoid");
	}
	return 0;
}

static bool are_alike(const struct pv_topo_path *a, const struct pv_topo_path *b)
{
	return a->protocol == b->protocol && a->hops == b->hops &&
	       memcmp(&a->options, &b->options, sizeof(a->options)) == 0 &&
	       memcmp(a->node, b->node, sizeof(a->node)) == 0;
}

/* Checks that the prefixes of the primary @path leave it something to carry, in each IP version. */
static int check_versions(const struct pv_topology *topology, const struct pv_topo_path *path,
			  struct pv_error *error)
{
	const struct pv_topo_match match = pv_topo_path_match(topology, path);
	const struct pv_topo_match *given = path->match;

	if (given != NULL &&
	    (match.to.count < given->to.count || match.from.count < given->from.count))
		return pv_fail(error, EINVAL,
			       "one of its prefixes is of an IP version that the other end lacks; "
			       "remove it, or give both ends that version");
	if (match.to.count == 0)
		return pv_fail(error, EINVAL,
			       "one site has only IPv4 and the other only IPv6; add a prefix");
	return 0;
}

/* Returns a new element at the end of the paths, or NULL after recording a failure. */
static struct pv_topo_path *add_path(struct reader *reader, const struct pv_item *item)
{
	struct pv_topology *topology = reader->topology;

	if (topology->n_paths == PV_TOPOLOGY_MAX_PATHS)
		pv_doc_fail(reader->doc, item, "a lab has at most %d paths; join fewer sites",
			    PV_TOPOLOGY_MAX_PATHS);
	if (!reader->doc->failed && topology->n_paths == reader->room) {
		struct pv_topo_path *paths;

		reader->room = PV_MAX(2 * reader->room, 16);
		paths = reallocarray(topology->paths, reader->room, sizeof(*paths));
		if (paths == NULL)
			pv_doc_fail(reader->doc, item, "out of memory");
		else
			topology->paths = paths;
	}
	return reader->doc->failed ? NULL : &topology->paths[topology->n_paths++];
}

/* Names path @index of @entry after its destination, unless the file has named it. */
static void name_path(const struct reader *reader, const struct entry *entry, size_t index,
		      struct pv_topo_path *path)
{
	const char *to = reader->topology->nodes[path->node[path->hops]].name;
	char name[2 * PV_NAME_SIZE];
	int len;

	if (path->name[0] != '\0')
		return;
	if (index != 0)
		len = snprintf(name, sizeof(name), "%s-backup%zu", (path - index)->name, index);
	else if (path->match != NULL)
		len = snprintf(name, sizeof(name), "%s-%zu", to, entry->number);
	else
		len = snprintf(name, sizeof(name), "%s", to);
	if (len >= PV_NAME_SIZE)
		snprintf(name, sizeof(name), "path%zu", reader->topology->n_paths);
	memcpy(path->name, name, strlen(name) + 1);
}

/* Adds the path of @entry between the sites @from and @to, and its backups. */
static void join(struct reader *reader, const struct entry *entry, uint32_t from, uint32_t to)
{
	struct pv_topology *topology = reader->topology;
	struct pv_error *error = reader->doc->error;

	for (size_t i = 0; i < entry->n_plans; i++) {
		const struct plan *plan = &entry->plans[i];
		struct pv_topo_path *path = add_path(reader, plan->item);
		int ret;

		if (path == NULL)
			return;
		*path = plan->path;
		path->node[0] = from;
		ret = find_route(reader, plan, to, path, error);
		if (ret == 0)
			ret = pv_topology_check_path(topology, path, error);
		if (ret == 0 && i == 0)
			ret = check_versions(topology, path, error);
		for (size_t back = 1; ret == 0 && back <= i; back++)
			if (are_alike(path, path - back))
				ret = pv_fail(
					error, EINVAL,
					"it is the same as the path '%s'; change via or avoid",
					(path - back)->name);
		if (ret < 0) {
			pv_error_prefix(error, "the %s from %s to %s", i == 0 ? "path" : "backup",
					topology->nodes[from].name, topology->nodes[to].name);
			pv_doc_blame(reader->doc, plan->item);
			return;
		}
		name_path(reader, entry, i, path);
	}
}

/* Notes that the sites @a and @b have a path, and returns whether they had one before. */
static bool mark_joined(const struct reader *reader, size_t a, size_t b)
{
	const size_t bit = PV_MIN(a, b) * reader->n_sites + PV_MAX(a, b);
	const bool before = reader->joined[bit / 8] >> bit % 8 & 1;

	reader->joined[bit / 8] |= (uint8_t)(1U << bit % 8);
	return before;
}

static bool names_one_pair(const struct pv_item *item)
{
	return names_one(item, "from") && names_one(item, "to");
}

/* Adds the paths of the item with @index. If it names many pairs, it skips those with a path. */
static void read_item(struct reader *reader, const struct pv_item *item, size_t index)
{
	const struct pv_item *sources = pv_doc_get(item, "from"), *targets = pv_doc_get(item, "to");
	const size_t n_sources = is_all(sources) ? reader->n_sites : pv_doc_count(sources);
	const size_t n_targets = is_all(targets) ? reader->n_sites : pv_doc_count(targets);
	const size_t paths_before = reader->topology->n_paths;
	struct entry entry = { .number = index + 1 };
	struct pv_doc *doc = reader->doc;

	read_entry(reader, item, &entry);
	if (PV_MAX(n_sources, n_targets) > reader->n_sites)
		pv_doc_fail(doc, item, "it lists more sites than there are; name each once");
	for (size_t i = 0; !doc->failed && i < n_sources * n_targets; i++) {
		const uint32_t from = site_at(reader, sources, i / n_targets);
		const uint32_t to = site_at(reader, targets, i % n_targets);

		if (doc->failed || from == to)
			continue;
		if (entry.plans[0].path.match != NULL || !mark_joined(reader, from, to) ||
		    names_one_pair(item))
			join(reader, &entry, from, to);
	}
	if (reader->topology->n_paths == paths_before)
		pv_doc_fail(doc, item,
			    "this adds no path, since it names no two sites that lack one; change "
			    "from or to, or remove it");
}

/* Something that only one of a source's paths may have. They are sorted to find duplicates. */
struct path_key {
	union {
		char name[PV_NAME_SIZE];
		struct pv_subnet prefixes[2];
	};
	unsigned int line;
};

static int by_bytes(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct path_key, line));
}

/* Returns how many pairs of prefixes @path is chosen for, and writes them to @keys if not NULL. */
static size_t prefix_keys(const struct pv_topology *topology, const struct pv_topo_path *path,
			  struct path_key *keys)
{
	const struct pv_topo_match match = pv_topo_path_match(topology, path);
	const bool any_source = path->match == NULL || path->match->from.count == 0;
	const size_t count = (size_t)match.to.count * (any_source ? 1 : match.from.count);

	for (size_t i = 0; keys != NULL && !path->backup && i < count; i++) {
		keys[i].line = path->line;
		keys[i].prefixes[0] = match.to.list[i % match.to.count];
		if (!any_source)
			keys[i].prefixes[1] = match.from.list[i / match.to.count];
	}
	return path->backup ? 0 : count;
}

/* Refuses two paths of node @index that are for the same packets, or have the same name. */
static void check_source(const struct pv_topology *topology, struct pv_doc *doc, uint32_t index)
{
	const struct pv_topo_node *node = &topology->nodes[index];
	size_t room = 0, n_prefixes = 0, n_names = 0;
	struct path_key *keys, *names;

	for (size_t i = 0; i < node->n_paths; i++)
		if (topology->paths[node->paths[i]].node[0] == index)
			room += 1 + prefix_keys(topology, &topology->paths[node->paths[i]], NULL);
	keys = pv_doc_array(doc, room, sizeof(*keys));
	if (keys == NULL)
		return;
	names = keys + room;
	for (size_t i = 0; i < node->n_paths; i++) {
		const struct pv_topo_path *path = &topology->paths[node->paths[i]];

		if (path->node[0] != index)
			continue;
		n_prefixes += prefix_keys(topology, path, keys + n_prefixes);
		names--;
		n_names++;
		names->line = path->line;
		memcpy(names->name, path->name, strlen(path->name));
	}
	PV_DOC_SORT_UNIQUE(doc, keys, n_prefixes, by_bytes,
			   "paths: this one is for the same sites and prefixes as the one");
	PV_DOC_SORT_UNIQUE(doc, names, n_names, by_bytes,
			   "paths: this one has the same source and name as the one");
	free(keys);
}

void pv_topology_read_paths(struct pv_topology *topology, struct pv_doc *doc)
{
	static char mesh[] = "mesh";
	const struct pv_item fallback = { .type = PV_ITEM_TEXT, .line = 1, .text = mesh };
	const struct pv_item *list = pv_doc_optional(doc, &doc->root, "paths"), *item;
	struct reader reader = { .topology = topology, .doc = doc };

	list = list != NULL ? list : &fallback;
	if (pv_doc_count(list) > PV_TOPOLOGY_MAX_PATHS)
		pv_doc_fail(doc, list, "a lab has at most %d paths", PV_TOPOLOGY_MAX_PATHS);
	if (doc->failed)
		return;
	reader.n_sites = pv_doc_count(pv_doc_get(&doc->root, "sites"));
	reader.joined = pv_doc_array(doc, reader.n_sites * reader.n_sites / 8 + 1, 1);
	topology->matches = pv_doc_array(doc, pv_doc_count(list), sizeof(*topology->matches));
	if (pv_search_init(&reader.search, topology) < 0)
		pv_doc_fail(doc, list, "out of memory");
	/* Items for one pair go first, so that they are exceptions to the others in any order. */
	for (int pass = 0; pass < 2; pass++)
		PV_FOR_EACH_ITEM(item, doc, list)
			if (names_one_pair(item) == (pass == 0))
				read_item(&reader, item, item_index);
	pv_search_clear(&reader.search);
	free(reader.joined);
	if (!doc->failed && pv_topology_index_paths(topology, doc->error) < 0)
		pv_doc_blame(doc, list);
	for (uint32_t i = 0; !doc->failed && i < reader.n_sites; i++)
		check_source(topology, doc, i);
}
