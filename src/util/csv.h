/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints JSON values as CSV (RFC 4180) that pandas and spreadsheets read. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "util/compiler.h"

/* Prints @text as one field. An apostrophe goes before text that a spreadsheet would calculate. */
void pv_csv_text(FILE *out, const char *text);

/*
 * Prints a string, a number or a boolean as one field. Any other @value, and NULL, leave it empty.
 */
void pv_csv_value(FILE *out, const json_t *value);

/*
 * Prints an array of objects as a table. The columns are the keys of the object @first, whose
 * values every line repeats, and then all keys of the @rows in the order in which they first occur.
 * Returns 0 or -ENOMEM.
 */
PV_MUST_CHECK int pv_csv_table(FILE *out, json_t *first, const json_t *rows);
