/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes and frees workers. What they do with packets is in pipeline.c. */
#include <stdlib.h>

#include "core/worker_update.h"
#include "util/memory.h"

static int init_worker(struct pv_worker *worker, struct pv_node *node, struct pv_error *error)
{
	struct pv_worker_update update = { 0 };
	int ret;

	if (node->n_workers == PV_MAX_WORKERS)
		return pv_fail(error, ERANGE, "a node has at most %u workers", PV_MAX_WORKERS);
	worker->snapshot = &node->state;
	worker->due_ns = UINT64_MAX;
	worker->stamper.next = worker->index = node->n_workers;
	pv_rng_seed(&worker->rng);
	worker->aes = pv_aes_choose(error);
	if (worker->aes == NULL)
		return -ENOTSUP;
	worker->counters = calloc(PV_MAX(pv_snapshot_session_room(&node->state), 1),
				  sizeof(*worker->counters));
	if (worker->counters == NULL)
		return pv_fail_memory(error);
	node->state.counters[worker->index] = worker->counters;
	node->n_workers++; /* even on failure, since the node keeps its confirmation store */
	ret = pv_worker_update_prepare(&update, worker, node, node, error);
	if (ret == 0)
		pv_worker_update_adopt(&update, worker, &node->state);
	pv_worker_update_clear(&update);
	return ret;
}

struct pv_worker *pv_worker_new(struct pv_node *node, struct pv_error *error)
{
	struct pv_worker *worker = pv_secret_new(sizeof(*worker));

	if ((worker != NULL ? init_worker(worker, node, error) : pv_fail_memory(error)) == 0)
		return worker;
	pv_worker_free(worker);
	return NULL;
}

void pv_worker_free(struct pv_worker *worker)
{
	if (worker == NULL)
		return;
	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++)
		pv_instance_free(worker->instances[id]);
	pv_confirm_sender_free(worker->confirm_sender);
	free(worker->counters);
	pv_aes_free(worker->aes);
	pv_secret_free(worker);
}

bool pv_worker_background(const struct pv_worker *worker)
{
	bool worked = false;

	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++) {
		const struct pv_instance *instance = pv_worker_instance(worker, id);

		if (instance != NULL && instance->protocol->instance.background != NULL)
			worked |= instance->protocol->instance.background(instance->state);
	}
	return worked;
}
