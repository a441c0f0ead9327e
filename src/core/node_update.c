/* SPDX-License-Identifier: BSD-3-Clause */
/* Replaces a live node's sessions and configuration, and makes the snapshots that workers read. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/node_update.h"
#include "util/memory.h"

static void mark_stale(struct pv_node *node, uint32_t index)
{
	for (size_t i = 0; i < PV_COUNT(node->copies); i++)
		pv_session_copy_mark_stale(&node->copies[i], index);
}

/* Returns the copy of the sessions that the latest snapshot does not use. */
static struct pv_session_copy *spare_copy(struct pv_node *node)
{
	return &node->copies[(node->n_snapshots + 1) % PV_COUNT(node->copies)];
}

int pv_node_make_live(struct pv_node *node, struct pv_error *error)
{
	const size_t room = node->state.settings.max_sessions;
	struct pv_session **sessions;

	if (node->state.n_sessions > room)
		return pv_fail(error, E2BIG, "max_sessions: it has %" PRIu32 "; raise it",
			       node->state.n_sessions);
	sessions = reallocarray(node->state.sessions, room, sizeof(struct pv_session *));
	if (sessions == NULL)
		return pv_fail_memory(error);
	for (size_t i = node->state.n_sessions; i < room; i++)
		sessions[i] = NULL;
	node->state.sessions = sessions;
	for (size_t i = 0; i < PV_COUNT(node->copies); i++)
		if (pv_session_copy_init(&node->copies[i], room) < 0)
			return pv_fail_memory(error);
	for (uint32_t i = 0; i < node->state.n_sessions; i++)
		mark_stale(node, i);
	node->state.live = true;
	pv_session_table_clear(&node->state.inbound);
	return 0;
}

void pv_node_put_session(struct pv_node *node, uint32_t index, struct pv_session *session)
{
	struct pv_session *former = node->state.sessions[index];

	if (former != NULL) {
		__atomic_store_n(&former->retired_in, node->n_snapshots + 1, __ATOMIC_RELAXED);
		former->next_retired = node->retired;
		node->retired = former;
	}
	if (session != NULL)
		session->index = index;
	node->state.sessions[index] = session;
	mark_stale(node, index);
	node->state.n_sessions = PV_MAX(node->state.n_sessions, index + 1);
	node->changed = true;
}

bool pv_node_has_retired(const struct pv_node *node, uint32_t index)
{
	const struct pv_session *session = node->retired;

	while (session != NULL && session->index != index)
		session = session->next_retired;
	return session != NULL;
}

static bool same_network(const struct pv_snapshot *a, const struct pv_snapshot *b)
{
	return a->n_peers == b->n_peers && a->n_revocations == b->n_revocations &&
	       memcmp(a->peers, b->peers, a->n_peers * sizeof(*a->peers)) == 0 &&
	       (a->n_revocations == 0 || memcmp(a->revocations, b->revocations,
						a->n_revocations * sizeof(*a->revocations)) == 0);
}

void pv_node_inherit_generations(const struct pv_node *node, struct pv_node *next)
{
	next->network_generation =
		node->network_generation + !same_network(&node->state, &next->state);
	memcpy(next->generations, node->generations, sizeof(next->generations));
}

/* Takes over what pv_worker_update_prepare() has made for @next because @node lacked it. */
static void take_shared_tables(struct pv_node *node, struct pv_node *next)
{
	if (next->state.replay != NULL)
		PV_SWAP(node->state.replay, next->state.replay);
	if (next->state.audit_log != NULL)
		PV_SWAP(node->state.audit_log, next->state.audit_log);
	for (size_t i = 0; i < PV_MAX_WORKERS; i++) {
		if (next->confirm_stores[i] != NULL)
			__atomic_store_n(&node->confirm_stores[i], next->confirm_stores[i],
					 __ATOMIC_RELEASE);
		next->confirm_stores[i] = NULL;
	}
}

void pv_node_reconfigure(struct pv_node *node, struct pv_node *next)
{
	memcpy(node->state.protocols, next->state.protocols, sizeof(node->state.protocols));
	memcpy(node->state.rules, next->state.rules, sizeof(node->state.rules));
	memcpy(node->state.options, next->state.options, sizeof(node->state.options));
	node->state.settings = next->state.settings;
	node->network_generation = next->network_generation;
	PV_SWAP(node->state.revocations, next->state.revocations);
	PV_SWAP(node->state.n_revocations, next->state.n_revocations);
	PV_SWAP(node->state.peers, next->state.peers);
	PV_SWAP(node->state.n_peers, next->state.n_peers);
	PV_SWAP(node->state.revoked_ids, next->state.revoked_ids);
	PV_SWAP(node->state.n_revoked_ids, next->state.n_revoked_ids);
	PV_SWAP(node->state.links, next->state.links);
	PV_SWAP(node->state.n_interfaces, next->state.n_interfaces);
	PV_SWAP(node->neighbors, next->neighbors);
	PV_SWAP(node->n_neighbors, next->n_neighbors);
	PV_SWAP(node->audit_file, next->audit_file);
	node->audits_in_memory = next->audits_in_memory;
	take_shared_tables(node, next);
	node->changed = true;
}

struct pv_snapshot *pv_snapshot_new(struct pv_node *node)
{
	struct pv_session_copy *copy = spare_copy(node);
	struct pv_snapshot *snapshot = pv_secret_new(sizeof(*snapshot));

	if (snapshot == NULL || pv_session_copy_update(copy, node->state.sessions) < 0) {
		pv_secret_free(snapshot);
		return NULL;
	}
	node->n_snapshots++;
	node->changed = false;
	*snapshot = node->state;
	snapshot->sessions = copy->sessions;
	snapshot->inbound = copy->inbound;
	snapshot->changed_sessions = copy->updated;
	return snapshot;
}

void pv_node_reclaim(struct pv_node *node, uint64_t before)
{
	/* The latest snapshot still has the sessions that were retired after it was made. */
	before = PV_MIN(before, node->n_snapshots + 1);
	pv_session_copy_drop_stale(spare_copy(node));
	for (struct pv_session **link = &node->retired; *link != NULL;) {
		struct pv_session *session = *link;

		if (session->retired_in >= before) {
			link = &session->next_retired;
			continue;
		}
		*link = session->next_retired;
		pv_session_free(session);
	}
}
