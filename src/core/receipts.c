/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "receipts.h"
#include "region.h"

#define BUFFERS 1024U
#define MAX_PAYLOAD_LEN 1280U

struct buffer {
	const struct pv_session *session;
	uint8_t *payload;
	uint64_t opened_ns;
	uint32_t len;
};

/* Buffers are opened at the head of a ring and leave from its tail, so deadlines are in order. */
struct pv_receipts {
	struct buffer ring[BUFFERS];
	uint32_t head;
	uint32_t tail;
	uint64_t delay_ns;
	struct pv_session_counters *counters;
	uint8_t *memory;
	size_t stride;
	struct buffer *open[]; /* by session: the buffer that has room for more, if any */
};

struct pv_receipts *pv_receipts_new(const struct pv_node *node,
				    struct pv_session_counters *counters)
{
	struct pv_receipts *receipts;
	size_t headroom = node->changes ? PV_MAX_CONFIRMED_HEADER_LEN : 0;

	receipts =
		calloc(1, sizeof(*receipts) + pv_node_session_room(node) * sizeof(struct buffer *));
	if (receipts == NULL)
		return NULL;
	for (uint32_t i = 0; !node->changes && i < node->n_sessions; i++)
		headroom = PV_MAX(headroom, node->sessions[i]->header_len);
	receipts->counters = counters;
	receipts->delay_ns = node->settings.confirm_delay_ns;
	/* An odd number of cache lines spreads the buffers over all cache sets. */
	receipts->stride = PV_ROUND_UP(headroom + MAX_PAYLOAD_LEN, PV_CACHE_LINE) | PV_CACHE_LINE;
	receipts->memory = pv_region_new(BUFFERS * receipts->stride);
	if (receipts->memory == NULL) {
		free(receipts);
		return NULL;
	}
	for (size_t i = 0; i < BUFFERS; i++)
		receipts->ring[i].payload = receipts->memory + i * receipts->stride + headroom;
	return receipts;
}

void pv_receipts_free(struct pv_receipts *receipts)
{
	if (receipts == NULL)
		return;
	pv_region_free(receipts->memory, BUFFERS * receipts->stride);
	free(receipts);
}

void pv_receipts_prefetch(const struct pv_receipts *receipts, const struct pv_batch *batch)
{
	PV_FOR_EACH_BIT(i, batch->live) {
		const struct pv_session *session = batch->packet[i]->session;
		const struct buffer *buffer = receipts->open[session->index];

		if (buffer != NULL)
			pv_prefetch(buffer->payload + buffer->len,
				    sizeof(struct pv_receipt) + session->receipt_len);
	}
}

uint8_t *pv_receipts_add(struct pv_receipts *receipts, const struct pv_batch *batch, size_t i,
			 uint8_t flags)
{
	const struct pv_session *session = batch->packet[i]->session;
	struct buffer *buffer = receipts->open[session->index];
	uint32_t len = (uint32_t)sizeof(struct pv_receipt) + session->receipt_len;
	struct pv_receipt *receipt;

	if (buffer == NULL) {
		if (receipts->head - receipts->tail == BUFFERS) {
			receipts->counters[session->index].unreported++;
			return NULL;
		}
		buffer = &receipts->ring[receipts->head++ % BUFFERS];
		buffer->session = session;
		buffer->opened_ns = batch->now_ns;
		buffer->len = 0;
		receipts->open[session->index] = buffer;
	}
	buffer->len += len;
	if (buffer->len + len > PV_MIN(session->mtu, MAX_PAYLOAD_LEN))
		receipts->open[session->index] = NULL;
	receipt = (struct pv_receipt *)(buffer->payload + buffer->len - len);
	pv_put64(&receipt->stamp, batch->stamp[i]);
	receipt->flags = flags;
	return receipt->proof;
}

unsigned int pv_receipts_take(struct pv_receipts *receipts, struct pv_packet *packets,
			      uint64_t now_ns, bool flush)
{
	unsigned int n = 0;

	for (; n < PV_BURST && receipts->tail != receipts->head; n++, receipts->tail++) {
		struct buffer *buffer = &receipts->ring[receipts->tail % BUFFERS];
		struct buffer **open = &receipts->open[buffer->session->index];
		/* The next burst must find a buffer for each of its packets. */
		bool crowded = receipts->head - receipts->tail > BUFFERS - PV_BURST;

		if (*open == buffer) {
			/* The difference wraps if the clock steps back, which also makes it due. */
			if (now_ns - buffer->opened_ns < receipts->delay_ns && !crowded && !flush)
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
	return n;
}

uint64_t pv_receipts_oldest_held(const struct pv_receipts *receipts)
{
	uint64_t oldest = UINT64_MAX;

	for (uint32_t at = receipts->tail; at != receipts->head; at++)
		oldest =
			PV_MIN(oldest, pv_session_retired_in(receipts->ring[at % BUFFERS].session));
	return oldest;
}
