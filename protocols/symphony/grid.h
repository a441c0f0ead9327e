/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The grid of §IV-B, in which packets wait for the rest of their group. It has a row for each
 * group, with a place for each packet. A worker has one grid for forming groups and one for
 * reassembling them.
 *
 * An open row accepts packets, and its places count against the grid's limit. A closed row waits in
 * a queue until pv_symphony_grid_take() removes it. Only pv_symphony_grid_init() allocates memory.
 */
#pragma once

#include <sys/queue.h>

#include "core/session.h"
#include "protocols/symphony/front.h"
#include "protocols/symphony/leg.h"

/* The places that a grid has beyond its limit, for the rows that one burst can close. */
#define SYMPHONY_SPARE_PLACES ((size_t)PV_BURST * SYMPHONY_MAX_GROUP)

/* Identifies a row. The caller chooses a name that is unique within the leg. */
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

	/* Only reassembly sets these. Closing the row clears checked_in. */
	uint64_t checked_in; /* the snapshot and epoch in which a packet last passed all checks */
	size_t header_len;   /* of the packets after the first */
	struct symphony_likeness likeness;

	LIST_ENTRY(symphony_row) in_bucket;
	TAILQ_ENTRY(symphony_row) in_session;
	TAILQ_ENTRY(symphony_row) in_state; /* on the open, the closed or the free list */
	struct pv_packet packets[SYMPHONY_MAX_GROUP];
};

TAILQ_HEAD(symphony_rows, symphony_row);
LIST_HEAD(symphony_bucket, symphony_row);

/* The lists of open and of closed rows have the oldest row first. */
struct symphony_grid {
	struct symphony_rows open;
	struct symphony_rows closed;
	struct symphony_rows free;
	size_t limit;
	size_t open_places;
	size_t closed_places;
	uint64_t timeout_ns;

	/* The open rows of one session, and their places. */
	struct symphony_account {
		struct symphony_rows open;
		size_t places;
	} *accounts; /* by session */
	struct symphony_bucket *buckets;
	struct symphony_row *rows;
	size_t n_rows;
	uint64_t seed[2];
};

/*
 * Allocates a grid with @limit places for open rows, which close after @timeout_ns. A @limit of 0
 * takes no memory. Returns 0 or -ENOMEM; call pv_symphony_grid_clear() in either case.
 */
PV_MUST_CHECK int pv_symphony_grid_init(struct symphony_grid *grid, size_t limit, size_t n_sessions,
					uint64_t timeout_ns);

/* Frees the grid's memory, but neither @grid itself nor the buffers of packets still in it. */
void pv_symphony_grid_clear(struct symphony_grid *grid);

/* Prefetches what finding or opening the row with @name in the leg of @session_id reads first. */
void pv_symphony_grid_prefetch(const struct symphony_grid *grid, const void *session_id,
			       uint64_t name);

/* Returns the open row with @key, or NULL. */
struct symphony_row *pv_symphony_grid_find(const struct symphony_grid *grid,
					   struct symphony_row_key key);

/* Closes the oldest rows, of any session, until @size more places are within the limit. */
void pv_symphony_grid_make_room(struct symphony_grid *grid, unsigned int size);

/*
 * Makes room for @size more places by evicting only the oldest rows of @session. The session's
 * places, with the new ones, may not outnumber those that are free beforehand. So one session can
 * take about half of the grid, two a third each, and so on. Returns false if there is no room even
 * without its rows.
 */
PV_MUST_CHECK bool pv_symphony_grid_make_fair_room(struct symphony_grid *grid,
						   const struct pv_session *session,
						   unsigned int size);

/*
 * Opens a row of @size places, for which the caller has made room. Returns NULL if closed rows have
 * piled up because nobody takes them.
 */
struct symphony_row *pv_symphony_grid_open(struct symphony_grid *grid, struct symphony_row_key key,
					   const struct pv_session *session, unsigned int size,
					   uint64_t now_ns);

/*
 * Adds a row that is closed from the start, for a group that arrives all at once. The row does not
 * count against the limit, and cannot be found. Returns NULL if closed rows have piled up.
 */
struct symphony_row *pv_symphony_grid_add_closed(struct symphony_grid *grid,
						 struct symphony_row_key key,
						 const struct pv_session *session,
						 unsigned int size, uint64_t now_ns);

/* Moves an open row to the end of the queue of closed rows. */
void pv_symphony_grid_close(struct symphony_grid *grid, struct symphony_row *row);

/* Closes the oldest rows of @session, up to the first one of @leg. */
void pv_symphony_grid_close_older_legs(struct symphony_grid *grid, const struct pv_session *session,
				       const struct symphony_leg *leg);

/* Closes the rows that have timed out, or @all. Returns the next timeout, or UINT64_MAX. */
uint64_t pv_symphony_grid_expire(struct symphony_grid *grid, uint64_t now_ns, bool all);

/*
 * Moves the packets of the oldest closed row to the end of @batch, in the order of their places.
 * The first row sets batch->at_end. Returns the row, which is valid until another is added, or NULL
 * if no row is closed, the batch lacks room, or the row is for the node's other role.
 */
const struct symphony_row *pv_symphony_grid_take(struct symphony_grid *grid,
						 struct pv_batch *batch);

/* Returns the least pv_session_retired_in() among the rows, or UINT64_MAX if there are none. */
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
