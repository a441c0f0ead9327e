/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the requirements of a gateway that load, but that do not do what their author will want. */
#include <stdlib.h>

#include "config/read.h"
#include "protocols/list.h"

/* So many covered prefixes on the gateway's own side are followed to every destination. */
#define MAX_LOCAL_PREFIXES 64

#define warn(config, line, key, ...) \
	pv_error_append(pv_config_remark(config, line, key, false), __VA_ARGS__)

struct check {
	struct pv_config *config;
	uint64_t *meets; /* by path; all ones once the path has had its remark */
};

static bool has_node(const struct pv_node_set *set, const struct pv_net_node *node)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->nodes[i] == node)
			return true;
	return false;
}

/* Returns a node that @passer wants passed and @avoider wants avoided, or NULL. */
static const struct pv_net_node *find_conflict(const struct pv_rule *passer,
					       const struct pv_rule *avoider)
{
	/* A path has few nodes, so only so many of must_pass are worth comparing. */
	for (size_t i = 0; i < PV_MIN(passer->must_pass.count, PV_MAX_HOPS + 1); i++)
		if (has_node(&avoider->must_avoid, passer->must_pass.nodes[i]))
			return passer->must_pass.nodes[i];
	return NULL;
}

/* Returns whether the policy may grant a path of @protocol that meets the requirement's @rule. */
static bool may_grant(const struct pv_config *config, const struct pv_rule *rule,
		      const struct pv_protocol *protocol)
{
	if (!pv_config_has_role(config, PV_ROLE_DESTINATION))
		return false;
	for (size_t i = 0; i < config->policy.n_rules; i++) {
		const struct pv_rule *granting = &config->policy.rules[i];

		if ((granting->roles & PV_ROLE_BIT(PV_ROLE_DESTINATION)) &&
		    granting->protocols[protocol->id] && find_conflict(rule, granting) == NULL &&
		    find_conflict(granting, rule) == NULL)
			return true;
	}
	return false;
}

/* Returns whether a peer's path of @protocol may meet requirement @index. */
static bool peer_may_meet(const struct pv_config *config, size_t index,
			  const struct pv_protocol *protocol)
{
	const struct pv_requirement *requirement = &config->requirements.list[index];
	const struct pv_node_set *passed = &requirement->rule.must_pass;

	for (size_t i = 0; i < passed->count; i++)
		if (passed->nodes[i]->service && !protocol->binds_payload)
			return false;
	return pv_requirement_takes(requirement, protocol) &&
	       may_grant(config, &requirement->rule, protocol);
}

/* Returns whether an own path of @protocol meets requirement @index, or a peer's path may. */
static bool may_meet(const struct check *check, size_t index, const struct pv_protocol *protocol)
{
	const struct pv_config *config = check->config;

	for (size_t i = 0; i < config->n_paths; i++)
		if (config->remotes[i].path.protocol == protocol && check->meets[i] >> index & 1)
			return true;
	return peer_may_meet(config, index, protocol);
}

/* Returns whether the far gateway of @path may open a path that meets all that is @required. */
static bool peer_may_stand_in(const struct pv_config *config, const struct pv_path *path,
			      uint64_t required)
{
	const struct pv_protocol *protocol;

	if (config->peer_remotes == NULL ||
	    config->peer_remotes[path->node[path->hops] - config->network.nodes] == 0)
		return false;
	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++) {
		bool all = true;

		for (uint64_t left = required; left != 0; left &= left - 1)
			all &= peer_may_meet(config, (size_t)__builtin_ctzll(left), protocol);
		if (all)
			return true;
	}
	return false;
}

/* Warns if no path can meet requirement @index, or if meeting it proves nothing. */
static void check_conditions(const struct check *check, size_t index)
{
	struct pv_config *config = check->config;
	const struct pv_rule *rule = &config->requirements.list[index].rule;
	const struct pv_net_node *conflict = has_node(&rule->must_avoid, config->self)
						     ? config->self
						     : find_conflict(rule, rule);
	const struct pv_protocol *protocol, *weak = NULL;
	bool met = false;

	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++) {
		if (!may_meet(check, index, protocol))
			continue;
		met = true;
		if (weak == NULL && protocol->misses_skips)
			weak = protocol;
	}
	if (conflict != NULL)
		warn(config, rule->line, "must_avoid",
		     "a path has to pass %s, so all packets of these prefixes are dropped; remove that "
		     "node",
		     conflict->name);
	else if (!met)
		warn(config, rule->line, "require",
		     "no path that this node opens or grants can meet it, so all packets of these "
		     "prefixes are dropped; change it, or the paths or the policy");
	else if (has_node(&rule->must_pass, config->self))
		warn(config, rule->line, "must_pass",
		     "every path here passes %s, so that proves nothing; remove that node",
		     config->self->name);
	else if (weak != NULL && rule->must_pass.count != 0)
		warn(config, rule->line, "must_pass",
		     "%s delivers a packet that has skipped a router, so this proves nothing in it; "
		     "list other protocols in the requirement",
		     weak->name);
}

/* Returns whether the class with @index is on the gateway's own side, as far as the file shows. */
static bool is_local(const struct pv_config *config, uint32_t index)
{
	const struct pv_port_config *ports = &config->port_config;
	const struct pv_prefix *prefix = &ports->prefixes[index - 1].prefix;
	bool local = ports->rules->classes[index].source != 0;

	for (unsigned int i = 0; !local && i < ports->lan.n_addresses; i++) {
		const struct pv_subnet *own = &ports->lan.addresses[i];
		struct pv_prefix lan = { .len = own->prefix_len,
					 .ipv6 = own->address.len == PV_IPV6_LEN };

		memcpy(lan.address, own->address.bytes, sizeof(lan.address));
		local = pv_prefix_covers(&lan, prefix) || pv_prefix_covers(prefix, &lan);
	}
	return local;
}

/*
 * Remarks on the path for packets from the class @from to the class @to, and on its backups, if
 * they fail a requirement for these packets. @from may be 0. It is only a note if @from has paths
 * of its own, and none of them leads to @to: the author may well want to keep the two apart. So it
 * is if the packets may take a path that the far gateway opens.
 */
static void check_route(const struct check *check, uint32_t from, uint32_t to)
{
	struct pv_config *config = check->config;
	const struct pv_port_config *ports = &config->port_config;
	const struct pv_prefix_class *classes = ports->rules->classes;
	const uint32_t route = pv_prefix_rules_route(ports->rules, &classes[from], &classes[to]);
	const bool harmless = classes[from].source != 0 && route == classes[to].route;
	char source[PV_PREFIX_TEXT_SIZE] = "", destination[PV_PREFIX_TEXT_SIZE];

	if (route == 0 || route > config->n_paths)
		return;
	config->remotes[route - 1].required |= classes[from].required | classes[to].required;
	for (size_t i = route - 1; i < route + config->remotes[route - 1].n_backups; i++) {
		const struct pv_path *path = &config->remotes[i].path;
		const uint64_t required = classes[from].required | classes[to].required;
		const uint64_t unmet = required & ~check->meets[i];
		bool relieved;

		if (unmet == 0)
			continue;
		relieved = !path->backup && peer_may_stand_in(config, path, required);
		check->meets[i] = UINT64_MAX;
		if (from != 0)
			pv_format_prefix(source, &ports->prefixes[from - 1].prefix);
		pv_error_append(
			pv_config_remark(config, config->remotes[i].line, "paths",
					 harmless || relieved),
			"the path '%s' does not meet the requirement on line %u, so it carries no "
			"packet %s%s%sto %s; %s",
			path->name, config->requirements.list[__builtin_ctzll(unmet)].rule.line,
			from != 0 ? "from " : "", source, from != 0 ? " " : "",
			pv_format_prefix(destination, &ports->prefixes[to - 1].prefix),
			relieved ? "they cross only if the far gateway opens a path that does"
				 : "change it, or give those packets another path");
	}
}

/* Follows the packets to covered prefixes, those of paths with sources, and those of the LAN. */
static void check_routes(const struct check *check)
{
	const struct pv_config *config = check->config;
	const struct pv_port_config *ports = &config->port_config;
	const struct pv_prefix_rules *rules = ports->rules;
	size_t followed = 0;

	for (uint32_t to = 1; to <= ports->n_prefixes; to++)
		if (!is_local(config, to))
			check_route(check, 0, to);
	for (size_t i = 0; i <= rules->pair_mask; i++) {
		const uint64_t key = rules->pairs[i].key;

		if (rules->pairs[i].value != 0 && !(key >> 32 & PV_PAIR_OWNERS))
			check_route(check, (uint32_t)key, (uint32_t)(key >> 32));
	}
	for (uint32_t from = 1; from <= ports->n_prefixes && followed < MAX_LOCAL_PREFIXES;
	     from++) {
		if (rules->classes[from].required == 0 || !is_local(config, from))
			continue;
		followed++;
		for (uint32_t to = 1; to <= ports->n_prefixes; to++)
			if (ports->prefixes[to - 1].prefix.ipv6 ==
				    ports->prefixes[from - 1].prefix.ipv6 &&
			    (rules->classes[to].required == 0 || !is_local(config, to)))
				check_route(check, from, to);
	}
}

void pv_config_check_requirements(struct pv_config *config, struct pv_doc *doc)
{
	struct check check = { .config = config };

	if (doc->failed || config->requirements.count == 0)
		return;
	check.meets = pv_doc_array(doc, config->n_paths, sizeof(*check.meets));
	if (doc->failed)
		return;
	for (size_t i = 0; i < config->n_paths; i++)
		check.meets[i] =
			pv_requirements_met(&config->requirements, &config->remotes[i].path);
	for (size_t i = 0; i < config->requirements.count; i++)
		check_conditions(&check, i);
	if (config->n_paths != 0)
		check_routes(&check);
	free(check.meets);
}
