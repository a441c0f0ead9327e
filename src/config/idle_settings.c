/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the settings of a node's file that load, but that do nothing or allow nothing. */
#include <stdlib.h>
#include <strings.h>

#include "config/read.h"
#include "protocols/list.h"

#define MAX_REMARKS 32

struct search {
	struct pv_config *config;
	struct pv_doc *doc;
};

struct pv_error *pv_config_remark(struct pv_config *config, unsigned int line, const char *key,
				  bool harmless)
{
	/* A spare element takes the remarks beyond MAX_REMARKS. */
	struct pv_remark *remark = &config->remarks[config->n_remarks];

	config->n_remarks += config->n_remarks < MAX_REMARKS;
	remark->harmless = harmless;
	pv_error_set(&remark->text, "%s:%u: %s: ", config->file, line, key);
	return &remark->text;
}

#define warn(search, line, key, ...) \
	pv_error_append(pv_config_remark((search)->config, line, key, false), __VA_ARGS__)

/* Warns of each setting under @parent that has lost its items, as when all are commented out. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth of a document is bounded */
static void find_empty(struct search *search, const struct pv_item *parent)
{
	for (size_t i = 0; i < parent->count; i++) {
		const struct pv_item *item = &parent->items[i];

		if (item->type != PV_ITEM_EMPTY)
			find_empty(search, item);
		/* A path of one hop has no via, and the parts of a policy have their own checks. */
		else if (item->key != NULL && strcmp(item->key, "via") != 0 &&
			 strcmp(item->key, "policy") != 0 && strcmp(item->key, "neighbors") != 0 &&
			 strncmp(item->key, "must_", strlen("must_")) != 0)
			warn(search, item->line, item->key,
			     "it is empty, so it has no effect; fill it in or remove it");
	}
}

/* Remarks on the settings at the top of the file that nothing in this node reads. */
static void find_unread(struct search *search)
{
	const struct pv_node_settings *settings = &search->config->settings;
	const struct pv_protocol_uses uses = pv_config_protocol_uses(search->config);
	const bool logs = uses.audits && settings->gateway;
	const bool confirms = uses.receipts && settings->gateway;
	const char *const no_log = "only a gateway of opt-retro logs packets";
	const bool records = search->config->evidence.folder != NULL;
	const char *const no_records = "the setting 'evidence' is missing";
	const char *const no_tags = "none of this node's protocols has tags";
	const char *const no_receipts = "this node neither sends nor awaits confirmations";
	const struct {
		const char *key;
		bool used;
		bool harmless;
		const char *reason;
	} table[] = {
		{ "audit_log", logs, false, no_log },
		{ "evidence_interval", records, false, no_records },
		{ "evidence_retention", records, false, no_records },
		{ "evidence_prefixes", records, false, no_records },
		{ "revoke", uses.tags, false, no_tags },
		{ "delegations", uses.tags, false, no_tags },
		{ "audit_records", logs, true, no_log },
		{ "audit_epochs", uses.audits, true, "none of this node's protocols has audits" },
		{ "allow_forgeable", uses.forgeable, true,
		  "none of this node's protocols needs it" },
		{ "confirm_store", confirms, true, no_receipts },
		{ "confirm_delay", confirms, true, no_receipts },
		{ "confirm_timeout", confirms, true, no_receipts },
		{ "replay", uses.filter, !settings->replay,
		  "this node's protocols do not let it detect copies" },
		{ "replay_rate", uses.filter && settings->replay, true,
		  "this node has no replay filter" },
		{ "probe_interval", pv_config_has_role(search->config, PV_ROLE_SOURCE), true,
		  "only a source sends probes" },
		{ "probe_timeout", settings->gateway, true, "a router awaits no probes" },
	};

	for (size_t i = 0; i < PV_COUNT(table); i++) {
		const struct pv_item *item = pv_doc_get(&search->doc->root, table[i].key);

		if (!table[i].used && pv_doc_count(item) != 0)
			pv_error_append(pv_config_remark(search->config, item->line, item->key,
							 table[i].harmless),
					"it has no effect, since %s; remove it", table[i].reason);
	}
}

/* Returns whether one of the node's protocols takes @name as an option of nodes. */
static bool has_option(const struct pv_config *config, const char *name)
{
	const struct pv_protocol *protocol;

	for (unsigned int p = 0; (protocol = pv_protocol_at(p)) != NULL; p++)
		for (unsigned int i = 0; i < protocol->n_options; i++)
			if (strcasecmp(protocol->options[i].name, name) == 0 &&
			    (protocol->options[i].scopes & PV_SCOPE_NODE) &&
			    pv_config_serves(config, protocol))
				return true;
	return false;
}

/* An option such as payload_check is a safeguard, which a change of protocol must not hide. */
static void find_unused_options(struct search *search)
{
	const struct pv_item *options = pv_doc_get(&search->doc->root, "options");

	for (size_t i = 0; options != NULL && i < options->count; i++)
		if (!has_option(search->config, options->items[i].key))
			warn(search, options->items[i].line, "options",
			     "%s has no effect, since none of this node's protocols has it",
			     options->items[i].key);
}

static void find_unused_ports(struct search *search)
{
	const struct pv_port_config *ports = &search->config->port_config;

	for (unsigned int port = 0; port < ports->n_ports; port++) {
		bool used = ports->lan.next_hop.port == (int)port ||
			    pv_service_has_port(&ports->service, (int)port);

		for (size_t i = 0; i < ports->n_links; i++)
			used |= ports->links[i].next_hop.port == (int)port;
		if (!used)
			warn(search, ports->ports[port].line, "ports",
			     "no link and no LAN is on '%s'; put one there, or remove the port",
			     ports->ports[port].name);
	}
}

/* Warns of the conditions in the rule at @item that every path meets, or that none can meet. */
static void check_conditions(struct search *search, const struct pv_rule *rule,
			     const struct pv_item *item)
{
	static const char *const keys[] = { "must_pass", "must_avoid", "neighbors" };
	const struct pv_config *config = search->config;
	struct pv_error ignored;

	for (size_t i = 0; i < PV_COUNT(keys); i++) {
		const struct pv_item *list = pv_doc_get(item, keys[i]);

		if (list != NULL && pv_doc_count(list) == 0)
			warn(search, list->line, keys[i],
			     "it is empty, so %s path meets it; name the nodes, or remove it",
			     strcmp(keys[i], "neighbors") == 0 ? "no" : "every");
	}
	for (size_t i = 0; i < rule->neighbors.count; i++)
		if (!pv_network_link(&config->network, config->self, rule->neighbors.nodes[i],
				     &ignored))
			warn(search, rule->line, "neighbors",
			     "%s has no link to this node, so it has no effect; remove it",
			     rule->neighbors.nodes[i]->name);
	/* A path has few nodes, so only so many of must_pass are worth comparing. */
	for (size_t i = 0; i < rule->must_avoid.count; i++) {
		bool passed = rule->must_avoid.nodes[i] == config->self;

		for (size_t at = 0; at < PV_MIN(rule->must_pass.count, PV_MAX_HOPS + 1); at++)
			passed |= rule->must_pass.nodes[at] == rule->must_avoid.nodes[i];
		if (passed)
			warn(search, rule->line, "must_avoid",
			     "a path has to pass %s, so the rule allows none; remove that node",
			     rule->must_avoid.nodes[i]->name);
	}
}

/* Warns of the protocols in @rule whose paths the node refuses for lack of another setting. */
static void check_protocols(struct search *search, const struct pv_rule *rule)
{
	const struct pv_config *config = search->config;
	const struct pv_protocol *protocol;

	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++) {
		const char *lacking = NULL;

		if (protocol->forgeable != NULL && !config->settings.allow_forgeable)
			lacking = "allow_forgeable";
		if (protocol->retroactive && (rule->roles & PV_ROLE_BIT(PV_ROLE_DESTINATION)) &&
		    config->audit_file == NULL)
			lacking = "audit_log";
		if (lacking != NULL && rule->protocols[protocol->id])
			warn(search, rule->line, "protocols",
			     "every path of %s is refused without the setting '%s'; add it",
			     protocol->name, lacking);
	}
}

/* Warns of each of a destination's peers that no rule has among its sources. */
static void find_refused_peers(struct search *search)
{
	const struct pv_config *config = search->config;
	const struct pv_net_node *nodes = config->network.nodes;
	bool *allowed = pv_doc_array(search->doc, config->network.n_nodes, sizeof(*allowed));
	bool any = allowed == NULL || config->policy.n_rules == 0;

	for (size_t r = 0; !any && r < config->policy.n_rules; r++) {
		const struct pv_node_set *sources = &config->policy.rules[r].sources;

		if (!(config->policy.rules[r].roles & PV_ROLE_BIT(PV_ROLE_DESTINATION)))
			continue;
		any = sources->any;
		for (size_t i = 0; i < sources->count; i++)
			allowed[sources->nodes[i] - nodes] = true;
	}
	for (size_t i = config->n_paths; !any && i < config->n_remotes; i++)
		if (!allowed[config->remotes[i].path.node[0] - nodes])
			warn(search, config->remotes[i].line, "peers",
			     "every path of %s is refused; add it to the sources of a rule",
			     config->remotes[i].path.node[0]->name);
	free(allowed);
}

/* Warns of a role that no rule is for. A node without any rule gets a warning of its own. */
static void find_idle_roles(struct search *search)
{
	const struct pv_config *config = search->config;
	unsigned int idle = config->policy.n_rules != 0 ? config->roles & PV_POLICY_ROLES : 0;

	for (size_t i = 0; i < config->policy.n_rules; i++)
		idle &= ~config->policy.rules[i].roles;
	PV_FOR_EACH_BIT(role, idle)
		warn(search, pv_doc_get(&search->doc->root, "role")->line, "role",
		     "it refuses every path as a %s; add a rule with that role, or remove it here",
		     pv_role_name((enum pv_role)role));
}

void pv_config_find_idle_settings(struct pv_config *config, struct pv_doc *doc)
{
	struct search search = { .config = config, .doc = doc };
	const struct pv_item *item;

	config->remarks = pv_doc_array(doc, MAX_REMARKS + 1, sizeof(*config->remarks));
	if (doc->failed)
		return;
	PV_FOR_EACH_ITEM(item, doc, pv_doc_get(&doc->root, "policy")) {
		check_conditions(&search, &config->policy.rules[item_index], item);
		check_protocols(&search, &config->policy.rules[item_index]);
	}
	find_idle_roles(&search);
	find_unread(&search);
	find_unused_options(&search);
	find_unused_ports(&search);
	if (pv_config_has_role(config, PV_ROLE_DESTINATION))
		find_refused_peers(&search);
	find_empty(&search, &doc->root);
}
