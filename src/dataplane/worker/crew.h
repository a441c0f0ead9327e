/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the workers of a live node pass to each other, to its agent, and to whoever traces them.
 *
 * Threads on the same end of a DPDK ring spin until each other's operations are complete, and a
 * pool is such a ring. The node's other threads can be preempted at any time, so they never share
 * an end of a ring with a worker, and never allocate or free a frame.
 */
#pragma once

#include <rte_mbuf.h>
#include <rte_ring.h>

#include "dataplane/net/discovery.h"
#include "inband/agent.h"

/* The packets that can wait for one worker. */
#define PV_HAND_OFF_PACKETS 1023

/* Those that can wait for the agent, and as many from it. */
#define PV_MAX_ERRANDS 511

#define PV_TRACE_MAX_PACKETS 4095

/* What one worker has heard of a neighbor, for the others. */
struct pv_news {
	struct pv_discovery heard;
	uint16_t vlan;
	int port;
	bool silent; /* instead: the speaker, a link's next hop, has stopped answering */
};

/* What became of one packet. It holds nothing of the payload, and no proof. */
struct pv_trace_record {
	uint64_t time_ns;
	uint32_t session; /* its index, or PV_NO_SESSION */
	uint32_t len;
	uint16_t verdict;
	uint16_t interface; /* or 0 */
	int16_t port;	    /* for a frame that got no further than that; or PV_NO_PORT */
	uint8_t worker;
	uint8_t protocol; /* or 0 */
	bool leaving;	  /* by the interface; otherwise it came by that */
};

/* A control packet or the payload of a probe, on its way to the agent or from it. */
struct pv_errand {
	struct rte_mbuf *frame;
	uint32_t session; /* of a probe: its index, or PV_NO_SESSION */
	uint16_t interface;
	uint16_t flow;
	bool probe;
};

struct pv_crew {
	unsigned int count;
	struct pv_mailbox {
		struct rte_ring *packets; /* unwrapped; those from the LAN have no interface */
		struct rte_ring *news;
	} mailboxes[PV_MAX_WORKERS];

	struct rte_ring *to_agent;
	/* These are between the controller and the first worker, which uses the pool for it. */
	struct rte_ring *to_send;
	struct rte_ring *blank_frames;
	struct rte_ring *spent_frames;
	unsigned int blanks_owed; /* the first worker's count of those that it has yet to replace */

	struct rte_ring *trace;
	int32_t trace_budget; /* the records that may still be made */
	bool trace_drops;     /* and of those alone */
};

/* Its rings go with DPDK's heap. */
PV_MUST_CHECK int pv_crew_init(struct pv_crew *crew, unsigned int count, struct pv_error *error);

/* For the first worker: frees the controller's spent frames, and replaces its used blanks. */
void pv_crew_restock(struct pv_crew *crew, struct rte_mempool *pool);

PV_INLINE bool pv_crew_needs_restocking(const struct pv_crew *crew)
{
	return crew->blanks_owed != 0 || !rte_ring_empty(crew->spent_frames);
}

/* Which worker takes the packets of a flow. */
PV_INLINE unsigned int pv_crew_owner(const struct pv_crew *crew, uint16_t flow)
{
	return (uint16_t)(flow * 40503U) * crew->count >> 16;
}

/* Tells all workers but @teller. One that is far behind misses it, until it is asked for again. */
void pv_crew_tell(struct pv_crew *crew, unsigned int teller, const struct pv_news *news);

PV_INLINE bool pv_crew_is_traced(const struct pv_crew *crew)
{
	return crew != NULL && __atomic_load_n(&crew->trace_budget, __ATOMIC_RELAXED) > 0;
}

void pv_crew_trace(struct pv_crew *crew, const struct pv_trace_record *record);

/* For the one thread that reads the trace. A start discards what has not been read. */
void pv_crew_start_trace(struct pv_crew *crew, unsigned int count, bool drops);
void pv_crew_stop_trace(struct pv_crew *crew);
bool pv_crew_read_trace(struct pv_crew *crew, struct pv_trace_record *record);
