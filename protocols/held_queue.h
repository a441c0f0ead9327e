/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A first-in, first-out queue of the packets that a protocol holds (PV_HELD) until its poll() hands
 * them back. One worker owns a queue, and a zeroed queue is empty.
 */
#pragma once

#include "core/batch.h"

#define PV_HELD_CAPACITY 256U

struct pv_held_queue {
	struct pv_held {
		struct pv_packet packet;
		const void *leg;
	} entries[PV_HELD_CAPACITY];
	uint32_t first; /* modulo the capacity, the index of the oldest entry */
	uint32_t len;
};

/* Returns the entry that has @i older ones before it. */
#define PV_HELD_AT(queue, i) (&(queue)->entries[((queue)->first + (i)) % PV_HELD_CAPACITY])

/* Appends a copy of @packet's descriptor. Returns its verdict: PV_HELD or PV_DROP_QUEUE_FULL. */
PV_INLINE enum pv_verdict pv_held_push(struct pv_held_queue *queue, const struct pv_packet *packet,
				       const void *leg)
{
	if (queue->len == PV_HELD_CAPACITY)
		return PV_DROP_QUEUE_FULL;
	*PV_HELD_AT(queue, queue->len) = (struct pv_held){ *packet, leg };
	queue->len++;
	return PV_HELD;
}

/* Moves the oldest packet, with its leg, to the end of @batch. The queue must not be empty. */
PV_INLINE void pv_held_pop(struct pv_held_queue *queue, struct pv_batch *batch)
{
	batch->leg[batch->n] = PV_HELD_AT(queue, 0)->leg;
	pv_batch_add(batch, &PV_HELD_AT(queue, 0)->packet);
	queue->first++;
	queue->len--;
}
