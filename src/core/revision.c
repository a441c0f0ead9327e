/* SPDX-License-Identifier: BSD-3-Clause */
#include <inttypes.h>
#include <stdlib.h>

#include "region.h"
#include "revision.h"

static void mark_stale(struct pv_node *node, uint32_t index)
{
	for (size_t i = 0; i < PV_COUNT(node->copies); i++)
		pv_session_copy_mark_stale(&node->copies[i], index);
}

/* The copy of the sessions that the latest revision does not use. */
static struct pv_session_copy *spare_copy(struct pv_node *node)
{
	return &node->copies[(node->revision + 1) % PV_COUNT(node->copies)];
}

int pv_node_let_change(struct pv_node *node, struct pv_error *error)
{
	const size_t room = node->settings.max_sessions;
	struct pv_session **sessions;

	if (node->n_sessions > room)
		return pv_fail(error, E2BIG, "max_sessions: it has %" PRIu32 "; raise it",
			       node->n_sessions);
	sessions = reallocarray(node->sessions, room, sizeof(struct pv_session *));
	if (sessions == NULL)
		return pv_fail_memory(error);
	for (size_t i = node->n_sessions; i < room; i++)
		sessions[i] = NULL;
	node->sessions = sessions;
	for (size_t i = 0; i < PV_COUNT(node->copies); i++)
		if (pv_session_copy_init(&node->copies[i], room) < 0)
			return pv_fail_memory(error);
	for (uint32_t i = 0; i < node->n_sessions; i++)
		mark_stale(node, i);
	node->changes = true;
	pv_session_table_clear(&node->inbound);
	return 0;
}

void pv_node_put_session(struct pv_node *node, uint32_t index, struct pv_session *session)
{
	struct pv_session *former = node->sessions[index];

	if (former != NULL) {
		__atomic_store_n(&former->retired_in, node->revision + 1, __ATOMIC_RELAXED);
		former->next_retired = node->retired;
		node->retired = former;
	}
	if (session != NULL)
		session->index = index;
	node->sessions[index] = session;
	mark_stale(node, index);
	node->n_sessions = PV_MAX(node->n_sessions, index + 1);
	node->changed = true;
}

bool pv_node_has_retired(const struct pv_node *node, uint32_t index)
{
	const struct pv_session *session = node->retired;

	while (session != NULL && session->index != index)
		session = session->next_retired;
	return session != NULL;
}

static bool same_network(const struct pv_node *a, const struct pv_node *b)
{
	return a->n_peers == b->n_peers && a->n_revocations == b->n_revocations &&
	       memcmp(a->peers, b->peers, a->n_peers * sizeof(*a->peers)) == 0 &&
	       (a->n_revocations == 0 || memcmp(a->revocations, b->revocations,
						a->n_revocations * sizeof(*a->revocations)) == 0);
}

void pv_node_follow(const struct pv_node *node, struct pv_node *fresh)
{
	fresh->network_revision = node->network_revision + !same_network(node, fresh);
	memcpy(fresh->bases, node->bases, sizeof(fresh->bases));
}

/* Takes over what pv_refit_prepare() has made for @fresh because @node lacked it. */
static void take_equipment(struct pv_node *node, struct pv_node *fresh)
{
	if (fresh->replay != NULL)
		PV_SWAP(node->replay, fresh->replay);
	if (fresh->audit_log != NULL)
		PV_SWAP(node->audit_log, fresh->audit_log);
	for (size_t i = 0; i < PV_MAX_WORKERS; i++) {
		if (fresh->ledgers[i] != NULL)
			__atomic_store_n(&node->ledgers[i], fresh->ledgers[i], __ATOMIC_RELEASE);
		fresh->ledgers[i] = NULL;
	}
}

void pv_node_reconfigure(struct pv_node *node, struct pv_node *fresh)
{
	memcpy(node->protocols, fresh->protocols, sizeof(node->protocols));
	memcpy(node->rules, fresh->rules, sizeof(node->rules));
	memcpy(node->options, fresh->options, sizeof(node->options));
	node->settings = fresh->settings;
	node->network_revision = fresh->network_revision;
	PV_SWAP(node->revocations, fresh->revocations);
	PV_SWAP(node->n_revocations, fresh->n_revocations);
	PV_SWAP(node->peers, fresh->peers);
	PV_SWAP(node->n_peers, fresh->n_peers);
	PV_SWAP(node->links, fresh->links);
	PV_SWAP(node->n_interfaces, fresh->n_interfaces);
	PV_SWAP(node->audit_file, fresh->audit_file);
	take_equipment(node, fresh);
	node->changed = true;
}

struct pv_node *pv_revision_new(struct pv_node *node)
{
	struct pv_session_copy *copy = spare_copy(node);
	struct pv_node *revision = pv_secret_new(sizeof(*revision));

	if (revision == NULL || pv_session_copy_update(copy, node->sessions) < 0) {
		pv_secret_free(revision);
		return NULL;
	}
	node->revision++;
	node->changed = false;
	*revision = *node;
	revision->sessions = copy->sessions;
	revision->inbound = copy->inbound;
	return revision;
}

struct pv_index_set pv_revision_changes(const struct pv_node *revision)
{
	return revision->copies[revision->revision % PV_COUNT(revision->copies)].updated;
}

void pv_revision_free(struct pv_node *revision)
{
	pv_secret_free(revision);
}

void pv_node_reclaim(struct pv_node *node, uint64_t before)
{
	/* The latest revision still has the sessions that were retired after it was made. */
	before = PV_MIN(before, node->revision + 1);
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
