/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * All that a gateway's file says about inner prefixes, in the form that workers read. Each distinct
 * prefix has a class, which also holds what the shorter prefixes around it say. One longest-prefix
 * match for an address therefore finds everything that applies to it.
 *
 * A gateway whose prefixes only name routes has no rules, and its table leads straight to routes.
 */
#pragma once

#include "util/bytes.h"
#include "yaml/document.h"

/* The most paths of one peer, each meeting other requirements, that replies can choose among. */
#define PV_RETURN_ROUTES 16U

/* Inner packets to @prefix take the route with the index @route. With rules, that names a class. */
struct pv_routed_prefix {
	struct pv_prefix prefix;
	uint32_t route;
};

/* One mention of a prefix in the file. */
struct pv_prefix_use {
	struct pv_prefix prefix;
	enum pv_prefix_use_kind {
		PV_USE_PATH,	    /* the route @value takes packets to the prefix */
		PV_USE_PEER,	    /* so does a peer's route, unless a path has the same prefix */
		PV_USE_SOURCE,	    /* the route takes packets from the prefix to its targets, */
		PV_USE_TARGET,	    /* which directly follow its sources in the list of uses */
		PV_USE_OWNER,	    /* the node with the id @value may send from the prefix */
		PV_USE_REQUIREMENT, /* the requirement with the index @value covers the prefix */
	} kind;
	uint32_t value;
	unsigned int line;
	bool inherited; /* a peer has it from a path, and may have it from others too */
	uint32_t class; /* set by pv_prefix_rules_build() */
};

/* Fields that name a class hold its index, and those that name a route 1 plus its index, or 0. */
struct pv_prefix_class {
	uint64_t required; /* a bit for each requirement that covers the address */
	uint32_t route;	   /* for packets to the address, unless their source selects another */
	uint32_t peer;	   /* the route of the peer that has the address */
	uint32_t owners;   /* the class of the longest prefix that has owners, */
	uint32_t owner;	   /* and the id of the first of them */
	uint32_t source;   /* the class of the longest source prefix */
	uint32_t target;   /* of the longest target that is not shorter than the route's prefix */
	uint32_t next_source; /* what to try after this class, as a source or a target */
	uint32_t next_target;
};

struct pv_prefix_rules {
	struct pv_prefix_class *classes; /* by 1 plus the prefix's index; 0 is for no prefix */
	/* A hash table of the routes by target and source, and of the owners of shared prefixes. */
	struct pv_prefix_pair {
		uint64_t key;
		uint32_t value;
	} *pairs;
	size_t pair_mask;
	uint64_t all_required;
	uint32_t n_paths; /* as in the configuration */
	uint32_t n_remotes;
	bool has_owners;
};

/*
 * Fills @prefixes, which has room for @count, from as many @uses, and refuses ambiguous ones.
 * Returns the rules, to be freed even if @doc has failed, or NULL if all uses are routes of paths
 * or all are routes of peers.
 */
struct pv_prefix_rules *pv_prefix_rules_build(struct pv_doc *doc, struct pv_prefix_use *uses,
					      size_t count, struct pv_routed_prefix *prefixes,
					      size_t *n_prefixes);
void pv_prefix_rules_free(struct pv_prefix_rules *rules);

/* Marks the first half of a pair's key as the class of a prefix that has several owners. */
#define PV_PAIR_OWNERS (UINT32_C(1) << 31)

/* Returns the slot that has the pair of @first and @second, or else the free one that it takes. */
PV_INLINE struct pv_prefix_pair *pv_prefix_rules_pair(const struct pv_prefix_rules *rules,
						      uint32_t first, uint32_t second)
{
	static const uint64_t seed[2] = { 0x452821e638d01377, 0xbe5466cf34e90c6c };
	const uint64_t key = (uint64_t)first << 32 | second;
	size_t at = pv_mix(key, seed) >> 32 & rules->pair_mask;

	while (rules->pairs[at].key != key && rules->pairs[at].value != 0)
		at = (at + 1) & rules->pair_mask;
	return &rules->pairs[at];
}

/*
 * Returns 1 plus the index of the route for packets @from one class @to another, or 0. The longest
 * destination prefix decides among the routes that match, and then the longest source prefix, as in
 * RFC 9079, §4. Only prefixes that lie inside each other take more than one try.
 */
PV_INLINE uint32_t pv_prefix_rules_route(const struct pv_prefix_rules *rules,
					 const struct pv_prefix_class *from,
					 const struct pv_prefix_class *to)
{
	for (uint32_t t = from->source != 0 ? to->target : 0; t != 0;
	     t = rules->classes[t].next_target) {
		for (uint32_t s = from->source; s != 0; s = rules->classes[s].next_source) {
			const uint32_t route = pv_prefix_rules_pair(rules, t, s)->value;

			if (route != 0)
				return route;
		}
	}
	return to->route;
}

/* Returns whether the node with the id @node may send from the addresses of @class. */
PV_INLINE bool pv_prefix_rules_owns(const struct pv_prefix_rules *rules, uint32_t node,
				    const struct pv_prefix_class *class)
{
	return class->owner == node ||
	       pv_prefix_rules_pair(rules, PV_PAIR_OWNERS | class->owners, node)->value != 0;
}

/*
 * Returns the index of the first of the PV_RETURN_ROUTES routes, the best first, that take the
 * packets which requirements cover to the peer with the index @remote.
 */
PV_INLINE size_t pv_prefix_rules_returns(const struct pv_prefix_rules *rules, size_t remote)
{
	return rules->n_remotes + (remote - rules->n_paths) * PV_RETURN_ROUTES;
}
