/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "ledger.h"
#include "receipts.h"
#include "region.h"

#define SETTLED UINT32_MAX

/* A ring in the order of sending, and so of stamps. Positions count up for ever. */
struct pv_ledger {
	uint64_t *stamps;
	uint32_t *owners; /* the session's index, or SETTLED */
	uint8_t *proofs;
	size_t proof_len;
	uint64_t mask;
	uint64_t head;
	uint64_t tail;
	uint64_t timeout_ns;
	struct pv_session_counters *counters;
};

static size_t memory_len(const struct pv_ledger *ledger)
{
	return (ledger->mask + 1) * (sizeof(uint64_t) + sizeof(uint32_t) + ledger->proof_len);
}

struct pv_ledger *pv_ledger_new(const struct pv_node *node, struct pv_session_counters *counters)
{
	struct pv_ledger *ledger = calloc(1, sizeof(*ledger));

	if (ledger == NULL)
		return NULL;
	for (uint32_t i = 0; i < node->n_sessions; i++)
		ledger->proof_len = PV_MAX(ledger->proof_len, node->sessions[i]->receipt_len);
	while (ledger->mask + 1 < node->settings.store_packets)
		ledger->mask = ledger->mask << 1 | 1;
	ledger->timeout_ns = node->settings.confirm_timeout_ns;
	ledger->counters = counters;
	ledger->stamps = pv_region_new(memory_len(ledger));
	if (ledger->stamps == NULL) {
		free(ledger);
		return NULL;
	}
	ledger->owners = (uint32_t *)(ledger->stamps + ledger->mask + 1);
	ledger->proofs = (uint8_t *)(ledger->owners + ledger->mask + 1);
	return ledger;
}

void pv_ledger_free(struct pv_ledger *ledger)
{
	if (ledger == NULL)
		return;
	pv_region_free(ledger->stamps, memory_len(ledger));
	free(ledger);
}

uint8_t *pv_ledger_add(struct pv_ledger *ledger, const struct pv_session *session, uint64_t stamp)
{
	size_t at = ledger->head & ledger->mask;

	if (ledger->head - ledger->tail > ledger->mask) {
		if (ledger->owners[at] != SETTLED)
			ledger->counters[ledger->owners[at]].evicted++;
		ledger->tail++;
	}
	ledger->head++;
	ledger->stamps[at] = stamp;
	ledger->owners[at] = session->index;
	return ledger->proofs + at * ledger->proof_len;
}

void pv_ledger_expire(struct pv_ledger *ledger, uint64_t now_ns)
{
	uint64_t oldest = pv_stamp_at(pv_time_before(now_ns, ledger->timeout_ns));

	for (; ledger->tail != ledger->head; ledger->tail++) {
		size_t at = ledger->tail & ledger->mask;

		if (ledger->owners[at] == SETTLED)
			continue;
		if (ledger->stamps[at] >= oldest)
			break;
		ledger->counters[ledger->owners[at]].timed_out++;
	}
}

/*
 * The last position whose stamp is at most @stamp, or the tail. The ring is not empty. Receipts
 * mostly come in the order of sending, so the search gallops forward from the one before, at @from.
 */
static uint64_t search(const struct pv_ledger *ledger, uint64_t from, uint64_t stamp)
{
	const uint64_t *stamps = ledger->stamps;
	uint64_t mask = ledger->mask, span = 2;

	if (stamps[from & mask] > stamp)
		from = ledger->tail;
	while (from + span < ledger->head && stamps[(from + span) & mask] <= stamp) {
		from += span;
		span *= 16;
	}
	for (span = PV_MIN(span, ledger->head - from); span > 1; span -= span / 2)
		from += stamps[(from + span / 2) & mask] <= stamp ? span / 2 : 0;
	return from;
}

/* In constant time, as the expected proofs are secret until their routers write them. */
static bool proofs_differ(const uint8_t *a, const uint8_t *b, size_t len)
{
	uint64_t diff = 0;
	size_t at = 0;

	for (; at + 8 <= len; at += 8)
		diff |= pv_load(a + at, 8) ^ pv_load(b + at, 8);
	for (; at < len; at++)
		diff |= a[at] ^ b[at];
	return diff != 0;
}

static void judge(struct pv_session_counters *counters, const struct pv_receipt *receipt,
		  const uint8_t *expected, size_t len, size_t part_len)
{
	if (!proofs_differ(receipt->proof, expected, len) &&
	    !(receipt->flags & PV_RECEIPT_FAILED)) {
		counters->confirmed++;
		return;
	}
	counters->mismatched++;
	for (size_t at = 0; part_len != 0 && at < len; at += part_len)
		counters->by_hop[at / part_len] +=
			proofs_differ(receipt->proof + at, expected + at, part_len);
}

enum pv_verdict pv_ledger_settle(struct pv_ledger *ledger, const struct pv_packet *payload,
				 size_t part_len)
{
	const struct pv_session *session = payload->session;
	struct pv_session_counters *counters = &ledger->counters[session->index];
	size_t stride = sizeof(struct pv_receipt) + session->receipt_len;
	uint64_t position = ledger->tail;

	if (payload->len == 0 || payload->len % stride != 0)
		return PV_DROP_BAD_FEEDBACK;
	for (size_t at = 0; at < payload->len; at += stride)
		if (((const struct pv_receipt *)(payload->data + at))->flags & ~PV_RECEIPT_FAILED)
			return PV_DROP_BAD_FEEDBACK;

	for (size_t at = 0; at < payload->len; at += stride) {
		const struct pv_receipt *receipt = (const struct pv_receipt *)(payload->data + at);
		uint64_t stamp = pv_get64(&receipt->stamp);
		size_t slot;

		if (ledger->tail != ledger->head)
			position = search(ledger, position, stamp);
		slot = position & ledger->mask;
		if (position == ledger->head || ledger->stamps[slot] != stamp ||
		    ledger->owners[slot] != session->index) {
			counters->unmatched++;
			continue;
		}
		ledger->owners[slot] = SETTLED;
		judge(counters, receipt, ledger->proofs + slot * ledger->proof_len,
		      session->receipt_len, part_len);
	}
	return PV_CONSUMED;
}

void pv_ledger_settle_batch(struct pv_ledger *ledger, struct pv_batch *batch, size_t part_len)
{
	PV_FOR_EACH_BIT(i, batch->live) {
		struct pv_packet *packet = batch->packet[i];

		pv_packet_pull(packet, packet->session->header_len);
		packet->verdict = pv_ledger_settle(ledger, packet, part_len);
	}
}
