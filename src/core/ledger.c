/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "ledger.h"
#include "racy.h"
#include "receipts.h"
#include "region.h"

/* In a packet's mark: the packet has no outcome yet. */
#define PENDING UINT64_C(1)

/* Stamps that share a hint: about a microsecond's, and so as a rule those of one burst. */
#define HINT_SPAN 64U
/* The receipts that are looked up together, so that their cache misses overlap. */
#define STAGE_LEN 64U

#define SHARED(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define SHARE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

/*
 * A ring in the order of sending, and so of stamps. Positions count up for ever.
 *
 * A packet's mark holds both its stamp and PENDING, so one compare-and-swap settles that packet and
 * never a later one in the same slot. The worker that clears PENDING counts the packet. Other
 * workers write nothing else, and the ledger's own worker reuses a slot only once it is settled.
 */
struct pv_ledger {
	struct pv_ledger *const *all; /* by worker */
	uint64_t *marks;
	uint32_t *owners; /* the session's index */
	uint32_t *hints;  /* by time: the low bits of a position less its stamp's serial number */
	uint8_t *proofs;
	size_t proof_len;
	uint64_t mask;
	uint64_t head;
	uint64_t tail;
	uint64_t published; /* the proofs are written up to the packet with this mark */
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
	ledger->marks = pv_region_new(memory_len(ledger));
	if (ledger->marks == NULL) {
		free(ledger);
		return NULL;
	}
	ledger->owners = (uint32_t *)(ledger->marks + ledger->mask + 1);
	ledger->hints = ledger->owners + ledger->mask + 1;
	ledger->proofs = (uint8_t *)(ledger->hints + ledger->mask + 1);
	return ledger;
}

void pv_ledger_free(struct pv_ledger *ledger)
{
	if (ledger == NULL)
		return;
	pv_region_free(ledger->marks, memory_len(ledger));
	free(ledger);
}

/* All stamps of a ledger name the same worker, so PENDING takes the place of that number. */
static uint64_t pending_mark(uint64_t stamp)
{
	return (stamp - stamp % PV_MAX_WORKERS) | PENDING;
}

/*
 * Settles the packet with the pending @mark. Returns false if another worker has done so. Acquire
 * and release: a worker that settles a packet has read its proof before the slot is reused.
 */
static bool claim(struct pv_ledger *ledger, size_t at, uint64_t mark)
{
	return __atomic_compare_exchange_n(&ledger->marks[at], &mark, mark & ~PENDING, false,
					   __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

/* Returns the counters of the packet in a slot, unless it was settled already. */
static struct pv_session_counters *give_up(struct pv_ledger *ledger, size_t at)
{
	const uint64_t mark = SHARED(ledger->marks[at]);

	return (mark & PENDING) && claim(ledger, at, mark) ? &ledger->counters[ledger->owners[at]]
							   : NULL;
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
	SHARE(ledger->owners[at], session->index);
	SHARE(ledger->marks[at], pending_mark(stamp));
	SHARE(ledger->head, ledger->head + 1);
	return ledger->proofs + at * ledger->proof_len;
}

void pv_ledger_publish(struct pv_ledger *ledger)
{
	SHARE(ledger->published,
	      SHARED(ledger->marks[(ledger->head - 1) & ledger->mask]) | PENDING);
}

void pv_ledger_expire(struct pv_ledger *ledger, uint64_t now_ns)
{
	const uint64_t oldest =
		pending_mark(pv_stamp_at(pv_time_before(now_ns, ledger->timeout_ns)));
	uint64_t tail;

	for (tail = ledger->tail; tail != ledger->head; tail++) {
		size_t at = tail & ledger->mask;
		const uint64_t mark = SHARED(ledger->marks[at]);
		struct pv_session_counters *counters;

		if (!(mark & PENDING))
			continue;
		if (mark >= oldest)
			break;
		counters = give_up(ledger, at);
		if (counters != NULL)
			counters->timed_out++;
	}
	SHARE(ledger->tail, tail);
}

/* The slot of the last mark that is at most @mark, or else the tail's. */
static size_t search(const struct pv_ledger *ledger, uint64_t mark)
{
	uint64_t from = SHARED(ledger->tail);

	for (uint64_t span = SHARED(ledger->head) - from; span > 1; span -= span / 2)
		if (SHARED(ledger->marks[(from + span / 2) & ledger->mask]) <= mark)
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
	__builtin_prefetch(&sender->marks[slot], 1);
	__builtin_prefetch(&sender->owners[slot]);
	__builtin_prefetch(sender->proofs + slot * sender->proof_len);
	__builtin_prefetch(sender->proofs + slot * sender->proof_len + len - 1);
	return (struct place){ sender, slot };
}

/*
 * Settles the packet that a receipt names, and returns the proof that was expected for it, or NULL
 * if no such packet of the session is pending. A proof from another worker's ledger goes to @copy.
 */
static const uint8_t *take_proof(const struct pv_ledger *ledger, const struct pv_session *session,
				 uint64_t mark, struct place place,
				 uint8_t copy[PV_MAX_RECEIPT_LEN])
{
	struct pv_ledger *sender = place.sender;
	size_t slot = place.slot;
	const uint8_t *proof;

	if (sender == NULL || (sender != ledger && mark > SHARED(sender->published)))
		return NULL;
	if (PV_UNLIKELY(SHARED(sender->marks[slot]) != mark)) {
		slot = search(sender, mark);
		if (SHARED(sender->marks[slot]) != mark)
			return NULL;
	}
	if (SHARED(sender->owners[slot]) != session->index)
		return NULL;
	proof = sender->proofs + slot * sender->proof_len;
	/* If the sender reuses the slot meanwhile, the claim fails and the copy is not used. */
	if (sender != ledger)
		PV_RACY_READ(proof = memcpy(copy, proof, session->receipt_len));
	return claim(sender, slot, mark) ? proof : NULL;
}

static void settle(struct pv_ledger *ledger, const struct pv_session *session,
		   const struct pv_receipt *receipt, struct place place, size_t part_len)
{
	struct pv_session_counters *counters = &ledger->counters[session->index];
	uint8_t copy[PV_MAX_RECEIPT_LEN];
	const uint8_t *expected =
		take_proof(ledger, session, pending_mark(pv_get64(&receipt->stamp)), place, copy);

	if (expected != NULL)
		judge(counters, receipt, expected, session->receipt_len, part_len);
	else
		counters->unmatched++;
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
