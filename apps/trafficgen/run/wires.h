/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The ports on both sides of the device, and the neighbors that the generator plays there. Beside a
 * gateway that is a host on its LAN.
 */
#pragma once

#include "apps/trafficgen/run/arguments.h"
#include "apps/trafficgen/run/nodes.h"
#include "dataplane/net/discovery.h"
#include "dataplane/net/underlay.h"

enum run_side {
	RUN_WEST, /* where packets go into the device */
	RUN_EAST, /* and where they come out */
	RUN_SIDES,
};

struct run_neighbor {
	bool on_lan;
	struct pv_link link; /* as the neighbor sees it, unless it is on the LAN */
	size_t outer_len;    /* of a frame, before the pathval header or the IP packet */
	struct pv_own_address own;
	struct pv_address device; /* none on a link in Ethernet */
	struct pv_mac device_mac;
};

struct run_wires {
	struct run_neighbor neighbors[RUN_SIDES];
	struct pv_address hosts[RUN_SIDES]; /* on the gateways' LANs */
	enum run_side return_side;	    /* west, if the device changes nothing */

	unsigned int n_ports; /* one may serve both sides */
	unsigned int n_probed;
	struct pv_port ports[PV_MAX_WORKERS][RUN_SIDES]; /* each core's own copy */
	/* For cores that share a queue. */
	rte_spinlock_t send_locks[RUN_SIDES];
	rte_spinlock_t receive_locks[RUN_SIDES];
	struct rte_mempool *pool;
	size_t frame_len; /* that its buffers hold */
};

/* Close them even if it fails. */
PV_MUST_CHECK int run_wires_open(struct run_wires *wires, const struct run_arguments *args,
				 const struct run_nodes *nodes, struct pv_error *error);
void run_wires_close(struct run_wires *wires);

/* How many of the ports have a link. */
unsigned int run_wires_up(const struct run_wires *wires);

/* The frames that the ports have lost because the generator did not take them in time. */
uint64_t run_wires_missed(struct run_wires *wires);

/* Asks for the device's MAC addresses, which also tells it, and any switch, of ours. */
void run_wires_greet(struct run_wires *wires);

/* Takes in a frame that is none of the run's packets, and answers if it asks for a neighbor. */
void run_wires_hear(struct run_wires *wires, unsigned int core, const struct pv_packet *frame);

/* Makes a frame for the device. The packet fits the path, and has the headroom. */
void run_wires_wrap(const struct run_wires *wires, struct pv_packet *packet);

/* Takes the outer headers off a frame from the device. Returns PV_FORWARD if they are right. */
PV_MUST_CHECK enum pv_verdict run_wires_unwrap(const struct run_wires *wires,
					       struct pv_packet *frame);
