/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes and frees workers. What they do with packets is in pipeline.c. */
#include <stdlib.h>

#include "region.h"
#include "replay.h"
#include "worker.h"

static int add_engine(struct pv_worker *worker, const struct pv_protocol *protocol)
{
	struct pv_engine *engine = pv_secret_new(sizeof(*engine));

	if (engine == NULL)
		return -ENOMEM;
	engine->protocol = protocol;
	engine->state = protocol->attach(worker, protocol);
	if (engine->state == NULL) {
		pv_secret_free(engine);
		return -ENOMEM;
	}
	if (protocol->poll != NULL) {
		engine->next_polled = worker->polled;
		worker->polled = engine;
	}
	worker->engines[protocol->id] = engine;
	return 0;
}

static int add_confirmations(struct pv_worker *worker, struct pv_error *error)
{
	const struct pv_node *node = worker->node;
	bool needed = false;

	for (uint32_t i = 0; i < node->n_sessions; i++)
		needed |= node->sessions[i]->receipt_len != 0;
	if (!needed)
		return 0;
	worker->ledger = pv_ledger_new(node, worker->counters);
	if (worker->ledger == NULL)
		return pv_fail(error, ENOMEM,
			       "no memory for the packets that await confirmation; lower "
			       "confirm_store");
	worker->receipts = pv_receipts_new(node, worker->counters);
	return worker->receipts == NULL ? pv_fail_memory(error) : 0;
}

static int add_replay_filter(struct pv_node *node, struct pv_error *error)
{
	const struct pv_node_settings *settings = &node->settings;
	bool needed = false;
	uint64_t seed[2];

	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++)
		needed |= node->protocols[id] != NULL && pv_node_filters(node, node->protocols[id]);
	if (!needed || !settings->replay || node->replay != NULL)
		return 0;
	pv_random(seed, sizeof(seed));
	node->replay = pv_replay_new(&settings->timing, settings->replay_rate, seed);
	if (node->replay == NULL)
		return pv_fail(
			error, ENOMEM, "no memory for a replay filter of %zu MB; lower replay_rate",
			pv_replay_memory_len(&settings->timing, settings->replay_rate) >> 20);
	return 0;
}

static int add_audit_log(struct pv_node *node, struct pv_error *error)
{
	for (uint32_t i = 0; node->audit_log == NULL && i < node->n_sessions; i++) {
		if (node->sessions[i]->protocol->audit == NULL)
			continue;
		node->audit_log =
			pv_audit_log_open(node->audit_file, node->settings.audit_records, error);
		if (node->audit_log == NULL)
			return -EIO;
	}
	return 0;
}

static int equip(struct pv_worker *worker, struct pv_node *node, struct pv_error *error)
{
	if (node->n_workers == PV_MAX_WORKERS)
		return pv_fail(error, ERANGE, "a node has at most %u workers", PV_MAX_WORKERS);
	worker->node = node;
	worker->due_ns = UINT64_MAX;
	worker->stamper.next = node->n_workers;
	worker->aes = pv_aes_choose(error);
	if (worker->aes == NULL)
		return -ENOTSUP;
	worker->counters = calloc(PV_MAX(node->n_sessions, 1), sizeof(*worker->counters));
	if (worker->counters == NULL)
		return pv_fail_memory(error);
	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++)
		if (node->protocols[id] != NULL && add_engine(worker, node->protocols[id]) < 0)
			return pv_fail_memory(error);
	if (add_confirmations(worker, error) < 0 || add_replay_filter(node, error) < 0 ||
	    add_audit_log(node, error) < 0)
		return -ENOMEM;
	__atomic_store_n(&node->ledgers[node->n_workers++], worker->ledger, __ATOMIC_RELEASE);
	return 0;
}

struct pv_worker *pv_worker_new(struct pv_node *node, struct pv_error *error)
{
	struct pv_worker *worker = pv_secret_new(sizeof(*worker));

	if (worker == NULL) {
		(void)pv_fail_memory(error);
		return NULL;
	}
	if (equip(worker, node, error) < 0) {
		pv_ledger_free(worker->ledger);
		pv_worker_free(worker);
		return NULL;
	}
	return worker;
}

void pv_worker_free(struct pv_worker *worker)
{
	if (worker == NULL)
		return;
	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++) {
		struct pv_engine *engine = worker->engines[id];

		if (engine != NULL)
			engine->protocol->detach(engine->state);
		pv_secret_free(engine);
	}
	pv_receipts_free(worker->receipts);
	free(worker->counters);
	pv_aes_free(worker->aes);
	pv_secret_free(worker);
}

bool pv_worker_background(const struct pv_worker *worker)
{
	bool worked = false;

	for (const struct pv_engine *engine = worker->polled; engine != NULL;
	     engine = engine->next_polled)
		if (engine->protocol->background != NULL)
			worked |= engine->protocol->background(engine->state);
	return worked;
}
