/* SPDX-License-Identifier: BSD-3-Clause */
/* Implements the fields and tables of CSV files. */
#include <errno.h>
#include <string.h>

#include "util/csv.h"

void pv_csv_text(FILE *out, const char *text)
{
	fputs(text[0] != '\0' && strchr("=+-@\t\r", text[0]) != NULL ? "\"'" : "\"", out);
	for (; *text != '\0'; text++)
		fprintf(out, *text == '"' ? "%c\"" : "%c", *text);
	fputc('"', out);
}

void pv_csv_value(FILE *out, const json_t *value)
{
	if (json_is_string(value))
		pv_csv_text(out, json_string_value(value));
	else if (json_is_number(value) || json_is_boolean(value))
		json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
}

/* Prints a line with the @columns of @row, or their names if @row is NULL. */
static void print_line(FILE *out, json_t *columns, const json_t *first, const json_t *row)
{
	const char *name, *separator = "";
	const json_t *value;

	json_object_foreach(columns, name, value) {
		fputs(separator, out);
		separator = ",";
		value = json_object_get(row, name);
		if (row == NULL)
			fputs(name, out);
		else
			pv_csv_value(out, value != NULL ? value : json_object_get(first, name));
	}
	fputc('\n', out);
}

int pv_csv_table(FILE *out, json_t *first, const json_t *rows)
{
	json_t *columns = json_copy(first), *row;
	int failed = columns == NULL;
	size_t i;

	json_array_foreach(rows, i, row)
		failed |= json_object_update_missing(columns, row);
	if (!failed) {
		print_line(out, columns, first, NULL);
		json_array_foreach(rows, i, row)
			print_line(out, columns, first, row);
	}
	json_decref(columns);
	return failed ? -ENOMEM : 0;
}
