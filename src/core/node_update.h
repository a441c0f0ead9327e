/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How a live node changes while its workers run. One thread owns the node and changes it at will.
 * Workers read a snapshot, which is a copy that does not change, and move on to the next snapshot
 * between two bursts (worker_update.h).
 *
 * A session does not change either. A new session takes its index, and the old one is retired: it
 * stays in memory until no worker has an older snapshot or holds a packet of it.
 */
#pragma once

#include "core/node.h"

/* Makes a node live before it has workers, and allocates room for max_sessions sessions. */
PV_MUST_CHECK int pv_node_make_live(struct pv_node *node, struct pv_error *error);

/* Puts @session, which may be NULL, at @index and takes it over. Retires the session there. */
void pv_node_put_session(struct pv_node *node, uint32_t index, struct pv_session *session);

/* Returns whether a retired session has @index, so that a worker may still be counting under it. */
bool pv_node_has_retired(const struct pv_node *node, uint32_t index);

/*
 * Moves into @node all that @next has from its configuration, except the sessions. @next gets the
 * replaced tables, and so must outlive the snapshots made so far.
 */
void pv_node_reconfigure(struct pv_node *node, struct pv_node *next);

/* Carries the generations of @node over to @next, so that protocols can tell what has changed. */
void pv_node_inherit_generations(const struct pv_node *node, struct pv_node *next);

/*
 * Makes the node's next snapshot, or returns NULL if memory runs out. Every worker must have the
 * latest snapshot, because the new one reuses the session table of the one before that. All other
 * tables are shared with @node. Free the snapshot with pv_secret_free().
 */
struct pv_snapshot *pv_snapshot_new(struct pv_node *node);

/*
 * Frees the sessions retired before snapshot @before. Every worker must have the latest snapshot.
 */
void pv_node_reclaim(struct pv_node *node, uint64_t before);
