/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Carries messages to neighbors: cuts them to fit the link, sends all pieces again until the
 * neighbor has them all, and puts together those that arrive. Over 64 links and in 30 pieces, a
 * message that was only ever repeated from end to end would not survive a loss of 1%.
 *
 * The transport's memory is fixed. It may deliver a message twice.
 */
#pragma once

#include "inband/context.h"
#include "inband/message.h"
#include "inband/piece.h"

struct pv_transport;

/* Makes a transport that sends through @ctx and takes the time from it, or returns NULL. */
struct pv_transport *pv_transport_new(const struct pv_agent_context *ctx);
void pv_transport_free(struct pv_transport *transport);

/* Sends a copy of @message. If too many are on their way, an older one is no longer repeated. */
void pv_transport_post(struct pv_transport *transport, uint16_t interface, struct pv_span message);

/*
 * Takes a control packet that pv_piece_check() has passed, and returns false if it is malformed.
 * Sets @message to one that is now whole, which lasts until the next call, or else to be empty.
 */
PV_MUST_CHECK bool pv_transport_take(struct pv_transport *transport,
				     const struct pv_agent_packet *packet, struct pv_span *message);

/* Returns what the link with @interface is known to carry of a pathval header and its payload. */
unsigned int pv_transport_link_mtu(const struct pv_transport *transport, uint16_t interface);

/*
 * Sends again what is due. Returns true when it gives up on a @message that the neighbor has not
 * acknowledged, which lasts until the next post. Call it until it returns false.
 */
PV_MUST_CHECK bool pv_transport_tick(struct pv_transport *transport, struct pv_span *message);
