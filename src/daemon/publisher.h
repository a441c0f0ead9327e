/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Gets a live node's changes to its workers, by read-copy-update: they go on with the old revision
 * and the old tables while the new ones are made, and those are freed once nobody can be using
 * them. Its caller holds the view's lock, so nothing here waits for another thread.
 */
#pragma once

#include <rte_rcu_qsbr.h>

#include "daemon/runtime.h"
#include "dataplane/worker/loop_change.h"

struct pv_publisher {
	struct pv_runtime *runtime;
	struct pv_node *node;
	/* For the thread that does the workers' slow work. The workers themselves say when they
	 * move on. */
	struct rte_rcu_qsbr *background;

	struct pv_snapshot *snapshot;
	struct pv_routes *table;
	struct pv_route *routes;
	struct pv_loop_change *changes; /* by worker */

	/* Of a revision that is under way: the view has the revision that it replaces. */
	bool under_way;
	uint64_t background_token; /* 0 until the workers have adopted it */
	uint64_t adopted_ns;
	struct pv_route *former_routes;

	/* What a reload has made ready for the next revision, and what is no longer needed after
	 * it. */
	struct pv_config *next_config;
	struct pv_routes *next_table;
	struct pv_node *leftovers;
};

/* For a view that has its agent, and loops that do not run yet. Clear it even if it fails. */
PV_MUST_CHECK int pv_publisher_init(struct pv_publisher *publisher, struct pv_runtime *runtime,
				    struct pv_node *node, struct pv_error *error);

/* Once the loops are freed. */
void pv_publisher_clear(struct pv_publisher *publisher);

/* Offers the workers the node as it is now, once no revision is under way. Retry if it fails. */
PV_MUST_CHECK int pv_publisher_publish(struct pv_publisher *publisher, struct pv_error *error);

/*
 * Returns 0 once no revision is under way, and has then freed what the last one replaced. Otherwise
 * it returns -EAGAIN, or -ETIMEDOUT if it is waiting only for threads that are stuck.
 */
PV_MUST_CHECK int pv_publisher_finish(struct pv_publisher *publisher, struct pv_error *error);

/*
 * Moves the node on to @config and @fresh, which are then the publisher's, and go out with the next
 * revision. The node must be published as it is now. If this fails, nothing has changed.
 */
PV_MUST_CHECK int pv_publisher_reconfigure(struct pv_publisher *publisher, struct pv_config *config,
					   struct pv_node *fresh, struct pv_error *error);
