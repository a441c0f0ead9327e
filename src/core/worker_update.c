/* SPDX-License-Identifier: BSD-3-Clause */
/* Prepares protocol instances on the node's thread, and swaps them in on the worker's. */
#include <stdlib.h>

#include "core/session_data.h"
#include "core/worker_update.h"
#include "util/memory.h"

static uint64_t generation_of(const struct pv_node *node, const struct pv_protocol *protocol)
{
	if (protocol == NULL || protocol->instance.generation == NULL)
		return 0;
	return protocol->instance.generation(node, protocol);
}

/* Returns whether @instance, which may be NULL, is just what @node needs for the protocol @id. */
static bool fits(const struct pv_instance *instance, const struct pv_node *node, size_t id)
{
	const struct pv_options *options = &node->state.options[id];

	if (instance == NULL || node->state.protocols[id] == NULL)
		return instance == NULL && node->state.protocols[id] == NULL;
	return memcmp(&instance->options, options, sizeof(*options)) == 0 &&
	       instance->generation == generation_of(node, instance->protocol);
}

/*
 * Gives @instance the slots of @former, which may be NULL, or new ones. Returns false on failure.
 */
static bool add_slots(struct pv_instance *instance, const struct pv_instance *former,
		      const struct pv_node *node)
{
	const struct pv_protocol *protocol = instance->protocol;

	if (protocol->session.data_len == 0 && !pv_protocol_reports_sessions(protocol))
		return true;
	instance->owns_slots = former == NULL;
	instance->slots = former != NULL ? former->slots
					 : calloc(PV_MAX(pv_snapshot_session_room(&node->state), 1),
						  pv_session_slot_len(protocol));
	return instance->slots != NULL;
}

/* Attaches the protocol @id. Returns NULL if the node does not serve it or memory runs out. */
static struct pv_instance *new_instance(const struct pv_node *node, size_t id,
					const struct pv_worker *worker)
{
	struct pv_instance *instance =
		node->state.protocols[id] != NULL ? pv_secret_new(sizeof(*instance)) : NULL;

	if (instance == NULL)
		return NULL;
	instance->protocol = node->state.protocols[id];
	instance->options = node->state.options[id];
	instance->generation = generation_of(node, instance->protocol);
	instance->state =
		instance->protocol->instance.attach(node, instance->protocol, worker->index);
	if (instance->state != NULL && add_slots(instance, worker->instances[id], node))
		return instance;
	pv_instance_free(instance);
	return NULL;
}

void pv_instance_free(struct pv_instance *instance)
{
	if (instance == NULL)
		return;
	if (instance->state != NULL)
		instance->protocol->instance.detach(instance->state);
	if (instance->owns_slots)
		free(instance->slots);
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
		update->instances[id] = new_instance(node, id, worker);
		if (!fits(update->instances[id], node, id))
			return pv_fail(error, ENOMEM, "no memory for %s; lower its options",
				       node->state.protocols[id]->name);
	}
	return 0;
}

/* Returns whether the node is a gateway that sends or expects confirmations. */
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
	struct pv_confirm_store **slot = &next->confirm_stores[worker->index];
	struct pv_confirm_store *store = *slot;

	if (store == NULL)
		store = pv_confirm_store_new(&node->state, node->confirm_stores, worker->counters);
	__atomic_store_n(slot, store, __ATOMIC_RELEASE);
	update->confirm_store = store;
	if (store == NULL)
		return pv_fail(
			error, ENOMEM,
			"no memory for the packets that await confirmation; lower confirm_store");
	if (update->confirm_sender == NULL)
		update->confirm_sender = pv_confirm_sender_new(&node->state, worker->counters);
	return update->confirm_sender == NULL ? pv_fail_memory(error) : 0;
}

int pv_worker_update_prepare(struct pv_worker_update *update, const struct pv_worker *worker,
			     struct pv_node *node, struct pv_node *next, struct pv_error *error)
{
	int ret = pv_node_add_shared_tables(node, next, error);

	for (size_t id = 0; next == node && id < PV_PROTOCOL_IDS; id++)
		node->generations[id] = generation_of(node, node->state.protocols[id]);
	if (ret == 0)
		ret = prepare_instances(update, worker, next, error);
	if (ret == 0 && worker->confirm_store == NULL && confirms(next))
		ret = prepare_confirmations(update, worker, node, next, error);
	return ret;
}

unsigned int pv_worker_update_drain(const struct pv_worker_update *update, struct pv_worker *worker,
				    struct pv_packet packets[PV_BURST], uint64_t now_ns)
{
	if (memchr(update->replaces, true, sizeof(update->replaces)) == NULL)
		return 0;
	return pv_worker_poll_some(worker, update->replaces, packets, now_ns, true);
}

/* Swaps in the new instances, which keep the old counters and slots, and relists the polled. */
static void adopt_instances(struct pv_worker_update *update, struct pv_worker *worker)
{
	worker->polled = NULL;
	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++) {
		struct pv_instance *instance = worker->instances[id], *next = update->instances[id];

		if (update->replaces[id]) {
			if (instance != NULL && next != NULL) {
				memcpy(next->counters, instance->counters, sizeof(next->counters));
				PV_SWAP(next->owns_slots, instance->owns_slots);
			}
			update->instances[id] = instance;
			__atomic_store_n(&worker->instances[id], next, __ATOMIC_RELEASE);
			instance = next;
		}
		if (instance != NULL && instance->protocol->packet.poll != NULL) {
			instance->next = worker->polled;
			worker->polled = instance;
		}
	}
}

/*
 * Zeroes the counters and slots of reused session indexes. An index stays vacant for so long that
 * no packet of its previous session can still be counted.
 */
static void reset_counters(struct pv_worker *worker, const struct pv_snapshot *snapshot)
{
	const struct pv_index_set changes = snapshot->changed_sessions;

	for (uint32_t i = 0; i < changes.count; i++) {
		const uint32_t index = changes.indexes[i];
		const struct pv_session *session = snapshot->sessions[index];
		const struct pv_instance *instance;

		if (session == NULL || pv_snapshot_session(worker->snapshot, index) != NULL)
			continue;
		worker->counters[index] = (struct pv_session_counters){ 0 };
		instance = worker->instances[session->protocol->id];
		if (instance != NULL && instance->slots != NULL)
			memset(pv_instance_slot(instance, index), 0,
			       pv_session_slot_len(session->protocol));
	}
}

void pv_worker_update_adopt(struct pv_worker_update *update, struct pv_worker *worker,
			    const struct pv_snapshot *snapshot)
{
	uint64_t oldest = UINT64_MAX;

	adopt_instances(update, worker);
	if (update->confirm_sender != NULL) {
		worker->confirm_store = update->confirm_store;
		PV_SWAP(worker->confirm_sender, update->confirm_sender);
	}
	if (worker->snapshot != snapshot)
		reset_counters(worker, snapshot);
	worker->snapshot = snapshot;
	worker->updates++;

	if (worker->confirm_sender != NULL)
		oldest = pv_confirm_sender_oldest_held(worker->confirm_sender);
	for (const struct pv_instance *at = worker->polled; at != NULL; at = at->next)
		if (at->protocol->instance.oldest_held != NULL)
			oldest = PV_MIN(oldest, at->protocol->instance.oldest_held(at->state));
	update->oldest_held = oldest;
}

void pv_worker_update_clear(struct pv_worker_update *update)
{
	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++)
		pv_instance_free(update->instances[id]);
	pv_confirm_sender_free(update->confirm_sender);
	*update = (struct pv_worker_update){ 0 };
}
