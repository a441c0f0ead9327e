/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The grid of §IV-B: a row for each group that is coming together, with a place for each packet.
 * It serves both to form groups and to reassemble them. One worker owns it.
 *
 * A row is open until it is closed, and then waits its turn to be taken. Its places count against
 * the grid's limit while it is open. Nothing is allocated after the start.
 */
#pragma once

#include <sys/queue.h>

#include "core/session.h"
#include "protocols/symphony/leg.h"
#include "protocols/symphony/wire.h"

/* Beyond the limit: the places of the rows that one burst can close. */
#define SYMPHONY_SPARE_PLACES ((size_t)PV_BURST * SYMPHONY_MAX_GROUP)

/* What tells rows apart. */
struct symphony_row_key {
	const struct symphony_leg *leg;
	uint64_t name;
};

struct symphony_row {
	struct symphony_row_key key;
	const struct pv_session *session;
	uint64_t opened_ns;
	uint32_t filled; /* a bit for each place */
	unsigned int size;
	bool evicted;

	LIST_ENTRY(symphony_row) in_bucket;
	TAILQ_ENTRY(symphony_row) in_session;
	TAILQ_ENTRY(symphony_row) in_state; /* on the open, the closed or the free list */
	struct pv_packet packets[SYMPHONY_MAX_GROUP];
};

TAILQ_HEAD(symphony_rows, symphony_row);
LIST_HEAD(symphony_bucket, symphony_row);

/* Lists of open and of closed rows have the oldest first. */
struct symphony_grid {
	struct symphony_rows open;
	struct symphony_rows closed;
	struct symphony_rows free;
	size_t limit;
	size_t open_places;
	size_t closed_places;
	uint64_t timeout_ns;

	struct symphony_account {
		struct symphony_rows open;
		size_t places;
	} *accounts; /* by session */
	struct symphony_bucket *buckets;
	struct symphony_row *rows;
	size_t n_rows;
	uint64_t seed[2];
};

/* Returns -ENOMEM on failure. A @limit of 0 takes no memory. Clear the grid in any case. */
PV_MUST_CHECK int pv_symphony_grid_init(struct symphony_grid *grid, size_t limit, size_t n_sessions,
					uint64_t timeout_ns);
void pv_symphony_grid_clear(struct symphony_grid *grid);

/* The open row with @key, or NULL. */
struct symphony_row *pv_symphony_grid_find(const struct symphony_grid *grid,
					   struct symphony_row_key key);

/* Closes the oldest rows, whoever's they are, until @size more places are within the limit. */
void pv_symphony_grid_make_room(struct symphony_grid *grid, unsigned int size);

/*
 * The same, but it evicts only rows of @session, and leaves the others as many free places as
 * @session has taken. Returns false if there is no room even then.
 */
PV_MUST_CHECK bool pv_symphony_grid_make_fair_room(struct symphony_grid *grid,
						   const struct pv_session *session,
						   unsigned int size);

/* Call it when there is room. It returns NULL if closed rows have been left to pile up. */
struct symphony_row *pv_symphony_grid_open(struct symphony_grid *grid, struct symphony_row_key key,
					   const struct pv_session *session, unsigned int size,
					   uint64_t now_ns);

/* For a group that comes all at once. It needs no room, and is never found. */
struct symphony_row *pv_symphony_grid_add_closed(struct symphony_grid *grid,
						 struct symphony_row_key key,
						 const struct pv_session *session,
						 unsigned int size, uint64_t now_ns);

void pv_symphony_grid_close(struct symphony_grid *grid, struct symphony_row *row);

/* Closes the oldest rows of @session, up to the first one of @leg. */
void pv_symphony_grid_close_older_legs(struct symphony_grid *grid, const struct pv_session *session,
				       const struct symphony_leg *leg);

/* Closes the rows whose time is up, or @all. Returns when the next one's is, or UINT64_MAX. */
uint64_t pv_symphony_grid_expire(struct symphony_grid *grid, uint64_t now_ns, bool all);

/*
 * Moves the packets of the oldest closed row to the end of @batch, in the order of their places.
 * Returns the row, which lasts until the next is opened, or NULL if there is none or no room.
 */
const struct symphony_row *pv_symphony_grid_take(struct symphony_grid *grid,
						 struct pv_batch *batch);

/* As a protocol's oldest_held. */
uint64_t pv_symphony_grid_oldest_held(const struct symphony_grid *grid);

/* Keeps a copy of @packet in an empty place. */
PV_INLINE void symphony_row_put(struct symphony_row *row, unsigned int place,
				const struct pv_packet *packet)
{
	row->packets[place] = *packet;
	row->packets[place].session = row->session;
	row->filled |= UINT32_C(1) << place;
}

PV_INLINE bool symphony_row_is_full(const struct symphony_row *row)
{
	return row->filled == pv_first_bits(row->size);
}
