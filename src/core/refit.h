/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What a worker needs to serve a node, or its next revision. The node's thread prepares a refit,
 * the worker drains what it is to give up and then adopts it, and the node's thread clears it.
 */
#pragma once

#include "worker.h"

/* All zeros is an empty one. */
struct pv_refit {
	bool replaces[PV_PROTOCOL_IDS];
	struct pv_engine *engines[PV_PROTOCOL_IDS]; /* the new ones, and afterward the old ones */
	struct pv_ledger *ledger;		    /* the node's, if the worker has none yet */
	struct pv_receipts *receipts;
	uint64_t oldest_held; /* afterward: the least pv_session_retired_in() that the worker has */
};

/*
 * Makes what neither the worker nor the refit has for serving @user, which is @node or what that is
 * about to become. The worker may be running meanwhile. What workers share goes to @user, so a
 * reload that fails leaves @node as it was.
 */
PV_MUST_CHECK int pv_refit_prepare(struct pv_refit *refit, const struct pv_worker *worker,
				   struct pv_node *node, struct pv_node *user,
				   struct pv_error *error);

/* Like pv_worker_flush(), but only for the protocols whose state the refit replaces. */
unsigned int pv_refit_drain(const struct pv_refit *refit, struct pv_worker *worker,
			    struct pv_packet packets[PV_BURST], uint64_t now_ns);

/* On the worker's thread, once it is drained. */
void pv_refit_adopt(struct pv_refit *refit, struct pv_worker *worker,
		    const struct pv_node *revision);

void pv_refit_clear(struct pv_refit *refit);

void pv_engine_free(struct pv_engine *engine);
