/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Does what a live gateway owes IP packets beyond carrying them. It resolves their hosts, fragments
 * or reports packets that are too big, reports unreachable hosts, and answers pings from across a
 * path.
 *
 * The packets that it makes for a path, and the fragments for the LAN, wait in two queues for the
 * worker's loop.
 */
#pragma once

#include "dataplane/net/lan.h"
#include "dataplane/net/local_stack.h"

/* The fragments of the longest packet on the narrowest path fit, with room to spare. */
#define PV_GATEWAY_QUEUE_LEN 512

struct pv_gateway_queue {
	struct rte_mbuf *frames[PV_GATEWAY_QUEUE_LEN];
	unsigned int count;
};

struct pv_gateway {
	struct pv_io *io;
	const struct pv_lan_config *config;
	const struct pv_lan *lan;
	struct pv_local_stack *stack;
	struct pv_gateway_queue to_paths; /* frames, as if from the LAN */
	struct pv_gateway_queue to_lan;	  /* IP packets */
};

/*
 * Handles a packet from the host at @sender that pv_lan_unwrap() has found too big for its path.
 * Returns PV_TAKEN if it has fragmented, counted and freed the packet. Otherwise it returns a drop,
 * and sends the host an ICMP error where that is allowed.
 */
PV_MUST_CHECK enum pv_verdict pv_gateway_refuse(struct pv_gateway *gateway,
						struct pv_packet *packet,
						const struct pv_mac *sender,
						enum pv_verdict verdict);

/*
 * Wraps a packet for the LAN, in the place of pv_lan_wrap(), and addresses it to its next hop.
 * Returns PV_DELIVER, a drop, or PV_TAKEN if it has taken over the packet and its counting: the
 * packet is for the gateway itself, has been fragmented, or waits for a neighbor.
 */
PV_MUST_CHECK enum pv_verdict pv_gateway_deliver(struct pv_gateway *gateway,
						 struct pv_packet *packet);

/* Frees a frame whose next hop on the LAN never replied, and sends its source an ICMP error. */
void pv_gateway_give_up(struct pv_gateway *gateway, struct rte_mbuf *frame);

/* Takes over the queued frames of the gateway that a reload replaces. */
void pv_gateway_inherit(struct pv_gateway *gateway, const struct pv_gateway *former);
