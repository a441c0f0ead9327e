/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What a gateway on real wires does for IP packets beyond carrying them: it finds their hosts,
 * fragments or reports those that are too big, reports hosts that are not there, and answers pings
 * from across a path.
 *
 * What it makes for a path, and fragments for the LAN, wait in two queues for the worker loop.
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
 * Both of these return PV_TAKEN if they have taken the packet, and counted it.
 *
 * The first is for a packet that pv_lan_unwrap() has found too big, from the host at @sender.
 */
PV_MUST_CHECK enum pv_verdict pv_gateway_too_big(struct pv_gateway *gateway,
						 struct pv_packet *packet,
						 const struct pv_mac *sender);

/* The second takes the place of pv_lan_wrap(). */
PV_MUST_CHECK enum pv_verdict pv_gateway_deliver(struct pv_gateway *gateway,
						 struct pv_packet *packet);

/* Frees a frame whose host on the LAN did not answer, and tells its sender. */
void pv_gateway_give_up(struct pv_gateway *gateway, struct rte_mbuf *frame);
