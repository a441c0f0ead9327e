/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The audit log, in which a receiver keeps evidence of packets whose path can only be checked
 * later. It is a ring of records in a mapped file, shared by all workers without locks.
 * docs/reference/opt.md has the format. If the file is truncated or its disk fails, the log is
 * detached: it goes on in memory, until pv_audit_logs_reopen() gives it a file again.
 */
#pragma once

#include "core/session.h"

#define PV_AUDIT_EVIDENCE_LEN 64

struct pv_audit_record {
	pv_be64 serial; /* from 1; 0 while the record is being written */
	pv_be64 epoch;
	pv_be32 source; /* the session: the node that opened it, and its number there */
	pv_be32 number;
	uint8_t reverse;
	uint8_t zeros[7];
	uint8_t evidence[PV_AUDIT_EVIDENCE_LEN]; /* the packet's first bytes */
};

/* The ring. audit_lifecycle.c keeps the state of its file beside it. */
struct pv_audit_log {
	struct pv_audit_heading *heading;
	struct pv_audit_record *records;
	uint64_t capacity; /* as it was when the file was mapped */
};

/*
 * Opens a log for writing, and creates it with @capacity records if @name does not exist. If @name
 * is NULL, the log lives in memory. Returns NULL on failure.
 */
struct pv_audit_log *pv_audit_log_open(const char *name, uint64_t capacity, struct pv_error *error);

/* Opens an existing log for reading. Returns NULL on failure. */
struct pv_audit_log *pv_audit_log_read(const char *name, struct pv_error *error);
void pv_audit_log_close(struct pv_audit_log *ring);

/* Returns whether @log is in memory. A reader of such a log has missed records of the file. */
bool pv_audit_log_is_detached(const struct pv_audit_log *log);

/*
 * Gives each log of this process a file again if its file was truncated, moved or deleted, and
 * appends the records that were kept in memory. Calls @report once for each such event, and once
 * for each reason why it cannot be mended. Any thread may call it while the workers write.
 */
void pv_audit_logs_reopen(void (*report)(const char *message));

/* Removes @file if opening @ring created it and the log is still empty. @ring may be NULL. */
void pv_audit_log_undo_open(const struct pv_audit_log *ring, const char *file);

/* Records the live packets, whose sessions must be set. A full log loses its oldest records. */
void pv_audit_log_add(struct pv_audit_log *log, const struct pv_batch *batch);

/* Appends the records of @other to @log, while workers may be adding to that too. */
void pv_audit_log_append(struct pv_audit_log *log, const struct pv_audit_log *other);

/* Returns the serial of the newest record, or 0 if there is none. */
uint64_t pv_audit_log_last(const struct pv_audit_log *log);

/* Returns how many records have been overwritten by newer ones. */
uint64_t pv_audit_log_overwritten(const struct pv_audit_log *log);

/* Copies a record. Returns false if it is overwritten or unfinished, as it can be in a live log. */
PV_MUST_CHECK bool pv_audit_log_get(const struct pv_audit_log *log, uint64_t serial,
				    struct pv_audit_record *record);
