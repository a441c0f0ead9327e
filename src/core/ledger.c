/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "ledger.h"
#include "receipts.h"
#include "region.h"

#define SETTLED UINT32_MAX

#define SHARED(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define SHARE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

/*
 * A ring in the order of sending, and so of stamps. Positions count up for ever. Other workers
 * write nothing but SETTLED, and whoever writes that first counts the packet.
 */
struct pv_ledger {
	struct pv_ledger *const *all; /* by worker */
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
	ledger->proof_len = node->changes ? PV_MAX_RECEIPT_LEN : 0;
	for (uint32_t i = 0; !node->changes && i < node->n_sessions; i++)
		ledger->proof_len = PV_MAX(ledger->proof_len, node->sessions[i]->receipt_len);
	while (ledger->mask + 1 < node->settings.store_packets)
		ledger->mask = ledger->mask << 1 | 1;
	ledger->timeout_ns = node->settings.confirm_timeout_ns;
	ledger->counters = counters;
	ledger->all = node->ledgers;
	ledger->stamps = pv_region_new(memory_len(ledger));
	if (ledger->stamps == NULL) {
		free(ledger);
		return NULL;
	}
	ledger->owners = (uint32_t *)(ledger->stamps + ledger->mask + 1);
	ledger->proofs = (uint8_t *)(ledger->owners + ledger->mask + 1);
	ledger->owners[0] = SETTLED; /* a search in an empty ring ends there */
	return ledger;
}

void pv_ledger_free(struct pv_ledger *ledger)
{
	if (ledger == NULL)
		return;
	pv_region_free(ledger->stamps, memory_len(ledger));
	free(ledger);
}

/* Returns the counters of the packet in a slot, unless it was settled already. */
static struct pv_session_counters *give_up(struct pv_ledger *ledger, size_t at)
{
	uint32_t owner = SHARED(ledger->owners[at]);

	if (owner != SETTLED)
		owner = __atomic_exchange_n(&ledger->owners[at], SETTLED, __ATOMIC_RELAXED);
	return owner != SETTLED ? &ledger->counters[owner] : NULL;
}

uint8_t *pv_ledger_add(struct pv_ledger *ledger, const struct pv_session *session, uint64_t stamp)
{
	size_t at = ledger->head & ledger->mask;

	if (ledger->head - ledger->tail > ledger->mask) {
		struct pv_session_counters *counters = give_up(ledger, at);

		if (counters != NULL)
			counters->evicted++;
		SHARE(ledger->tail, ledger->tail + 1);
	}
	SHARE(ledger->stamps[at], stamp);
	SHARE(ledger->owners[at], session->index);
	SHARE(ledger->head, ledger->head + 1);
	return ledger->proofs + at * ledger->proof_len;
}

void pv_ledger_expire(struct pv_ledger *ledger, uint64_t now_ns)
{
	uint64_t oldest = pv_stamp_at(pv_time_before(now_ns, ledger->timeout_ns)), tail;

	for (tail = ledger->tail; tail != ledger->head; tail++) {
		size_t at = tail & ledger->mask;
		struct pv_session_counters *counters;

		if (SHARED(ledger->owners[at]) != SETTLED && ledger->stamps[at] >= oldest)
			break;
		counters = give_up(ledger, at);
		if (counters != NULL)
			counters->timed_out++;
	}
	SHARE(ledger->tail, tail);
}

/*
 * The last position whose stamp is at most @stamp, or else the tail. Receipts mostly come in the
 * order of sending, so the search gallops forward from the one before, at @from.
 */
static uint64_t search(const struct pv_ledger *ledger, uint64_t from, uint64_t stamp)
{
	const uint64_t tail = SHARED(ledger->tail), head = SHARED(ledger->head),
		       mask = ledger->mask;
	const uint64_t *stamps = ledger->stamps;
	uint64_t span = 2;

	if (from < tail || from >= head || SHARED(stamps[from & mask]) > stamp)
		from = tail;
	while (from + span < head && SHARED(stamps[(from + span) & mask]) <= stamp) {
		from += span;
		span *= 16;
	}
	for (span = PV_MIN(span, head - from); span > 1; span -= span / 2)
		from += SHARED(stamps[(from + span / 2) & mask]) <= stamp ? span / 2 : 0;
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

/* Settles a receipt in another worker's ledger, which may fill the slot anew at any moment. */
static void settle_there(struct pv_ledger *ledger, size_t slot,
			 struct pv_session_counters *counters, const struct pv_receipt *receipt,
			 size_t len, size_t part_len)
{
	uint8_t expected[PV_MAX_RECEIPT_LEN];
	uint32_t owner;

	memcpy(expected, ledger->proofs + slot * ledger->proof_len, len);
	owner = __atomic_exchange_n(&ledger->owners[slot], SETTLED, __ATOMIC_ACQ_REL);
	if (owner != SETTLED && SHARED(ledger->stamps[slot]) == pv_get64(&receipt->stamp)) {
		judge(counters, receipt, expected, len, part_len);
		return;
	}
	counters->unmatched++;
	counters->evicted += owner != SETTLED;
}

enum pv_verdict pv_ledger_settle(struct pv_ledger *ledger, const struct pv_packet *payload,
				 size_t part_len)
{
	const struct pv_session *session = payload->session;
	struct pv_session_counters *counters = &ledger->counters[session->index];
	size_t stride = sizeof(struct pv_receipt) + session->receipt_len;
	uint64_t position = 0;

	if (payload->len == 0 || payload->len % stride != 0)
		return PV_DROP_BAD_FEEDBACK;
	for (size_t at = 0; at < payload->len; at += stride)
		if (((const struct pv_receipt *)(payload->data + at))->flags & ~PV_RECEIPT_FAILED)
			return PV_DROP_BAD_FEEDBACK;

	for (size_t at = 0; at < payload->len; at += stride) {
		const struct pv_receipt *receipt = (const struct pv_receipt *)(payload->data + at);
		uint64_t stamp = pv_get64(&receipt->stamp);
		struct pv_ledger *sender = SHARED(ledger->all[stamp % PV_MAX_WORKERS]);
		size_t slot = 0;

		if (sender != NULL) {
			position = search(sender, position, stamp);
			slot = position & sender->mask;
		}
		if (sender == NULL || SHARED(sender->owners[slot]) != session->index ||
		    SHARED(sender->stamps[slot]) != stamp) {
			counters->unmatched++;
		} else if (sender != ledger) {
			settle_there(sender, slot, counters, receipt, session->receipt_len,
				     part_len);
		} else {
			SHARE(ledger->owners[slot], SETTLED);
			judge(counters, receipt, ledger->proofs + slot * ledger->proof_len,
			      session->receipt_len, part_len);
		}
	}
	return PV_CONSUMED;
}

void pv_ledger_settle_batch(struct pv_ledger *ledger, struct pv_batch *batch, size_t part_len)
{
	PV_FOR_EACH_BIT(i, batch->live) {
		struct pv_packet payload = *batch->packet[i];

		pv_packet_pull(&payload, payload.session->header_len);
		batch->packet[i]->verdict = pv_ledger_settle(ledger, &payload, part_len);
	}
}
