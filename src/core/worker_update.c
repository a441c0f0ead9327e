/* SPDX-License-Identifier: BSD-3-Clause */
#include "core/worker_update.h"
#include "core/node_update.h"
#include "util/memory.h"

static uint64_t generation_of(const struct pv_node *node, const struct pv_protocol *protocol)
{
	return protocol->instance.generation != NULL ? protocol->instance.generation(node, protocol)
						     : 0;
}

/* Whether @instance, which may be NULL, is just what @node needs for the protocol @id. */
static bool fits(const struct pv_instance *instance, const struct pv_node *node, size_t id)
{
	if (instance == NULL || node->state.protocols[id] == NULL)
		return instance == NULL && node->state.protocols[id] == NULL;
	return memcmp(&instance->options, &node->state.options[id], sizeof(instance->options)) ==
		       0 &&
	       instance->generation == generation_of(node, instance->protocol);
}

static struct pv_instance *new_instance(const struct pv_node *node, size_t id, unsigned int worker)
{
	struct pv_instance *instance = pv_secret_new(sizeof(*instance));

	if (instance == NULL)
		return NULL;
	instance->protocol = node->state.protocols[id];
	instance->options = node->state.options[id];
	instance->generation = generation_of(node, instance->protocol);
	instance->state = instance->protocol->instance.attach(node, instance->protocol, worker);
	if (instance->state != NULL)
		return instance;
	pv_secret_free(instance);
	return NULL;
}

void pv_instance_free(struct pv_instance *instance)
{
	if (instance != NULL)
		instance->protocol->instance.detach(instance->state);
	pv_secret_free(instance);
}

static int prepare_instances(struct pv_worker_update *update, const struct pv_worker *worker,
			     const struct pv_node *node, struct pv_error *error)
{
	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++) {
		update->replaces[id] = !fits(worker->instances[id], node, id);
		if (!update->replaces[id] || fits(update->instances[id], node, id))
			continue;
		pv_instance_free(update->instances[id]);
		update->instances[id] = node->state.protocols[id] != NULL
						? new_instance(node, id, worker->index)
						: NULL;
		if (!fits(update->instances[id], node, id))
			return pv_fail(error, ENOMEM, "no memory for %s; lower its options",
				       node->state.protocols[id]->name);
	}
	return 0;
}

static bool confirms(const struct pv_node *node)
{
	for (size_t id = 0; node->state.settings.gateway && id < PV_PROTOCOL_IDS; id++)
		if (node->state.protocols[id] != NULL &&
		    node->state.protocols[id]->format.receipt_len != NULL &&
		    pv_node_expects_sessions(node, node->state.protocols[id]))
			return true;
	return false;
}

static int prepare_confirmations(struct pv_worker_update *update, const struct pv_worker *worker,
				 const struct pv_node *node, struct pv_node *next,
				 struct pv_error *error)
{
	if (next->confirm_stores[worker->index] == NULL)
		__atomic_store_n(
			&next->confirm_stores[worker->index],
			pv_confirm_store_new(&node->state, node->confirm_stores, worker->counters),
			__ATOMIC_RELEASE);
	update->confirm_store = next->confirm_stores[worker->index];
	if (update->confirm_store == NULL)
		return pv_fail(error, ENOMEM,
			       "no memory for the packets that await confirmation; lower "
			       "confirm_store");
	if (update->confirm_sender == NULL)
		update->confirm_sender = pv_confirm_sender_new(&node->state, worker->counters);
	return update->confirm_sender == NULL ? pv_fail_memory(error) : 0;
}

int pv_worker_update_prepare(struct pv_worker_update *update, const struct pv_worker *worker,
			     struct pv_node *node, struct pv_node *next, struct pv_error *error)
{
	int ret = pv_node_equip(node, next, error);

	for (size_t id = 0; next == node && id < PV_PROTOCOL_IDS; id++)
		node->generations[id] = node->state.protocols[id] != NULL
						? generation_of(node, node->state.protocols[id])
						: 0;
	if (ret == 0)
		ret = prepare_instances(update, worker, next, error);
	if (ret == 0 && worker->confirm_store == NULL && confirms(next))
		ret = prepare_confirmations(update, worker, node, next, error);
	return ret;
}

unsigned int pv_worker_update_drain(const struct pv_worker_update *update, struct pv_worker *worker,
				    struct pv_packet packets[PV_BURST], uint64_t now_ns)
{
	return memchr(update->replaces, true, sizeof(update->replaces)) != NULL
		       ? pv_worker_flush_some(worker, update->replaces, packets, now_ns)
		       : 0;
}

static void adopt_instances(struct pv_worker_update *update, struct pv_worker *worker)
{
	worker->polled = NULL;
	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++) {
		struct pv_instance *instance = worker->instances[id],
				   *successor = update->instances[id];

		if (update->replaces[id]) {
			if (instance != NULL && successor != NULL)
				memcpy(successor->counters, instance->counters,
				       sizeof(successor->counters));
			update->instances[id] = instance;
			__atomic_store_n(&worker->instances[id], successor, __ATOMIC_RELEASE);
			instance = successor;
		}
		if (instance != NULL && instance->protocol->packet.poll != NULL) {
			instance->next = worker->polled;
			worker->polled = instance;
		}
	}
}

/* An index that had no session has had none for long enough that nothing counts for it any more. */
static void reset_counters(struct pv_worker *worker, const struct pv_snapshot *snapshot)
{
	const struct pv_index_set changes = snapshot->changed_sessions;

	for (uint32_t i = 0; i < changes.count; i++) {
		const uint32_t index = changes.indexes[i];

		if (snapshot->sessions[index] != NULL &&
		    pv_snapshot_session(worker->snapshot, index) == NULL)
			worker->counters[index] = (struct pv_session_counters){ 0 };
	}
}

void pv_worker_update_adopt(struct pv_worker_update *update, struct pv_worker *worker,
			    const struct pv_snapshot *snapshot)
{
	adopt_instances(update, worker);
	if (update->confirm_sender != NULL) {
		worker->confirm_store = update->confirm_store;
		PV_SWAP(worker->confirm_sender, update->confirm_sender);
	}
	if (worker->snapshot != snapshot)
		reset_counters(worker, snapshot);
	worker->snapshot = snapshot;

	update->oldest_held = worker->confirm_sender != NULL
				      ? pv_confirm_sender_oldest_held(worker->confirm_sender)
				      : UINT64_MAX;
	for (const struct pv_instance *instance = worker->polled; instance != NULL;
	     instance = instance->next)
		if (instance->protocol->instance.oldest_held != NULL)
			update->oldest_held =
				PV_MIN(update->oldest_held,
				       instance->protocol->instance.oldest_held(instance->state));
}

void pv_worker_update_clear(struct pv_worker_update *update)
{
	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++)
		pv_instance_free(update->instances[id]);
	pv_confirm_sender_free(update->confirm_sender);
	*update = (struct pv_worker_update){ 0 };
}
