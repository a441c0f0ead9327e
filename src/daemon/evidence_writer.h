/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The thread that writes a live node's evidence. It gathers the workers' meters and drives the
 * recorder. It takes no lock that another thread waits for, so a slow disk holds up only itself.
 */
#pragma once

#include "daemon/run.h"

/*
 * Before a start or a reload, without the runtime's lock: makes what @config needs, which for the
 * first with evidence includes the writer @staged. Any thread that it starts inherits the caller's
 * CPUs and signal mask. Afterward call pv_evidence_commit() or pv_evidence_discard().
 */
PV_MUST_CHECK int pv_evidence_stage(struct pv_evidence_writer **staged, const struct pv_run *run,
				    const struct pv_runtime *runtime,
				    const struct pv_config *config, struct pv_error *error);

/* With the lock, while no update is under way: the workers count anew from their next update. */
void pv_evidence_commit(struct pv_evidence_writer *writer, struct pv_runtime *runtime);

/* Frees what has been staged and not committed. */
void pv_evidence_discard(struct pv_evidence_writer *staged, const struct pv_runtime *runtime);

/* Once the workers have ended: writes the last record, and frees @writer, which may be NULL. */
void pv_evidence_stop(struct pv_evidence_writer *writer);

struct pv_evidence_health {
	uint64_t written_ms;	 /* where the last record ends, or 0 before the first of this run */
	uint64_t lost;		 /* the records that could not be written */
	struct pv_error trouble; /* empty while records are being written */
};

/* Any thread may ask. */
struct pv_evidence_health pv_evidence_health(struct pv_evidence_writer *writer);

/* Returns the entry of the status, which is null for a NULL @writer. */
json_t *pv_evidence_status(struct pv_evidence_writer *writer);
