/* SPDX-License-Identifier: BSD-3-Clause */
/* A node's consent. It serves a path if one of its rules allows it, and otherwise refuses. */
#pragma once

#include "config/path.h"
#include "core/node.h"

struct pv_node_set {
	bool any;
	const struct pv_net_node **nodes;
	size_t count;
};

struct pv_rule {
	unsigned int line;
	unsigned int bit;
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

void pv_policy_read(struct pv_policy *policy, struct pv_doc *doc, const struct pv_item *list,
		    const struct pv_network *network);
void pv_policy_clear(struct pv_policy *policy);

/*
 * The rules that list a protocol, or allow a neighbor, as masks for struct pv_node. Rules that
 * allow any neighbor share a bit.
 */
uint64_t pv_policy_rules_for_protocol(const struct pv_policy *policy,
				      const struct pv_protocol *protocol);
uint64_t pv_policy_rules_for_neighbor(const struct pv_policy *policy,
				      const struct pv_net_node *neighbor);

/*
 * Judges @path for its node @hop, which is not the source. Sets @until_ns to when the consent ends,
 * which may be past. A refusal says what each rule objects to.
 */
PV_MUST_CHECK int pv_policy_check(const struct pv_policy *policy, const struct pv_path *path,
				  unsigned int hop, uint64_t *until_ns, struct pv_error *error);
