/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The hash table that finds the leg of an arriving packet. Set-up fills it; workers only read it.
 */
#pragma once

#include "core/session.h"

/* A set of session indexes, each listed once. */
struct pv_index_set {
	uint32_t *indexes;
	uint32_t count;
};

struct pv_session_entry {
	struct pv_leg_key key;
	uint64_t scope; /* the epoch and the protocol */
	const struct pv_session *session;
	const void *leg;
};

/* Open addressing, at most half full. All zeros is an empty table. */
struct pv_session_table {
	struct pv_session_entry *entries;
	size_t capacity;
	size_t count;
	uint64_t seed[2];
};

/*
 * Adds the legs of @session that have keys, or returns -ENOMEM. It returns -EEXIST if another leg
 * has one of the keys. All legs are then in the table, and packets find only one of the two.
 */
PV_MUST_CHECK int pv_session_table_add(struct pv_session_table *table,
				       const struct pv_session *session);

/* Removes those legs of @session that are in the table. */
void pv_session_table_remove(struct pv_session_table *table, const struct pv_session *session);

/*
 * Sets the session and the leg of each live packet, or drops it as PV_DROP_UNKNOWN_SESSION. The
 * caller has checked that each packet holds a key at @key_offset. The cache misses of the packets
 * overlap, and their sessions and the starts of their legs are prefetched.
 */
void pv_session_table_find_all(const struct pv_session_table *table, struct pv_batch *batch,
			       size_t key_offset);

/* Sets the session and the leg of packet @i by @key, or returns false. It gives no verdict. */
PV_MUST_CHECK bool pv_session_table_find(const struct pv_session_table *table,
					 const struct pv_leg_key *key, struct pv_batch *batch,
					 size_t i);

/* Prefetches the entry for @key, for a pv_session_table_find() in a later stage. */
void pv_session_table_prefetch(const struct pv_session_table *table, const struct pv_leg_key *key,
			       const struct pv_batch *batch);

void pv_session_table_clear(struct pv_session_table *table);
