/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a node's policy and requirements, and judges paths by them. */
#include <stdlib.h>
#include <strings.h>

#include "config/policy.h"
#include "protocols/list.h"

#define MAX_RULES_WITH_NEIGHBORS 63

static bool is_any(const struct pv_item *item)
{
	return item->type == PV_ITEM_TEXT && strcasecmp(item->text, "any") == 0;
}

/* Reads a list of nodes into @set. If @any_allowed, "any" or an absent list means every node. */
static void read_nodes(struct pv_node_set *set, struct pv_doc *doc, const struct pv_item *list,
		       const struct pv_network *network, bool any_allowed)
{
	const struct pv_item *item;

	set->any = any_allowed && list == NULL;
	set->nodes = pv_doc_array(doc, pv_doc_count(list), sizeof(struct pv_net_node *));
	PV_FOR_EACH_ITEM(item, doc, list) {
		if (any_allowed && is_any(item))
			set->any = true;
		else
			pv_doc_parse(doc, item, pv_network_node, network,
				     &set->nodes[set->count++]);
	}
}

/* Adds the protocol @name to @rule, in the form of a parser. */
static int allow_protocol(const char *name, struct pv_rule *rule, struct pv_error *error)
{
	const struct pv_protocol *protocol = pv_protocol_find(name, error);

	if (protocol == NULL)
		return -ENOENT;
	rule->protocols[protocol->id] = true;
	return 0;
}

/*
 * Reads the roles of the rule at @item, for a node with @roles. A node that is a router and a
 * destination has no default, so that no rule that is meant for one silently serves the other.
 */
static unsigned int read_rule_roles(struct pv_doc *doc, const struct pv_item *item,
				    unsigned int roles)
{
	const unsigned int possible = roles & PV_POLICY_ROLES;
	const struct pv_item *list = pv_doc_get(item, "role");
	const unsigned int named = list != NULL ? pv_roles_read(doc, item) : possible;
	char text[PV_ROLES_TEXT_SIZE];

	if (list == NULL && possible == PV_POLICY_ROLES)
		pv_doc_fail(doc, item,
			    "say what this rule allows: add 'role: destination' for paths that end "
			    "here, 'role: router' for paths that pass, or a list of both");
	if (named & PV_ROLE_BIT(PV_ROLE_SOURCE))
		pv_doc_fail(doc, list, "a node's own paths need no rule; remove source");
	if (named & ~possible)
		pv_doc_fail(doc, list,
			    "this node is no %s; add that to its role, or remove it here",
			    pv_format_roles(text, named & ~possible));
	return named;
}

void pv_policy_read(struct pv_policy *policy, struct pv_doc *doc, const struct pv_item *list,
		    const struct pv_network *network, unsigned int roles)
{
	const struct pv_item *item, *name;
	unsigned int bits = 0;

	policy->rules = pv_doc_array(doc, pv_doc_count(list), sizeof(*policy->rules));
	PV_FOR_EACH_ITEM(item, doc, list) {
		struct pv_rule *rule = &policy->rules[policy->n_rules++];

		pv_doc_expect(doc, item, "role", "protocols", "sources", "neighbors", "must_pass",
			      "must_avoid", "until");
		rule->line = item->line;
		rule->roles = read_rule_roles(doc, item, roles);
		PV_FOR_EACH_ITEM(name, doc, pv_doc_need(doc, item, "protocols"))
			pv_doc_parse(doc, name, allow_protocol, rule);
		read_nodes(&rule->sources, doc, pv_doc_need(doc, item, "sources"), network, true);
		read_nodes(&rule->neighbors, doc, pv_doc_get(item, "neighbors"), network, true);
		read_nodes(&rule->must_pass, doc, pv_doc_get(item, "must_pass"), network, false);
		read_nodes(&rule->must_avoid, doc, pv_doc_get(item, "must_avoid"), network, false);
		rule->bit = rule->neighbors.any ? 0 : ++bits;
		if (bits > MAX_RULES_WITH_NEIGHBORS)
			pv_doc_fail(doc, item,
				    "more than %d rules name their neighbors; merge some",
				    MAX_RULES_WITH_NEIGHBORS);
		rule->until_ns = UINT64_MAX;
		pv_doc_read(doc, item, "until", pv_parse_time, &rule->until_ns);
	}
}

void pv_policy_clear(struct pv_policy *policy)
{
	for (size_t i = 0; i < policy->n_rules; i++) {
		free(policy->rules[i].sources.nodes);
		free(policy->rules[i].neighbors.nodes);
		free(policy->rules[i].must_pass.nodes);
		free(policy->rules[i].must_avoid.nodes);
	}
	free(policy->rules);
	*policy = (struct pv_policy){ 0 };
}

static bool in_set(const struct pv_net_node *node, const struct pv_node_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->nodes[i]->id == node->id)
			return true;
	return set->any;
}

uint64_t pv_policy_rules_for_protocol(const struct pv_policy *policy,
				      const struct pv_protocol *protocol, unsigned int roles)
{
	uint64_t rules = 0;

	for (size_t i = 0; i < policy->n_rules; i++)
		if (policy->rules[i].protocols[protocol->id] && (policy->rules[i].roles & roles))
			rules |= UINT64_C(1) << policy->rules[i].bit;
	return rules;
}

uint64_t pv_policy_rules_for_neighbor(const struct pv_policy *policy,
				      const struct pv_net_node *neighbor)
{
	uint64_t rules = 0;

	for (size_t i = 0; i < policy->n_rules; i++)
		rules |= (uint64_t)in_set(neighbor, &policy->rules[i].neighbors)
			 << policy->rules[i].bit;
	return rules;
}

/* Appends the @objection of @rule to the message, and returns false. */
static bool object(struct pv_error *error, const struct pv_rule *rule, const char *objection,
		   const char *name)
{
	pv_error_append(error, "; the rule on line %u %s %s", rule->line, objection, name);
	return false;
}

/* Returns the first node that @rule wants passed and @path lacks, or NULL. */
static const struct pv_net_node *first_missed(const struct pv_rule *rule,
					      const struct pv_path *path)
{
	for (size_t i = 0; i < rule->must_pass.count; i++) {
		unsigned int hop = 0;

		while (hop <= path->hops && path->node[hop]->id != rule->must_pass.nodes[i]->id)
			hop++;
		if (hop > path->hops)
			return rule->must_pass.nodes[i];
	}
	return NULL;
}

/* Returns the first node of @path that @rule wants avoided, or NULL. */
static const struct pv_net_node *first_touched(const struct pv_rule *rule,
					       const struct pv_path *path)
{
	for (unsigned int i = 0; i <= path->hops; i++)
		if (in_set(path->node[i], &rule->must_avoid))
			return path->node[i];
	return NULL;
}

/* Returns true if @rule allows @path at @hop. Otherwise it appends the reason to the message. */
static bool allows(const struct pv_rule *rule, const struct pv_path *path, unsigned int hop,
		   struct pv_error *error)
{
	const struct pv_net_node *missed = first_missed(rule, path);
	const struct pv_net_node *touched = first_touched(rule, path);
	const enum pv_role role = pv_role_at(hop, path->hops);

	if (!(rule->roles & PV_ROLE_BIT(role)))
		return object(error, rule, "does not list the role", pv_role_name(role));
	if (!rule->protocols[path->protocol->id])
		return object(error, rule, "does not list the protocol", path->protocol->name);
	if (!in_set(path->node[0], &rule->sources))
		return object(error, rule, "does not list the source", path->node[0]->name);
	for (unsigned int i = hop - 1; i <= PV_MIN(hop + 1, path->hops); i += 2)
		if (!in_set(path->node[i], &rule->neighbors))
			return object(error, rule, "does not list the neighbor",
				      path->node[i]->name);
	if (missed != NULL)
		return object(error, rule, "wants it to pass", missed->name);
	return touched == NULL || object(error, rule, "wants it to avoid", touched->name);
}

int pv_policy_check(const struct pv_policy *policy, const struct pv_path *path, unsigned int hop,
		    uint64_t *until_ns, struct pv_error *error)
{
	bool allowed = false;

	*until_ns = 0;
	pv_error_set(error, "policy: no rule allows the path '%s' of %s", path->name,
		     path->node[0]->name);
	for (size_t i = 0; i < policy->n_rules; i++) {
		if (allows(&policy->rules[i], path, hop, error)) {
			allowed = true;
			*until_ns = PV_MAX(*until_ns, policy->rules[i].until_ns);
		}
	}
	if (allowed)
		return 0;
	pv_error_append(error, "; change the path or the policy");
	return -EPERM;
}

int pv_parse_binding(const char *name, bool *full, struct pv_error *error)
{
	static const char *const words[] = { "paper", "full" };
	const int found = pv_parse_word(name, words, PV_COUNT(words), "a binding", error);

	*full = found == 1;
	return PV_MIN(found, 0);
}

static void read_requirement(struct pv_requirement *requirement, struct pv_doc *doc,
			     const struct pv_item *item, const struct pv_network *network)
{
	struct pv_rule *rule = &requirement->rule;
	const struct pv_item *protocols, *name;

	pv_doc_expect(doc, item, "prefixes", "must_pass", "must_avoid", "protocols", "binding");
	rule->line = item->line;
	protocols = pv_doc_optional(doc, item, "protocols");
	memset(rule->protocols, protocols == NULL, sizeof(rule->protocols));
	PV_FOR_EACH_ITEM(name, doc, protocols)
		pv_doc_parse(doc, name, allow_protocol, rule);
	read_nodes(&rule->must_pass, doc, pv_doc_optional(doc, item, "must_pass"), network, false);
	read_nodes(&rule->must_avoid, doc, pv_doc_optional(doc, item, "must_avoid"), network,
		   false);
	pv_doc_parse(doc, pv_doc_optional(doc, item, "binding"), pv_parse_binding,
		     &requirement->full_binding);
	if (protocols == NULL && rule->must_pass.count + rule->must_avoid.count == 0 &&
	    !requirement->full_binding)
		pv_doc_fail(doc, item,
			    "every path meets this; add must_pass, must_avoid or protocols");
}

void pv_requirements_read(struct pv_requirements *requirements, struct pv_doc *doc,
			  const struct pv_item *list, const struct pv_network *network)
{
	const struct pv_item *item;

	if (pv_doc_count(list) > PV_MAX_REQUIREMENTS)
		pv_doc_fail(doc, list, "more than %d; merge those that have the same conditions",
			    PV_MAX_REQUIREMENTS);
	requirements->list = pv_doc_array(doc, PV_MIN(pv_doc_count(list), PV_MAX_REQUIREMENTS),
					  sizeof(*requirements->list));
	PV_FOR_EACH_ITEM(item, doc, list)
		read_requirement(&requirements->list[requirements->count++], doc, item, network);
}

void pv_requirements_clear(struct pv_requirements *requirements)
{
	for (size_t i = 0; i < requirements->count; i++) {
		free(requirements->list[i].rule.must_pass.nodes);
		free(requirements->list[i].rule.must_avoid.nodes);
	}
	free(requirements->list);
	*requirements = (struct pv_requirements){ 0 };
}

/* Returns whether @protocol with the header @flags binds packets as @requirement asks. */
static bool is_bound(const struct pv_requirement *requirement, const struct pv_protocol *protocol,
		     uint8_t flags)
{
	return !requirement->full_binding || protocol->always_binds_fully ||
	       (flags & PV_FLAG_FULL_BINDING);
}

bool pv_requirement_takes(const struct pv_requirement *requirement,
			  const struct pv_protocol *protocol)
{
	return requirement->rule.protocols[protocol->id] &&
	       is_bound(requirement, protocol, protocol->flags);
}

uint64_t pv_requirements_met(const struct pv_requirements *requirements, const struct pv_path *path)
{
	const uint8_t flags = pv_options_flags(path->protocol, &path->options);
	uint64_t met = 0;

	for (size_t i = 0; i < requirements->count; i++) {
		const struct pv_requirement *requirement = &requirements->list[i];
		const struct pv_rule *rule = &requirement->rule;

		if (rule->protocols[path->protocol->id] &&
		    is_bound(requirement, path->protocol, flags) &&
		    first_missed(rule, path) == NULL && first_touched(rule, path) == NULL)
			met |= UINT64_C(1) << i;
	}
	return met;
}
