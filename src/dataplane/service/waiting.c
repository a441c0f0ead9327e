/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps waiting packets in a hash table with chains, and in a list by age. A packet is filed under
 * the key of the first of its bytes that has yet to come back.
 */
#include <stdlib.h>
#include <sys/queue.h>

#include "crypto/identity.h"
#include "dataplane/service/waiting.h"

/*
 * A sender can give different segments or fragments one key, so a search compares only this many.
 */
#define MAX_COMPARISONS 32

#define ANY_SIDE (-1)

struct pv_waiter {
	TAILQ_ENTRY(pv_waiter) in_chain;
	TAILQ_ENTRY(pv_waiter) in_list;
	uint64_t key;
	uint64_t since_ns;
	struct pv_byte_range range;
	struct pv_packet packet;
	uint16_t returned; /* how much of the range's data has come back */
	uint8_t side;
};

TAILQ_HEAD(waiters, pv_waiter);

struct pv_waiting {
	/* Each element of @waiters is in one of these three lists. */
	struct waiters by_age;
	struct waiters ended;
	struct waiters unused;
	unsigned int count; /* in by_age */
	unsigned int max;
	uint64_t seed[2];
	struct waiters *chains; /* twice as many as waiters */
	struct pv_waiter waiters[];
};

struct pv_waiting *pv_waiting_new(unsigned int max)
{
	struct pv_waiting *table = calloc(1, sizeof(*table) + max * sizeof(table->waiters[0]));

	if (table == NULL || (table->chains = calloc(max, 2 * sizeof(*table->chains))) == NULL) {
		free(table);
		return NULL;
	}
	table->max = max;
	pv_random(table->seed, sizeof(table->seed));
	TAILQ_INIT(&table->by_age);
	TAILQ_INIT(&table->ended);
	TAILQ_INIT(&table->unused);
	for (size_t i = 0; i < 2 * (size_t)max; i++)
		TAILQ_INIT(&table->chains[i]);
	for (size_t i = 0; i < max; i++)
		TAILQ_INSERT_TAIL(&table->unused, &table->waiters[i], in_list);
	return table;
}

void pv_waiting_free(struct pv_waiting *table)
{
	if (table != NULL)
		free(table->chains);
	free(table);
}

unsigned int pv_waiting_count(const struct pv_waiting *table)
{
	return table->count;
}

static struct waiters *chain_of(const struct pv_waiting *table, uint64_t key)
{
	return &table->chains[(key >> 32) * 2 * table->max >> 32];
}

/* Returns the first waiter with @key in the chain from @waiter on, or NULL. */
static struct pv_waiter *with_key(struct pv_waiter *waiter, uint64_t key)
{
	while (waiter != NULL && waiter->key != key)
		waiter = TAILQ_NEXT(waiter, in_chain);
	return waiter;
}

static struct pv_waiter *first_with_key(const struct pv_waiting *table, uint64_t key)
{
	return with_key(TAILQ_FIRST(chain_of(table, key)), key);
}

struct pv_waiter *pv_waiting_add(struct pv_waiting *table, const struct pv_packet *packet,
				 struct pv_span payload, uint8_t side, uint64_t now_ns)
{
	const struct pv_byte_range range = pv_byte_range_of(payload);
	const uint64_t key = pv_byte_range_key(&range, range.start, range.id, table->seed);
	/* All waiters with one key have passed this test, so the first stands for the others. */
	const struct pv_waiter *equal = first_with_key(table, key);
	struct pv_waiter *waiter = TAILQ_FIRST(&table->unused);

	if (equal != NULL && (equal->side != side || equal->range.ttl != range.ttl))
		return NULL;
	TAILQ_REMOVE(&table->unused, waiter, in_list);
	*waiter = (struct pv_waiter){
		.key = key, .since_ns = now_ns, .range = range, .packet = *packet, .side = side
	};
	TAILQ_INSERT_TAIL(chain_of(table, key), waiter, in_chain);
	TAILQ_INSERT_TAIL(&table->by_age, waiter, in_list);
	table->count++;
	return waiter;
}

void pv_waiting_end(struct pv_waiting *table, struct pv_waiter *waiter, enum pv_verdict verdict)
{
	waiter->packet.verdict = (uint16_t)verdict;
	TAILQ_REMOVE(chain_of(table, waiter->key), waiter, in_chain);
	TAILQ_REMOVE(&table->by_age, waiter, in_list);
	TAILQ_INSERT_TAIL(&table->ended, waiter, in_list);
	table->count--;
}

/* Files @waiter under @key, ahead of any other packet that a sender has put there. */
static void refile(struct pv_waiting *table, struct pv_waiter *waiter, uint64_t key)
{
	TAILQ_REMOVE(chain_of(table, waiter->key), waiter, in_chain);
	waiter->key = key;
	TAILQ_INSERT_HEAD(chain_of(table, key), waiter, in_chain);
}

/*
 * Returns the waiter from @side that has the data of @back from @at on, if it is part of a datagram
 * with @id. A packet that is the same as @back comes before one that only agrees with it.
 */
static struct pv_waiter *find(const struct pv_waiting *table, const struct pv_byte_range *back,
			      size_t at, uint32_t id, int side)
{
	const uint64_t key = pv_byte_range_key(back, back->start + (uint32_t)at, id, table->seed);
	struct pv_waiter *waiter = first_with_key(table, key), *found = NULL;

	for (unsigned int i = 0; waiter != NULL && i < MAX_COMPARISONS; i++) {
		if (at == 0 && waiter->returned == 0 && pv_byte_range_is_same(&waiter->range, back))
			return waiter;
		if (found == NULL && (side == ANY_SIDE || side == waiter->side) &&
		    pv_byte_range_agrees(&waiter->range, waiter->returned, back, at))
			found = waiter;
		waiter = with_key(TAILQ_NEXT(waiter, in_chain), key);
	}
	return found;
}

/*
 * An appliance that cuts an IPv6 datagram up anew gives it another id. After the fragment @back of
 * the datagram that had @id, this files the next waiting fragment under the new one.
 */
static void follow_id(struct pv_waiting *table, const struct pv_byte_range *back, uint32_t id,
		      int side)
{
	const uint32_t end = back->start + back->data_len;
	struct pv_waiter *next =
		first_with_key(table, pv_byte_range_key(back, end, id, table->seed));

	if (next != NULL && next->side == side)
		refile(table, next, pv_byte_range_key(back, end, back->id, table->seed));
}

/* Credits the data of @back to @waiter, which has its first bytes, and to those that follow. */
static bool credit(struct pv_waiting *table, struct pv_waiter *waiter,
		   const struct pv_byte_range *back)
{
	const uint32_t id = waiter->range.id;
	const int side = waiter->side;

	for (size_t at = 0; waiter != NULL; waiter = find(table, back, at, id, side)) {
		const size_t len = PV_MIN((size_t)waiter->range.data_len - waiter->returned,
					  back->data_len - at);

		at += len;
		waiter->returned += (uint16_t)len;
		if (waiter->returned < waiter->range.data_len) {
			refile(table, waiter,
			       pv_byte_range_key(back, back->start + (uint32_t)at, back->id,
						 table->seed));
			return true;
		}
		pv_waiting_end(table, waiter, PV_FORWARD);
		if (at < back->data_len)
			continue;
		if (id != back->id && !back->last)
			follow_id(table, back, id, side);
		return true;
	}
	return false;
}

bool pv_waiting_match(struct pv_waiting *table, struct pv_span back)
{
	struct pv_byte_range range = pv_byte_range_of(back);
	struct pv_waiter *waiter = find(table, &range, 0, range.id, ANY_SIDE);

	if (waiter == NULL && pv_byte_range_as_datagram(&range))
		waiter = find(table, &range, 0, range.id, ANY_SIDE);
	return waiter != NULL && credit(table, waiter, &range);
}

void pv_waiting_expire(struct pv_waiting *table, uint64_t now_ns, uint64_t timeout_ns)
{
	struct pv_waiter *oldest;

	while ((oldest = TAILQ_FIRST(&table->by_age)) != NULL &&
	       now_ns - oldest->since_ns >= timeout_ns)
		pv_waiting_end(table, oldest, PV_DROP_SERVICE_DROPPED);
}

void pv_waiting_make_room(struct pv_waiting *table, unsigned int n)
{
	while (table->count + n > table->max)
		pv_waiting_end(table, TAILQ_FIRST(&table->by_age), PV_DROP_SERVICE_FULL);
}

unsigned int pv_waiting_take(struct pv_waiting *table, struct pv_packet packets[PV_BURST])
{
	struct pv_waiter *waiter;
	unsigned int n = 0;

	while (n < PV_BURST && (waiter = TAILQ_FIRST(&table->ended)) != NULL) {
		packets[n++] = waiter->packet;
		TAILQ_REMOVE(&table->ended, waiter, in_list);
		TAILQ_INSERT_HEAD(&table->unused, waiter, in_list);
	}
	return n;
}
