/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A journal is the chain of records that one key has written into a folder, with a file for each
 * day. Its calls wait for the disk, so only a thread that nothing else waits for may make them.
 */
#pragma once

#include "evidence/record.h"

#define PV_JOURNAL_SUFFIX ".jsonl"

struct pv_journal;

/*
 * Makes the folder of @config if need be, locks the node's files in it, and finds their last
 * record. A full disk is no failure yet. Returns NULL on failure. @identity is copied.
 */
struct pv_journal *pv_journal_open(const struct pv_config *config,
				   const struct pv_identity *identity, struct pv_error *error);
void pv_journal_close(struct pv_journal *journal);

/* Fails if pv_journal_open() could not make or write the folder. It changes nothing. */
PV_MUST_CHECK int pv_journal_check(const struct pv_config *config, struct pv_error *error);

/*
 * Signs a record and writes it through to the disk, and then removes the files that have expired.
 * It takes the times, the gap, the flag and the two numbers of packets from @head. After a failure
 * the files are as before, and the next record states the gap.
 */
PV_MUST_CHECK int pv_journal_append(struct pv_journal *journal, const struct pv_record_head *head,
				    const struct pv_record_counts *counts, struct pv_error *error);
