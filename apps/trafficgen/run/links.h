/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The generator's ports on both sides of the device, and the neighbors that it emulates there. On
 * the LAN side of a gateway, the neighbor is a host.
 */
#pragma once

#include "apps/trafficgen/run/arguments.h"
#include "apps/trafficgen/run/nodes.h"
#include "dataplane/net/discovery.h"
#include "dataplane/net/underlay.h"

enum run_side {
	RUN_WEST, /* where packets go into the device */
	RUN_EAST, /* where packets come out of the device */
	RUN_SIDES,
};

/* A neighbor of the device, as the generator emulates it. */
struct run_neighbor {
	bool on_lan;
	struct pv_link link; /* as the neighbor sees it, unless it is on the LAN */
	size_t outer_len;    /* of a frame, before the pathval header or the IP packet */
	struct pv_own_address own;
	struct pv_address device; /* the device's address; none on a link in Ethernet */
	struct pv_mac device_mac;
};

struct run_links {
	struct run_neighbor neighbors[RUN_SIDES];
	struct pv_address hosts[RUN_SIDES]; /* on the gateways' LANs */
	enum run_side return_side;	    /* whose headers return: west for a plain forwarder */

	unsigned int n_ports; /* one may serve both sides */
	unsigned int n_probed;
	struct pv_port ports[PV_MAX_WORKERS][RUN_SIDES]; /* each core's own copy */
	/* These locks are used only if cores share a queue. */
	rte_spinlock_t send_locks[RUN_SIDES];
	rte_spinlock_t receive_locks[RUN_SIDES];
	struct rte_mempool *pool;
	size_t frame_len; /* the longest frame that the pool's buffers hold */
};

/* Starts the ports and sets up the neighbors. Call run_links_close() even if it fails. */
PV_MUST_CHECK int run_links_open(struct run_links *links, const struct run_arguments *args,
				 const struct run_nodes *nodes, struct pv_error *error);
void run_links_close(struct run_links *links);

/* Returns how many of the ports have a link. */
unsigned int run_links_up(const struct run_links *links);

/* Returns how many frames the east port dropped because the generator read it too slowly. */
uint64_t run_links_missed(struct run_links *links);

/*
 * Asks by ARP or ND for the device's MAC addresses. That also tells the device, and any switch, the
 * generator's own.
 */
void run_links_solicit(struct run_links *links);

/*
 * Learns the device's MAC address from an ARP or ND frame, and answers requests for an emulated
 * neighbor. It ignores other frames.
 */
void run_links_handle_discovery(struct run_links *links, unsigned int core,
				const struct pv_packet *frame);

/* Adds the outer headers of the west link. @packet must fit the path and have the headroom. */
void run_links_wrap(const struct run_links *links, struct pv_packet *packet);

/* Takes the outer headers off a frame from the device. Returns PV_FORWARD if they are right. */
PV_MUST_CHECK enum pv_verdict run_links_unwrap(const struct run_links *links,
					       struct pv_packet *frame);
