/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Runs a lab's nodes in memory, with the keys from the lab's files. The nodes before the device
 * produce its input, and the nodes after it verify its output.
 */
#pragma once

#include "config/config.h"
#include "dataplane/net/counters.h"
#include "lab/lab.h"

struct run_nodes {
	struct pv_config *config[PV_MAX_HOPS + 1];
	struct pv_node *node[PV_MAX_HOPS + 1];
	struct pv_params params;
	const struct pv_session
		*sessions[PV_LAB_MAX_SESSIONS]; /* the source's, which are all alike */
	unsigned int n_sessions;
	unsigned int group_size; /* the most packets that share one proof */
	/*
	 * By core and hop. Core 0 has a worker at every node, the other cores only at the nodes
	 * before the device.
	 */
	struct pv_worker *workers[PV_MAX_WORKERS][PV_MAX_HOPS + 1];
};

/* Says which hops run_nodes_carry() takes packets through, and collects their drops. */
struct run_traversal {
	unsigned int core;
	unsigned int first_hop;
	unsigned int end_hop; /* the first hop that is not crossed */
	uint64_t now_ns;
	bool flush;		       /* the nodes release the packets that they hold */
	uint64_t dropped[PV_VERDICTS]; /* summed over all calls */
};

/*
 * Loads the file of each node on the first path of @folder/src.yaml. Call run_nodes_clear() even if
 * it fails.
 */
PV_MUST_CHECK int run_nodes_load(struct run_nodes *nodes, const char *folder,
				 struct pv_error *error);

/* Opens the loaded nodes, creates their workers, and finds the first @n_sessions of the source. */
PV_MUST_CHECK int run_nodes_start(struct run_nodes *nodes, unsigned int device_hop,
				  unsigned int n_cores, unsigned int n_sessions,
				  struct pv_error *error);

/* Frees all workers, nodes and configurations, but not @nodes itself. */
void run_nodes_clear(struct run_nodes *nodes);

/*
 * Passes @n packets through the hops of @traversal. It puts those that come out into @packets, and
 * returns their number. Each packet's buffer must not be NULL, and its flow picks its session.
 * Nodes may hold packets until a later call, so @packets needs room for those too.
 */
unsigned int run_nodes_carry(const struct run_nodes *nodes, struct run_traversal *traversal,
			     struct pv_packet *packets, unsigned int n);

/* Returns the most frequent reason in @dropped, or PV_FORWARD if nothing was dropped. */
enum pv_verdict run_commonest_drop(const uint64_t dropped[PV_VERDICTS]);
