/* SPDX-License-Identifier: BSD-3-Clause */
#include "refit.h"
#include "region.h"
#include "revision.h"

static uint64_t basis_of(const struct pv_node *node, const struct pv_protocol *protocol)
{
	return protocol->basis != NULL ? protocol->basis(node, protocol) : 0;
}

/* Whether @engine, which may be NULL, is just what @node needs for the protocol @id. */
static bool fits(const struct pv_engine *engine, const struct pv_node *node, size_t id)
{
	if (engine == NULL || node->protocols[id] == NULL)
		return engine == NULL && node->protocols[id] == NULL;
	return memcmp(&engine->options, &node->options[id], sizeof(engine->options)) == 0 &&
	       engine->basis == basis_of(node, engine->protocol);
}

static struct pv_engine *new_engine(const struct pv_node *node, size_t id, unsigned int worker)
{
	struct pv_engine *engine = pv_secret_new(sizeof(*engine));

	if (engine == NULL)
		return NULL;
	engine->protocol = node->protocols[id];
	engine->options = node->options[id];
	engine->basis = basis_of(node, engine->protocol);
	engine->state = engine->protocol->attach(node, engine->protocol, worker);
	if (engine->state != NULL)
		return engine;
	pv_secret_free(engine);
	return NULL;
}

void pv_engine_free(struct pv_engine *engine)
{
	if (engine != NULL)
		engine->protocol->detach(engine->state);
	pv_secret_free(engine);
}

static int prepare_engines(struct pv_refit *refit, const struct pv_worker *worker,
			   const struct pv_node *node, struct pv_error *error)
{
	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++) {
		refit->replaces[id] = !fits(worker->engines[id], node, id);
		if (!refit->replaces[id] || fits(refit->engines[id], node, id))
			continue;
		pv_engine_free(refit->engines[id]);
		refit->engines[id] =
			node->protocols[id] != NULL ? new_engine(node, id, worker->index) : NULL;
		if (!fits(refit->engines[id], node, id))
			return pv_fail(error, ENOMEM, "no memory for %s; lower its options",
				       node->protocols[id]->name);
	}
	return 0;
}

static bool confirms(const struct pv_node *node)
{
	for (size_t id = 0; node->settings.gateway && id < PV_PROTOCOL_IDS; id++)
		if (node->protocols[id] != NULL && node->protocols[id]->receipt_len != NULL &&
		    pv_node_expects_sessions(node, node->protocols[id]))
			return true;
	return false;
}

static int prepare_confirmations(struct pv_refit *refit, const struct pv_worker *worker,
				 const struct pv_node *node, struct pv_node *user,
				 struct pv_error *error)
{
	if (user->ledgers[worker->index] == NULL)
		__atomic_store_n(&user->ledgers[worker->index],
				 pv_ledger_new(node, worker->counters), __ATOMIC_RELEASE);
	refit->ledger = user->ledgers[worker->index];
	if (refit->ledger == NULL)
		return pv_fail(error, ENOMEM,
			       "no memory for the packets that await confirmation; lower "
			       "confirm_store");
	if (refit->receipts == NULL)
		refit->receipts = pv_receipts_new(node, worker->counters);
	return refit->receipts == NULL ? pv_fail_memory(error) : 0;
}

int pv_refit_prepare(struct pv_refit *refit, const struct pv_worker *worker, struct pv_node *node,
		     struct pv_node *user, struct pv_error *error)
{
	int ret = pv_node_equip(node, user, error);

	for (size_t id = 0; user == node && id < PV_PROTOCOL_IDS; id++)
		node->bases[id] =
			node->protocols[id] != NULL ? basis_of(node, node->protocols[id]) : 0;
	if (ret == 0)
		ret = prepare_engines(refit, worker, user, error);
	if (ret == 0 && worker->ledger == NULL && confirms(user))
		ret = prepare_confirmations(refit, worker, node, user, error);
	return ret;
}

unsigned int pv_refit_drain(const struct pv_refit *refit, struct pv_worker *worker,
			    struct pv_packet packets[PV_BURST], uint64_t now_ns)
{
	return memchr(refit->replaces, true, sizeof(refit->replaces)) != NULL
		       ? pv_worker_flush_some(worker, refit->replaces, packets, now_ns)
		       : 0;
}

static void adopt_engines(struct pv_refit *refit, struct pv_worker *worker)
{
	worker->polled = NULL;
	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++) {
		struct pv_engine *engine = worker->engines[id], *next = refit->engines[id];

		if (refit->replaces[id]) {
			if (engine != NULL && next != NULL)
				memcpy(next->counters, engine->counters, sizeof(next->counters));
			refit->engines[id] = engine;
			__atomic_store_n(&worker->engines[id], next, __ATOMIC_RELEASE);
			engine = next;
		}
		if (engine != NULL && engine->protocol->poll != NULL) {
			engine->next_polled = worker->polled;
			worker->polled = engine;
		}
	}
}

/* An index that had no session has had none for long enough that nothing counts for it any more. */
static void reset_counters(struct pv_worker *worker, const struct pv_node *revision)
{
	const struct pv_index_set changes = pv_revision_changes(revision);

	for (uint32_t i = 0; i < changes.count; i++) {
		const uint32_t index = changes.indexes[i];

		if (revision->sessions[index] != NULL &&
		    pv_node_session_at(worker->node, index) == NULL)
			worker->counters[index] = (struct pv_session_counters){ 0 };
	}
}

void pv_refit_adopt(struct pv_refit *refit, struct pv_worker *worker,
		    const struct pv_node *revision)
{
	adopt_engines(refit, worker);
	if (refit->receipts != NULL) {
		worker->ledger = refit->ledger;
		PV_SWAP(worker->receipts, refit->receipts);
	}
	if (worker->node != revision)
		reset_counters(worker, revision);
	worker->node = revision;

	refit->oldest_held =
		worker->receipts != NULL ? pv_receipts_oldest_held(worker->receipts) : UINT64_MAX;
	for (const struct pv_engine *engine = worker->polled; engine != NULL;
	     engine = engine->next_polled)
		if (engine->protocol->oldest_held != NULL)
			refit->oldest_held = PV_MIN(refit->oldest_held,
						    engine->protocol->oldest_held(engine->state));
}

void pv_refit_clear(struct pv_refit *refit)
{
	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++)
		pv_engine_free(refit->engines[id]);
	pv_receipts_free(refit->receipts);
	*refit = (struct pv_refit){ 0 };
}
