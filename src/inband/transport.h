/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Carries messages to neighbors: cuts them to fit the link, sends all pieces again until the
 * neighbor has them all, and puts together those that arrive. Over 64 links and in 30 pieces, a
 * message that was only ever repeated from end to end would not survive a loss of 1%.
 *
 * Its memory is fixed. A message may arrive twice.
 */
#pragma once

#include "inband/message.h"
#include "inband/piece.h"

struct pv_transport;

struct pv_transport_setup {
	const struct pv_node *node;
	uint32_t own_id;
	/* Sends a copy of a control packet, or loses it. */
	void (*send)(void *context, uint16_t interface, uint16_t flow, struct pv_span packet);
	/* The neighbor has not acknowledged a message. It may post another, once it has read this.
	 */
	void (*give_up)(void *context, struct pv_span message);
	void *context;
};

struct pv_transport *pv_transport_new(const struct pv_transport_setup *setup);
void pv_transport_free(struct pv_transport *transport);

/* Sends a copy of @message. If too many are on their way, an older one is no longer repeated. */
void pv_transport_post(struct pv_transport *transport, uint16_t interface, struct pv_span message,
		       uint64_t now_ns);

/*
 * Takes a control packet that pv_piece_screen() has passed, and returns false if it is malformed.
 * Sets @message to one that is now whole, which lasts until the next call, or else to be empty.
 */
PV_MUST_CHECK bool pv_transport_take(struct pv_transport *transport, const struct pv_packet *packet,
				     struct pv_span *message, uint64_t now_ns);

void pv_transport_tick(struct pv_transport *transport, uint64_t now_ns);
