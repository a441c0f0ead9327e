/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "core/node_update.h"
#include "daemon/publisher.h"
#include "dataplane/net/routes.h"
#include "util/memory.h"

/* The watchdog does not see the thread for slow work, which may have a low share of its CPU. */
#define BACKGROUND_PATIENCE_NS (30 * PV_NS_PER_S)

int pv_publisher_init(struct pv_publisher *publisher, struct pv_runtime *runtime,
		      struct pv_node *node, struct pv_error *error)
{
	const struct pv_port_config *port_config = &runtime->config->port_config;

	*publisher = (struct pv_publisher){
		.runtime = runtime,
		.node = node,
		.background = pv_secret_new(rte_rcu_qsbr_get_memsize(1)), /* for its alignment */
		.changes = calloc(runtime->n_loops, sizeof(*publisher->changes)),
	};
	if (publisher->background == NULL || publisher->changes == NULL ||
	    rte_rcu_qsbr_init(publisher->background, 1) != 0)
		return pv_fail_memory(error);
	publisher->table = pv_routes_new(port_config->routes, port_config->n_routes, error);
	if (publisher->table == NULL || pv_publisher_publish(publisher, error) < 0)
		return -ENOMEM;
	for (unsigned int i = 0; i < runtime->n_loops; i++)
		pv_loop_adopt(runtime->loops[i]);
	return pv_publisher_finish(publisher, error);
}

static void clear_changes(struct pv_publisher *publisher)
{
	for (unsigned int i = 0; publisher->changes != NULL && i < publisher->runtime->n_loops; i++)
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

static void clear_replaced(struct pv_publisher *publisher)
{
	clear_changes(publisher);
	clear_next(publisher);
	pv_secret_free(publisher->runtime->former_snapshot);
	free(publisher->former_routes);
	publisher->runtime->former_snapshot = NULL;
	publisher->former_routes = NULL;
}

void pv_publisher_clear(struct pv_publisher *publisher)
{
	if (publisher->runtime == NULL) /* the run has failed before it made one */
		return;
	clear_replaced(publisher);
	free(publisher->changes);
	free(publisher->routes);
	pv_routes_free(publisher->table);
	pv_secret_free(publisher->snapshot);
	pv_secret_free(publisher->background);
}

static int prepare_refits(struct pv_publisher *publisher, struct pv_node *user,
			  struct pv_error *error)
{
	const struct pv_runtime *runtime = publisher->runtime;
	int ret = 0;

	for (unsigned int i = 0; ret == 0 && i < runtime->n_loops; i++)
		ret = pv_worker_update_prepare(&publisher->changes[i].update,
					       pv_loop_worker(runtime->loops[i]), publisher->node,
					       user, error);
	return ret;
}

static void offer(struct pv_publisher *publisher)
{
	const struct pv_runtime *runtime = publisher->runtime;

	for (unsigned int i = 0; i < runtime->n_loops; i++) {
		struct pv_loop_change *change = &publisher->changes[i];

		change->snapshot = publisher->snapshot;
		change->table = publisher->table;
		change->routes = publisher->routes;
		pv_loop_offer(runtime->loops[i], change);
	}
	publisher->under_way = true;
	publisher->background_token = 0;
}

int pv_publisher_publish(struct pv_publisher *publisher, struct pv_error *error)
{
	struct pv_runtime *runtime = publisher->runtime;
	const struct pv_port_config *port_config =
		&(publisher->next_config != NULL ? publisher->next_config : runtime->config)
			 ->port_config;
	struct pv_snapshot *snapshot;
	struct pv_route *routes;

	if (prepare_refits(publisher, publisher->node, error) < 0)
		return -ENOMEM;
	routes = calloc(port_config->n_routes + 1, sizeof(*routes));
	snapshot = routes != NULL ? pv_snapshot_new(publisher->node) : NULL;
	if (snapshot == NULL) {
		free(routes);
		return pv_fail_memory(error);
	}
	for (size_t i = 0; i < port_config->n_routes; i++)
		routes[i] = port_config->routes[i];
	pv_agent_bind_routes(runtime->agent, routes);

	runtime->former_snapshot = publisher->snapshot;
	publisher->former_routes = publisher->routes;
	publisher->snapshot = snapshot;
	publisher->routes = routes;
	if (publisher->next_table != NULL)
		PV_SWAP(publisher->table, publisher->next_table);
	if (publisher->next_config != NULL)
		PV_SWAP(runtime->config, publisher->next_config);
	offer(publisher);
	return 0;
}

static int check_workers(const struct pv_runtime *runtime, struct pv_error *error)
{
	int ret = 0;

	for (unsigned int i = 0; i < runtime->n_loops; i++) {
		if (pv_loop_has_adopted(runtime->loops[i]))
			continue;
		if (!pv_runtime_is_stuck(runtime, i))
			return -EAGAIN;
		ret = pv_fail(error, ETIMEDOUT, "worker %u is stuck", i);
	}
	return ret;
}

/* The thread for slow work may still have the protocol states that the workers have given up. */
static int check_background(struct pv_publisher *publisher, struct pv_error *error)
{
	if (publisher->background_token == 0) {
		publisher->background_token = rte_rcu_qsbr_start(publisher->background);
		publisher->adopted_ns = pv_clock_ns(CLOCK_MONOTONIC);
	}
	if (rte_rcu_qsbr_check(publisher->background, publisher->background_token, false))
		return 0;
	if (pv_clock_ns(CLOCK_MONOTONIC) - publisher->adopted_ns < BACKGROUND_PATIENCE_NS)
		return -EAGAIN;
	return pv_fail(error, ETIMEDOUT, "the thread pv-background is stuck");
}

int pv_publisher_finish(struct pv_publisher *publisher, struct pv_error *error)
{
	uint64_t oldest_held = UINT64_MAX;
	int ret;

	if (!publisher->under_way)
		return 0;
	ret = check_workers(publisher->runtime, error);
	if (ret == 0)
		ret = check_background(publisher, error);
	if (ret < 0)
		return ret;
	for (unsigned int i = 0; i < publisher->runtime->n_loops; i++)
		oldest_held = PV_MIN(oldest_held, publisher->changes[i].update.oldest_held);
	pv_node_reclaim(publisher->node, oldest_held);
	clear_replaced(publisher);
	publisher->under_way = false;
	return 0;
}

static bool same_prefixes(const struct pv_port_config *a, const struct pv_port_config *b)
{
	bool same = a->n_routes == b->n_routes;

	for (size_t i = 0; same && i < a->n_routes; i++)
		same = memcmp(&a->routes[i].prefix, &b->routes[i].prefix,
			      sizeof(struct pv_prefix)) == 0;
	return same;
}

static int prepare_reload(struct pv_publisher *publisher, const struct pv_port_config *port_config,
			  struct pv_node *fresh, struct pv_error *error)
{
	const struct pv_runtime *runtime = publisher->runtime;

	if (!same_prefixes(port_config, &runtime->config->port_config)) {
		publisher->next_table =
			pv_routes_new(port_config->routes, port_config->n_routes, error);
		if (publisher->next_table == NULL)
			return -ENOMEM;
	}
	for (unsigned int i = 0; i < runtime->n_loops; i++)
		if (pv_loop_change_rewire(&publisher->changes[i], runtime->loops[i], port_config) <
		    0)
			return pv_fail_memory(error);
	return prepare_refits(publisher, fresh, error);
}

int pv_publisher_reconfigure(struct pv_publisher *publisher, struct pv_config *config,
			     struct pv_node *fresh, struct pv_error *error)
{
	int ret = prepare_reload(publisher, &config->port_config, fresh, error);

	if (ret == 0)
		ret = pv_agent_reconfigure(publisher->runtime->agent, config, fresh,
					   pv_clock_ns(CLOCK_REALTIME), error);
	if (ret < 0) {
		pv_audit_log_undo_open(fresh->state.audit_log, fresh->audit_file);
		clear_changes(publisher);
		clear_next(publisher);
		return ret;
	}
	publisher->next_config = config;
	publisher->leftovers = fresh;
	return 0;
}
