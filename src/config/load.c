/* SPDX-License-Identifier: BSD-3-Clause */
/* Loads a node's file. The files read_*.c, policy.c and process.c each read a part of it. */
#include <stdio.h>
#include <stdlib.h>

#include "config/read.h"
#include "config/settings.h"
#include "util/file.h"

/* Resolves the file name in the setting @key, or @preset if that is absent. The caller frees it. */
static char *file_name_or(struct pv_doc *doc, const char *key, const char *preset)
{
	char *file;

	if (pv_doc_get(&doc->root, key) != NULL)
		return pv_doc_file_name(doc, pv_doc_need(doc, &doc->root, key));
	file = doc->failed ? NULL : pv_file_beside(doc->file, preset);
	if (file == NULL)
		pv_doc_fail(doc, &doc->root, "out of memory");
	return file;
}

char *pv_config_network_file(struct pv_doc *doc)
{
	return file_name_or(doc, "network", "network.yaml");
}

/* Loads the network file that the node's file names, and finds the node itself in it. */
static void read_network(struct pv_config *config, struct pv_doc *doc,
			 const struct pv_load_options *options)
{
	const struct pv_item *item = pv_doc_get(&doc->root, "network");
	char *file = pv_config_network_file(doc);

	if (file != NULL &&
	    (doc->code = pv_network_load(&config->network, file, options, doc->error)) < 0) {
		if (item == NULL)
			pv_error_append(doc->error, "; if that is not the network file, name it in "
						    "the setting 'network'");
		pv_doc_blame(doc, item != NULL ? item : &doc->root);
	}
	free(file);
	pv_doc_require(doc, &doc->root, "name", pv_network_node, &config->network, &config->self);
}

static void read_settings(struct pv_config *config, struct pv_doc *doc)
{
	static const char *const names[] = { PV_SETTING_NAMES };
	const struct pv_item *timeout = pv_doc_get(&doc->root, "probe_timeout");

	config->settings = PV_NODE_SETTINGS_DEFAULT;
	config->settings.timing = config->network.timing;
	config->settings.gateway = config->roles != PV_ROLE_BIT(PV_ROLE_ROUTER);
	config->settings.transit =
		config->settings.gateway && pv_config_has_role(config, PV_ROLE_ROUTER);
	for (size_t i = 0; i < PV_COUNT(names); i++)
		pv_doc_read(doc, &doc->root, names[i], pv_settings_set, names[i],
			    &config->settings);
	if (config->settings.probe_timeout_ns < 2 * config->settings.probe_interval_ns)
		pv_doc_fail(doc,
			    timeout != NULL ? timeout : pv_doc_get(&doc->root, "probe_interval"),
			    "one lost probe would end a path; make probe_timeout at least twice "
			    "probe_interval");
}

/* Reads the roles, and refuses the settings of others. Ignoring them would hide a wrong role. */
static void read_roles(struct pv_config *config, struct pv_doc *doc)
{
	enum {
		SOURCE = PV_ROLE_BIT(PV_ROLE_SOURCE),
		ROUTER = PV_ROLE_BIT(PV_ROLE_ROUTER),
		DESTINATION = PV_ROLE_BIT(PV_ROLE_DESTINATION),
	};
	static const struct {
		const char *key;
		unsigned int roles;
	} owners[] = {
		{ "paths", SOURCE },
		{ "peers", SOURCE | DESTINATION },
		{ "require", SOURCE | DESTINATION },
		{ "policy", ROUTER | DESTINATION },
		{ "lan", SOURCE | DESTINATION },
		{ "audit_log", SOURCE | DESTINATION },
		{ "delegations", SOURCE },
		{ "service", ROUTER },
	};
	char roles[PV_ROLES_TEXT_SIZE];

	config->roles = pv_roles_read(doc, &doc->root);
	for (size_t i = 0; i < PV_COUNT(owners); i++) {
		const struct pv_item *item = pv_doc_get(&doc->root, owners[i].key);

		if (item != NULL && !(config->roles & owners[i].roles))
			pv_doc_fail(doc, item,
				    "a %s has no such setting; remove it or change the role",
				    pv_format_roles(roles, config->roles));
	}
}

static void read_config(struct pv_config *config, struct pv_doc *doc,
			const struct pv_load_options *options)
{
	const struct pv_item *root = &doc->root;
	char key_file[PV_NAME_SIZE + sizeof(".key")];

	if (pv_doc_get(root, "nodes") != NULL)
		pv_doc_fail(doc, root, "this is a network file; give the node's own file");
	pv_doc_expect(doc, root, "version", "name", "role", "network", "key_file", "session_file",
		      "ports", "links", "lan", "paths", "peers", "policy", "require", "options",
		      "revoke", "delegations", "audit_log", "cores", "control_socket", "metrics",
		      "service", PV_EVIDENCE_SETTING_NAMES, PV_SETTING_NAMES);
	config->digest = doc->digest;
	read_roles(config, doc);
	read_network(config, doc, options);
	snprintf(key_file, sizeof(key_file), "%s.key",
		 config->self != NULL ? config->self->name : "");
	config->key_file = file_name_or(doc, "key_file", key_file);
	config->session_file = pv_doc_file_name(doc, pv_doc_get(root, "session_file"));
	config->audit_file = pv_doc_file_name(doc, pv_doc_get(root, "audit_log"));
	config->audits_in_memory = config->audit_file != NULL &&
				   pv_files_find(config->files, config->audit_file) != NULL;
	read_settings(config, doc);
	pv_process_read(&config->process, doc);
	pv_config_read_protocols(config, doc);
	pv_policy_read(&config->policy, doc, pv_doc_get(root, "policy"), &config->network,
		       config->roles);
	pv_requirements_read(&config->requirements, doc, pv_doc_get(root, "require"),
			     &config->network);
	if (config->settings.gateway) {
		pv_config_read_remotes(config, doc);
		pv_config_read_prefixes(config, doc);
	}
	pv_config_read_ports(config, doc);
	pv_config_read_evidence(config, doc);
	pv_config_find_idle_settings(config, doc);
	pv_config_check_requirements(config, doc);
}

struct pv_config *pv_config_load(const char *file, struct pv_error *error)
{
	static const struct pv_load_options defaults;
	struct pv_config *config;

	return pv_config_read(&config, file, &defaults, error) == 0 ? config : NULL;
}

int pv_config_read(struct pv_config **loaded, const char *file,
		   const struct pv_load_options *options, struct pv_error *error)
{
	struct pv_config *config = calloc(1, sizeof(*config));
	struct pv_doc doc;
	int ret;

	*loaded = NULL;
	if (config == NULL || (config->file = strdup(file)) == NULL) {
		free(config);
		return pv_fail_memory(error);
	}
	config->files = options->files;
	pv_doc_open(&doc, options->files, file, error);
	read_config(config, &doc, options);
	ret = pv_doc_close(&doc);
	if (ret == 0)
		*loaded = config;
	else
		pv_config_free(config);
	return ret;
}

void pv_config_free(struct pv_config *config)
{
	if (config == NULL)
		return;
	free(config->port_config.links);
	free(config->port_config.prefixes);
	free(config->port_config.routes);
	pv_prefix_rules_free(config->port_config.rules);
	free(config->peer_remotes);
	free(config->remotes);
	free(config->remarks);
	for (size_t i = 0; i < config->n_delegation_files; i++)
		free(config->delegation_files[i]);
	free(config->delegation_files);
	free(config->revocations);
	free(config->audit_file);
	free(config->evidence.folder);
	free(config->evidence.prefixes);
	free(config->process.control_socket);
	pv_policy_clear(&config->policy);
	pv_requirements_clear(&config->requirements);
	pv_network_clear(&config->network);
	free(config->session_file);
	free(config->key_file);
	free(config->file);
	free(config);
}
