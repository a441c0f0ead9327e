/* SPDX-License-Identifier: BSD-3-Clause */
#include "daemon/background.h"
#include "core/worker.h"

/* Waking the thread would cost the worker a system call, so it looks for work this often. */
#define SLEEP_NS PV_NS_PER_MS
#define LONG_SLEEP_NS (100 * PV_NS_PER_MS)

static bool has_slow_work(const struct pv_worker *worker)
{
	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++) {
		const struct pv_instance *instance = pv_worker_instance(worker, id);

		if (instance != NULL && instance->protocol->instance.background != NULL)
			return true;
	}
	return false;
}

static void run(void *context)
{
	const struct pv_background *background = context;
	const struct pv_runtime *runtime = background->runtime;

	rte_rcu_qsbr_thread_register(background->rcu, 0);
	while (pv_thread_is_wanted(&background->thread)) {
		bool worked = false, may_work;

		rte_rcu_qsbr_thread_online(background->rcu, 0);
		may_work = has_slow_work(pv_loop_worker(runtime->loops[0]));
		for (unsigned int i = 0; may_work && i < runtime->n_loops; i++)
			worked |= pv_worker_background(pv_loop_worker(runtime->loops[i]));
		rte_rcu_qsbr_thread_offline(background->rcu, 0);
		if (!worked)
			pv_sleep_ns(may_work ? SLEEP_NS : LONG_SLEEP_NS);
	}
}

int pv_background_start(struct pv_background *background, struct pv_error *error)
{
	return pv_thread_start(&background->thread, "pv-background", run, background, error);
}
