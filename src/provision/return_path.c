/* SPDX-License-Identifier: BSD-3-Clause */
/* Chooses a return path: the one that is named, or else the peer's cheapest primary path. */
#include <stdlib.h>

#include "provision/return_path.h"

#define COST_BITS 13

bool pv_return_offer(struct pv_return_choice *choice, const char *name, bool backup,
		     unsigned int cost)
{
	const struct pv_path *wanted = choice->wanted;
	const bool rivals = choice->chosen != NULL && !choice->chosen_is_backup;

	choice->other = name;
	if (wanted->name[0] != '\0' && strcmp(name, wanted->name) != 0)
		return false;
	if (choice->chosen != NULL && backup)
		return false;
	if (rivals && cost >= choice->cost) {
		choice->tied |= cost == choice->cost;
		return false;
	}
	*choice = (struct pv_return_choice){ .wanted = wanted,
					     .chosen = name,
					     .chosen_is_backup = backup,
					     .cost = cost,
					     .other = name };
	return true;
}

int pv_return_check(const struct pv_return_choice *choice, struct pv_error *error)
{
	if (choice->tied)
		return pv_fail(error, EINVAL,
			       "%s has several paths to this node; say which takes the traffic "
			       "back, as in 'return_path: %s'",
			       choice->wanted->node[0]->name, choice->chosen);
	if (choice->chosen != NULL || choice->other == NULL)
		return 0;
	return pv_fail(error, ENOENT,
		       "return_path: %s has no path '%s' to here; did you mean '%s'?",
		       choice->wanted->node[0]->name, choice->wanted->name, choice->other);
}

uint64_t pv_return_rank(const struct pv_config *config, const struct pv_session *session,
			bool in_use)
{
	const uint64_t thrift =
		(1U << COST_BITS) - 1 - pv_return_cost(config, session->meets, session->hops);

	_Static_assert(PV_RETURN_RANK_LOW + COST_BITS + 2 == PV_RETURN_RANK_HIGH, "the bits fit");
	return ((uint64_t)(in_use || !session->backup) << (COST_BITS + 1) | thrift << 1 |
		!session->backup)
	       << PV_RETURN_RANK_LOW;
}

void pv_return_list_offer(struct pv_return_list *list, const struct pv_session *session,
			  uint64_t rank)
{
	struct pv_return_entry worse[PV_RETURN_ROUTES];
	uint32_t at = 0, n_worse = 0;

	for (; at < list->count && list->of[at].rank >= rank; at++)
		if ((session->meets & ~list->of[at].meets) == 0)
			return;
	if (session->meets == 0 || at == PV_RETURN_ROUTES)
		return;
	for (uint32_t i = at; i < list->count; i++)
		if ((list->of[i].meets & ~session->meets) != 0)
			worse[n_worse++] = list->of[i];
	list->of[at++] = (struct pv_return_entry){ rank, session->meets, session->index };
	list->count = PV_MIN(at + n_worse, PV_RETURN_ROUTES);
	memcpy(&list->of[at], worse, (list->count - at) * sizeof(*worse));
}

int pv_return_lists_bind(struct pv_config *config, const struct pv_node *node,
			 struct pv_error *error)
{
	const struct pv_port_config *ports = &config->port_config;
	const struct pv_session *session;
	struct pv_return_list *lists;

	if (ports->n_routes == config->n_remotes)
		return 0;
	lists = calloc(config->n_remotes - config->n_paths, sizeof(*lists));
	if (lists == NULL)
		return pv_fail_memory(error);
	PV_FOR_EACH_SESSION(session, &node->state) {
		const size_t peer = pv_config_find_peer(
			config, pv_network_node_with_id(&config->network, session->source_id));
		bool named;

		if (session->hop != session->hops)
			continue;
		named = strcmp(session->name, config->remotes[peer].path.name) == 0;
		pv_return_list_offer(&lists[peer - config->n_paths], session,
				     (uint64_t)named << PV_RETURN_RANK_HIGH |
					     pv_return_rank(config, session, false));
	}
	for (size_t peer = config->n_paths; peer < config->n_remotes; peer++) {
		const struct pv_return_list *list = &lists[peer - config->n_paths];
		struct pv_route *routes =
			&ports->routes[pv_prefix_rules_returns(ports->rules, peer)];

		for (uint32_t i = 0; i < list->count; i++)
			routes[i].session = node->state.sessions[list->of[i].index];
	}
	free(lists);
	return 0;
}
