/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Loads a topology file: its defaults, firewalls and requirements. read_graph.c and read_paths.c
 * read the rest.
 */
#include <stdio.h>

#include "config/options.h"
#include "config/settings.h"
#include "lab/read.h"
#include "lab/topology_read.h"
#include "protocols/list.h"

/* The protocols that a topology names, by id. */
struct protocol_set {
	bool has[PV_PROTOCOL_IDS];
};

static void add_protocol(struct protocol_set *set, struct pv_doc *doc, const struct pv_item *map)
{
	const struct pv_protocol *protocol = NULL;

	pv_doc_read(doc, map, "protocol", pv_topology_parse_protocol, &protocol);
	if (protocol != NULL)
		set->has[protocol->id] = true;
}

/* Returns the default protocol, and those that paths and backups have for themselves. */
static struct protocol_set protocols_in_use(const struct pv_topology *topology, struct pv_doc *doc)
{
	const struct pv_item *path, *backup;
	struct protocol_set set = { { false } };

	set.has[topology->lab.protocol->id] = true;
	PV_FOR_EACH_ITEM(path, doc, pv_doc_get(&doc->root, "paths")) {
		add_protocol(&set, doc, path);
		PV_FOR_EACH_ITEM(backup, doc, pv_doc_get(path, "backups"))
			add_protocol(&set, doc, backup);
	}
	return set;
}

/* Sets the option @name in each of the @protocols that has it, in the form of a parser. */
static int parse_option(const char *text, const char *name, const struct protocol_set *protocols,
			struct pv_topology *topology, struct pv_error *error)
{
	const struct pv_protocol *protocol;
	int ret = -ENOENT;

	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++) {
		int result;

		if (!protocols->has[protocol->id])
			continue;
		result = pv_options_set(&topology->options[protocol->id], protocol,
					PV_SCOPE_PATH | PV_SCOPE_NODE, name, text, error);
		if (result == -EINVAL)
			return result;
		ret = PV_MAX(ret, result);
	}
	return ret;
}

/* Applies the setting @name, and keeps its text in @slot, in the form of a parser. */
static int parse_setting(const char *text, const char *name, struct pv_lab *lab, char **slot,
			 struct pv_error *error)
{
	if (asprintf(slot, "%s=%s", name, text) >= 0)
		return pv_lab_set_setting(lab, *slot, error);
	*slot = NULL;
	return pv_fail_memory(error);
}

/* Reads the options and the settings. The options of a protocol that has been replaced pass. */
static void read_defaults(struct pv_topology *topology, struct pv_doc *doc,
			  struct protocol_set protocols, const struct pv_protocol *replaced)
{
	const struct pv_item *options = pv_doc_map(doc, &doc->root, "options");
	const struct pv_item *settings = pv_doc_map(doc, &doc->root, "settings");
	const struct pv_protocol *protocol;

	for (unsigned int i = 0; topology->n_firewalls != 0 && (protocol = pv_protocol_at(i)); i++)
		pv_lab_bind_fully(&topology->options[protocol->id], protocol);
	protocols.has[replaced->id] = true;
	for (size_t i = 0; options != NULL && i < options->count; i++)
		pv_doc_parse(doc, &options->items[i], parse_option, options->items[i].key,
			     &protocols, topology);
	if (pv_doc_count(settings) != 0)
		pv_doc_expect(doc, settings, PV_LAB_SETTING_NAMES);
	for (size_t i = 0; !doc->failed && settings != NULL && i < settings->count; i++)
		pv_doc_parse(doc, &settings->items[i], parse_setting, settings->items[i].key,
			     &topology->lab, &topology->assignments[i]);
}

/* Applies a setting or an option from the command line, as pv_lab_set() does for a line. */
static int assign(struct pv_topology *topology, const struct protocol_set *protocols,
		  const char *assignment, struct pv_error *error)
{
	const size_t name_len = strcspn(assignment, "=");
	int ret = pv_lab_set_setting(&topology->lab, assignment, error);
	char name[PV_NAME_SIZE];

	if (ret == -ENOENT) {
		snprintf(name, sizeof(name), "%.*s", (int)name_len, assignment);
		ret = parse_option(assignment + name_len + 1, name, protocols, topology, error);
	}
	if (ret == -ENOENT)
		pv_lab_list_settings(error);
	return ret < 0 ? pv_fail_in(error, ret, "--set %s", assignment) : 0;
}

/* Reads an item of firewalls, which is a router's name or a map. */
static void read_firewall(struct pv_topology *topology, struct pv_doc *doc,
			  const struct pv_item *item)
{
	const struct pv_item *inside = NULL, *name;
	uint32_t router = 0, peer = 0;

	if (item->type == PV_ITEM_MAP) {
		pv_doc_expect(doc, item, "router", "inside");
		inside = pv_doc_optional(doc, item, "inside");
		item = pv_doc_need(doc, item, "router");
	}
	pv_doc_parse(doc, item, pv_topology_add_firewall, topology);
	pv_doc_parse(doc, item, pv_topology_parse_node, topology, &router);
	PV_FOR_EACH_ITEM(name, doc, inside) {
		struct pv_topo_neighbor *neighbor;

		pv_doc_parse(doc, name, pv_topology_parse_node, topology, &peer);
		neighbor = pv_topo_node_neighbor(&topology->nodes[router], peer);
		if (neighbor != NULL)
			neighbor->inside = true;
		else
			pv_doc_fail(doc, name, "%s has no link to %s; name the router's neighbors",
				    topology->nodes[router].name, name->text);
	}
}

/* Adds the protocol called @name to @rule, in the form of a parser. */
static int allow_protocol(const char *name, struct pv_topo_requirement *rule,
			  struct pv_error *error)
{
	const struct pv_protocol *protocol = pv_protocol_find(name, error);

	if (protocol == NULL)
		return -ENOENT;
	rule->protocols[protocol->id] = rule->lists_protocols = true;
	return 0;
}

/*
 * Makes a @rule that names a firewall as strict as the paths that meet it allow, where its @item is
 * silent. Otherwise a sender could meet it in a protocol that lets it go round the firewall.
 */
static void tighten(const struct pv_topology *topology, struct pv_topo_requirement *rule,
		    const struct pv_item *item)
{
	const struct pv_topo_requirement given = *rule;
	const struct pv_topo_node *router = NULL;
	bool met = false, full = true;

	for (unsigned int i = 0; i < rule->must_pass.count; i++)
		if (topology->nodes[rule->must_pass.list[i]].firewall != 0)
			router = &topology->nodes[rule->must_pass.list[i]];
	for (size_t i = 0; router != NULL && i < router->n_paths; i++) {
		const struct pv_topo_path *path = &topology->paths[router->paths[i]];

		if (!pv_topo_path_meets(path, &given))
			continue;
		met = rule->protocols[path->protocol->id] = rule->lists_protocols = true;
		full &= pv_topo_path_binds_fully(path);
	}
	if (pv_doc_get(item, "binding") == NULL)
		rule->full_binding = met && full;
}

static void read_requirement(const struct pv_topology *topology, struct pv_doc *doc,
			     const struct pv_item *item, struct pv_topo_requirement *rule)
{
	const struct pv_item *name;

	pv_doc_expect(doc, item, "prefixes", "must_pass", "must_avoid", "protocols", "binding");
	pv_topology_read_prefixes(doc, pv_doc_need(doc, item, "prefixes"), &rule->prefixes);
	pv_topology_read_nodes(topology, doc, pv_doc_get(item, "must_pass"), &rule->must_pass);
	pv_topology_read_nodes(topology, doc, pv_doc_get(item, "must_avoid"), &rule->must_avoid);
	PV_FOR_EACH_ITEM(name, doc, pv_doc_optional(doc, item, "protocols"))
		pv_doc_parse(doc, name, allow_protocol, rule);
	pv_doc_read(doc, item, "binding", pv_parse_binding, &rule->full_binding);
	if (rule->must_pass.count + rule->must_avoid.count == 0 && !rule->lists_protocols &&
	    !rule->full_binding)
		pv_doc_fail(doc, item,
			    "every path meets this; add must_pass, must_avoid or protocols");
	if (!doc->failed)
		tighten(topology, rule, item);
}

/* Reads the requirements, once the paths are known. */
static void read_requirements(struct pv_topology *topology, struct pv_doc *doc)
{
	const struct pv_item *list = pv_doc_get(&doc->root, "require"), *item;

	if (pv_doc_count(list) > PV_MAX_REQUIREMENTS)
		pv_doc_fail(doc, list, "more than %d; merge some", PV_MAX_REQUIREMENTS);
	if (doc->failed)
		return;
	topology->requirements =
		pv_doc_array(doc, pv_doc_count(list), sizeof(*topology->requirements));
	PV_FOR_EACH_ITEM(item, doc, list)
		read_requirement(topology, doc, item,
				 &topology->requirements[topology->n_requirements++]);
}

/* Refuses settings that contradict each other, which may have come from the command line too. */
static void check_settings(const struct pv_lab *lab, struct pv_doc *doc)
{
	const struct pv_item *place = pv_doc_get(&doc->root, "settings");

	place = place != NULL ? place : &doc->root;
	if (lab->settings.probe_timeout_ns < 2 * lab->settings.probe_interval_ns)
		pv_doc_fail(doc, place, "make probe_timeout at least twice probe_interval");
	if (!doc->failed && pv_timing_check(&lab->settings.timing, doc->error) < 0)
		pv_doc_blame(doc, place);
}

/* Refuses a site that is the end of no path, and a firewall that would see no packet. */
static void check_use(const struct pv_topology *topology, struct pv_doc *doc)
{
	for (uint32_t i = 0; !doc->failed && i < topology->n_nodes; i++) {
		const struct pv_topo_node *node = &topology->nodes[i];
		const struct pv_item place = { .line = node->line };

		if (pv_topo_node_is_site(node) &&
		    (pv_topology_roles(topology, i) & ~PV_ROLE_BIT(PV_ROLE_ROUTER)) == 0)
			pv_doc_fail(
				doc, &place,
				"sites: no path starts or ends at %s; add one, or move it to routers",
				node->name);
		if (node->firewall != 0 && node->n_paths == 0)
			pv_doc_fail(
				doc, &place,
				"no path crosses %s, so its firewall would see nothing; put it in "
				"the via of a path",
				node->name);
	}
}

/* Returns -EINVAL if the command line is at fault. The file's mistakes are recorded in @doc. */
static int read_topology(struct pv_topology *topology, struct pv_doc *doc,
			 const char *const *assignments, size_t n_assignments)
{
	const struct pv_protocol *own = pv_protocol_find(PV_TOPOLOGY_DEFAULT_PROTOCOL, doc->error);
	const struct pv_item *root = &doc->root, *item;
	struct pv_lab *lab = &topology->lab;
	struct protocol_set protocols;
	uint64_t mtu;

	if (pv_doc_get(root, "nodes") != NULL || pv_doc_get(root, "role") != NULL)
		pv_doc_fail(doc, root,
			    "a topology file lists its nodes under 'sites' and 'routers'");
	pv_doc_expect(doc, root, "version", "sites", "routers", "links", "firewalls", "paths",
		      "require", "protocol", "options", "settings", "mtu");
	pv_doc_read(doc, root, "protocol", pv_topology_parse_protocol, &own);
	mtu = pv_doc_number(doc, pv_doc_get(root, "mtu"), PV_MIN_LINK_MTU, PV_MAX_LINK_MTU,
			    PV_LAB_MTU);
	lab->protocol = lab->protocol != NULL ? lab->protocol : own;
	lab->mtu = lab->mtu != 0 ? lab->mtu : (unsigned int)mtu;

	pv_topology_read_graph(topology, doc);
	PV_FOR_EACH_ITEM(item, doc, pv_doc_get(root, "firewalls"))
		read_firewall(topology, doc, item);
	if (!doc->failed && pv_topology_add_given_firewalls(topology, doc->error) < 0)
		return -EINVAL;
	pv_topology_check_subnets(topology, doc);
	protocols = protocols_in_use(topology, doc);
	read_defaults(topology, doc, protocols, own);
	for (size_t i = 0; !doc->failed && i < n_assignments; i++)
		if (assign(topology, &protocols, assignments[i], doc->error) < 0)
			return -EINVAL;
	check_settings(lab, doc);
	pv_topology_read_paths(topology, doc);
	read_requirements(topology, doc);
	check_use(topology, doc);
	return 0;
}

int pv_topology_load(struct pv_topology *topology, const char *file, const struct pv_lab *given,
		     const char *const *assignments, size_t n_assignments, struct pv_error *error)
{
	struct pv_doc doc;
	int ret;

	*topology = (struct pv_topology){ .lab = *given };
	topology->lab.hops = 0;
	pv_doc_open(&doc, PV_NO_FILES, file, error);
	ret = read_topology(topology, &doc, assignments, n_assignments);
	return pv_doc_close(&doc) < 0 ? -EINVAL : ret;
}
