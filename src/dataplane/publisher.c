/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "publisher.h"
#include "region.h"
#include "revision.h"
#include "routes.h"

#define PAUSE_NS (50 * PV_NS_PER_US)

int pv_publisher_init(struct pv_publisher *publisher, struct pv_view *view, struct pv_node *node,
		      struct pv_error *error)
{
	const struct pv_wiring *wiring = &view->config->wiring;

	*publisher = (struct pv_publisher){
		.view = view,
		.node = node,
		.background = pv_secret_new(rte_rcu_qsbr_get_memsize(1)), /* for its alignment */
		.changes = calloc(view->n_loops, sizeof(*publisher->changes)),
	};
	if (publisher->background == NULL || publisher->changes == NULL ||
	    rte_rcu_qsbr_init(publisher->background, 1) != 0)
		return pv_fail_memory(error);
	publisher->table = pv_routes_new(wiring->routes, wiring->n_routes, error);
	return publisher->table != NULL ? pv_publisher_publish(publisher, error) : -ENOMEM;
}

static void clear_changes(struct pv_publisher *publisher)
{
	for (unsigned int i = 0; publisher->changes != NULL && i < publisher->view->n_loops; i++)
		pv_loop_change_clear(&publisher->changes[i]);
}

/* Frees what a reload has made ready, or what that has replaced. */
static void clear_next(struct pv_publisher *publisher)
{
	pv_config_free(publisher->next_config);
	pv_routes_free(publisher->next_table);
	pv_node_free(publisher->leftovers);
	publisher->next_config = NULL;
	publisher->next_table = NULL;
	publisher->leftovers = NULL;
}

void pv_publisher_clear(struct pv_publisher *publisher)
{
	clear_changes(publisher);
	clear_next(publisher);
	free(publisher->changes);
	free(publisher->routes);
	pv_routes_free(publisher->table);
	pv_revision_free(publisher->revision);
	pv_secret_free(publisher->background);
}

static int prepare_refits(struct pv_publisher *publisher, struct pv_node *user,
			  struct pv_error *error)
{
	const struct pv_view *view = publisher->view;
	int ret = 0;

	for (unsigned int i = 0; ret == 0 && i < view->n_loops; i++)
		ret = pv_refit_prepare(&publisher->changes[i].refit, pv_loop_worker(view->loops[i]),
				       publisher->node, user, error);
	return ret;
}

/* Returns the least pv_session_retired_in() of the packets that the workers hold. */
static uint64_t hand_over(struct pv_publisher *publisher)
{
	const struct pv_view *view = publisher->view;
	uint64_t oldest_held = UINT64_MAX;

	for (unsigned int i = 0; i < view->n_loops; i++) {
		struct pv_loop_change *change = &publisher->changes[i];

		change->revision = publisher->revision;
		change->table = publisher->table;
		change->routes = publisher->routes;
		pv_loop_offer(view->loops[i], change);
		if (!publisher->running)
			pv_loop_adopt(view->loops[i]);
	}
	for (unsigned int i = 0; i < view->n_loops; i++) {
		while (!pv_loop_has_adopted(view->loops[i]))
			nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NS }, NULL);
		oldest_held = PV_MIN(oldest_held, publisher->changes[i].refit.oldest_held);
	}
	for (const uint64_t token = rte_rcu_qsbr_start(publisher->background);
	     !rte_rcu_qsbr_check(publisher->background, token, false);)
		nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NS }, NULL);
	return oldest_held;
}

int pv_publisher_publish(struct pv_publisher *publisher, struct pv_error *error)
{
	struct pv_view *view = publisher->view;
	const struct pv_wiring *wiring =
		&(publisher->next_config != NULL ? publisher->next_config : view->config)->wiring;
	struct pv_node *revision;
	struct pv_route *routes;

	if (prepare_refits(publisher, publisher->node, error) < 0)
		return -ENOMEM;
	routes = calloc(wiring->n_routes + 1, sizeof(*routes));
	revision = routes != NULL ? pv_revision_new(publisher->node) : NULL;
	if (revision == NULL) {
		free(routes);
		return pv_fail_memory(error);
	}
	for (size_t i = 0; i < wiring->n_routes; i++)
		routes[i] = wiring->routes[i];
	pv_agent_bind_routes(view->agent, routes);

	PV_SWAP(publisher->revision, revision);
	PV_SWAP(publisher->routes, routes);
	if (publisher->next_table != NULL)
		PV_SWAP(publisher->table, publisher->next_table);
	if (publisher->next_config != NULL)
		PV_SWAP(view->config, publisher->next_config);
	pv_node_reclaim(publisher->node, hand_over(publisher));
	clear_changes(publisher);
	clear_next(publisher);
	pv_revision_free(revision);
	free(routes);
	return 0;
}

static bool same_prefixes(const struct pv_wiring *a, const struct pv_wiring *b)
{
	bool same = a->n_routes == b->n_routes;

	for (size_t i = 0; same && i < a->n_routes; i++)
		same = memcmp(&a->routes[i].prefix, &b->routes[i].prefix,
			      sizeof(struct pv_prefix)) == 0;
	return same;
}

static int prepare_reload(struct pv_publisher *publisher, const struct pv_wiring *wiring,
			  struct pv_node *fresh, struct pv_error *error)
{
	const struct pv_view *view = publisher->view;

	if (!same_prefixes(wiring, &view->config->wiring)) {
		publisher->next_table = pv_routes_new(wiring->routes, wiring->n_routes, error);
		if (publisher->next_table == NULL)
			return -ENOMEM;
	}
	for (unsigned int i = 0; i < view->n_loops; i++)
		if (pv_loop_change_rewire(&publisher->changes[i], view->loops[i], wiring) < 0)
			return pv_fail_memory(error);
	return prepare_refits(publisher, fresh, error);
}

int pv_publisher_reconfigure(struct pv_publisher *publisher, struct pv_config *config,
			     struct pv_node *fresh, struct pv_error *error)
{
	int ret = publisher->next_config != NULL ? pv_publisher_publish(publisher, error) : 0;

	if (ret < 0)
		return ret;
	ret = prepare_reload(publisher, &config->wiring, fresh, error);
	if (ret == 0)
		ret = pv_agent_reconfigure(publisher->view->agent, config, fresh,
					   pv_clock_ns(CLOCK_REALTIME), error);
	if (ret < 0) {
		pv_audit_log_undo_open(fresh->audit_log, fresh->audit_file);
		clear_changes(publisher);
		clear_next(publisher);
		return ret;
	}
	publisher->next_config = config;
	publisher->leftovers = fresh;
	return 0;
}
