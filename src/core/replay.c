/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The replay filter: a circle of lock-free hash tables, each for one slice of time.
 *
 * A duplicate has the stamp of its original, so the stamp can choose where to look. Time is cut
 * into slices, each with a hash table of fingerprints, and the tables are reused in a circle that
 * is longer than the window of current stamps. A look-up reads one cache line as a rule.
 *
 * The first line that a packet tries lies in a stretch of the table that moves along with the
 * stamp, so packets of one moment share pages and cache lines. If that line is full, as after a
 * burst, the next ones may be anywhere in the table.
 *
 * Nothing leaves a table during its slice. Two workers with copies of one packet therefore walk
 * the same slots in the same order and meet at the first free one, where one compare-and-swap
 * wins and the loser finds its own fingerprint.
 *
 * Clearing a table would stall a worker for milliseconds. Instead each slot also holds the lap in
 * which it was written, and slots of other laps are free.
 *
 * A worker can stall for so long that its table moves on to a later lap, whose entries would look
 * free to it. So between reading a slot and replacing it, a worker checks that the table is still
 * in its lap. Slots are written with release and read with acquire, so whoever has read an entry of
 * a later lap also sees the table's later state.
 *
 * Even the probes of an idle node would in time touch every page. So a filter whose memory comes on
 * demand also has a small table for each slice, which holds the first line that a packet tries.
 * Once such a line has been full, later slices do without. The table's state says which kind its
 * slice is, so all workers agree on it.
 */
#include <stdlib.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "core/replay.h"
#include "util/memory.h"

#define SLICE_SHIFT 29 /* of a stamp: an eighth of a second */
#define SLICES_PER_S (1U << (32 - SLICE_SHIFT))
/* One for a window that straddles slices, and one for workers whose clocks differ. */
#define SPARE_SLICES 2

#define LINE_SLOTS 16U
#define MAX_PROBES 16U
#define STRETCH_LINES 1024U

#define LAP_BITS 7
#define LAP_MASK ((1U << LAP_BITS) - 1)
#define LAPS LAP_MASK /* they run from 1; a slot that holds 0 is free in every lap */
#define SWEEP_PARTS 42U
#define SWEEP_AGE 32U
#define SLACK_LINES 63U

/* A table's state is slice << STATE_SHIFT | lap, with STARTS_SMALL if the small table is in use. */
#define STARTS_SMALL (1U << LAP_BITS)
#define STATE_SHIFT (LAP_BITS + 1)
#define SMALL_SHARE 64U

/* Two sweeps pass an old slot before its lap comes round, since a stalled worker abandons one. */
_Static_assert(SWEEP_AGE + 2 * (SWEEP_PARTS + LAPS % SWEEP_PARTS) < LAPS, "sweeps outrun the laps");

struct line {
	alignas(PV_CACHE_LINE) uint32_t slot[LINE_SLOTS]; /* fingerprint << LAP_BITS | lap */
};

struct pv_replay {
	struct line *lines;
	size_t table_lines;
	size_t stretch_lines;
	size_t n_tables;
	uint64_t seed[2];
	struct line *small; /* the small tables, or NULL */
	size_t small_lines;
	size_t outgrown_by; /* 0, or 1 + the index of the first small table to overflow */
	size_t populated;   /* the steps of pv_region_populate() */
	uint64_t state[];   /* of each table */
};

/* A table during one slice. */
struct table {
	struct line *lines; /* NULL if it has moved on to a later slice */
	const uint64_t *state;
	uint64_t opened; /* what the state holds during this slice */
};

PV_INLINE uint32_t lap_of(const struct table *table)
{
	return table->opened & LAP_MASK;
}

/* Returns whether another worker has reused the table for a later slice. */
PV_INLINE bool has_moved_on(const struct table *table)
{
	return PV_UNLIKELY(__atomic_load_n(table->state, __ATOMIC_RELAXED) != table->opened);
}

PV_INLINE bool replace(uint32_t *slot, uint32_t seen, uint32_t entry)
{
	return __atomic_compare_exchange_n(slot, &seen, entry, false, __ATOMIC_ACQ_REL,
					   __ATOMIC_RELAXED);
}

static size_t count_tables(const struct pv_timing *timing)
{
	uint64_t window_ns = timing->lifetime_ns + 2 * timing->skew_ns;

	return PV_ROUND_UP(window_ns * SLICES_PER_S, PV_NS_PER_S) / PV_NS_PER_S + SPARE_SLICES;
}

/* Sizes a table to be two thirds full at @rate, with slack for the variance of small tables. */
static size_t count_lines(uint64_t rate)
{
	return rate / SLICES_PER_S * 3 / 2 / LINE_SLOTS + SLACK_LINES;
}

size_t pv_replay_memory_len(const struct pv_timing *timing, uint64_t rate)
{
	return count_tables(timing) * count_lines(rate) * sizeof(struct line);
}

struct pv_replay *pv_replay_new(const struct pv_timing *timing, uint64_t rate,
				const uint64_t seed[2], bool on_demand)
{
	size_t n_tables = count_tables(timing);
	struct pv_replay *replay = calloc(1, sizeof(*replay) + n_tables * sizeof(replay->state[0]));

	if (replay == NULL)
		return NULL;
	replay->n_tables = n_tables;
	replay->table_lines = count_lines(rate);
	replay->stretch_lines = PV_MIN(replay->table_lines, STRETCH_LINES);
	memcpy(replay->seed, seed, sizeof(replay->seed));
	replay->lines = pv_region_reserve(pv_replay_memory_len(timing, rate), on_demand);
	/*
	 * The fuller a line is, the likelier is a false match. So a small table has no fewer lines
	 * than a stretch, and a filter whose own tables are hardly longer does without.
	 */
	if (on_demand && replay->table_lines > (size_t)4 * STRETCH_LINES) {
		replay->small_lines = PV_MAX(replay->table_lines / SMALL_SHARE, STRETCH_LINES);
		replay->small = pv_region_new(n_tables * replay->small_lines * sizeof(struct line));
	}
	if (replay->lines == NULL || (replay->small == NULL && replay->small_lines != 0)) {
		pv_replay_free(replay);
		return NULL;
	}
	return replay;
}

void pv_replay_free(struct pv_replay *replay)
{
	if (replay == NULL)
		return;
	pv_region_free(replay->lines, replay->n_tables * replay->table_lines * sizeof(struct line));
	pv_region_free(replay->small, replay->n_tables * replay->small_lines * sizeof(struct line));
	free(replay);
}

void pv_replay_populate(struct pv_replay *replay)
{
	const size_t outgrown_by = __atomic_load_n(&replay->outgrown_by, __ATOMIC_RELAXED);
	const size_t table_len = replay->table_lines * sizeof(struct line);

	/* The workers are in that table already, so begin with the next. */
	if (outgrown_by != 0)
		pv_region_populate(replay->lines, replay->n_tables * table_len,
				   outgrown_by * table_len, &replay->populated);
}

static struct line *small_table(const struct pv_replay *replay, const struct table *table)
{
	return replay->small + (size_t)(table->state - replay->state) * replay->small_lines;
}

/* Notes that a line of the small table of @table is full. */
static void outgrow(struct pv_replay *replay, const struct table *table)
{
	if (__atomic_load_n(&replay->outgrown_by, __ATOMIC_RELAXED) == 0)
		__atomic_store_n(&replay->outgrown_by, table->state - replay->state + 1,
				 __ATOMIC_RELAXED);
}

/*
 * Frees the old slots in one part of a table, at the start of a lap. Lap numbers repeat, and would
 * otherwise make slots valid again that nothing has overwritten.
 */
static void sweep(struct table table, struct line *lines, size_t n_lines)
{
	const uint32_t now = lap_of(&table);
	const size_t part = now % SWEEP_PARTS;
	struct line *line = lines + n_lines * part / SWEEP_PARTS;
	struct line *end = lines + n_lines * (part + 1) / SWEEP_PARTS;

	for (; line < end; line++) {
		for (uint32_t *slot = line->slot; slot < line->slot + LINE_SLOTS; slot++) {
			uint32_t seen = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
			uint32_t lap = seen & LAP_MASK;
			uint32_t age = now - lap + (lap > now ? LAPS : 0);

			if (age < SWEEP_AGE || seen == 0)
				continue;
			if (has_moved_on(&table))
				return;
			replace(slot, seen, 0);
		}
	}
}

/* Returns the table for @slice, and starts a new lap in it if it still holds an earlier slice. */
static struct table open_table(struct pv_replay *replay, uint64_t slice)
{
	size_t index = slice % replay->n_tables;
	struct table table = { .lines = replay->lines + index * replay->table_lines,
			       .state = &replay->state[index] };
	uint64_t state = __atomic_load_n(table.state, __ATOMIC_RELAXED);

	while (state >> STATE_SHIFT < slice || state == 0) {
		const bool small = replay->small != NULL &&
				   __atomic_load_n(&replay->outgrown_by, __ATOMIC_RELAXED) == 0;

		table.opened = slice << STATE_SHIFT | (small ? STARTS_SMALL : 0) |
			       ((state & LAP_MASK) % LAPS + 1);
		if (__atomic_compare_exchange_n(&replay->state[index], &state, table.opened, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
			if (small)
				sweep(table, small_table(replay, &table), replay->small_lines);
			else
				sweep(table, table.lines, replay->table_lines);
			return table;
		}
	}
	table.opened = state;
	if (state >> STATE_SHIFT != slice)
		table.lines = NULL;
	return table;
}

/* Returns the index of the first slot that is free or holds @entry, or an earlier index. */
PV_INLINE unsigned int skip_others(const struct line *line, uint32_t entry)
{
/* ThreadSanitizer does not know that a vector load reads each slot whole. */
#if defined(__SSE2__) && !defined(__SANITIZE_THREAD__)
	const __m128i want = _mm_set1_epi32((int)entry), zero = _mm_setzero_si128();
	__m128i other[LINE_SLOTS / 4];

	for (size_t i = 0; i < PV_COUNT(other); i++) {
		__m128i diff = _mm_load_si128((const __m128i *)line->slot + i) ^ want;
		__m128i same_lap = _mm_cmpeq_epi32(_mm_slli_epi32(diff, 32 - LAP_BITS), zero);

		other[i] = _mm_andnot_si128(_mm_cmpeq_epi32(diff, zero), same_lap);
	}
	return (unsigned int)__builtin_ctz(~_mm_movemask_epi8(_mm_packs_epi16(
		_mm_packs_epi32(other[0], other[1]), _mm_packs_epi32(other[2], other[3]))));
#else
	(void)line;
	(void)entry;
	return 0;
#endif
}

/* Returns PV_FORWARD if @entry is new and now recorded. */
PV_INLINE enum pv_verdict record_in_line(const struct table *table, struct line *line,
					 uint32_t entry)
{
	for (unsigned int i = skip_others(line, entry); i < LINE_SLOTS;) {
		const uint32_t seen = __atomic_load_n(&line->slot[i], __ATOMIC_ACQUIRE);

		if (seen == entry)
			return PV_DROP_REPLAYED;
		if (((seen ^ entry) & LAP_MASK) == 0)
			i++;
		else if (has_moved_on(table))
			return PV_DROP_TOO_OLD;
		/* During a stall just here, a copy may have taken the slot and been swept away. */
		else if (replace(&line->slot[i], seen, entry))
			return has_moved_on(table) ? PV_DROP_TOO_OLD : PV_FORWARD;
	}
	return PV_DROP_REPLAY_FULL;
}

/*
 * Returns the line that a packet tries first, in the stretch of the table that its stamp selects.
 */
PV_INLINE struct line *first_line_for(const struct pv_replay *replay, struct line *lines,
				      uint64_t stamp, uint64_t hash)
{
	const uint64_t within = stamp % (UINT64_C(1) << SLICE_SHIFT);
	const size_t at = (within * replay->table_lines >> SLICE_SHIFT) +
			  ((hash >> 32) * replay->stretch_lines >> 32);

	return lines + (at < replay->table_lines ? at : at - replay->table_lines);
}

PV_INLINE struct line *line_for(const struct pv_replay *replay, struct line *lines, uint64_t hash)
{
	return lines + ((hash >> 32) * replay->table_lines >> 32);
}

void pv_replay_prefetch(const struct pv_replay *replay, uint64_t stamp, uint64_t identity)
{
	struct line *lines =
		replay->lines + (stamp >> SLICE_SHIFT) % replay->n_tables * replay->table_lines;

	__builtin_prefetch(first_line_for(replay, lines, stamp, pv_mix(identity, replay->seed)), 1);
}

/* Where one packet's search stands. */
struct search {
	struct table table;
	struct line *line;
	uint64_t hash;
	uint32_t entry;
};

void pv_replay_filter(struct pv_replay *replay, struct pv_batch *batch)
{
	struct search searches[PV_BURST];
	struct table table = { 0 };
	uint64_t slice = UINT64_MAX;
	uint32_t searching;

	PV_FOR_EACH_BIT(i, batch->live) {
		uint64_t hash = pv_mix(batch->identity[i], replay->seed);
		struct search *search = &searches[i];

		if (PV_UNLIKELY(batch->stamp[i] >> SLICE_SHIFT != slice)) {
			slice = batch->stamp[i] >> SLICE_SHIFT;
			table = open_table(replay, slice);
		}
		/* The clock has stepped back, to stamps that the filter has already forgotten. */
		if (PV_UNLIKELY(table.lines == NULL)) {
			pv_batch_decide(batch, i, PV_DROP_TOO_OLD);
			continue;
		}
		*search = (struct search){
			.table = table,
			.line = first_line_for(replay, table.lines, batch->stamp[i], hash),
			.hash = hash,
			.entry = ((uint32_t)hash & ~LAP_MASK) | lap_of(&table),
		};
		if (PV_UNLIKELY(table.opened & STARTS_SMALL))
			search->line = small_table(replay, &table) +
				       ((hash >> 32) * replay->small_lines >> 32);
		__builtin_prefetch(search->line, 1);
	}

	/* A search whose line is full waits for the next round, while another line is fetched. */
	searching = batch->live;
	for (unsigned int probe = 1; searching != 0; probe++) {
		uint32_t again = 0;

		PV_FOR_EACH_BIT(i, searching) {
			struct search *search = &searches[i];
			enum pv_verdict verdict =
				record_in_line(&search->table, search->line, search->entry);

			if (verdict == PV_DROP_REPLAY_FULL && probe < MAX_PROBES) {
				search->hash = pv_mix(search->hash, replay->seed);
				search->line = line_for(replay, search->table.lines, search->hash);
				/* The stretch spreads the page faults over the whole slice. */
				if (PV_UNLIKELY(search->table.opened & STARTS_SMALL) &&
				    probe == 1) {
					outgrow(replay, &search->table);
					search->line =
						first_line_for(replay, search->table.lines,
							       batch->stamp[i], search->hash);
				}
				__builtin_prefetch(search->line, 1);
				again |= UINT32_C(1) << i;
			} else if (PV_UNLIKELY(verdict != PV_FORWARD)) {
				pv_batch_decide(batch, i, verdict);
			}
		}
		searching = again;
	}
}

uint64_t pv_replay_horizon(const struct pv_replay *replay)
{
	uint64_t state = 0;

	for (size_t i = 0; i < replay->n_tables; i++) {
		const uint64_t own = __atomic_load_n(&replay->state[i], __ATOMIC_RELAXED);

		state = PV_MAX(state, own);
	}
	return state != 0 ? ((state >> STATE_SHIFT) + 1) << SLICE_SHIFT : 0;
}
