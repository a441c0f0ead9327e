/* SPDX-License-Identifier: BSD-3-Clause */
/* Holds the ports, pool, clock and counters that all parts of one worker's loop share. */
#pragma once

#include "config/port_config.h"
#include "core/session.h"
#include "dataplane/net/counters.h"
#include "dataplane/net/port.h"

struct pv_neighbor_update;
struct pv_side_times;
struct pv_refusals;

struct pv_io {
	struct pv_port *ports[PV_MAX_PORTS]; /* in the order of the port configuration */
	struct rte_mempool *pool;	     /* for the frames that the node makes */
	unsigned int worker;		     /* the worker's index in its node */
	uint64_t now_ns;		     /* the time of the current burst */
	struct pv_counters counters;
	struct pv_session_counters *sessions; /* the worker's, at a gateway; otherwise NULL */
	struct pv_side_times *side_times;     /* shared by the workers of a live node */
	struct pv_refusals *refusals;	      /* may be NULL */
	/* Tells the node's other workers what this one has learned of a neighbor. */
	void (*share)(struct pv_io *io, const struct pv_neighbor_update *update);
};

/*
 * Returns the counter that must go up if @packet, which has its verdict, does not leave after all.
 * That is NULL unless it is data that this gateway has counted as sent.
 */
static inline uint64_t *pv_io_unsent(const struct pv_io *io, const struct pv_packet *packet)
{
	return io->sessions != NULL && packet->verdict == PV_FORWARD && packet->session != NULL &&
			       pv_session_ends_here(packet->session)
		       ? &io->sessions[packet->session->index].unsent
		       : NULL;
}

/* Adds one to a counter from pv_io_unsent(). */
static inline void pv_count_unsent(uint64_t *unsent)
{
	if (unsent != NULL)
		++*unsent;
}

/* Sends one @frame, which may be NULL. If the port does not take it, frees it and returns false. */
static inline bool pv_io_transmit(const struct pv_io *io, int port, struct rte_mbuf *frame)
{
	if (frame != NULL && io->ports[port]->transmit(io->ports[port], &frame, 1) == 1)
		return true;
	rte_pktmbuf_free(frame);
	return false;
}

/* Sends and counts a copy of a frame of ARP, neighbor discovery or ICMP that the node has made. */
static inline void pv_io_send_local(struct pv_io *io, int port, const void *frame, size_t len)
{
	if (pv_io_transmit(io, port, pv_frame_new(io->pool, frame, len)))
		io->counters.host_sent++;
	else
		io->counters.host_unsent++;
}
