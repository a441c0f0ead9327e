/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Finds the files of records in folders, verifies them with public keys, and hands on those records
 * that are authentic and in their places. A signature vouches for all the records that its own
 * record links back to, so it checks only one in each run of many lines.
 */
#pragma once

#include "evidence/record.h"

/* The records of one key that follow from one first record. */
struct pv_chain {
	struct pv_chain *next;
	size_t index;
	const struct pv_net_node *signer; /* its entry in a network file, a revoked one if any */
	struct pv_record_head head;	  /* of the last record that was handed on, or zeros */
	char link[PV_DIGEST_TEXT_SIZE];	  /* to that record */
	char key[PV_PUBLIC_KEY_TEXT_SIZE];
	uint64_t began_ms;
};

/* Where a record is. */
struct pv_place {
	const char *file;
	uint64_t line;
};

struct pv_chain_reader {
	const struct pv_network *networks;
	size_t n_networks;
	uint64_t from_ms; /* records may be missing before this time */
	/* Takes a record, which comes after a break if @follows is false. Returns 0 or -ENOMEM. */
	int (*take)(void *context, const struct pv_chain *chain, const struct pv_record *record,
		    bool follows, struct pv_place place);
	/* Hears of each fault. The @kind "torn" is a last line that a crash has left incomplete. */
	void (*complain)(void *context, const char *kind, struct pv_place place, const char *text);
	void *context;

	/* The rest starts as zeros. */
	struct pv_chain *chains;
	size_t n_chains;
	struct pv_chain_reader_file *files;
	size_t n_files;
	struct pv_chain_reader_hole *holes;
	size_t n_holes;
};

/* Adds the file @path, or the files of records in that folder and in the folders below it. */
PV_MUST_CHECK int pv_chain_reader_add(struct pv_chain_reader *reader, const char *path,
				      struct pv_error *error);

/* Reads all files. It fails only if one cannot be read, or is of a later version. */
PV_MUST_CHECK int pv_chain_reader_run(struct pv_chain_reader *reader, struct pv_error *error);

void pv_chain_reader_clear(struct pv_chain_reader *reader);
