/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A live node: one that sets up sessions in band, probes its paths and can be reloaded. It does no
 * packet I/O, reads no clock and starts no thread. The daemon drives it on real ports, and the
 * tests and the benchmark drive the same code in memory.
 *
 * The thread that owns the node goes round these steps:
 *
 *   1. pv_live_node_finish(), until it returns true;
 *   2. let the workers inject what the agent has sent so far;
 *   3. pv_agent_take() for each packet that a worker has punted;
 *   4. pv_live_node_tick().
 *
 * Changes reach the workers by read-copy-update. Step 4 publishes a new snapshot, each worker
 * adopts it between two bursts (live_worker.h), and step 1 frees what it replaces. The agent rests
 * in the meantime, so a stuck worker cannot make retired sessions pile up.
 */
#pragma once

#include "inband/agent.h"
#include "live/live_worker.h"
#include "locate/locator.h"

struct pv_live_node {
	struct pv_config *config;
	struct pv_node *node;
	struct pv_agent *agent;
	struct pv_locator *locator;
	struct pv_live_worker *workers;
	unsigned int n_workers;

	bool publishing; /* a worker may still be using the former publication */
	struct pv_publication {
		struct pv_snapshot *snapshot;
		struct pv_route *routes;
	} current, former;
	/* Routes that no worker reads any more, which the next publication reuses, or NULL. */
	struct pv_route *spare_routes;
	/* What a reload has replaced. It is freed with the next former publication. */
	struct pv_config *former_config;
	struct pv_node *former_node;
	struct pv_instance *discarded; /* a list, for pv_live_node_background() to free */
	uint64_t reclaimed_ns;
};

/*
 * Starts a live node with @n_workers that have adopted its first snapshot. It takes over both
 * @config and @node, which is from pv_config_open_live(). Clear the live node even if this fails.
 */
PV_MUST_CHECK int pv_live_node_init(struct pv_live_node *live, struct pv_config *config,
				    struct pv_node *node, unsigned int n_workers,
				    const struct pv_agent_io *io, struct pv_error *error);

/* Frees everything, once no other thread uses the node. It also accepts a zeroed one. */
void pv_live_node_clear(struct pv_live_node *live);

/* Returns whether all workers have the latest snapshot. If so, it frees what that has replaced. */
PV_MUST_CHECK bool pv_live_node_finish(struct pv_live_node *live);

/* Offers the workers a new snapshot if the node has changed. After a failure, try again later. */
PV_MUST_CHECK int pv_live_node_publish(struct pv_live_node *live, struct pv_error *error);

/* Runs the agent's timers, and then publishes. */
PV_MUST_CHECK int pv_live_node_tick(struct pv_live_node *live, uint64_t now_ns,
				    struct pv_error *error);

/*
 * Does the slow half of a reload: it loads @file into @config, checks that the node can move on to
 * that, and opens @next with its keys and provisioned sessions. Both are NULL after a failure. Any
 * thread may call it while the node's thread goes on, but not during another reload.
 *
 * If the files fail only because they name nodes that have been deleted from the network file,
 * those nodes are revoked instead. Failing would leave a stolen node trusted.
 */
PV_MUST_CHECK int pv_live_node_open_next(const struct pv_live_node *live, const char *file,
					 struct pv_files files, struct pv_config **config,
					 struct pv_node **next, struct pv_error *error);

/*
 * Moves the node on to @config and to @next, from pv_live_node_open_next(). It takes over both even
 * if it fails. All changes must have been published and finished, and the caller publishes
 * afterward. If it fails, nothing has changed.
 *
 * Unless @prepare is NULL, it gets @next before anything changes. It can refuse that node, or make
 * what the caller's own I/O will need for it.
 */
PV_MUST_CHECK int
pv_live_node_reload(struct pv_live_node *live, struct pv_config *config, struct pv_node *next,
		    int (*prepare)(void *context, const struct pv_config *config,
				   const struct pv_node *next, struct pv_error *error),
		    void *context, uint64_t now_ns, struct pv_error *error);

/*
 * Does the slow work that the workers have asked for. Only one thread may call it, and needs no
 * lock. Returns how long that thread may sleep before the next call, or 0 if there was work.
 */
uint64_t pv_live_node_background(struct pv_live_node *live);
