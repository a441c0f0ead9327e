/* SPDX-License-Identifier: BSD-3-Clause */
/* Collects receipts in a ring of buffers, each of which becomes one confirmation's payload. */
#include <stdlib.h>

#include "core/confirm_sender.h"
#include "util/memory.h"

#define BUFFERS 1024U
#define MAX_PAYLOAD_LEN 1280U

struct buffer {
	const struct pv_session *session;
	uint8_t *payload;
	uint64_t opened_ns;
	uint32_t len;
};

/* Buffers are opened at the head of a ring and leave from its tail, so deadlines are in order. */
struct pv_confirm_sender {
	struct buffer ring[BUFFERS];
	uint32_t head;
	uint32_t tail;
	uint64_t delay_ns;
	struct pv_session_counters *counters;
	uint8_t *memory;
	size_t stride;
	struct buffer *open[]; /* by session: the buffer that has room for more, if any */
};

struct pv_confirm_sender *pv_confirm_sender_new(const struct pv_snapshot *snapshot,
						struct pv_session_counters *counters)
{
	const size_t open_len = pv_snapshot_session_room(snapshot) * sizeof(struct buffer *);
	struct pv_confirm_sender *sender = calloc(1, sizeof(*sender) + open_len);
	size_t headroom = snapshot->live ? PV_MAX_CONFIRMED_HEADER_LEN : 0;

	if (sender == NULL)
		return NULL;
	for (uint32_t i = 0; !snapshot->live && i < snapshot->n_sessions; i++)
		headroom = PV_MAX(headroom, snapshot->sessions[i]->header_len);
	sender->counters = counters;
	sender->delay_ns = snapshot->settings.confirm_delay_ns;
	/* An odd number of cache lines spreads the buffers over all cache sets. */
	sender->stride = PV_ROUND_UP(headroom + MAX_PAYLOAD_LEN, PV_CACHE_LINE) | PV_CACHE_LINE;
	sender->memory =
		pv_region_reserve(BUFFERS * sender->stride, snapshot->settings.grows_on_demand);
	if (sender->memory == NULL) {
		free(sender);
		return NULL;
	}
	for (size_t i = 0; i < BUFFERS; i++)
		sender->ring[i].payload = sender->memory + i * sender->stride + headroom;
	return sender;
}

void pv_confirm_sender_free(struct pv_confirm_sender *sender)
{
	if (sender == NULL)
		return;
	pv_region_free(sender->memory, BUFFERS * sender->stride);
	free(sender);
}

void pv_confirm_sender_prefetch(const struct pv_confirm_sender *sender,
				const struct pv_batch *batch)
{
	PV_FOR_EACH_BIT(i, batch->live) {
		const struct pv_session *session = batch->packet[i]->session;
		const struct buffer *buffer = sender->open[session->index];

		if (buffer != NULL)
			pv_prefetch(buffer->payload + buffer->len,
				    sizeof(struct pv_receipt) + session->receipt_len);
	}
}

uint8_t *pv_confirm_sender_add(struct pv_confirm_sender *sender, const struct pv_batch *batch,
			       size_t i, uint8_t flags)
{
	const struct pv_session *session = batch->packet[i]->session;
	struct buffer *buffer = sender->open[session->index];
	uint32_t len = (uint32_t)sizeof(struct pv_receipt) + session->receipt_len;
	struct pv_receipt *receipt;

	if (buffer == NULL) {
		if (sender->head - sender->tail == BUFFERS) {
			sender->counters[session->index].unreported++;
			return NULL;
		}
		buffer = &sender->ring[sender->head++ % BUFFERS];
		buffer->session = session;
		buffer->opened_ns = batch->now_ns;
		buffer->len = 0;
		sender->open[session->index] = buffer;
	}
	buffer->len += len;
	if (buffer->len + len > PV_MIN(session->mtu, MAX_PAYLOAD_LEN))
		sender->open[session->index] = NULL;
	receipt = (struct pv_receipt *)(buffer->payload + buffer->len - len);
	pv_put64(&receipt->stamp, batch->stamp[i]);
	receipt->flags = flags;
	return receipt->proof;
}

unsigned int pv_confirm_sender_take(struct pv_confirm_sender *sender, struct pv_packet *packets,
				    uint64_t now_ns, bool flush)
{
	unsigned int n = 0;

	for (; n < PV_BURST && sender->tail != sender->head; n++, sender->tail++) {
		struct buffer *buffer = &sender->ring[sender->tail % BUFFERS];
		struct buffer **open = &sender->open[buffer->session->index];
		/* The next burst must find a buffer for each of its packets. */
		bool crowded = sender->head - sender->tail > BUFFERS - PV_BURST;

		if (*open == buffer) {
			/* The difference wraps if the clock steps back, which also makes it due. */
			if (now_ns - buffer->opened_ns < sender->delay_ns && !crowded && !flush)
				break;
			*open = NULL;
		}
		packets[n] = (struct pv_packet){
			.data = buffer->payload,
			.session = buffer->session,
			.len = buffer->len,
			.headroom = buffer->session->header_len,
			.flow = (uint16_t)buffer->session->index,
		};
	}
	/* An empty ring starts over, so that light traffic keeps to a few buffers. */
	if (n != 0 && sender->tail == sender->head)
		sender->tail = sender->head = 0;
	return n;
}

uint64_t pv_confirm_sender_due(const struct pv_confirm_sender *sender)
{
	return sender->tail != sender->head
		       ? sender->ring[sender->tail % BUFFERS].opened_ns + sender->delay_ns
		       : UINT64_MAX;
}

uint64_t pv_confirm_sender_oldest_held(const struct pv_confirm_sender *sender)
{
	uint64_t oldest = UINT64_MAX;

	for (uint32_t at = sender->tail; at != sender->head; at++)
		oldest = PV_MIN(oldest, pv_session_retired_in(sender->ring[at % BUFFERS].session));
	return oldest;
}
