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
	for (uint32_t i = 0; i < node->n_sessions; i++)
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

/* Takes the packet with @stamp out of a slot. Returns false if it is not there. */
static bool claim(struct pv_ledger *ledger, bool own, size_t slot, uint64_t stamp, uint32_t session)
{
	if (SHARED(ledger->owners[slot]) != session || SHARED(ledger->stamps[slot]) != stamp)
		return false;
	if (own)
		SHARE(ledger->owners[slot], SETTLED);
	return own ||
	       __atomic_exchange_n(&ledger->owners[slot], SETTLED, __ATOMIC_RELAXED) != SETTLED;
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

		if (sender != NULL)
			position = search(sender, position, stamp);
		if (sender != NULL &&
		    claim(sender, sender == ledger, position & sender->mask, stamp, session->index))
			judge(counters, receipt,
			      sender->proofs + (position & sender->mask) * sender->proof_len,
			      session->receipt_len, part_len);
		else
			counters->unmatched++;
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
