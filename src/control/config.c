/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a node's file. config_wiring.c and config_protocols.c read two parts of it. */
#include <stdlib.h>

#include "config.h"
#include "list.h"
#include "settings.h"

#define MAX_ROUTES 65536

static const char *const role_names[] = { "source", "router", "destination" };

const char *pv_role_name(enum pv_role role)
{
	return role_names[role];
}

int pv_parse_role(const char *text, enum pv_role *role, struct pv_error *error)
{
	const int found = pv_find_word(text, role_names, PV_COUNT(role_names));

	if (found < 0)
		return pv_fail(error, EINVAL,
			       "'%s' is not a role; use source, router or destination", text);
	*role = (enum pv_role)found;
	return 0;
}

static void read_network(struct pv_config *config, struct pv_doc *doc)
{
	const struct pv_item *item = pv_doc_need(doc, &doc->root, "network");
	char *file = pv_doc_file_name(doc, item);

	if (file != NULL && pv_network_load(&config->network, file, doc->error) < 0)
		pv_doc_blame(doc, item);
	free(file);
	pv_doc_parse(doc, pv_doc_need(doc, &doc->root, "name"), pv_network_node, &config->network,
		     &config->self);
}

static void read_settings(struct pv_config *config, struct pv_doc *doc)
{
	static const char *const names[] = { PV_SETTING_NAMES };

	config->settings = PV_NODE_SETTINGS_DEFAULT;
	config->settings.timing = config->network.timing;
	config->settings.gateway = config->role != PV_ROLE_ROUTER;
	for (size_t i = 0; i < PV_COUNT(names); i++)
		pv_doc_parse(doc, pv_doc_get(&doc->root, names[i]), pv_settings_set, names[i],
			     &config->settings);
}

static int parse_protocol(const char *name, struct pv_path *path, struct pv_error *error)
{
	path->protocol = pv_protocol_find(name, error);
	return path->protocol == NULL ? -ENOENT : 0;
}

static void read_path(struct pv_config *config, struct pv_doc *doc, const struct pv_item *item,
		      struct pv_path *path)
{
	const struct pv_item *router;
	struct pv_terms terms;

	pv_doc_expect(doc, item, "name", "via", "to", "protocol", "options", "tags", "prefixes");
	pv_doc_parse(doc, pv_doc_need(doc, item, "name"), pv_parse_name, path->name);
	pv_doc_parse(doc, pv_doc_need(doc, item, "protocol"), parse_protocol, path);

	path->node[0] = config->self;
	PV_FOR_EACH_ITEM(router, doc, pv_doc_get(item, "via"))
		pv_doc_parse(doc, router, pv_path_extend, &config->network, path);
	pv_doc_parse(doc, pv_doc_need(doc, item, "to"), pv_path_extend, &config->network, path);
	pv_config_read_path_extras(path, doc, item);
	if (!doc->failed && pv_path_terms(path, &config->network, &terms, doc->error) < 0)
		pv_doc_blame(doc, item);
}

static void read_peer(struct pv_config *config, struct pv_doc *doc, const struct pv_item *item,
		      struct pv_path *path)
{
	pv_doc_expect(doc, item, "name", "prefixes", "return_path");
	pv_doc_parse(doc, pv_doc_need(doc, item, "name"), pv_network_node, &config->network,
		     &path->node[0]);
	pv_doc_parse(doc, pv_doc_get(item, "return_path"), pv_parse_name, path->name);
}

static void read_prefixes(struct pv_wiring *wiring, struct pv_doc *doc, const struct pv_item *list)
{
	const struct pv_item *item;

	PV_FOR_EACH_ITEM(item, doc, list) {
		struct pv_prefix *prefix = &wiring->routes[wiring->n_routes].prefix;

		pv_doc_parse(doc, item, pv_parse_prefix, prefix);
		for (size_t i = 0; i < wiring->n_routes; i++)
			if (memcmp(prefix, &wiring->routes[i].prefix, sizeof(*prefix)) == 0)
				pv_doc_fail(doc, item, "%s is listed twice; remove one",
					    item->text);
		wiring->n_routes++;
	}
}

static void read_remotes(struct pv_config *config, struct pv_doc *doc)
{
	const bool source = config->role == PV_ROLE_SOURCE;
	const struct pv_item *list = pv_doc_need(doc, &doc->root, source ? "paths" : "peers"),
			     *item;
	size_t n_routes = 0;

	PV_FOR_EACH_ITEM(item, doc, list)
		n_routes += pv_doc_count(pv_doc_get(item, "prefixes"));
	if (n_routes > MAX_ROUTES)
		pv_doc_fail(doc, list, "more than %d prefixes; aggregate them", MAX_ROUTES);
	config->wiring.routes = pv_doc_array(doc, n_routes, sizeof(*config->wiring.routes));
	config->remotes = pv_doc_array(doc, pv_doc_count(list), sizeof(*config->remotes));

	PV_FOR_EACH_ITEM(item, doc, list) {
		struct pv_remote *remote = &config->remotes[config->n_remotes++];
		const struct pv_path *path = &remote->path;

		(source ? read_path : read_peer)(config, doc, item, &remote->path);
		remote->line = item->line;
		remote->first_route = config->wiring.n_routes;
		read_prefixes(&config->wiring, doc, pv_doc_need(doc, item, "prefixes"));
		remote->n_routes = config->wiring.n_routes - remote->first_route;
		for (const struct pv_remote *other = config->remotes; other < remote; other++)
			if (source ? strcmp(path->name, other->path.name) == 0
				   : path->node[0] == other->path.node[0])
				pv_doc_fail(doc, item,
					    "line %u has the same name; change or remove one",
					    other->line);
	}
}

/* A setting of another role is a mistake, not something to pass over. */
static void refuse_unless(struct pv_doc *doc, enum pv_role role, const char *key, bool allowed)
{
	const struct pv_item *item = pv_doc_get(&doc->root, key);

	if (item != NULL && !allowed)
		pv_doc_fail(doc, item, "a %s has no such setting; remove it or change the role",
			    pv_role_name(role));
}

static void read_config(struct pv_config *config, struct pv_doc *doc)
{
	const struct pv_item *root = &doc->root;

	if (pv_doc_get(root, "nodes") != NULL)
		pv_doc_fail(doc, root, "this is a network file; give the node's own file");
	pv_doc_expect(doc, root, "version", "name", "role", "network", "key_file", "session_file",
		      "ports", "links", "lan", "paths", "peers", "policy", "options", "revoke",
		      "delegations", "audit_log", "cores", "control_socket", "metrics",
		      PV_SETTING_NAMES);
	pv_doc_parse(doc, pv_doc_need(doc, root, "role"), pv_parse_role, &config->role);
	refuse_unless(doc, config->role, "paths", config->role == PV_ROLE_SOURCE);
	refuse_unless(doc, config->role, "peers", config->role == PV_ROLE_DESTINATION);
	refuse_unless(doc, config->role, "policy", config->role != PV_ROLE_SOURCE);
	refuse_unless(doc, config->role, "lan", config->role != PV_ROLE_ROUTER);
	refuse_unless(doc, config->role, "audit_log", config->role != PV_ROLE_ROUTER);
	refuse_unless(doc, config->role, "delegations", config->role == PV_ROLE_SOURCE);

	read_network(config, doc);
	config->key_file = pv_doc_file_name(doc, pv_doc_need(doc, root, "key_file"));
	config->session_file = pv_doc_file_name(
		doc, config->role == PV_ROLE_ROUTER ? pv_doc_get(root, "session_file")
						    : pv_doc_need(doc, root, "session_file"));
	config->audit_file = pv_doc_file_name(doc, pv_doc_get(root, "audit_log"));
	read_settings(config, doc);
	pv_service_read(&config->service, doc);
	pv_config_read_protocols(config, doc);
	pv_policy_read(&config->policy, doc, pv_doc_get(root, "policy"), &config->network);
	if (config->role != PV_ROLE_ROUTER)
		read_remotes(config, doc);
	pv_config_read_wiring(config, doc);
}

struct pv_config *pv_config_load(const char *file, struct pv_error *error)
{
	struct pv_config *config = calloc(1, sizeof(*config));
	struct pv_doc doc;

	if (config == NULL || (config->file = strdup(file)) == NULL) {
		(void)pv_fail_memory(error);
		free(config);
		return NULL;
	}
	pv_doc_open(&doc, file, error);
	read_config(config, &doc);
	if (pv_doc_close(&doc) < 0) {
		pv_config_free(config);
		return NULL;
	}
	return config;
}

void pv_config_free(struct pv_config *config)
{
	if (config == NULL)
		return;
	free(config->wiring.links);
	free(config->wiring.routes);
	free(config->remotes);
	for (size_t i = 0; i < config->n_delegation_files; i++)
		free(config->delegation_files[i]);
	free(config->delegation_files);
	free(config->revocations);
	free(config->audit_file);
	free(config->service.control_socket);
	pv_policy_clear(&config->policy);
	pv_network_clear(&config->network);
	free(config->session_file);
	free(config->key_file);
	free(config->file);
	free(config);
}
