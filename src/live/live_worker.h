/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A worker of a live node. Beside what the core's worker does, it adopts the node's updates, sorts
 * out the packets that are for the agent (it punts them), and wraps those that the agent sends (it
 * injects them). It answers probes by itself, so that a busy agent takes no path down.
 *
 * Like the node, it does no I/O and reads no clock. All calls are for the worker's own thread,
 * unless they say otherwise.
 */
#pragma once

#include "core/census.h"
#include "core/worker_update.h"
#include "inband/context.h"
#include "inband/probe.h"

struct pv_live_worker {
	struct pv_worker *worker;		/* for pv_worker_send(), _receive() and _poll() */
	const struct pv_route *routes;		/* the configuration's, with the sessions in use */
	struct pv_rate_limit (*link_limits)[2]; /* by interface: control packets, sealed requests */
	/* By session: probes, those of them that are for the agent, and a measurement's trials. */
	struct pv_rate_limit (*probe_limits)[3];

	/* The node's thread fills these in and sets has_update. The worker then owns them. */
	struct pv_worker_update update;
	const struct pv_snapshot *next_snapshot;
	const struct pv_route *next_routes;
	struct pv_census *next_censuses[PV_MAX_CENSUSES];
	unsigned int n_next_censuses;
	bool has_update;

	struct pv_censuses censuses;
};

/* What follows from a packet that is the node's own. A packet with no bytes is absent. */
struct pv_punt {
	struct pv_agent_packet to_agent; /* its bytes are in the received packet */
	struct pv_agent_packet answer;	 /* to a probe; inject it after the burst */
	struct pv_tagged_probe answer_bytes;
};

/* Makes a worker of @node in the zeroed @live, for live_node.c. Clear it even if this fails. */
PV_MUST_CHECK int pv_live_worker_init(struct pv_live_worker *live, struct pv_node *node,
				      struct pv_error *error);
void pv_live_worker_clear(struct pv_live_worker *live);

/*
 * Returns whether an update waits for the worker. Between two bursts the worker then calls
 * pv_worker_update_drain() until that returns 0, and pv_live_worker_adopt(). Any thread may ask.
 */
PV_INLINE bool pv_live_worker_has_update(const struct pv_live_worker *live)
{
	return __atomic_load_n(&live->has_update, __ATOMIC_ACQUIRE);
}

/*
 * Counts up to PV_BURST judged @packets for the measurements that are under way. Call it for every
 * packet, once its verdict is final and before it is wrapped or freed.
 */
PV_INLINE void pv_worker_count_verdicts(struct pv_worker *worker, const struct pv_packet *packets,
					unsigned int n, uint64_t now_ns)
{
	if (PV_UNLIKELY(worker->censuses != NULL))
		pv_censuses_count_verdicts(worker, packets, n, now_ns);
}

/* Notes that a port has not taken a @packet which the last such call has counted. */
PV_INLINE void pv_worker_count_unsent(struct pv_worker *worker, const struct pv_packet *packet,
				      enum pv_verdict verdict)
{
	if (PV_UNLIKELY(worker->censuses != NULL))
		pv_censuses_count_unsent(worker, packet, verdict);
}

/* Moves on to the next snapshot, and lets the node free what the worker has used so far. */
void pv_live_worker_adopt(struct pv_live_worker *live);

/*
 * Looks at a received packet that is neither forwarded, delivered nor held. If it is a control
 * packet or a probe for this node, fills in @punt and returns PV_TAKEN. Otherwise it returns the
 * packet's final verdict.
 */
PV_MUST_CHECK enum pv_verdict pv_live_worker_punt(struct pv_live_worker *live,
						  struct pv_packet *packet, struct pv_punt *punt,
						  uint64_t now_ns);

/*
 * Readies @packet, which holds a copy of the bytes of @own, for its link, and gives it a verdict as
 * pv_worker_send() does. A probe gets its protocol's header, with @headroom bytes left before that.
 */
void pv_live_worker_inject(struct pv_live_worker *live, const struct pv_agent_packet *own,
			   struct pv_packet *packet, size_t headroom, uint64_t now_ns);
