/* SPDX-License-Identifier: BSD-3-Clause */
/* Moves an embedded node's frames between the queue, the lent ones and the spare ones. */
#include <stdlib.h>

#include "live/outbox.h"

void pv_outbox_clear(struct pv_outbox *outbox)
{
	for (unsigned int i = 0; i < outbox->n_made; i++)
		free(outbox->frames[i].memory);
}

/* Returns the first spare frame with at least @room bytes of memory, or NULL. */
static struct pv_own_frame *ready_spare(struct pv_outbox *outbox, size_t room)
{
	struct pv_own_frame *frame;

	if (outbox->spare == NULL && outbox->n_made < PV_OUTBOX_FRAMES)
		outbox->spare = &outbox->frames[outbox->n_made++];
	frame = outbox->spare;
	if (frame == NULL || frame->room >= room)
		return frame;
	free(frame->memory);
	frame->memory = malloc(room);
	frame->room = frame->memory != NULL ? room : 0;
	return frame->memory != NULL ? frame : NULL;
}

bool pv_outbox_add(struct pv_outbox *outbox, const struct pv_agent_packet *packet, size_t headroom)
{
	/* Probes can wait for the next tick, and so leave half of the frames to control packets. */
	struct pv_own_frame *frame = packet->probe && outbox->n_busy >= PV_OUTBOX_FRAMES / 2
					     ? NULL
					     : ready_spare(outbox, headroom + packet->bytes.len);

	if (frame == NULL) {
		outbox->unsent++;
		return false;
	}
	outbox->spare = frame->next;
	outbox->n_busy++;
	frame->next = NULL;
	frame->packet = *packet;
	frame->packet.bytes.data =
		memcpy(frame->memory + headroom, packet->bytes.data, packet->bytes.len);
	*(outbox->first != NULL ? &outbox->last->next : &outbox->first) = frame;
	outbox->last = frame;
	return true;
}

const struct pv_agent_packet *pv_outbox_take(struct pv_outbox *outbox, struct pv_packet *packet)
{
	struct pv_own_frame *frame = outbox->first;
	const uint16_t headroom = (uint16_t)(frame->packet.bytes.data - frame->memory);

	outbox->first = frame->next;
	*packet = (struct pv_packet){ .data = frame->memory + headroom,
				      .buffer = frame,
				      .len = (uint32_t)frame->packet.bytes.len,
				      .headroom = headroom };
	return &frame->packet;
}

void pv_outbox_lend(struct pv_outbox *outbox, struct pv_packet *packet)
{
	struct pv_own_frame *frame = packet->buffer;

	packet->buffer = NULL;
	frame->next = outbox->lent;
	outbox->lent = frame;
}

void pv_outbox_reclaim(struct pv_outbox *outbox)
{
	while (outbox->lent != NULL) {
		struct pv_own_frame *frame = outbox->lent;

		outbox->lent = frame->next;
		frame->next = outbox->spare;
		outbox->spare = frame;
		outbox->n_busy--;
	}
}
