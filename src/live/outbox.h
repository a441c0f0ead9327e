/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The frames for an embedded node's own packets. A frame is queued, may then be held by a protocol,
 * and is lent to the caller until the next poll. It keeps its memory for the next packet, so a node
 * has only as much as its busiest moment has needed.
 */
#pragma once

#include "inband/context.h"

#define PV_OUTBOX_FRAMES 1024

struct pv_own_frame {
	struct pv_own_frame *next;
	struct pv_agent_packet packet; /* its bytes are in memory, after the headroom */
	uint8_t *memory;
	size_t room;
};

/* Start from all zeros. */
struct pv_outbox {
	struct pv_own_frame *first, *last; /* the queue */
	struct pv_own_frame *lent;
	struct pv_own_frame *spare;
	unsigned int n_made; /* the frames that have ever been used */
	unsigned int n_busy;
	uint64_t unsent; /* packets for which there was no frame, session or key */
	struct pv_own_frame frames[PV_OUTBOX_FRAMES];
};

void pv_outbox_clear(struct pv_outbox *outbox);

/* Queues a copy of @packet behind @headroom bytes. Returns false if there is no room. */
bool pv_outbox_add(struct pv_outbox *outbox, const struct pv_agent_packet *packet, size_t headroom);

/* Takes the first frame from the queue, which has one, and makes it the buffer of @packet. */
const struct pv_agent_packet *pv_outbox_take(struct pv_outbox *outbox, struct pv_packet *packet);

/* Returns whether the buffer of @packet is a frame of @outbox, and not the caller's. */
static inline bool pv_outbox_owns(const struct pv_outbox *outbox, const struct pv_packet *packet)
{
	return (uintptr_t)packet->buffer - (uintptr_t)outbox->frames < sizeof(outbox->frames);
}

/* Takes its frame away from @packet, whose bytes last until pv_outbox_reclaim(). */
void pv_outbox_lend(struct pv_outbox *outbox, struct pv_packet *packet);
void pv_outbox_reclaim(struct pv_outbox *outbox);
