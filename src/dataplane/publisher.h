/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Gets a live node's changes to its workers, by read-copy-update: they go on with the old revision
 * and the old tables while the new ones are made, and those are freed once nobody can be using
 * them. Its caller holds the view's lock.
 */
#pragma once

#include <rte_rcu_qsbr.h>

#include "loop_change.h"
#include "view.h"

struct pv_publisher {
	struct pv_view *view;
	struct pv_node *node;
	/* For the thread that does the workers' slow work. The workers themselves say when they
	 * move on. */
	struct rte_rcu_qsbr *background;
	bool running; /* whether threads are running the loops */

	struct pv_node *revision;
	struct pv_routes *table;
	struct pv_route *routes;
	struct pv_loop_change *changes; /* by worker */

	/* What a reload has made ready for the next revision, and what is no longer needed after
	 * it. */
	struct pv_config *next_config;
	struct pv_routes *next_table;
	struct pv_node *leftovers;
};

/* For a view that has its loops and its agent. Clear it even if it fails. */
PV_MUST_CHECK int pv_publisher_init(struct pv_publisher *publisher, struct pv_view *view,
				    struct pv_node *node, struct pv_error *error);

/* Once the loops are freed. */
void pv_publisher_clear(struct pv_publisher *publisher);

/* Returns once all workers have the node as it is now. After a failure, try again. */
PV_MUST_CHECK int pv_publisher_publish(struct pv_publisher *publisher, struct pv_error *error);

/*
 * Moves the node on to @config and @fresh, which are then the publisher's, and go out with the next
 * revision. If it fails, nothing has changed.
 */
PV_MUST_CHECK int pv_publisher_reconfigure(struct pv_publisher *publisher, struct pv_config *config,
					   struct pv_node *fresh, struct pv_error *error);
