/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What a worker needs to serve a node, or its next revision. The node's thread prepares a refit,
 * the worker drains what it is to give up and then adopts it, and the node's thread clears it.
 */
#pragma once

#include "core/worker.h"

/* All zeros is an empty one. */
struct pv_worker_update {
	bool replaces[PV_PROTOCOL_IDS];
	struct pv_instance
		*instances[PV_PROTOCOL_IDS];	/* the new ones, and afterward the old ones */
	struct pv_confirm_store *confirm_store; /* the node's, if the worker has none yet */
	struct pv_confirm_sender *confirm_sender;
	uint64_t oldest_held; /* afterward: the least pv_session_retired_in() that the worker has */
};

/*
 * Makes what neither the worker nor the refit has for serving @next, which is @node or what that is
 * about to become. The worker may be running meanwhile. What workers share goes to @next, so a
 * reload that fails leaves @node as it was.
 */
PV_MUST_CHECK int pv_worker_update_prepare(struct pv_worker_update *update,
					   const struct pv_worker *worker, struct pv_node *node,
					   struct pv_node *next, struct pv_error *error);

/* Like pv_worker_flush(), but only for the protocols whose state the refit replaces. */
unsigned int pv_worker_update_drain(const struct pv_worker_update *update, struct pv_worker *worker,
				    struct pv_packet packets[PV_BURST], uint64_t now_ns);

/* On the worker's thread, once it is drained. */
void pv_worker_update_adopt(struct pv_worker_update *update, struct pv_worker *worker,
			    const struct pv_snapshot *snapshot);

void pv_worker_update_clear(struct pv_worker_update *update);

void pv_instance_free(struct pv_instance *instance);
