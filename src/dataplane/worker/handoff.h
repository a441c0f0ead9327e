/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The rings between the workers of a live node. Where a port cannot spread flows over the workers,
 * the one that receives a packet hands it off to the flow's owner. Workers also tell each other
 * what they learn of neighbors.
 */
#pragma once

#include "dataplane/net/neighbors.h"
#include "dataplane/worker/ring.h"

/* The packets that can wait for one worker. */
#define PV_HANDOFF_PACKETS 1023

struct pv_handoff {
	unsigned int n_workers;
	/* Both are by receiving worker. Packets are unwrapped; a LAN's have interface 0. */
	struct rte_ring *packets[PV_MAX_WORKERS];
	struct rte_ring *neighbor_updates[PV_MAX_WORKERS];
};

/* Makes the rings. Returns false if DPDK has no room for them. */
PV_MUST_CHECK bool pv_handoff_init(struct pv_handoff *handoff, unsigned int n_workers);

/*
 * Hands off those of @packets whose @flows another worker than @self owns, and returns how many are
 * left. Those that find their ring full go to @refused, and are counted in @n_refused.
 */
unsigned int pv_handoff_packets(struct pv_handoff *handoff, unsigned int self,
				struct pv_packet *packets, const uint16_t *flows, unsigned int n,
				struct pv_packet *refused, unsigned int *n_refused);

/*
 * Sends @update to all workers but @self. A worker whose ring is full misses the update, and learns
 * of the neighbor from its next reply. If it lacks a next hop's MAC address, it sends a request.
 */
void pv_handoff_neighbor(struct pv_handoff *handoff, unsigned int self,
			 const struct pv_neighbor_update *update);
