/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How a running loop moves on to the next revision of its node, and perhaps to other wiring. The
 * node's thread makes all that is needed beforehand, so the loop only exchanges pointers between
 * two bursts. The change then holds what the loop has given up.
 */
#pragma once

#include "core/worker_update.h"
#include "dataplane/net/local_stack.h"
#include "util/rate_limit.h"

/* All of a loop that follows from its links. */
struct pv_wires {
	struct pv_underlay underlay;
	struct pv_local_stack *host; /* NULL unless they are real */
	/* By link, in the underlay's order. */
	struct pv_link_account {
		uint64_t invalid[PV_VERDICTS];
		struct pv_rate_limit
			budgets[2]; /* for control packets, and for requests in probes */
	} *accounts;
};

/* NULL if no link has that interface. */
PV_INLINE struct pv_link_account *pv_wires_account(const struct pv_wires *wires, uint16_t interface)
{
	const struct pv_link *link = pv_underlay_link(&wires->underlay, interface);

	return link != NULL ? &wires->accounts[link - wires->underlay.links] : NULL;
}

/* All zeros is an empty one. */
struct pv_loop_change {
	const struct pv_snapshot *snapshot;
	const struct pv_routes *table;
	const struct pv_route *routes;
	struct pv_worker_update update;
	const struct pv_port_config *port_config; /* NULL if it stays */
	struct pv_wires wires;
};

/* Returns -ENOMEM on failure. */
PV_MUST_CHECK int pv_loop_change_rewire(struct pv_loop_change *change, struct pv_loop *loop,
					const struct pv_port_config *port_config);

/* The loop adopts it in its next step. Leave it alone until that has happened. */
void pv_loop_offer(struct pv_loop *loop, struct pv_loop_change *change);
bool pv_loop_has_adopted(const struct pv_loop *loop);

/* For a loop that no thread is running. */
void pv_loop_adopt(struct pv_loop *loop);

void pv_loop_change_clear(struct pv_loop_change *change);
