/* SPDX-License-Identifier: BSD-3-Clause */
/* Implements the grid: a pool of rows, a hash table of the open ones, and lists by age. */
#include <errno.h>
#include <stdlib.h>

#include "crypto/identity.h"
#include "protocols/symphony/grid.h"
#include "util/memory.h"

int pv_symphony_grid_init(struct symphony_grid *grid, size_t limit, size_t n_sessions,
			  uint64_t timeout_ns)
{
	*grid = (struct symphony_grid){ .limit = limit, .timeout_ns = timeout_ns };
	TAILQ_INIT(&grid->open);
	TAILQ_INIT(&grid->closed);
	TAILQ_INIT(&grid->free);
	if (limit == 0)
		return 0;

	/* An open row has at least two places, since a row of one closes at once. */
	grid->n_rows = limit / 2 + PV_BURST;
	grid->rows = pv_region_new(grid->n_rows * sizeof(*grid->rows));
	grid->buckets = calloc(grid->n_rows, sizeof(*grid->buckets));
	grid->accounts = calloc(n_sessions, sizeof(*grid->accounts));
	if (grid->rows == NULL || grid->buckets == NULL || grid->accounts == NULL)
		return -ENOMEM;
	for (size_t i = 0; i < grid->n_rows; i++)
		TAILQ_INSERT_TAIL(&grid->free, &grid->rows[i], in_state);
	for (size_t i = 0; i < n_sessions; i++)
		TAILQ_INIT(&grid->accounts[i].open);
	pv_random(grid->seed, sizeof(grid->seed));
	return 0;
}

void pv_symphony_grid_clear(struct symphony_grid *grid)
{
	pv_region_free(grid->rows, grid->n_rows * sizeof(*grid->rows));
	free(grid->buckets);
	free(grid->accounts);
}

/* Returns the hash bucket of a row, by a seeded hash of its leg's @session_id and its @name. */
static struct symphony_bucket *bucket_of(const struct symphony_grid *grid, const void *session_id,
					 uint64_t name)
{
	uint64_t hash = pv_mix(pv_mix(pv_load(session_id, 8), grid->seed) + name, grid->seed);

	return &grid->buckets[(hash >> 32) * grid->n_rows >> 32];
}

void pv_symphony_grid_prefetch(const struct symphony_grid *grid, const void *session_id,
			       uint64_t name)
{
	if (grid->n_rows != 0)
		__builtin_prefetch(bucket_of(grid, session_id, name), 1);
}

/*
 * Returns whether two keys name one row. Legs are compared by SessionID too, because a reload may
 * open a leg again while one of its groups is arriving.
 */
static bool same_key(struct symphony_row_key a, struct symphony_row_key b)
{
	return a.name == b.name && (a.leg == b.leg || memcmp(&a.leg->session_id, &b.leg->session_id,
							     sizeof(a.leg->session_id)) == 0);
}

struct symphony_row *pv_symphony_grid_find(const struct symphony_grid *grid,
					   struct symphony_row_key key)
{
	struct symphony_row *row =
		grid->open_places != 0 ? LIST_FIRST(bucket_of(grid, &key.leg->session_id, key.name))
				       : NULL;

	while (row != NULL && !same_key(row->key, key))
		row = LIST_NEXT(row, in_bucket);
	return row;
}

void pv_symphony_grid_make_room(struct symphony_grid *grid, unsigned int size)
{
	while (grid->open_places + size > grid->limit && !TAILQ_EMPTY(&grid->open))
		pv_symphony_grid_close(grid, TAILQ_FIRST(&grid->open));
}

bool pv_symphony_grid_make_fair_room(struct symphony_grid *grid, const struct pv_session *session,
				     unsigned int size)
{
	struct symphony_account *account = &grid->accounts[session->index];

	while (account->places + size > grid->limit - grid->open_places) {
		struct symphony_row *oldest = TAILQ_FIRST(&account->open);

		if (oldest == NULL)
			return false;
		oldest->evicted = true;
		pv_symphony_grid_close(grid, oldest);
	}
	return true;
}

/*
 * Takes a row off the free list and resets it. Returns NULL if rows or spare places have run out.
 */
PV_INLINE struct symphony_row *new_row(struct symphony_grid *grid, struct symphony_row_key key,
				       const struct pv_session *session, unsigned int size,
				       uint64_t now_ns)
{
	struct symphony_row *row = TAILQ_FIRST(&grid->free);

	if (row == NULL ||
	    grid->open_places + grid->closed_places + size > grid->limit + SYMPHONY_SPARE_PLACES)
		return NULL;
	row->key = key;
	row->session = session;
	row->opened_ns = now_ns;
	row->filled = 0;
	row->size = size;
	row->evicted = false;
	TAILQ_REMOVE(&grid->free, row, in_state);
	return row;
}

struct symphony_row *pv_symphony_grid_open(struct symphony_grid *grid, struct symphony_row_key key,
					   const struct pv_session *session, unsigned int size,
					   uint64_t now_ns)
{
	struct symphony_account *account = &grid->accounts[session->index];
	struct symphony_bucket *bucket = bucket_of(grid, &key.leg->session_id, key.name);
	struct symphony_row *row = new_row(grid, key, session, size, now_ns);

	if (row == NULL)
		return NULL;
	TAILQ_INSERT_TAIL(&grid->open, row, in_state);
	TAILQ_INSERT_TAIL(&account->open, row, in_session);
	LIST_INSERT_HEAD(bucket, row, in_bucket);
	account->places += size;
	grid->open_places += size;
	return row;
}

struct symphony_row *pv_symphony_grid_add_closed(struct symphony_grid *grid,
						 struct symphony_row_key key,
						 const struct pv_session *session,
						 unsigned int size, uint64_t now_ns)
{
	struct symphony_row *row = new_row(grid, key, session, size, now_ns);

	if (row != NULL) {
		TAILQ_INSERT_TAIL(&grid->closed, row, in_state);
		grid->closed_places += size;
	}
	return row;
}

void pv_symphony_grid_close(struct symphony_grid *grid, struct symphony_row *row)
{
	struct symphony_account *account = &grid->accounts[row->session->index];

	row->checked_in = 0;
	LIST_REMOVE(row, in_bucket);
	TAILQ_REMOVE(&account->open, row, in_session);
	TAILQ_REMOVE(&grid->open, row, in_state);
	TAILQ_INSERT_TAIL(&grid->closed, row, in_state);
	account->places -= row->size;
	grid->open_places -= row->size;
	grid->closed_places += row->size;
}

void pv_symphony_grid_close_older_legs(struct symphony_grid *grid, const struct pv_session *session,
				       const struct symphony_leg *leg)
{
	struct symphony_row *row;

	while ((row = TAILQ_FIRST(&grid->accounts[session->index].open)) != NULL &&
	       row->key.leg != leg)
		pv_symphony_grid_close(grid, row);
}

uint64_t pv_symphony_grid_expire(struct symphony_grid *grid, uint64_t now_ns, bool all)
{
	struct symphony_row *row;

	while ((row = TAILQ_FIRST(&grid->open)) != NULL) {
		const uint64_t end_ns = row->opened_ns + grid->timeout_ns;

		/* A clock that has stepped far back must not keep packets here. */
		if (!all && now_ns < end_ns && row->opened_ns < now_ns + grid->timeout_ns)
			return end_ns;
		pv_symphony_grid_close(grid, row);
	}
	return UINT64_MAX;
}

const struct symphony_row *pv_symphony_grid_take(struct symphony_grid *grid, struct pv_batch *batch)
{
	struct symphony_row *row = TAILQ_FIRST(&grid->closed);
	struct pv_packet *room = batch->room;
	size_t n = batch->n;
	bool at_end;

	if (row == NULL || n + (size_t)__builtin_popcount(row->filled) > PV_BURST)
		return NULL;
	at_end = pv_hop_position_is_end(&row->key.leg->at);
	if (n != 0 && at_end != batch->at_end)
		return NULL;
	batch->at_end = at_end;
	/* This does what pv_batch_add() does, but keeps the count in a register. */
	PV_FOR_EACH_BIT(place, row->filled) {
		room[n] = row->packets[place];
		batch->packet[n] = &room[n];
		n++;
	}
	batch->n = (unsigned int)n;
	grid->closed_places -= row->size;
	TAILQ_REMOVE(&grid->closed, row, in_state);
	TAILQ_INSERT_HEAD(&grid->free, row, in_state); /* it is the likeliest to be in the cache */
	return row;
}

uint64_t pv_symphony_grid_oldest_held(const struct symphony_grid *grid)
{
	const struct symphony_row *row;
	uint64_t oldest = UINT64_MAX;

	TAILQ_FOREACH(row, &grid->open, in_state)
		oldest = PV_MIN(oldest, pv_session_retired_in(row->session));
	TAILQ_FOREACH(row, &grid->closed, in_state)
		oldest = PV_MIN(oldest, pv_session_retired_in(row->session));
	return oldest;
}
