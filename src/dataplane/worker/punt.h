/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Carries the agent's packets between the workers and the controller thread. Any worker punts what
 * it receives for the agent, and worker 0 injects what the agent sends.
 *
 * Threads on the same end of a DPDK ring spin until each other's operations are complete, and a
 * pool is such a ring. The controller can be preempted at any time, so it never shares an end of a
 * ring with a worker, and never uses a pool. Worker 0 allocates and frees its frames for it.
 */
#pragma once

#include "dataplane/net/io.h"
#include "dataplane/net/underlay.h"
#include "dataplane/worker/ring.h"
#include "live/live_worker.h"

/* The packets that can wait for the agent, and as many that can wait to be injected. */
#define PV_PUNT_PACKETS 511

/* The frames that can be on their way to the agent, spent, and blank or on their way from it. */
#define PV_PUNT_FRAMES (3 * PV_PUNT_PACKETS)

/* A packet of the agent, with the frame that holds its bytes. */
struct pv_punt_entry {
	struct pv_agent_packet packet;
	struct rte_mbuf *frame;
	bool of_link_watch; /* it is a hello, or an ICMP error, or the link watch has made it */
	struct pv_link_note note;
};

struct pv_punt_rings {
	struct rte_ring *to_agent;   /* of entries */
	struct rte_ring *from_agent; /* of entries */
	struct rte_ring *blank_frames;
	struct rte_ring *spent_frames;
	unsigned int blanks_owed; /* worker 0's count of the blanks that it has yet to replace */
};

/* One worker's side of the rings. */
struct pv_punter {
	struct pv_live_worker *live;
	struct pv_punt_rings *rings;
	struct pv_punt_entry answers[PV_BURST]; /* to the probes of the last burst */
	unsigned int n_answers;
};

/* Makes the rings, and fills in the blank frames from @pool. Returns false if DPDK has no room. */
PV_MUST_CHECK bool pv_punt_rings_init(struct pv_punt_rings *rings, struct rte_mempool *pool);

/* For worker 0: frees the controller's spent frames, and replaces the blanks that it has used. */
void pv_punt_rings_restock(struct pv_punt_rings *rings, struct rte_mempool *pool);

/*
 * Inspects a received packet that is not forwarded. If it is a control packet or a probe for this
 * node, takes and counts it, and returns PV_TAKEN. Otherwise it returns the packet's final verdict.
 */
PV_MUST_CHECK enum pv_verdict pv_punter_take(struct pv_punter *punter, struct pv_io *io,
					     struct pv_packet *packet);

/* Works like pv_punter_take(), for a packet from @link that pv_hello_in() takes for a hello. */
PV_MUST_CHECK enum pv_verdict pv_punter_take_hello(struct pv_punter *punter, struct pv_io *io,
						   struct pv_link *link, struct pv_packet *packet);

/* Takes and counts a @frame from @port if it says that a link is too narrow. Returns whether so. */
PV_MUST_CHECK bool pv_punter_take_icmp(struct pv_punter *punter, struct pv_io *io,
				       struct pv_underlay *underlay, int port,
				       const struct pv_packet *frame);
