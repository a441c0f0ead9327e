/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * One record of evidence, which is a line of JSON. docs/reference/evidence.md has the format. Its
 * fields have a fixed order and no white space, so that a year of records can be read in seconds.
 */
#pragma once

#include <stdio.h>

#include "evidence/generation.h"
#include "evidence/tally.h"
#include "network/key_file.h"

#define PV_RECORD_VERSION 1

/* No line is longer than this, since a tally's rows are bounded. */
#define PV_RECORD_MAX_LEN ((size_t)512 << 20)

#define PV_LEG_TEXT_SIZE (2 * sizeof(struct pv_leg_id) + 1)

/* Why a record does not begin where the one before it has ended. */
enum pv_gap {
	PV_GAP_NONE,
	PV_GAP_STARTED, /* there is none before it */
	PV_GAP_STOPPED,
	PV_GAP_KILLED, /* the run before it did not write a last record */
	PV_GAP_WRITE_FAILED,
	PV_GAP_CLOCK_STEP,
	PV_GAP_OVERRUN, /* the writer fell so far behind that the workers could not count */
	PV_GAPS,
};

extern const char *const pv_gap_names[PV_GAPS];
extern const char *const pv_direction_names[3];

/*
 * The fields of a record before its paths. Keys and digests stay text, as they are only compared.
 */
struct pv_record_head {
	char node[PV_NAME_SIZE];
	uint64_t id;
	char key[PV_PUBLIC_KEY_TEXT_SIZE];
	uint64_t chain; /* from_ms of the record with serial 1 */
	uint64_t serial;
	char previous[PV_DIGEST_TEXT_SIZE];
	uint64_t expired; /* the retention has removed the records up to this serial */
	uint64_t from_ms;
	uint64_t to_ms;
	enum pv_gap gap;
	bool last; /* the node has stopped */
	char network_digest[PV_DIGEST_TEXT_SIZE];
	char policy_digest[PV_DIGEST_TEXT_SIZE];
	uint64_t late; /* validated packets that were stamped before from_ms */
	uint64_t uncounted;
};

/* The counts that a record is written from. */
struct pv_record_counts {
	const struct pv_generation *generation;
	struct pv_tally_row *rows; /* writing sorts and changes them */
	size_t n_rows;
};

/* Returns the signed line and its @len with the line feed, to be freed, or NULL without memory. */
char *pv_record_write(const struct pv_record_head *head, const struct pv_record_counts *counts,
		      const struct pv_identity *identity, size_t *len);

/* Writes the end of a line that begins with @body: the signature and the line feed. */
void pv_record_sign(FILE *out, struct pv_span body, const struct pv_identity *identity);

/* A record that has been read. It points into its line. */
struct pv_record {
	struct pv_record_head head;
	struct pv_span paths;
	struct pv_span line;
};

/*
 * Reads the head of a @line without its line feed. Returns 0, -ENOTSUP for a later version, or
 * -EINVAL. Nothing in it can be trusted before its signature or the next record vouches for it.
 */
PV_MUST_CHECK int pv_record_read(struct pv_record *record, struct pv_span line);

/* Returns whether a crash can have left @line: the start of a record, and then perhaps zeros. */
bool pv_record_is_torn(struct pv_span line);

PV_MUST_CHECK bool pv_record_is_signed(const struct pv_record *record,
				       const struct pv_public_key *key);

/* Writes what the record after @line has as "previous". */
void pv_record_link(char previous[PV_DIGEST_TEXT_SIZE], struct pv_span line);

/* One of a record's counts, as it has been read. A span is empty for null. */
struct pv_record_count {
	struct pv_span path; /* a JSON object */
	bool opens_path;     /* it is the first count of its path */
	enum pv_direction direction;
	char leg[PV_LEG_TEXT_SIZE];
	struct pv_span from;
	struct pv_span to;
	struct pv_volume volumes[PV_OUTCOMES];
};

/*
 * Takes the next @count from @paths, which starts as a record's. @count starts as zeros. Returns 1,
 * 0 at the end, or -EINVAL.
 */
PV_MUST_CHECK int pv_record_next_count(struct pv_span *paths, struct pv_record_count *count);
