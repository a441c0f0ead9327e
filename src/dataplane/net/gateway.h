/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Does what a live gateway owes IP packets beyond carrying them. It resolves their hosts, cuts up
 * packets that are too big, reports those that it cannot forward, and answers for its own address
 * from across a path.
 *
 * The packets that it makes for a path, and the fragments for the LAN, wait in two queues for the
 * worker's loop.
 */
#pragma once

#include "dataplane/net/lan.h"
#include "dataplane/net/local_stack.h"
#include "dataplane/net/slices.h"
#include "util/rate_limit.h"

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
	/* "Too big" has a limit of its own, so that a flood of other errors makes no black hole. */
	struct pv_rate_limit too_big_limit;
	struct pv_rate_limit error_limit;
	struct pv_joiner joiner;
};

/*
 * Handles a packet from the host at @sender that pv_lan_unwrap() has refused with @verdict. Returns
 * PV_TAKEN if the packet was too big, and it has cut up, counted and freed the packet. Otherwise it
 * returns a drop, and sends the host an ICMP error where one fits the drop and is allowed.
 */
PV_MUST_CHECK enum pv_verdict pv_gateway_refuse(struct pv_gateway *gateway,
						struct pv_packet *packet,
						const struct pv_mac *sender,
						enum pv_verdict verdict);

/*
 * Applies a router's rules to a packet from a path, wraps it for the LAN in the place of
 * pv_lan_wrap(), and addresses it to its next hop. Returns PV_DELIVER, or a drop, which it may have
 * reported by ICMP. It returns PV_TAKEN if it has taken over the packet and its counting: the
 * packet is for the gateway itself, has been fragmented, or waits for a neighbor or other slices.
 */
PV_MUST_CHECK enum pv_verdict pv_gateway_deliver(struct pv_gateway *gateway,
						 struct pv_packet *packet);

/* Frees a frame whose next hop on the LAN never replied, and sends its source an ICMP error. */
void pv_gateway_give_up(struct pv_gateway *gateway, struct rte_mbuf *frame);

/* Takes over the queues, rate limits and slices of the gateway that a reload replaces. */
void pv_gateway_inherit(struct pv_gateway *gateway, const struct pv_gateway *former);
