/* SPDX-License-Identifier: BSD-3-Clause */
/* Splits a table in CSV (RFC 4180) into rows and cells, as pandas and spreadsheets write it. */
#pragma once

#include "util/error.h"

struct pv_csv_reader {
	char *rest;
	char separator; /* a comma, a semicolon or a tab, whichever the first row has most of */
	unsigned int next_line;

	/* The row that was read last. Its cells point into the text. */
	unsigned int line;
	char **cells;
	size_t n_cells;
};

/* Starts to read @text, which reading changes. Free csv->cells at the end. */
void pv_csv_reader_init(struct pv_csv_reader *csv, char *text);

/* Reads the next row that is neither empty nor a comment. Returns 1, 0 at the end, or an errno. */
PV_MUST_CHECK int pv_csv_reader_next(struct pv_csv_reader *csv, struct pv_error *error);
