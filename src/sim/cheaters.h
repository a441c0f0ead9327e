/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Carries out the faults of cheating routers. Such a router is an honest node with an accomplice on
 * its way out, who has its keys. The accomplice attacks the data and the trials that travel from a
 * path's source, and lets probes and set-up pass, so that the path seems alive.
 *
 * As in docs/first-steps/protocols.md, the cheating nodes can hand a packet to any node as if it
 * came from that node's previous hop. Such a tunnel takes the network's least delay, and is never
 * full.
 */
#pragma once

#include "sim/network.h"
#include "sim/results.h"

struct pv_sim_cheaters;

/* What becomes of a packet that a cheating router has forwarded. */
struct pv_sim_fate {
	uint32_t dropped_by;  /* the bit of the fault that drops it, or 0 */
	uint32_t tunnel_to;   /* a node, or PV_SIM_NO_NODE if it takes its link */
	uint32_t tunnel_by;   /* the node that it passes on the way, or PV_SIM_NO_NODE */
	uint16_t interface;   /* by which it arrives there */
	uint64_t tunnel_ns;   /* and how much later */
	uint32_t replayed_by; /* a bit for each fault that sends a copy after it */
};

/* Prepares the faults of @results, where it notes each attack. Returns NULL on failure. */
struct pv_sim_cheaters *pv_sim_cheaters_new(const struct pv_sim_network *network,
					    struct pv_sim_results *results, uint64_t seed,
					    struct pv_error *error);
void pv_sim_cheaters_free(struct pv_sim_cheaters *cheaters);

/* Returns whether @node ever cheats. */
bool pv_sim_cheaters_include(const struct pv_sim_cheaters *cheaters, uint32_t node);

/*
 * Attacks the first of @n @frames that @node has forwarded together, and the rest of its group.
 * They all have a path. Returns how many it has given their @fates, or a negative errno.
 * @traffic_ns is the time since the traffic began.
 */
PV_MUST_CHECK int pv_sim_cheaters_attack(struct pv_sim_cheaters *cheaters, uint32_t node,
					 struct pv_sim_frame *const *frames, size_t n,
					 struct pv_sim_fate fates[PV_BURST], uint64_t now_ns,
					 uint64_t traffic_ns, struct pv_error *error);
