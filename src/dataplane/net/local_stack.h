/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The local stack makes a live node a host on its own networks. It resolves the MAC addresses of
 * next hops, replies for the node's own addresses, and keeps a few frames while a resolution is
 * under way.
 *
 * Each worker has a stack, and the stacks share what they learn. Only worker 0 announces the node
 * and sends the requests for the next hops of links, unless another worker has missed a reply.
 */
#pragma once

#include "dataplane/net/io.h"
#include "dataplane/net/neighbors.h"
#include "dataplane/net/underlay.h"

/* The most frames that wait for a neighbor. */
#define PV_LOCAL_STACK_MAX_WAITING 256

struct pv_local_stack;

/*
 * Makes a stack, and gives the links of @underlay their next hops. Returns NULL if memory runs out.
 * The arguments must outlive the stack.
 */
struct pv_local_stack *pv_local_stack_new(struct pv_io *io, const struct pv_port_config *config,
					  struct pv_underlay *underlay);
void pv_local_stack_free(struct pv_local_stack *stack);

/* Takes over the neighbors, timers and waiting frames of @former whose addresses still exist. */
void pv_local_stack_inherit(struct pv_local_stack *stack, struct pv_local_stack *former);

/*
 * Handles, counts and frees a received frame if it is ARP or neighbor discovery, or an MLD query or
 * a ping for this node, or any IP for its addresses on the LAN or a service. Returns whether it has
 * taken the frame.
 */
PV_MUST_CHECK bool pv_local_stack_take(struct pv_local_stack *stack, int port,
				       struct pv_packet *frame, const struct pv_headers *headers);

/* Applies @update to the neighbors, and sends the frames that have waited for it. */
void pv_local_stack_learn(struct pv_local_stack *stack, const struct pv_neighbor_update *update);

/*
 * Returns the gateway's best LAN address for reaching @other, or NULL if it has none of that
 * family.
 */
const struct pv_own_address *pv_local_stack_lan_address(const struct pv_local_stack *stack,
							const struct pv_address *other);

/*
 * Returns the next hop on the LAN for @destination, or NULL if there is none, and sends a request
 * for it if one is due. @own is what pv_local_stack_lan_address() returns for @destination.
 */
struct pv_neighbor *pv_local_stack_lan_next_hop(struct pv_local_stack *stack,
						const struct pv_own_address *own,
						const struct pv_address *destination);

/* Returns the next hop on the service's @side. */
const struct pv_neighbor *pv_local_stack_side_next_hop(const struct pv_local_stack *stack,
						       unsigned int side);

/* Sends an ARP request or a neighbor solicitation for @neighbor. */
void pv_local_stack_solicit(struct pv_local_stack *stack, const struct pv_neighbor *neighbor);

/* Keeps a frame until @neighbor replies, and counts it then. Returns PV_TAKEN or a drop. */
PV_MUST_CHECK enum pv_verdict pv_local_stack_wait(struct pv_local_stack *stack,
						  const struct pv_neighbor *neighbor,
						  const struct pv_packet *frame);

/*
 * Runs the timers, and drops the frames that have waited too long, or all frames if @flush. Expired
 * frames for the LAN are counted but not freed: the caller gets them in @undelivered, so that it
 * can report them. Returns their number.
 */
PV_MUST_CHECK size_t pv_local_stack_poll(struct pv_local_stack *stack, bool flush,
					 struct rte_mbuf *undelivered[PV_LOCAL_STACK_MAX_WAITING]);

/* Sets a frame's destination to @neighbor. Returns false if that neighbor is not resolved. */
PV_INLINE PV_MUST_CHECK bool pv_frame_address(struct pv_packet *frame,
					      const struct pv_neighbor *neighbor)
{
	((struct pv_ether *)frame->data)->to = neighbor->mac;
	return neighbor->known;
}
