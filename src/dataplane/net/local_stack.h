/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A node as a host on its wires. It finds the MAC addresses of its next hops, answers for its own
 * addresses, and keeps a few frames while it waits for an answer. Each worker has one, and they
 * tell each other what they hear. Only the first announces the node and asks for its links.
 */
#pragma once

#include "dataplane/net/io.h"
#include "dataplane/net/neighbors.h"
#include "dataplane/net/underlay.h"

/* The most frames that wait for a neighbor. */
#define PV_LOCAL_STACK_MAX_WAITING 256

struct pv_local_stack;

/* Gives the links of @underlay their next hops. The arguments must outlive the stack. */
struct pv_local_stack *pv_local_stack_new(struct pv_io *io,
					  const struct pv_port_config *port_config,
					  struct pv_underlay *underlay);
void pv_local_stack_free(struct pv_local_stack *stack);

/* Takes over what @former has learned and the frames that wait there, as far as they still fit. */
void pv_local_stack_inherit(struct pv_local_stack *stack, struct pv_local_stack *former);

/* Whether a received frame is ARP, neighbor discovery, MLD or ping for this node. It then has it.
 */
PV_MUST_CHECK bool pv_local_stack_take(struct pv_local_stack *stack, int port,
				       struct pv_packet *frame, const struct pv_headers *headers);

/* Takes in what another worker has heard. */
void pv_local_stack_learn(struct pv_local_stack *stack, const struct pv_neighbor_update *update);

/* The gateway's address for talking to @other, or NULL if it has none of that family. */
const struct pv_own_address *pv_local_stack_lan_address(const struct pv_local_stack *stack,
							const struct pv_address *other);

/* The next machine on the LAN for @destination, whose pv_local_stack_lan_address() is @own; or
 * NULL. */
struct pv_neighbor *pv_local_stack_lan_next_hop(struct pv_local_stack *stack,
						const struct pv_own_address *own,
						const struct pv_address *destination);

/* Keeps a frame until @neighbor answers, and counts it then. Returns PV_TAKEN or a drop. */
PV_MUST_CHECK enum pv_verdict pv_local_stack_wait(struct pv_local_stack *stack,
						  const struct pv_neighbor *neighbor,
						  const struct pv_packet *frame);

/* Whether the limit on errors and questions allows one more now. If not, it counts as unsent. */
PV_MUST_CHECK bool pv_local_stack_may_send(struct pv_local_stack *stack);

/*
 * Asks again, and drops frames that have waited too long, or all if @flush. Of the former it hands
 * out those for the LAN, already counted, and returns their number.
 */
PV_MUST_CHECK size_t pv_local_stack_poll(struct pv_local_stack *stack, bool flush,
					 struct rte_mbuf *undelivered[PV_LOCAL_STACK_MAX_WAITING]);

/* Addresses a frame to its next hop. Returns false if that is not known. */
PV_INLINE PV_MUST_CHECK bool pv_frame_address(struct pv_packet *frame,
					      const struct pv_neighbor *neighbor)
{
	((struct pv_ether *)frame->data)->to = neighbor->mac;
	return neighbor->known;
}
