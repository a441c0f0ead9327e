/* SPDX-License-Identifier: BSD-3-Clause */
/* Publishes a live node's changes to its workers, and frees what they no longer use. */
#include <stdlib.h>

#include "core/confirm_store.h"
#include "core/node_update.h"
#include "core/replay.h"
#include "live/live_node.h"
#include "protocols/list.h"
#include "provision/open.h"
#include "util/memory.h"

/* How often the node asks its workers whether they still hold packets of retired sessions. */
#define RECLAIM_NS (100 * PV_NS_PER_MS)

/* Waking the background thread would cost a worker a system call, so that thread polls. */
#define BACKGROUND_POLL_NS PV_NS_PER_MS
#define BACKGROUND_IDLE_NS (100 * PV_NS_PER_MS) /* while no protocol has slow work */

int pv_live_node_init(struct pv_live_node *live, struct pv_config *config, struct pv_node *node,
		      unsigned int n_workers, const struct pv_agent_io *io, struct pv_error *error)
{
	const int ret = pv_node_add_shared_tables(node, node, error);

	*live = (struct pv_live_node){ .config = config, .node = node };
	if (ret < 0)
		return ret;
	live->workers = pv_secret_new(n_workers * sizeof(*live->workers));
	if (live->workers == NULL)
		return pv_fail_memory(error);
	while (live->n_workers < n_workers)
		if (pv_live_worker_init(&live->workers[live->n_workers++], node, error) < 0)
			return -ENOMEM;
	live->agent = pv_agent_new(config, node, io, error);
	if (live->agent != NULL && (live->locator = pv_locator_new(live->agent, n_workers)) == NULL)
		return pv_fail_memory(error);
	node->changed = true;
	if (live->agent == NULL || pv_live_node_publish(live, error) < 0)
		return -ENOMEM;
	for (unsigned int i = 0; i < n_workers; i++)
		pv_live_worker_adopt(&live->workers[i]);
	(void)!pv_live_node_finish(live);
	return 0;
}

/* Frees what the latest publication has replaced, but keeps its routes unless it was a reload. */
static void free_former(struct pv_live_node *live)
{
	pv_secret_free(live->former.snapshot);
	if (live->former_config == NULL)
		PV_SWAP(live->spare_routes, live->former.routes);
	free(live->former.routes);
	pv_config_free(live->former_config);
	pv_node_free(live->former_node);
	live->former = (struct pv_publication){ NULL, NULL };
	live->former_config = NULL;
	live->former_node = NULL;
}

static void free_discarded(struct pv_live_node *live)
{
	struct pv_instance *next = __atomic_exchange_n(&live->discarded, NULL, __ATOMIC_ACQ_REL);

	for (struct pv_instance *instance = next; instance != NULL; instance = next) {
		next = instance->next;
		pv_instance_free(instance);
	}
}

void pv_live_node_clear(struct pv_live_node *live)
{
	for (unsigned int i = 0; i < live->n_workers; i++)
		pv_live_worker_clear(&live->workers[i]);
	pv_secret_free(live->workers);
	free_discarded(live);
	free_former(live);
	pv_secret_free(live->current.snapshot);
	free(live->current.routes);
	free(live->spare_routes);
	pv_locator_free(live->locator);
	pv_agent_free(live->agent);
	pv_node_free(live->node);
	pv_config_free(live->config);
}

/* Allocates what each worker lacks for serving @next, which is the node or its reloaded form. */
static int prepare_updates(struct pv_live_node *live, struct pv_node *next, struct pv_error *error)
{
	int ret = 0;

	for (unsigned int i = 0; ret == 0 && i < live->n_workers; i++)
		ret = pv_worker_update_prepare(&live->workers[i].update, live->workers[i].worker,
					       live->node, next, error);
	return ret;
}

int pv_live_node_publish(struct pv_live_node *live, struct pv_error *error)
{
	const bool fresh = live->spare_routes == NULL;
	struct pv_publication next;

	if (!live->node->changed)
		return 0;
	if (prepare_updates(live, live->node, error) < 0)
		return -ENOMEM;
	next.routes = fresh ? calloc(live->config->port_config.n_routes + 1, sizeof(*next.routes))
			    : live->spare_routes;
	live->spare_routes = NULL;
	next.snapshot = next.routes != NULL ? pv_snapshot_new(live->node) : NULL;
	if (next.snapshot == NULL) {
		free(next.routes);
		return pv_fail_memory(error);
	}
	for (size_t i = 0; fresh && i < live->config->n_remotes; i++)
		next.routes[i] = live->config->port_config.routes[i];
	pv_agent_bind_routes(live->agent, next.routes, fresh, &next.snapshot->changed_sessions);
	live->former = live->current;
	live->current = next;
	live->publishing = true;
	for (unsigned int i = 0; i < live->n_workers; i++) {
		live->workers[i].next_snapshot = next.snapshot;
		live->workers[i].next_routes = next.routes;
		live->workers[i].n_next_censuses = pv_responder_publish(
			&live->locator->responder, live->workers[i].next_censuses);
		__atomic_store_n(&live->workers[i].has_update, true, __ATOMIC_RELEASE);
	}
	return 0;
}

/*
 * Takes the instances with slow work out of an adopted @update. The background thread may still be
 * inside one of them, so that thread frees them, between two of its calls.
 */
static void discard_slow_instances(struct pv_live_node *live, struct pv_worker_update *update)
{
	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++) {
		struct pv_instance *instance = update->instances[id];

		if (instance == NULL || instance->protocol->instance.background == NULL)
			continue;
		update->instances[id] = NULL;
		instance->next = __atomic_exchange_n(&live->discarded, NULL, __ATOMIC_ACQ_REL);
		__atomic_store_n(&live->discarded, instance, __ATOMIC_RELEASE);
	}
}

bool pv_live_node_finish(struct pv_live_node *live)
{
	uint64_t oldest_held = UINT64_MAX;

	if (!live->publishing)
		return true;
	for (unsigned int i = 0; i < live->n_workers; i++) {
		if (pv_live_worker_has_update(&live->workers[i]))
			return false;
		oldest_held = PV_MIN(oldest_held, live->workers[i].update.oldest_held);
	}
	pv_node_reclaim(live->node, oldest_held);
	for (unsigned int i = 0; i < live->n_workers; i++) {
		discard_slow_instances(live, &live->workers[i].update);
		pv_worker_update_clear(&live->workers[i].update);
	}
	free_former(live);
	live->publishing = false;
	return true;
}

/* Takes the page faults of the tables that traffic has begun to fill, ahead of the workers. */
static void populate_tables(const struct pv_live_node *live)
{
	if (live->node->state.replay != NULL)
		pv_replay_populate(live->node->state.replay);
	for (unsigned int i = 0; i < live->n_workers; i++)
		if (live->node->confirm_stores[i] != NULL &&
		    pv_confirm_store_populate(live->node->confirm_stores[i]))
			break;
}

int pv_live_node_tick(struct pv_live_node *live, uint64_t now_ns, struct pv_error *error)
{
	pv_agent_tick(live->agent, now_ns);
	pv_locator_tick(live->locator);
	populate_tables(live);
	/* Workers report the sessions that they hold only when they adopt a snapshot. */
	if (live->node->retired != NULL && now_ns - live->reclaimed_ns >= RECLAIM_NS) {
		live->reclaimed_ns = now_ns;
		live->node->changed = true;
	}
	return pv_live_node_publish(live, error);
}

/* Makes one attempt of pv_live_node_open_next(). */
static int open_files(const struct pv_live_node *live, const char *file,
		      const struct pv_load_options *options, struct pv_config **config,
		      struct pv_node **next, struct pv_error *error)
{
	const struct pv_node_settings *running = &live->config->settings;
	int ret = pv_config_read(config, file, options, error);

	*next = NULL;
	if (ret < 0)
		return ret;
	(*config)->settings.grows_on_demand = running->grows_on_demand;
	(*config)->settings.grows_with_load = running->grows_with_load;
	ret = pv_config_check_reload(*config, live->config, error) < 0
		      ? -ENOTSUP
		      : pv_config_open_live(*config, running->start_ns, live->node, next, error);
	/* The configuration outlives both of these. */
	(*config)->files = PV_NO_FILES;
	(*config)->network.running = NULL;
	if (ret < 0) {
		pv_config_free(*config);
		*config = NULL;
	}
	return ret;
}

int pv_live_node_open_next(const struct pv_live_node *live, const char *file, struct pv_files files,
			   struct pv_config **config, struct pv_node **next, struct pv_error *error)
{
	struct pv_load_options options = { .files = files, .running = &live->config->network };
	const int ret = open_files(live, file, &options, config, next, error);
	struct pv_error second_error;

	options.keep_deleted = true;
	if (ret == 0 || open_files(live, file, &options, config, next, &second_error) == 0)
		return 0;
	return ret;
}

int pv_live_node_reload(struct pv_live_node *live, struct pv_config *config, struct pv_node *next,
			int (*prepare)(void *context, const struct pv_config *config,
				       const struct pv_node *next, struct pv_error *error),
			void *context, uint64_t now_ns, struct pv_error *error)
{
	int ret;

	pv_node_inherit_generations(live->node, next);
	ret = prepare != NULL ? prepare(context, config, next, error) : 0;
	if (ret == 0)
		ret = prepare_updates(live, next, error);
	if (ret == 0)
		ret = pv_agent_reconfigure(live->agent, config, next, now_ns, error);
	if (ret == 0) {
		live->former_config = live->config;
		live->former_node = next; /* which now holds the tables that it has replaced */
		live->config = config;
		free(live->spare_routes);
		live->spare_routes = NULL;
		return 0;
	}
	for (unsigned int i = 0; i < live->n_workers; i++)
		pv_worker_update_clear(&live->workers[i].update);
	pv_audit_log_undo_open(next->state.audit_log, next->audit_file);
	pv_node_free(next);
	pv_config_free(config);
	return ret;
}

uint64_t pv_live_node_background(struct pv_live_node *live)
{
	const struct pv_protocol *protocol;
	uint64_t sleep_ns = BACKGROUND_IDLE_NS;

	free_discarded(live);
	/* Look only at instances with slow work: the node's thread may free others at any time. */
	for (unsigned int p = 0; (protocol = pv_protocol_at(p)) != NULL; p++) {
		for (unsigned int i = 0;
		     protocol->instance.background != NULL && i < live->n_workers; i++) {
			const struct pv_instance *instance =
				pv_worker_instance(live->workers[i].worker, protocol->id);

			if (instance != NULL)
				sleep_ns = protocol->instance.background(instance->state)
						   ? 0
						   : PV_MIN(sleep_ns, BACKGROUND_POLL_NS);
		}
	}
	return sleep_ns;
}
