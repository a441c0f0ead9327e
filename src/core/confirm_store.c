/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps sent packets in a lock-free ring, and finds each by the stamp in its receipt. */
#include <stdlib.h>

#include "core/confirm_sender.h"
#include "core/confirm_store.h"
#include "util/memory.h"
#include "util/racy.h"

/* In a packet's mark: the packet has no outcome yet. */
#define PENDING UINT64_C(1)

/* Stamps that share a hint: about a microsecond's, and so as a rule those of one burst. */
#define HINT_SPAN 64U
/* The receipts that are looked up together, so that their cache misses overlap. */
#define STAGE_LEN 64U
/* A store whose memory comes on demand takes all of it once this part has been used. */
#define POPULATE_SHARE 64U

#define SHARED(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define SHARE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

/*
 * A ring in the order of sending, and so of stamps. The positions head and tail never wrap.
 *
 * A packet's mark holds both its stamp and PENDING, so one compare-and-swap claims that packet and
 * never a later one in the same slot. The worker that clears PENDING counts the packet. Other
 * workers write nothing else, and the store's own worker reuses a slot only once it is claimed.
 */
struct pv_confirm_store {
	struct pv_confirm_store *const *all; /* by worker */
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
	bool on_demand;
	size_t populated; /* the steps of pv_region_populate() */
};

static size_t memory_len(const struct pv_confirm_store *store)
{
	return (store->mask + 1) * (sizeof(uint64_t) + 2 * sizeof(uint32_t) + store->proof_len);
}

size_t pv_confirm_store_live_memory_len(uint64_t packets)
{
	struct pv_confirm_store store = { .proof_len = PV_MAX_RECEIPT_LEN };

	while (store.mask + 1 < packets)
		store.mask = store.mask << 1 | 1;
	return memory_len(&store);
}

struct pv_confirm_store *pv_confirm_store_new(const struct pv_snapshot *snapshot,
					      struct pv_confirm_store *const all[PV_MAX_WORKERS],
					      struct pv_session_counters *counters)
{
	struct pv_confirm_store *store = calloc(1, sizeof(*store));

	if (store == NULL)
		return NULL;
	store->proof_len = snapshot->live ? PV_MAX_RECEIPT_LEN : 0;
	for (uint32_t i = 0; !snapshot->live && i < snapshot->n_sessions; i++)
		store->proof_len = PV_MAX(store->proof_len, snapshot->sessions[i]->receipt_len);
	while (store->mask + 1 < snapshot->settings.confirm_store)
		store->mask = store->mask << 1 | 1;
	store->timeout_ns = snapshot->settings.confirm_timeout_ns;
	store->counters = counters;
	store->all = all;
	store->on_demand = snapshot->settings.grows_with_load;
	store->marks = pv_region_reserve(memory_len(store), store->on_demand);
	if (store->marks == NULL) {
		free(store);
		return NULL;
	}
	store->owners = (uint32_t *)(store->marks + store->mask + 1);
	store->hints = store->owners + store->mask + 1;
	store->proofs = (uint8_t *)(store->hints + store->mask + 1);
	return store;
}

void pv_confirm_store_free(struct pv_confirm_store *store)
{
	if (store == NULL)
		return;
	pv_region_free(store->marks, memory_len(store));
	free(store);
}

bool pv_confirm_store_populate(struct pv_confirm_store *store)
{
	return store->on_demand && SHARED(store->head) > store->mask / POPULATE_SHARE &&
	       pv_region_populate(store->marks, memory_len(store), 0, &store->populated);
}

/*
 * Returns the mark for @stamp. PENDING replaces the worker's number, which a store's stamps share.
 */
static uint64_t pending_mark(uint64_t stamp)
{
	return (stamp - stamp % PV_MAX_WORKERS) | PENDING;
}

/*
 * Clears PENDING in slot @at if that holds @mark. Returns false if another worker was first. The
 * ordering ensures that the worker which claims a packet has read its proof before the slot is
 * reused.
 */
static bool claim(struct pv_confirm_store *store, size_t at, uint64_t mark)
{
	return __atomic_compare_exchange_n(&store->marks[at], &mark, mark & ~PENDING, false,
					   __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

/*
 * Claims the packet in slot @at, and returns its session's counters, or NULL if it has an outcome.
 */
static struct pv_session_counters *abandon(struct pv_confirm_store *store, size_t at)
{
	const uint64_t mark = SHARED(store->marks[at]);

	return (mark & PENDING) && claim(store, at, mark) ? &store->counters[store->owners[at]]
							  : NULL;
}

/* Returns a number that goes up by one from packet to packet of a burst, as positions do. */
static uint64_t serial_of(uint64_t stamp)
{
	return stamp / PV_MAX_WORKERS;
}

static uint32_t *hint_for(const struct pv_confirm_store *store, uint64_t stamp)
{
	return &store->hints[serial_of(stamp) / HINT_SPAN & store->mask];
}

/* Returns the slot of the packet with @stamp, unless a later burst has overwritten its hint. */
static size_t likely_slot(const struct pv_confirm_store *store, uint64_t stamp)
{
	return (serial_of(stamp) + SHARED(*hint_for(store, stamp))) & store->mask;
}

uint8_t *pv_confirm_store_add(struct pv_confirm_store *store, const struct pv_session *session,
			      uint64_t stamp)
{
	size_t at = store->head & store->mask;

	if (store->head - store->tail > store->mask) {
		struct pv_session_counters *counters = abandon(store, at);

		if (counters != NULL)
			counters->evicted++;
		SHARE(store->tail, store->tail + 1);
	}
	SHARE(*hint_for(store, stamp), (uint32_t)(store->head - serial_of(stamp)));
	SHARE(store->owners[at], session->index);
	SHARE(store->marks[at], pending_mark(stamp));
	SHARE(store->head, store->head + 1);
	__builtin_prefetch(store->proofs + ((at + PV_BURST) & store->mask) * store->proof_len, 1);
	return store->proofs + at * store->proof_len;
}

void pv_confirm_store_publish(struct pv_confirm_store *store)
{
	SHARE(store->published, SHARED(store->marks[(store->head - 1) & store->mask]) | PENDING);
}

void pv_confirm_store_expire(struct pv_confirm_store *store, uint64_t now_ns)
{
	const uint64_t oldest =
		pending_mark(pv_stamp_at(pv_time_before(now_ns, store->timeout_ns)));
	uint64_t tail;

	for (tail = store->tail; tail != store->head; tail++) {
		size_t at = tail & store->mask;
		const uint64_t mark = SHARED(store->marks[at]);
		struct pv_session_counters *counters;

		if (!(mark & PENDING))
			continue;
		if (mark >= oldest)
			break;
		counters = abandon(store, at);
		if (counters != NULL)
			counters->timed_out++;
	}
	SHARE(store->tail, tail);
}

/* Returns the slot of the last mark that is at most @mark, or else the tail's, by binary search. */
static size_t search(const struct pv_confirm_store *store, uint64_t mark)
{
	uint64_t from = SHARED(store->tail);

	for (uint64_t span = SHARED(store->head) - from; span > 1; span -= span / 2)
		if (SHARED(store->marks[(from + span / 2) & store->mask]) <= mark)
			from += span / 2;
	return from & store->mask;
}

/*
 * Compares in constant time, since the expected proofs are secret until their routers write them.
 */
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

/* Where a receipt's packet is expected. */
struct place {
	struct pv_confirm_store *origin; /* NULL if its stamp names no worker */
	size_t slot;
};

/* Returns where the packet of @receipt probably is, and prefetches that slot. */
static struct place prefetch_place(const struct pv_confirm_store *store,
				   const struct pv_receipt *receipt, size_t len)
{
	const uint64_t stamp = pv_get64(&receipt->stamp);
	struct pv_confirm_store *origin = SHARED(store->all[stamp % PV_MAX_WORKERS]);
	size_t slot;

	if (origin == NULL)
		return (struct place){ NULL, 0 };
	slot = likely_slot(origin, stamp);
	__builtin_prefetch(&origin->marks[slot], 1);
	__builtin_prefetch(&origin->owners[slot]);
	__builtin_prefetch(origin->proofs + slot * origin->proof_len);
	__builtin_prefetch(origin->proofs + slot * origin->proof_len + len - 1);
	return (struct place){ origin, slot };
}

/*
 * Claims the packet with @mark, and returns the proof that was expected for it, or NULL if no such
 * packet of @session is pending. A proof from another worker's store is copied to @copy.
 */
static const uint8_t *take_proof(const struct pv_confirm_store *store,
				 const struct pv_session *session, uint64_t mark,
				 struct place place, uint8_t copy[PV_MAX_RECEIPT_LEN])
{
	struct pv_confirm_store *origin = place.origin;
	size_t slot = place.slot;
	const uint8_t *proof;

	if (origin == NULL || (origin != store && mark > SHARED(origin->published)))
		return NULL;
	if (PV_UNLIKELY(SHARED(origin->marks[slot]) != mark)) {
		slot = search(origin, mark);
		if (SHARED(origin->marks[slot]) != mark)
			return NULL;
	}
	if (SHARED(origin->owners[slot]) != session->index)
		return NULL;
	proof = origin->proofs + slot * origin->proof_len;
	/* If the sender reuses the slot meanwhile, the claim fails and the copy is not used. */
	if (origin != store)
		PV_RACY_READ(proof = memcpy(copy, proof, session->receipt_len));
	return claim(origin, slot, mark) ? proof : NULL;
}

/* Compares one receipt with the expected proof, and counts the outcome. */
static void match_receipt(struct pv_confirm_store *store, const struct pv_session *session,
			  const struct pv_receipt *receipt, struct place place, size_t part_len)
{
	struct pv_session_counters *counters = &store->counters[session->index];
	const size_t len = session->receipt_len;
	uint8_t copy[PV_MAX_RECEIPT_LEN];
	const uint8_t *expected =
		take_proof(store, session, pending_mark(pv_get64(&receipt->stamp)), place, copy);

	if (expected == NULL) {
		counters->unmatched++;
	} else if (!proofs_differ(receipt->proof, expected, len) &&
		   !(receipt->flags & PV_RECEIPT_FAILED)) {
		counters->confirmed++;
	} else {
		counters->mismatched++;
		for (size_t at = 0; part_len != 0 && at < len; at += part_len)
			counters->by_hop[at / part_len] +=
				proofs_differ(receipt->proof + at, expected + at, part_len);
	}
}

enum pv_verdict pv_confirm_store_match(struct pv_confirm_store *store,
				       const struct pv_packet *payload, size_t part_len)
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
			places[i] = prefetch_place(store, (const void *)(next + i * stride),
						   session->receipt_len);
		for (size_t i = 0; i < n; i++, next += stride)
			match_receipt(store, session, (const void *)next, places[i], part_len);
	}
	return PV_CONSUMED;
}

void pv_confirm_store_match_batch(struct pv_confirm_store *store, struct pv_batch *batch,
				  size_t part_len)
{
	PV_FOR_EACH_BIT(i, batch->live) {
		struct pv_packet payload = *batch->packet[i];

		pv_packet_pull(&payload, payload.session->header_len);
		batch->packet[i]->verdict = pv_confirm_store_match(store, &payload, part_len);
	}
}
