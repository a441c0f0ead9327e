/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The session table uses linear probing under a secret seed, and deletes by shifting entries back.
 */
#include <stdlib.h>

#include "core/session_table.h"

#define FIRST_CAPACITY 64

static uint64_t scope_of(const struct pv_protocol *protocol, uint64_t epoch)
{
	return epoch << 8 | protocol->id;
}

/* Returns the index at which the search for a key begins. */
static size_t home(const struct pv_session_table *table, const struct pv_leg_key *key,
		   uint64_t scope)
{
	uint64_t hash = pv_mix(pv_load(key->bytes, 8), table->seed) + pv_load(key->bytes + 8, 8);

	return pv_mix(hash + (scope << 16), table->seed) >> 32 & (table->capacity - 1);
}

/* Returns the first entry from index @at on that has this key or is empty. */
PV_INLINE struct pv_session_entry *probe_from(const struct pv_session_table *table, size_t at,
					      const struct pv_leg_key *key, uint64_t scope)
{
	for (;; at++) {
		struct pv_session_entry *entry = &table->entries[at & (table->capacity - 1)];

		if (entry->session == NULL ||
		    (entry->scope == scope && memcmp(&entry->key, key, sizeof(*key)) == 0))
			return entry;
	}
}

static struct pv_session_entry *probe(const struct pv_session_table *table,
				      const struct pv_leg_key *key, uint64_t scope)
{
	return probe_from(table, home(table, key, scope), key, scope);
}

/* Returns the entry that holds @leg, or else the first empty one past other legs with its key. */
static struct pv_session_entry *place_of(const struct pv_session_table *table,
					 const struct pv_session_entry *leg)
{
	struct pv_session_entry *entry = probe(table, &leg->key, leg->scope);

	while (entry->session != NULL && (entry->session != leg->session || entry->leg != leg->leg))
		entry = probe_from(table, (size_t)(entry - table->entries) + 1, &leg->key,
				   leg->scope);
	return entry;
}

static int grow(struct pv_session_table *table)
{
	struct pv_session_table bigger = {
		.capacity = PV_MAX(2 * table->capacity, FIRST_CAPACITY),
		.count = table->count,
	};

	bigger.entries = calloc(bigger.capacity, sizeof(*bigger.entries));
	if (bigger.entries == NULL)
		return -ENOMEM;
	pv_random(bigger.seed, sizeof(bigger.seed));
	for (size_t i = 0; i < table->capacity; i++) {
		const struct pv_session_entry *entry = &table->entries[i];

		if (entry->session != NULL)
			*place_of(&bigger, entry) = *entry;
	}
	free(table->entries);
	*table = bigger;
	return 0;
}

/* Makes the entry for leg @i of @session. Returns false if that leg has no key. */
static bool describe_leg(const struct pv_session *session, size_t i, struct pv_session_entry *entry)
{
	const struct pv_session_leg *leg = &session->legs[i / 2][i % 2];
	const uint64_t scope = scope_of(session->protocol, session->first_epoch + i / 2);

	*entry = (struct pv_session_entry){ leg->key, scope, session, leg->state };
	return !sodium_is_zero(leg->key.bytes, sizeof(leg->key));
}

int pv_session_table_add(struct pv_session_table *table, const struct pv_session *session)
{
	int ret = 0;

	for (size_t i = 0; i < 2 * (size_t)session->n_epochs; i++) {
		struct pv_session_entry leg, *entry;

		if (!describe_leg(session, i, &leg))
			continue;
		if (2 * table->count >= table->capacity && grow(table) < 0)
			return -ENOMEM;
		entry = probe(table, &leg.key, leg.scope);
		if (entry->session != NULL) {
			ret = -EEXIST;
			entry = place_of(table, &leg);
		}
		table->count += entry->session == NULL;
		*entry = leg;
	}
	return ret;
}

/* Empties an entry, and moves back those later ones whose searches would now end at the gap. */
static void remove_entry(struct pv_session_table *table, size_t gap)
{
	const size_t mask = table->capacity - 1;

	for (size_t at = (gap + 1) & mask; table->entries[at].session != NULL;
	     at = (at + 1) & mask) {
		const struct pv_session_entry *entry = &table->entries[at];

		if (((at - home(table, &entry->key, entry->scope)) & mask) >= ((at - gap) & mask)) {
			table->entries[gap] = *entry;
			gap = at;
		}
	}
	table->entries[gap] = (struct pv_session_entry){ .session = NULL };
	table->count--;
}

void pv_session_table_remove(struct pv_session_table *table, const struct pv_session *session)
{
	for (size_t i = 0; table->count != 0 && i < 2 * (size_t)session->n_epochs; i++) {
		struct pv_session_entry leg;
		const struct pv_session_entry *entry =
			describe_leg(session, i, &leg) ? place_of(table, &leg) : NULL;

		if (entry != NULL && entry->session != NULL)
			remove_entry(table, (size_t)(entry - table->entries));
	}
}

PV_INLINE void prefetch_entry(const struct pv_session_entry *entry)
{
	__builtin_prefetch(entry);
	__builtin_prefetch(entry + 1); /* it may straddle two lines, or be another's */
}

/*
 * Gives packet @i the entry's session and leg, and prefetches both. Returns false if it is empty.
 */
PV_INLINE bool take_entry(const struct pv_session_entry *entry, struct pv_batch *batch, size_t i)
{
	batch->packet[i]->session = entry->session;
	batch->leg[i] = entry->leg;
	__builtin_prefetch(entry->session);
	__builtin_prefetch(entry->leg);
	return entry->session != NULL;
}

void pv_session_table_find_all(const struct pv_session_table *table, struct pv_batch *batch,
			       size_t key_offset)
{
	const uint64_t scope = scope_of(batch->protocol, batch->epoch);
	const uint32_t live = batch->live;
	size_t homes[PV_BURST];

	if (table->count == 0) {
		PV_FOR_EACH_BIT(i, live)
			pv_batch_decide(batch, i, PV_DROP_UNKNOWN_SESSION);
		return;
	}
	PV_FOR_EACH_BIT(i, live) {
		homes[i] = home(table, (const void *)(batch->packet[i]->data + key_offset), scope);
		prefetch_entry(&table->entries[homes[i]]);
	}
	PV_FOR_EACH_BIT(i, live) {
		const void *key = batch->packet[i]->data + key_offset;

		if (!take_entry(probe_from(table, homes[i], key, scope), batch, i))
			pv_batch_decide(batch, i, PV_DROP_UNKNOWN_SESSION);
	}
}

bool pv_session_table_find(const struct pv_session_table *table, const struct pv_leg_key *key,
			   struct pv_batch *batch, size_t i)
{
	return table->count != 0 &&
	       take_entry(probe(table, key, scope_of(batch->protocol, batch->epoch)), batch, i);
}

void pv_session_table_prefetch(const struct pv_session_table *table, const struct pv_leg_key *key,
			       const struct pv_batch *batch)
{
	if (table->count != 0)
		prefetch_entry(
			&table->entries[home(table, key, scope_of(batch->protocol, batch->epoch))]);
}

void pv_session_table_clear(struct pv_session_table *table)
{
	free(table->entries);
	*table = (struct pv_session_table){ 0 };
}
