/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A router's service on one worker: it hands payloads to the appliance, and keeps their packets
 * until the same bytes come back. See docs/reference/service.md.
 *
 * The worker has already validated such a packet, and has computed the extended proof from the same
 * keys. That proof exists only in the waiting packet, which is freed unless the appliance passes
 * it.
 */
#pragma once

#include "dataplane/service/classify.h"
#include "dataplane/service/sides.h"
#include "dataplane/service/waiting.h"

struct pv_service {
	struct pv_sides sides;
	const struct pv_underlay *underlay;
	struct pv_waiting *waiting;
};

/* Makes a service, or returns NULL if memory runs out. The arguments must outlive it. */
struct pv_service *pv_service_new(struct pv_io *io, const struct pv_service_config *config,
				  const struct pv_underlay *underlay, struct pv_local_stack *stack);

/* Frees @service, which may be NULL, and the frames that still wait. */
void pv_service_free(struct pv_service *service);

/* Takes over the waiting packets of @former. */
void pv_service_inherit(struct pv_service *service, struct pv_service *former);

/*
 * The link that a frame came by. The service needs it after the protocol has replaced the packet's
 * interface with the egress, so it is kept in the frame.
 */
PV_INLINE uint32_t *pv_frame_ingress(const struct pv_packet *packet)
{
	return &((struct rte_mbuf *)packet->buffer)->hash.usr;
}

/*
 * Gives a packet that the router would forward its next verdict: PV_TO_APPLIANCE, a drop, or still
 * PV_FORWARD. While the appliance is dead, probes are dropped, so that their paths go down.
 */
void pv_service_admit(const struct pv_service *service, const struct pv_snapshot *snapshot,
		      struct pv_packet *packet);

/*
 * Sends the payloads of @n admitted @packets to the appliance. Each gets PV_HELD or a drop. The
 * caller has made room for them with pv_waiting_make_room() and pv_service_take().
 */
void pv_service_send(struct pv_service *service, struct pv_packet *packets, unsigned int n);

/*
 * Strips a frame from the appliance on @port down to its IP packet. Returns PV_FORWARD, PV_TAKEN
 * if the local stack has taken the frame, or a drop.
 */
PV_MUST_CHECK enum pv_verdict pv_service_unwrap(const struct pv_service *service, int port,
						struct pv_packet *packet);

/* Returns up to a burst of the packets that wait no longer, with PV_FORWARD or a drop. */
unsigned int pv_service_take(struct pv_service *service, struct pv_packet packets[PV_BURST]);

/* Runs the timers. With @flush, it ends all waits. */
void pv_service_poll(struct pv_service *service, bool flush);
