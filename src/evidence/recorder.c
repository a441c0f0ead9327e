/* SPDX-License-Identifier: BSD-3-Clause */
/* Decides where each record ends, and which counts go into it. */
#include "evidence/recorder.h"

/* A worker's tally has this many rows beside two for each session. The recorder's has more. */
#define BASE_ROWS 4096U
#define RECORDER_FACTOR 4U

uint32_t pv_recorder_worker_rows(const struct pv_config *config)
{
	return BASE_ROWS + 2 * (uint32_t)config->settings.max_sessions;
}

int pv_recorder_init(struct pv_recorder *recorder, const struct pv_config *config,
		     const struct pv_identity *identity, struct pv_error *error)
{
	*recorder = (struct pv_recorder){ .journal = pv_journal_open(config, identity, error) };
	if (recorder->journal == NULL)
		return -EIO;
	recorder->tally = pv_tally_new(RECORDER_FACTOR * pv_recorder_worker_rows(config));
	return recorder->tally != NULL ? 0 : pv_fail_memory(error);
}

void pv_recorder_clear(struct pv_recorder *recorder)
{
	for (struct pv_generation *next; recorder->generation != NULL;
	     recorder->generation = next) {
		next = recorder->generation->next;
		pv_generation_free(recorder->generation);
	}
	pv_tally_free(recorder->tally);
	pv_journal_close(recorder->journal);
}

static struct pv_generation *next_of(const struct pv_generation *generation)
{
	return __atomic_load_n(&generation->next, __ATOMIC_ACQUIRE);
}

/* Returns where the next record ends, and sets @ends_generation if a reload ends it. */
static uint64_t end_of_record(const struct pv_recorder *recorder, bool *ends_generation)
{
	const struct pv_generation *generation = recorder->generation, *next = next_of(generation);
	const uint64_t end_ms =
		(recorder->from_ms / generation->interval_ms + 1) * generation->interval_ms;

	*ends_generation = next != NULL && next->from_ms <= end_ms;
	return *ends_generation ? PV_MAX(next->from_ms, recorder->from_ms) : end_ms;
}

uint64_t pv_recorder_due_ms(const struct pv_recorder *recorder)
{
	bool ends_generation;
	const uint64_t end_ms = end_of_record(recorder, &ends_generation);

	return end_ms + (ends_generation ? 0 : recorder->generation->grace_ms);
}

/* Writes the record up to @head's to_ms. With @all, it takes the counts of later intervals too. */
static void write_record(struct pv_recorder *recorder, struct pv_record_head head, bool all)
{
	const struct pv_generation *generation = recorder->generation;
	const uint64_t interval = recorder->from_ms / generation->interval_ms;
	struct pv_tally *tally = recorder->tally;
	struct pv_record_counts counts = { .generation = generation };

	counts.n_rows = pv_tally_split(tally, generation->number, all ? UINT64_MAX : interval);
	counts.rows = tally->rows + tally->n_rows;
	head.from_ms = recorder->from_ms;
	head.gap = recorder->gap;
	for (const struct pv_tally_row *row = counts.rows; row < counts.rows + counts.n_rows;
	     row++) {
		head.uncounted += row->uncounted;
		if (row->key.interval < interval)
			head.late += row->volumes[PV_OUTCOME_VALIDATED].packets;
	}
	recorder->from_ms = head.to_ms;
	if (tally->overrun) {
		recorder->gap = PV_GAP_OVERRUN;
		recorder->lost++;
		pv_error_set(&recorder->failure,
			     "the records are so far behind that the workers could not count");
	} else if (pv_journal_append(recorder->journal, &head, &counts, &recorder->failure) < 0) {
		recorder->lost++;
	} else {
		recorder->gap = PV_GAP_NONE;
		recorder->written_ms = head.to_ms;
		recorder->failure.message[0] = '\0';
	}
}

/* Writes the next record if it ends by @now_ms and has all its counts. Returns whether it has. */
static bool write_next(struct pv_recorder *recorder, uint64_t now_ms)
{
	struct pv_generation *generation = recorder->generation;
	bool ends_generation;
	const uint64_t end_ms = end_of_record(recorder, &ends_generation);

	if (end_ms > now_ms || (ends_generation && recorder->gathered == generation->number))
		return false;
	write_record(recorder, (struct pv_record_head){ .to_ms = end_ms }, ends_generation);
	if (ends_generation) {
		recorder->generation = next_of(generation);
		pv_generation_free(generation);
	}
	return true;
}

/* Writes the records up to @now_ms, without waiting for packets that are in flight. */
static void flush(struct pv_recorder *recorder, uint64_t now_ms, bool last)
{
	while (write_next(recorder, now_ms))
		;
	write_record(
		recorder,
		(struct pv_record_head){ .to_ms = PV_MAX(now_ms, recorder->from_ms), .last = last },
		true);
	recorder->tally->overrun = false;
}

void pv_recorder_write(struct pv_recorder *recorder, uint64_t now_ms)
{
	/* No record up to now can be complete, so they all give way to one gap. */
	if (recorder->tally->overrun)
		flush(recorder, now_ms, false);
	while (pv_recorder_due_ms(recorder) <= now_ms && write_next(recorder, now_ms))
		;
}

void pv_recorder_step(struct pv_recorder *recorder, uint64_t before_ms, uint64_t now_ms)
{
	flush(recorder, before_ms, false);
	recorder->from_ms = now_ms;
	recorder->gap = PV_GAP_CLOCK_STEP;
	for (struct pv_generation *generation = recorder->generation; generation != NULL;
	     generation = next_of(generation))
		generation->from_ms = now_ms;
}

void pv_recorder_stop(struct pv_recorder *recorder, uint64_t now_ms)
{
	flush(recorder, now_ms, true);
}
