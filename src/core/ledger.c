/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "ledger.h"
#include "receipts.h"
#include "region.h"

#define SETTLED UINT32_MAX

/* Stamps that share a hint: about a microsecond's, and so as a rule those of one burst. */
#define HINT_SPAN 64U
/* The receipts that are looked up together, so that their cache misses overlap. */
#define STAGE_LEN 64U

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
	uint32_t *hints;  /* by time: the low bits of a position less its stamp's serial number */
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
	return (ledger->mask + 1) * (sizeof(uint64_t) + 2 * sizeof(uint32_t) + ledger->proof_len);
}

struct pv_ledger *pv_ledger_new(const struct pv_node *node, struct pv_session_counters *counters)
{
	struct pv_ledger *ledger = calloc(1, sizeof(*ledger));

	if (ledger == NULL)
		return NULL;
	ledger->proof_len = node->changes ? PV_MAX_RECEIPT_LEN : 0;
	for (uint32_t i = 0; !node->changes && i < node->n_sessions; i++)
		ledger->proof_len = PV_MAX(ledger->proof_len, node->sessions[i]->receipt_len);
	while (ledger->mask + 1 < node->settings.confirm_store)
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
	ledger->hints = ledger->owners + ledger->mask + 1;
	ledger->proofs = (uint8_t *)(ledger->hints + ledger->mask + 1);
	memset(ledger->owners, 0xff, (ledger->mask + 1) * sizeof(*ledger->owners)); /* SETTLED */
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

	/* Acquire: a worker that has settled it must have read its proof before that is replaced.
	 */
	if (owner != SETTLED)
		owner = __atomic_exchange_n(&ledger->owners[at], SETTLED, __ATOMIC_ACQUIRE);
	return owner != SETTLED ? &ledger->counters[owner] : NULL;
}

/* It goes up by one from packet to packet of a burst, as positions do. */
static uint64_t serial_of(uint64_t stamp)
{
	return stamp / PV_MAX_WORKERS;
}

static uint32_t *hint_for(const struct pv_ledger *ledger, uint64_t stamp)
{
	return &ledger->hints[serial_of(stamp) / HINT_SPAN & ledger->mask];
}

/* The slot of the packet with @stamp, unless a later burst has taken its hint. */
static size_t likely_slot(const struct pv_ledger *ledger, uint64_t stamp)
{
	return (serial_of(stamp) + SHARED(*hint_for(ledger, stamp))) & ledger->mask;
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
	SHARE(*hint_for(ledger, stamp), (uint32_t)(ledger->head - serial_of(stamp)));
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

/* The slot of the last stamp that is at most @stamp, or else the tail's. */
static size_t search(const struct pv_ledger *ledger, uint64_t stamp)
{
	uint64_t from = SHARED(ledger->tail);

	for (uint64_t span = SHARED(ledger->head) - from; span > 1; span -= span / 2)
		if (SHARED(ledger->stamps[(from + span / 2) & ledger->mask]) <= stamp)
			from += span / 2;
	return from & ledger->mask;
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

/* Where a receipt's packet is expected. */
struct place {
	struct pv_ledger *sender; /* NULL if its stamp names no worker */
	size_t slot;
};

static struct place look_ahead(const struct pv_ledger *ledger, const struct pv_receipt *receipt,
			       size_t len)
{
	const uint64_t stamp = pv_get64(&receipt->stamp);
	struct pv_ledger *sender = SHARED(ledger->all[stamp % PV_MAX_WORKERS]);
	size_t slot;

	if (sender == NULL)
		return (struct place){ NULL, 0 };
	slot = likely_slot(sender, stamp);
	__builtin_prefetch(&sender->stamps[slot]);
	__builtin_prefetch(&sender->owners[slot], 1);
	__builtin_prefetch(sender->proofs + slot * sender->proof_len);
	__builtin_prefetch(sender->proofs + slot * sender->proof_len + len - 1);
	return (struct place){ sender, slot };
}

static void settle(struct pv_ledger *ledger, const struct pv_session *session,
		   const struct pv_receipt *receipt, struct place place, size_t part_len)
{
	struct pv_session_counters *counters = &ledger->counters[session->index];
	const uint64_t stamp = pv_get64(&receipt->stamp);
	struct pv_ledger *sender = place.sender;
	size_t slot = place.slot;

	if (sender != NULL && PV_UNLIKELY(SHARED(sender->stamps[slot]) != stamp))
		slot = search(sender, stamp);
	if (sender == NULL || SHARED(sender->owners[slot]) != session->index ||
	    SHARED(sender->stamps[slot]) != stamp) {
		counters->unmatched++;
	} else if (sender != ledger) {
		settle_there(sender, slot, counters, receipt, session->receipt_len, part_len);
	} else {
		SHARE(ledger->owners[slot], SETTLED);
		judge(counters, receipt, ledger->proofs + slot * ledger->proof_len,
		      session->receipt_len, part_len);
	}
}

enum pv_verdict pv_ledger_settle(struct pv_ledger *ledger, const struct pv_packet *payload,
				 size_t part_len)
{
	const struct pv_session *session = payload->session;
	const size_t stride = sizeof(struct pv_receipt) + session->receipt_len;
	const uint8_t *next = payload->data;

	if (payload->len == 0 || payload->len % stride != 0)
		return PV_DROP_BAD_FEEDBACK;
	for (size_t at = 0; at < payload->len; at += stride)
		if (((const struct pv_receipt *)(next + at))->flags & ~PV_RECEIPT_FAILED)
			return PV_DROP_BAD_FEEDBACK;

	for (size_t left = payload->len / stride, n; left != 0; left -= n) {
		struct place places[STAGE_LEN];

		n = PV_MIN(left, STAGE_LEN);
		for (size_t i = 0; i < n; i++)
			places[i] = look_ahead(ledger, (const void *)(next + i * stride),
					       session->receipt_len);
		for (size_t i = 0; i < n; i++, next += stride)
			settle(ledger, session, (const void *)next, places[i], part_len);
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
