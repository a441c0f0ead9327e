/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A worker update holds what a worker needs for a node's next snapshot. The node's thread prepares
 * the update. The worker drains the instances that it replaces, and adopts it. The node's thread
 * then clears the update, which frees the old instances.
 */
#pragma once

#include "core/worker.h"

/* A zeroed struct is an empty update. */
struct pv_worker_update {
	bool replaces[PV_PROTOCOL_IDS];
	struct pv_instance *instances[PV_PROTOCOL_IDS]; /* new ones; after adoption, old */
	struct pv_confirm_store *confirm_store;		/* the node's, if the worker has none yet */
	struct pv_confirm_sender *confirm_sender;
	uint64_t oldest_held; /* afterward: the least pv_session_retired_in() that the worker has */
};

/*
 * Allocates the state that the worker will need under @next and does not have yet. The worker may
 * be running meanwhile. @next is @node itself, or the node that a reload has opened. New shared
 * tables go to @next, so a reload that fails leaves @node as it was.
 */
PV_MUST_CHECK int pv_worker_update_prepare(struct pv_worker_update *update,
					   const struct pv_worker *worker, struct pv_node *node,
					   struct pv_node *next, struct pv_error *error);

/* Works like pv_worker_flush(), for confirmations and the instances that the update replaces. */
unsigned int pv_worker_update_drain(const struct pv_worker_update *update, struct pv_worker *worker,
				    struct pv_packet packets[PV_BURST], uint64_t now_ns);

/* Moves the drained worker, on its own thread, to @snapshot. The update gets the old instances. */
void pv_worker_update_adopt(struct pv_worker_update *update, struct pv_worker *worker,
			    const struct pv_snapshot *snapshot);

/* Frees what the update holds, whether or not it has been adopted, and empties it. */
void pv_worker_update_clear(struct pv_worker_update *update);

/* Detaches the protocol's state and frees @instance, which may be NULL. */
void pv_instance_free(struct pv_instance *instance);
