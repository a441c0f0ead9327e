/* SPDX-License-Identifier: BSD-3-Clause */
/* Adds to pv_live_node_reload() what real ports need: their checks, links and prefix tables. */
#include <stdlib.h>

#include "daemon/evidence_writer.h"
#include "daemon/reloader.h"
#include "network/revoked.h"
#include "provision/open.h"
#include "util/file.h"

#define SLEEP_NS (50 * PV_NS_PER_MS)
#define PAUSE_NS (200 * PV_NS_PER_US)

/* Frees the links and the table that a reload has replaced, and links that were never used. */
static void free_spares(struct pv_reloader *reloader)
{
	const struct pv_runtime *runtime = reloader->controller->runtime;

	for (unsigned int i = 0; i < runtime->n_loops; i++)
		pv_loop_stage_links(runtime->loops[i], NULL, NULL);
	pv_routes_free(reloader->spare_table);
	reloader->spare_table = NULL;
}

/*
 * Waits until the workers have the node as it is now, and fails if one is stuck. It lets go of the
 * runtime's lock meanwhile.
 */
static int await_workers(struct pv_reloader *reloader, struct pv_error *error)
{
	struct pv_controller *controller = reloader->controller;
	struct pv_live_node *live = controller->runtime->live;
	int ret;

	controller->paused = true;
	do {
		ret = pv_controller_has_halted(controller)
			      ? pv_fail(error, ESHUTDOWN, "the node is stopping")
			      : pv_controller_finish(controller, error);
		if (ret == 0 && live->node->changed)
			ret = pv_live_node_publish(live, error) == 0 ? -EAGAIN : -ENOMEM;
		if (ret == -EAGAIN) {
			pv_runtime_unlock(controller->runtime);
			pv_sleep_ns(PAUSE_NS);
			pv_runtime_lock(controller->runtime);
		}
	} while (ret == -EAGAIN);
	controller->paused = false;
	reloader->unsettled = ret < 0;
	if (ret == 0)
		free_spares(reloader);
	return ret;
}

static bool same_prefixes(const struct pv_port_config *a, const struct pv_port_config *b)
{
	bool same = a->n_prefixes == b->n_prefixes;

	for (size_t i = 0; same && i < a->n_prefixes; i++)
		same = a->prefixes[i].route == b->prefixes[i].route &&
		       memcmp(&a->prefixes[i].prefix, &b->prefixes[i].prefix,
			      sizeof(struct pv_prefix)) == 0;
	return same;
}

/* Builds reloader->next_table, unless @config has the prefixes that are in force. */
static int build_table(struct pv_reloader *reloader, const struct pv_config *config,
		       struct pv_error *error)
{
	const struct pv_port_config *ports = &config->port_config;

	if (same_prefixes(ports, &reloader->controller->runtime->config->port_config))
		return 0;
	reloader->next_table = pv_routes_new(ports->prefixes, ports->n_prefixes, error);
	return reloader->next_table != NULL ? 0 : -ENOMEM;
}

/* Makes the links of @config, which each worker takes up with its next update. */
static int stage_links(const struct pv_reloader *reloader, const struct pv_config *config,
		       struct pv_error *error)
{
	const struct pv_runtime *runtime = reloader->controller->runtime;
	const struct pv_routes *table =
		reloader->next_table != NULL ? reloader->next_table : reloader->table;

	for (unsigned int i = 0; i < runtime->n_loops; i++)
		if (pv_loop_stage_links(runtime->loops[i], &config->port_config, table) < 0)
			return pv_fail_memory(error);
	return 0;
}

/* Checks that the open ports and pools can serve @config and @next. */
static int check_ports(const struct pv_reloader *reloader, const struct pv_config *config,
		       const struct pv_node *next, struct pv_error *error)
{
	if (pv_config_check_ports(config, error) < 0)
		return -EINVAL;
	if (pv_node_max_held(next) > reloader->max_held)
		return pv_fail(error, ENOSPC,
			       "%s: its protocols would hold more packets than the node has "
			       "buffers for; restart the node",
			       config->file);
	return pv_live_ports_check(reloader->controller->ports, config, error);
}

/* Checks the ports, and stages the links. */
static int prepare(void *context, const struct pv_config *config, const struct pv_node *next,
		   struct pv_error *error)
{
	struct pv_reloader *reloader = context;

	if (check_ports(reloader, config, next, error) < 0)
		return -EINVAL;
	return stage_links(reloader, config, error);
}

/*
 * Moves the node on to @config and its node @next, and takes over both. The workers get them with
 * the next snapshot.
 */
static int switch_to(struct pv_reloader *reloader, struct pv_config *config, struct pv_node *next,
		     struct pv_error *error)
{
	const struct pv_controller *controller = reloader->controller;
	struct pv_runtime *runtime = controller->runtime;

	if (await_workers(reloader, error) < 0) {
		pv_node_free(next);
		pv_config_free(config);
		return -EBUSY;
	}
	if (pv_live_node_reload(runtime->live, config, next, prepare, reloader,
				pv_clock_ns(CLOCK_REALTIME), error) < 0) {
		free_spares(reloader);
		return -EINVAL;
	}
	if (reloader->next_table != NULL) {
		reloader->spare_table = reloader->table;
		reloader->table = reloader->next_table;
		reloader->next_table = NULL;
	}
	/* The live node keeps the former configuration until the workers have the new one. */
	pv_revoked_log_changes(&config->network, &runtime->config->network, controller->run->log);
	runtime->config = config;
	runtime->reloads++;
	pv_live_ports_configure(controller->ports, config);
	controller->run->after_reload(config, runtime->node);
	pv_controller_warn_of_expiry(controller);
	return 0;
}

int pv_reloader_reload(struct pv_reloader *reloader, struct pv_error *error)
{
	struct pv_runtime *runtime = reloader->controller->runtime;
	const struct pv_run *run = reloader->controller->run;
	struct pv_config *config;
	char digest[PV_DIGEST_TEXT_SIZE];
	struct pv_evidence_writer *evidence = NULL;
	struct pv_node *next;
	bool switched;
	int ret;

	/*
	 * Large files and tables take seconds, during which set-up, probes and the status go on.
	 * Only a reload changes runtime->config, so the reloader's own lock is enough to read it.
	 */
	pthread_mutex_lock(&reloader->lock);
	if (pv_live_node_open_next(runtime->live, reloader->file, PV_NO_FILES, &config, &next,
				   error) < 0 ||
	    build_table(reloader, config, error) < 0 ||
	    pv_evidence_stage(&evidence, run, runtime, config, error) < 0) {
		pv_node_free(next);
		pv_config_free(config);
		next = NULL;
	}
	pv_runtime_lock(runtime);
	switched = next != NULL && switch_to(reloader, config, next, error) == 0;
	runtime->failed_reloads += !switched;
	if (switched)
		pv_evidence_commit(evidence, runtime);
	pv_error_set(&runtime->reload_error, "%s", switched ? "" : error->message);
	pv_format_digest(digest, &runtime->config->network.digest);
	/* If the wait fails, the controller goes on trying, and catch_up() frees what is left. */
	ret = switched ? await_workers(reloader, error) : -EINVAL;
	pv_runtime_unlock(runtime);
	pv_evidence_discard(evidence, runtime);
	pv_routes_free(reloader->next_table);
	reloader->next_table = NULL;
	pthread_mutex_unlock(&reloader->lock);
	if (ret == 0) {
		run->log("reloaded %s; the network file has the digest %s", reloader->file, digest);
	} else if (switched) {
		pv_error_prefix(error, "reloaded, but not yet in force on every worker");
		run->log("warning: %s", error->message);
	} else {
		pv_error_prefix(error,
				"not reloaded, so the old network and settings are still live");
		run->log("warning: %s", error->message);
	}
	return ret;
}

int pv_reloader_check(struct pv_reloader *reloader, const char *file, struct pv_error *error)
{
	const struct pv_runtime *runtime = reloader->controller->runtime;
	/* Names within the file are compared as text, so spell its folder as the node's own. */
	char *beside = pv_file_beside(reloader->file, basename(file));
	struct pv_config *config =
		pv_config_load(beside != NULL && pv_file_same(beside, file) ? beside : file, error);
	struct pv_node *next = NULL;
	bool good = config != NULL && pv_config_open_live(config, 0, NULL, &next, error) == 0;

	pv_runtime_lock(runtime);
	good = good && pv_config_check_reload(config, runtime->config, error) == 0 &&
	       check_ports(reloader, config, next, error) == 0 &&
	       pv_session_states_check_room(&runtime->live->agent->sessions, config, next, error) ==
		       0;
	pv_runtime_unlock(runtime);
	pv_node_free(next);
	pv_config_free(config);
	free(beside);
	return good ? 0 : -EINVAL;
}

/*
 * Frees what a worker that was stuck has let go of, and gives the workers new links if a port has
 * another MAC address or MTU. Whatever fails is tried again at the next call.
 */
static void catch_up(struct pv_reloader *reloader)
{
	struct pv_runtime *runtime = reloader->controller->runtime;
	bool *stale = &reloader->controller->ports->links_are_stale;
	struct pv_error error;

	if (!reloader->unsettled && !__atomic_load_n(stale, __ATOMIC_RELAXED))
		return;
	pv_runtime_lock(runtime);
	if (await_workers(reloader, &error) == 0 && __atomic_load_n(stale, __ATOMIC_RELAXED)) {
		if (stage_links(reloader, runtime->config, &error) == 0) {
			__atomic_store_n(stale, false, __ATOMIC_RELAXED);
			runtime->live->node->changed = true;
			(void)!await_workers(reloader, &error);
		} else {
			free_spares(reloader);
		}
	}
	pv_runtime_unlock(runtime);
}

/* Runs the reloader's thread, which reloads after each signal and otherwise catches up. */
static void await_signals(void *context)
{
	struct pv_reloader *reloader = context;
	struct pv_error error;

	while (pv_thread_is_wanted(&reloader->thread)) {
		if (__atomic_exchange_n(reloader->controller->run->reload, 0, __ATOMIC_RELAXED))
			(void)!pv_reloader_reload(reloader, &error); /* the outcome is in the log */
		pthread_mutex_lock(&reloader->lock);
		catch_up(reloader);
		pthread_mutex_unlock(&reloader->lock);
		pv_sleep_ns(SLEEP_NS);
	}
}

int pv_reloader_start(struct pv_reloader *reloader, struct pv_error *error)
{
	return pv_thread_start(&reloader->thread, "pv-reloader", await_signals, reloader, error);
}
