/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A node's policy and a gateway's requirements, which both judge paths. The node consents to a path
 * if any rule of the policy allows it. A packet may take a path that meets all the requirements
 * which cover its addresses.
 */
#pragma once

#include "core/node.h"
#include "network/role.h"

struct pv_node_set {
	bool any;
	const struct pv_net_node **nodes;
	size_t count;
};

struct pv_rule {
	unsigned int line;
	unsigned int bit;   /* in masks of rules; the rules that allow any neighbor share bit 0 */
	unsigned int roles; /* in which the node grants what the rule allows */
	bool protocols[PV_PROTOCOL_IDS];
	struct pv_node_set sources;
	struct pv_node_set neighbors;
	struct pv_node_set must_pass;
	struct pv_node_set must_avoid;
	uint64_t until_ns;
};

struct pv_policy {
	struct pv_rule *rules;
	size_t n_rules;
};

/* Reads the rules in @list for a node with @roles. Call pv_policy_clear() even after a failure. */
void pv_policy_read(struct pv_policy *policy, struct pv_doc *doc, const struct pv_item *list,
		    const struct pv_network *network, unsigned int roles);
void pv_policy_clear(struct pv_policy *policy);

/* Returns the mask of the rules for any of @roles that list @protocol, as a node keeps it. */
uint64_t pv_policy_rules_for_protocol(const struct pv_policy *policy,
				      const struct pv_protocol *protocol, unsigned int roles);

/* Returns the mask of the rules that allow @neighbor, in the form that a node keeps. */
uint64_t pv_policy_rules_for_neighbor(const struct pv_policy *policy,
				      const struct pv_net_node *neighbor);

/*
 * Judges @path for its node @hop, which is not the source. Returns 0 and sets @until_ns to when the
 * consent ends, which may be in the past. Otherwise returns -EPERM, with a message that has each
 * rule's objection.
 */
PV_MUST_CHECK int pv_policy_check(const struct pv_policy *policy, const struct pv_path *path,
				  unsigned int hop, uint64_t *until_ns, struct pv_error *error);

#define PV_MAX_REQUIREMENTS 64

/* What a path must be like for the packets of some prefixes, which are in config/prefix_rules.h. */
struct pv_requirement {
	struct pv_rule rule; /* only its line, protocols, must_pass and must_avoid */
	bool full_binding;
};

struct pv_requirements {
	struct pv_requirement *list;
	size_t count;
};

/* Reads the binding called @name into @full, in the form of the parsers of util/parse.h. */
PV_MUST_CHECK int pv_parse_binding(const char *name, bool *full, struct pv_error *error);

/* Reads the requirements in @list. Call pv_requirements_clear() even if @doc has failed. */
void pv_requirements_read(struct pv_requirements *requirements, struct pv_doc *doc,
			  const struct pv_item *list, const struct pv_network *network);
void pv_requirements_clear(struct pv_requirements *requirements);

/* Returns whether a path of @protocol can meet @requirement, given the right nodes and options. */
bool pv_requirement_takes(const struct pv_requirement *requirement,
			  const struct pv_protocol *protocol);

/*
 * Returns a bit for each requirement that @path meets. It may be of another node's configuration.
 */
uint64_t pv_requirements_met(const struct pv_requirements *requirements,
			     const struct pv_path *path);
