/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A lab's nodes in memory, with the keys from its files. Those before the device make its packets,
 * and those after it judge what it sends on.
 */
#pragma once

#include "config/config.h"
#include "dataplane/net/counters.h"

struct run_nodes {
	struct pv_config *config[PV_MAX_HOPS + 1];
	struct pv_node *node[PV_MAX_HOPS + 1];
	struct pv_params params;
	const struct pv_session *session; /* the source's */
	unsigned int group_size;	  /* the packets that fall together */
	/* The first core has a worker of every node, and the others of those before the device. */
	struct pv_worker *workers[PV_MAX_WORKERS][PV_MAX_HOPS + 1];
};

/* A way through some of the nodes. */
struct run_passage {
	unsigned int core;
	unsigned int first_hop;
	unsigned int end_hop; /* the first that it does not cross */
	uint64_t now_ns;
	bool flush;		       /* the nodes give up what they hold */
	uint64_t dropped[PV_VERDICTS]; /* so far */
};

/* Reads the files of the first path of @folder/src.yaml. Clear them even if it fails. */
PV_MUST_CHECK int run_nodes_load(struct run_nodes *nodes, const char *folder,
				 struct pv_error *error);
PV_MUST_CHECK int run_nodes_start(struct run_nodes *nodes, unsigned int device_hop,
				  unsigned int n_cores, struct pv_error *error);
void run_nodes_clear(struct run_nodes *nodes);

/*
 * Takes @n packets along, and returns how many come out, in their place. Each needs a buffer that
 * is not NULL. Nodes may hold some until a later call, so @packets must have room for those too.
 */
unsigned int run_nodes_carry(const struct run_nodes *nodes, struct run_passage *passage,
			     struct pv_packet *packets, unsigned int n);

/* The most frequent reason in @dropped, or PV_FORWARD if there is none. */
enum pv_verdict run_commonest_drop(const uint64_t dropped[PV_VERDICTS]);
