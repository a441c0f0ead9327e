/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The recorder gathers the workers' tallies, and turns them into one record for each interval. A
 * reload, a step of the clock and the node's stop each end a record early. It reads no clock, and
 * one thread owns it.
 */
#pragma once

#include "evidence/journal.h"

struct pv_recorder {
	struct pv_journal *journal;
	struct pv_tally *tally; /* takes the workers' counts until their records are written */
	struct pv_generation *generation; /* that of the next record, followed by any later ones */
	uint32_t gathered;   /* the caller has all counts of the generations before this number */
	uint64_t from_ms;    /* where the next record begins */
	enum pv_gap gap;     /* what it has to state */
	uint64_t written_ms; /* where the last record that was written ends, or 0 */
	uint64_t lost;	     /* the records that were not written */
	struct pv_error failure; /* why the last one was not, or empty */
};

/*
 * Opens the journal of @config. The caller then sets the generation and from_ms. Clear the recorder
 * even if this fails.
 */
PV_MUST_CHECK int pv_recorder_init(struct pv_recorder *recorder, const struct pv_config *config,
				   const struct pv_identity *identity, struct pv_error *error);
void pv_recorder_clear(struct pv_recorder *recorder);

/* Returns how many rows a worker's tally needs under @config. */
uint32_t pv_recorder_worker_rows(const struct pv_config *config);

/* Returns when the next record is to be written. */
uint64_t pv_recorder_due_ms(const struct pv_recorder *recorder);

/* Writes the records that are due. The caller has gathered the tallies since @now_ms. */
void pv_recorder_write(struct pv_recorder *recorder, uint64_t now_ms);

/* Writes all that has been counted, as the clock has just stepped from @before_ms to @now_ms. */
void pv_recorder_step(struct pv_recorder *recorder, uint64_t before_ms, uint64_t now_ms);

/* Writes all that has been counted, and marks the last record as that. */
void pv_recorder_stop(struct pv_recorder *recorder, uint64_t now_ms);
