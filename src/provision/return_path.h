/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Chooses which of a peer's paths carry a destination's traffic back. Provisioning makes the same
 * choice, so that it writes no session file with which the destination would not start.
 */
#pragma once

#include "config/config.h"

/*
 * Returns the cost of a path as the return path, which is 0 without requirements. A path that
 * @meets more of them than a packet needs probably leads through a firewall that has not seen the
 * other direction. Among equals, the shorter path costs less.
 */
static inline unsigned int pv_return_cost(const struct pv_config *config, uint64_t meets,
					  unsigned int hops)
{
	return config->requirements.count != 0
		       ? (unsigned int)__builtin_popcountll(meets) * (PV_MAX_HOPS + 1) + hops
		       : 0;
}

/* A choice among provisioned paths. The caller sets wanted, and leaves the rest zero. */
struct pv_return_choice {
	const struct pv_path *wanted; /* of the peer's remote; an empty name accepts any path */
	const char *chosen;
	bool chosen_is_backup;
	bool tied; /* another primary path has the same cost */
	unsigned int cost;
	const char *other; /* the last name offered, to suggest if none is chosen */
	bool revoked; /* a path that would qualify has a revoked node, so it may end without one */
};

/* Considers the peer's path @name, and returns whether that is now the chosen path. */
bool pv_return_offer(struct pv_return_choice *choice, const char *name, bool backup,
		     unsigned int cost);

/*
 * Ends the choice. Fails if two primary paths tie, or if none that was offered is the wanted one.
 */
PV_MUST_CHECK int pv_return_check(const struct pv_return_choice *choice, struct pv_error *error);

/*
 * The sessions of one peer for the packets that requirements cover, the best first. A packet takes
 * the first that meets its requirements, so each meets something that no better one does.
 */
struct pv_return_list {
	uint32_t count;
	struct pv_return_entry {
		uint64_t rank;
		uint64_t meets;
		uint32_t index;
	} of[PV_RETURN_ROUTES];
};

/* The bits of a rank that pv_return_rank() leaves to the caller: above its own, and below them. */
#define PV_RETURN_RANK_HIGH 61
#define PV_RETURN_RANK_LOW 46

/* Ranks @session for a list, where higher is better. A backup that is @in_use is no last resort. */
uint64_t pv_return_rank(const struct pv_config *config, const struct pv_session *session,
			bool in_use);

/* Enters @session in @list, unless a better one meets all that it meets. */
void pv_return_list_offer(struct pv_return_list *list, const struct pv_session *session,
			  uint64_t rank);

/* Gives the return routes for requirements in @config the provisioned sessions of @node. */
PV_MUST_CHECK int pv_return_lists_bind(struct pv_config *config, const struct pv_node *node,
				       struct pv_error *error);
