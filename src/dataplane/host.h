/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A node as a host on its wires. It finds the MAC addresses of its next hops, answers for its own
 * addresses, and keeps a few frames while it waits for an answer. Each worker has one, and they
 * tell each other what they hear. Only the first announces the node and asks for its links.
 */
#pragma once

#include "crew.h"
#include "loop.h"
#include "neighbors.h"
#include "underlay.h"

/* The most frames that wait for a neighbor. */
#define PV_HOST_MAX_WAITING 256

struct pv_host;

/*
 * Gives the links of @underlay their next hops. The arguments must outlive it, and @wiring is the
 * set-up's by the time that it is used.
 */
struct pv_host *pv_host_new(const struct pv_loop_setup *setup, const struct pv_wiring *wiring,
			    struct pv_underlay *underlay, struct pv_counters *counters);
void pv_host_free(struct pv_host *host);

/* Takes over what @former has learned and the frames that wait there, as far as they still fit. */
void pv_host_inherit(struct pv_host *host, struct pv_host *former);

/* Whether a received frame is ARP, neighbor discovery, MLD or ping for this node. It then has it.
 */
PV_MUST_CHECK bool pv_host_take(struct pv_host *host, int port, struct pv_packet *frame,
				const struct pv_headers *headers, uint64_t now_ns);

/* Takes in what another worker has heard. */
void pv_host_learn(struct pv_host *host, const struct pv_news *news, uint64_t now_ns);

/* The gateway's address for talking to @other, or NULL if it has none of that family. */
const struct pv_own_address *pv_host_lan_address(const struct pv_host *host,
						 const struct pv_address *other);

/* The next machine on the LAN for @destination, whose pv_host_lan_address() is @own; or NULL. */
struct pv_neighbor *pv_host_lan_next_hop(struct pv_host *host, const struct pv_own_address *own,
					 const struct pv_address *destination, uint64_t now_ns);

/* Keeps a frame until @neighbor answers, and counts it then. Returns PV_HELD or a drop. */
PV_MUST_CHECK enum pv_verdict pv_host_wait(struct pv_host *host, const struct pv_neighbor *neighbor,
					   const struct pv_packet *frame, uint64_t now_ns);

/* Whether the limit on errors and questions allows one more now. If not, it counts as unsent. */
PV_MUST_CHECK bool pv_host_may_speak(struct pv_host *host, uint64_t now_ns);

/* Sends a copy of a frame that the node has made. */
void pv_host_send(struct pv_host *host, int port, const void *frame, size_t len);

/*
 * Asks again, and drops frames that have waited too long, or all if @flush. Of the former it hands
 * out those for the LAN, already counted, and returns their number.
 */
PV_MUST_CHECK size_t pv_host_poll(struct pv_host *host, uint64_t now_ns, bool flush,
				  struct rte_mbuf *undelivered[PV_HOST_MAX_WAITING]);

/* Addresses a frame to its next hop. Returns false if that is not known. */
PV_INLINE PV_MUST_CHECK bool pv_frame_address(struct pv_packet *frame,
					      const struct pv_neighbor *neighbor)
{
	((struct pv_ether *)frame->data)->to = neighbor->mac;
	return neighbor->known;
}
