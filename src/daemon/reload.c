/* SPDX-License-Identifier: BSD-3-Clause */
/* A reload: all that can fail is done first, so that a bad file leaves the node as it is. */
#include "daemon/controller.h"
#include "provision/open.h"

#define SLEEP_NS (50 * PV_NS_PER_MS)
#define PAUSE_NS (200 * PV_NS_PER_US)

/*
 * Waits until the workers have the node as it is now, and fails if one is stuck. It lets go of the
 * view's lock meanwhile.
 */
static int await_workers(struct pv_controller *controller, struct pv_error *error)
{
	struct pv_publisher *publisher = &controller->publisher;
	int ret;

	controller->reload_waits = true;
	do {
		ret = pv_controller_has_halted(controller)
			      ? pv_fail(error, ESHUTDOWN, "the node is stopping")
			      : pv_publisher_finish(publisher, error);
		if (ret == 0 && publisher->node->changed)
			ret = pv_publisher_publish(publisher, error) == 0 ? -EAGAIN : -ENOMEM;
		if (ret == -EAGAIN) {
			pv_runtime_unlock(controller->runtime);
			pv_sleep_ns(PAUSE_NS);
			pv_runtime_lock(controller->runtime);
		}
	} while (ret == -EAGAIN);
	controller->reload_waits = false;
	return ret;
}

static int check_fit(const struct pv_controller *controller, const struct pv_config *config,
		     const struct pv_node *fresh, struct pv_error *error)
{
	if (pv_node_max_held(fresh) > controller->max_held)
		return pv_fail(
			error, ENOSPC,
			"%s: its protocols would hold more packets than the node has buffers "
			"for; restart the node",
			config->file);
	return pv_live_ports_check(controller->ports, config, error);
}

/* Takes over @config. */
static int switch_to(struct pv_controller *controller, struct pv_config *config,
		     struct pv_error *error)
{
	struct pv_runtime *runtime = controller->runtime;
	struct pv_node *fresh = NULL;
	int ret = await_workers(controller, error);

	if (ret == 0)
		ret = pv_config_check_reload(config, runtime->config, error);
	if (ret == 0)
		ret = pv_config_check_ports(config, error);
	if (ret == 0) {
		fresh = pv_config_open_live(config, runtime->node->state.settings.start_ns,
					    runtime->node, error);
		ret = fresh != NULL ? check_fit(controller, config, fresh, error) : -EINVAL;
	}
	if (ret == 0)
		ret = pv_publisher_reconfigure(&controller->publisher, config, fresh, error);
	if (ret < 0) {
		pv_node_free(fresh);
		pv_config_free(config);
		return ret;
	}
	runtime->reloads++;
	pv_live_ports_join_groups(controller->ports, config);
	controller->run->doubt(config, runtime->node);
	pv_controller_remind(controller);
	return 0;
}

int pv_controller_reload(struct pv_controller *controller, struct pv_error *error)
{
	struct pv_config *config;
	bool switched;
	int ret;

	/* A large network takes seconds to read, during which set-up and probes go on. */
	pthread_mutex_lock(&controller->reloading);
	config = pv_config_load(controller->file, error);
	pv_runtime_lock(controller->runtime);
	ret = config != NULL ? switch_to(controller, config, error) : -EINVAL;
	switched = ret == 0;
	controller->runtime->failed_reloads += !switched;
	/* If this fails, the controller goes on trying. */
	if (switched)
		ret = await_workers(controller, error);
	pv_runtime_unlock(controller->runtime);
	pthread_mutex_unlock(&controller->reloading);
	if (ret == 0) {
		controller->run->log("reloaded %s", controller->file);
	} else if (switched) {
		pv_error_prefix(error, "reloaded, but not yet in force on every worker");
		controller->run->log("warning: %s", error->message);
	} else {
		controller->run->log("warning: not reloaded, and running as before: %s",
				     error->message);
	}
	return ret;
}

void pv_controller_await_reloads(void *context)
{
	struct pv_controller *controller = context;
	struct pv_error error;

	while (pv_thread_is_wanted(&controller->reloader)) {
		if (__atomic_exchange_n(controller->run->reload, 0, __ATOMIC_RELAXED))
			(void)!pv_controller_reload(controller, &error); /* it is in the log */
		pv_sleep_ns(SLEEP_NS);
	}
}
