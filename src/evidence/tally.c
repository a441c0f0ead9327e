/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps the rows of a tally side by side, and finds them by open addressing. */
#include <stdlib.h>

#include "evidence/tally.h"
#include "util/memory.h"

/* Rows that are kept free for each interval's packets that have no row of their own. */
#define SPARE_ROWS 1024U

/* Anyone can make up refused packets, which must neither crowd out the others nor fill a disk. */
#define MAX_REFUSAL_ROWS 512U

_Static_assert(sizeof(struct pv_tally_key) == 7 * sizeof(uint64_t), "a key has no padding");

struct pv_tally *pv_tally_new(uint32_t rows)
{
	struct pv_tally *tally = calloc(1, sizeof(*tally));

	if (tally == NULL)
		return NULL;
	tally->max_rows = rows + SPARE_ROWS;
	tally->index_mask = UINT32_MAX >> __builtin_clz(2 * tally->max_rows);
	tally->rows = pv_region_new(tally->max_rows * sizeof(*tally->rows));
	tally->index = pv_region_new((tally->index_mask + 1) * sizeof(*tally->index));
	pv_random(tally->seed, sizeof(tally->seed));
	if (tally->rows != NULL && tally->index != NULL)
		return tally;
	pv_tally_free(tally);
	return NULL;
}

void pv_tally_free(struct pv_tally *tally)
{
	if (tally == NULL)
		return;
	pv_region_free(tally->rows, tally->max_rows * sizeof(*tally->rows));
	pv_region_free(tally->index, (tally->index_mask + 1) * sizeof(*tally->index));
	free(tally);
}

/* Returns the place in the index that has @key, or else the free one that it takes. */
PV_INLINE uint32_t slot_of(const struct pv_tally *tally, const struct pv_tally_key *key)
{
	const uint64_t time = key->interval + ((uint64_t)key->generation << 34);
	const uint64_t path = pv_load(key->path, 8) + key->leg.words[0] + key->direction;
	const uint64_t hash =
		pv_mix(pv_mix(pv_mix(path, tally->seed) + key->leg.words[1], tally->seed) + time,
		       tally->seed);
	uint32_t slot =
		(uint32_t)(pv_mix(hash + ((uint64_t)key->from << 32 | key->to), tally->seed) >> 32);

	for (;; slot++) {
		const uint32_t row = tally->index[slot & tally->index_mask];

		if (row == 0 || memcmp(&tally->rows[row - 1].key, key, sizeof(*key)) == 0)
			return slot & tally->index_mask;
	}
}

/* Returns the row of @key. It opens one if there are fewer than @limit, or else returns NULL. */
PV_INLINE struct pv_tally_row *row_of(struct pv_tally *tally, const struct pv_tally_key *key,
				      uint32_t limit)
{
	const uint32_t slot = slot_of(tally, key);

	if (PV_UNLIKELY(tally->index[slot] == 0)) {
		if (tally->n_rows >= limit)
			return NULL;
		tally->rows[tally->n_rows] = (struct pv_tally_row){ .key = *key, .slot = slot };
		tally->index[slot] = ++tally->n_rows;
	}
	return &tally->rows[tally->index[slot] - 1];
}

/* Returns the row of @key, or NULL if there is no room for packets that are so @refused or not. */
PV_INLINE struct pv_tally_row *own_row(struct pv_tally *tally, const struct pv_tally_key *key,
				       bool refused)
{
	const uint32_t n_rows = tally->n_rows;
	const bool barred = refused && tally->n_refusal_rows >= MAX_REFUSAL_ROWS;
	struct pv_tally_row *row = row_of(tally, key, barred ? 0 : tally->max_rows - SPARE_ROWS);

	tally->n_refusal_rows += refused && tally->n_rows != n_rows;
	return row;
}

/* Counts packets that have no row of their own in the row that has only the time of @key. */
static void count_rest(struct pv_tally *tally, const struct pv_tally_key *key,
		       struct pv_volume refused, uint64_t others)
{
	const struct pv_tally_key time = { .interval = key->interval,
					   .generation = key->generation };
	struct pv_tally_row *row = row_of(tally, &time, tally->max_rows);

	if (row == NULL) {
		tally->overrun = true;
		return;
	}
	pv_volume_add(&row->volumes[PV_OUTCOME_REFUSED], refused);
	row->uncounted += others;
}

void pv_tally_count(struct pv_tally *tally, const struct pv_tally_key *key,
		    const struct pv_session *session, enum pv_outcome outcome, size_t len)
{
	const bool refused = outcome == PV_OUTCOME_REFUSED;
	struct pv_tally_row *row = own_row(tally, key, refused);

	if (PV_UNLIKELY(row == NULL)) {
		count_rest(tally, key, (struct pv_volume){ refused, refused ? len : 0 }, !refused);
		return;
	}
	pv_volume_add(&row->volumes[outcome], (struct pv_volume){ 1, len });
	if (PV_UNLIKELY(row->path.protocol == NULL && session != NULL)) {
		row->path.protocol = session->protocol;
		row->path.options = session->options;
		row->path.hops = session->hops;
		memcpy(row->path.nodes, session->nodes, sizeof(row->path.nodes));
		memcpy(row->path.name, session->name, sizeof(row->path.name));
	}
}

static uint64_t passed(const struct pv_tally_row *row)
{
	return row->volumes[PV_OUTCOME_SENT].packets + row->volumes[PV_OUTCOME_VALIDATED].packets;
}

/* Takes all rows out of the index, and leaves them in place. Returns how many there were. */
static uint32_t unlist(struct pv_tally *tally)
{
	const uint32_t n_rows = tally->n_rows;

	for (uint32_t i = 0; i < n_rows; i++)
		tally->index[tally->rows[i].slot] = 0;
	tally->n_rows = tally->n_refusal_rows = 0;
	return n_rows;
}

void pv_tally_take(struct pv_tally *tally, struct pv_tally *other)
{
	const struct pv_tally_row *end = other->rows + unlist(other);

	for (const struct pv_tally_row *from = other->rows; from < end; from++) {
		struct pv_tally_row *row = own_row(tally, &from->key, passed(from) == 0);

		if (row == NULL) {
			count_rest(tally, &from->key, from->volumes[PV_OUTCOME_REFUSED],
				   passed(from) + from->uncounted);
			continue;
		}
		for (size_t i = 0; i < PV_OUTCOMES; i++)
			pv_volume_add(&row->volumes[i], from->volumes[i]);
		row->uncounted += from->uncounted;
		row->path = from->path;
	}
	tally->overrun |= other->overrun;
	other->overrun = false;
}

uint32_t pv_tally_split(struct pv_tally *tally, uint32_t generation, uint64_t interval)
{
	const uint32_t n_rows = unlist(tally);

	for (uint32_t i = 0; i < n_rows; i++) {
		struct pv_tally_row *kept = &tally->rows[tally->n_rows];

		if (tally->rows[i].key.generation == generation &&
		    tally->rows[i].key.interval <= interval)
			continue;
		PV_SWAP(*kept, tally->rows[i]);
		kept->slot = slot_of(tally, &kept->key);
		tally->index[kept->slot] = ++tally->n_rows;
		tally->n_refusal_rows += passed(kept) == 0;
	}
	return n_rows - tally->n_rows;
}
