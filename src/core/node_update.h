/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How a node changes while its workers run. One thread owns the node, and changes it at will.
 * Workers never see it: they read a revision, a copy that does not change, and move on to the next
 * between two bursts (refit.h).
 *
 * A session does not change either. A new one takes its place and its index, and it is retired
 * until no worker has an older revision or holds a packet of it.
 */
#pragma once

#include "core/node.h"

/* Turns a node that has no workers into one that changes, and makes room for its max_sessions. */
PV_MUST_CHECK int pv_node_make_live(struct pv_node *node, struct pv_error *error);

/* Takes over @session, which may be NULL, and retires the one that had @index. */
void pv_node_put_session(struct pv_node *node, uint32_t index, struct pv_session *session);

/* Whether a worker may still be counting for a session that had @index. */
bool pv_node_has_retired(const struct pv_node *node, uint32_t index);

/*
 * Exchanges all that comes from a configuration, but the sessions, with @fresh. That must then
 * outlive the revisions made so far.
 */
void pv_node_reconfigure(struct pv_node *node, struct pv_node *fresh);

/* Gives @fresh the history of @node, so that protocols can tell what is new in it. */
void pv_node_follow(const struct pv_node *node, struct pv_node *fresh);

/*
 * Returns NULL if memory runs out. Every worker must have the latest revision, because the new one
 * reuses the copy of the sessions from the one before that. All else is shared with @node. Free it
 * with pv_secret_free().
 */
struct pv_snapshot *pv_snapshot_new(struct pv_node *node);

/* Frees the sessions retired before revision @before. Every worker must have the latest one. */
void pv_node_reclaim(struct pv_node *node, uint64_t before);
