/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Draining. A router need not know the paths that cross it, so it says in a signed notice that it
 * is draining, and every node passes the notice on to its neighbors. A source then moves traffic
 * off the paths that cross that router. docs/how-to/draining.md describes the behavior.
 *
 * A notice has the header of an acknowledgment, as a hello does, so release 0.1 ignores it.
 */
#pragma once

#include "inband/failover.h"
#include "inband/hello.h"

/* A router repeats its notice this often, and other nodes believe each one for this long. */
#define PV_DRAIN_REPEAT_NS (500 * PV_NS_PER_MS)
#define PV_DRAIN_HOLD_NS (5 * PV_NS_PER_S)

struct pv_drain_notice {
	pv_be32 router;
	pv_be64 time_ns;
	uint8_t draining; /* 0 if the router takes its last notice back */
	uint8_t signature[crypto_sign_BYTES];
};

_Static_assert(sizeof(struct pv_drain_notice) == 77, "wire size");

struct pv_drain {
	struct pv_agent_context *ctx;
	struct pv_path_states *paths;
	/* What is known of each node, this one too, in the network's order. */
	struct pv_drain_node {
		uint32_t id;
		bool draining;
		uint16_t interface; /* by which its latest notice came */
		struct pv_drain_notice notice;
		uint64_t heard_ns;
		size_t links_left;	      /* that the notice has yet to be sent on */
		struct pv_rate_limit notices; /* of its own */
		struct pv_rate_limit checks;  /* of signatures that it has passed on */
	} *nodes;
	size_t n_nodes;
	bool busy;	      /* some node is draining, or some notice waits to be sent */
	uint64_t since_ns;    /* when this node began to drain */
	unsigned int repeats; /* how often this node has yet to say that it has stopped */
};

/* Returns the nodes of @config with what @drain knows of them, or NULL if memory runs out. */
struct pv_drain_node *pv_drain_nodes_new(const struct pv_drain *drain,
					 const struct pv_config *config);

/* Marks each path that crosses a draining router. Call it when the paths have been replaced. */
void pv_drain_mark_paths(struct pv_drain *drain);

/* Makes this node start or stop draining. Fails if it is no router. */
PV_MUST_CHECK int pv_drain_set(struct pv_drain *drain, bool draining, struct pv_error *error);

/* Takes in a control packet that pv_piece_check() has passed. Returns false if it is no notice. */
PV_MUST_CHECK bool pv_drain_take(struct pv_drain *drain, const struct pv_agent_packet *packet);

/* Sends the notices that are due, and forgets those that have not been repeated. */
void pv_drain_tick(struct pv_drain *drain);
