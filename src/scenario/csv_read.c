/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads CSV in place, with any kind of line end. */
#include "scenario/csv_read.h"
#include "util/array.h"
#include "util/file.h"

/* Steps over the line end at csv->rest, whose first character was @first. */
static void end_line(struct pv_csv_reader *csv, char first)
{
	csv->rest += first == '\0' ? 0 : 1 + (first == '\r' && csv->rest[1] == '\n');
	csv->next_line++;
}

static void skip_comments(struct pv_csv_reader *csv)
{
	while (*csv->rest != '\0' && strchr("#\r\n", *csv->rest) != NULL) {
		csv->rest += strcspn(csv->rest, "\r\n");
		end_line(csv, *csv->rest);
	}
}

void pv_csv_reader_init(struct pv_csv_reader *csv, char *text)
{
	size_t most = 0;

	*csv = (struct pv_csv_reader){ .rest = text + (pv_text_after_bom(text) - text),
				       .separator = ',',
				       .next_line = 1 };
	skip_comments(csv);
	for (const char *candidate = "\t;,"; *candidate != '\0'; candidate++) {
		bool quoted = false;
		size_t count = 0;

		for (const char *at = csv->rest; strchr("\r\n", *at) == NULL; at++) {
			quoted ^= *at == '"';
			count += !quoted && *at == *candidate;
		}
		if (count > most) {
			most = count;
			csv->separator = *candidate;
		}
	}
}

/*
 * Copies the quoted text at csv->rest to *@out without its quotes. Returns false if it has no end.
 */
static bool unquote(struct pv_csv_reader *csv, char **out)
{
	for (csv->rest++; csv->rest[0] != '"' || csv->rest[1] == '"'; csv->rest++) {
		if (*csv->rest == '\0')
			return false;
		csv->rest += *csv->rest == '"';
		csv->next_line += *csv->rest == '\n';
		*(*out)++ = *csv->rest;
	}
	csv->rest++;
	return true;
}

/* Reads a cell without the spaces around it. Returns 1 if its row goes on, 0, or an errno. */
static int read_cell(struct pv_csv_reader *csv, struct pv_error *error)
{
	char *cell = csv->rest += strspn(csv->rest, " "), *out = cell, after;

	if (!PV_ARRAY_APPEND(csv->cells, csv->n_cells))
		return pv_fail_memory(error);
	csv->cells[csv->n_cells - 1] = cell;
	if (*csv->rest == '"' && !unquote(csv, &out))
		return pv_fail(error, EINVAL, "a quote is not closed; add the second");
	while (*csv->rest != csv->separator && strchr("\r\n", *csv->rest) == NULL)
		*out++ = *csv->rest++;
	while (out > cell && out[-1] == ' ')
		out--;
	after = *csv->rest;
	*out = '\0';
	if (after != csv->separator) {
		end_line(csv, after);
		return 0;
	}
	csv->rest++;
	return 1;
}

int pv_csv_reader_next(struct pv_csv_reader *csv, struct pv_error *error)
{
	for (skip_comments(csv); *csv->rest != '\0'; skip_comments(csv)) {
		int ret;

		csv->line = csv->next_line;
		csv->n_cells = 0;
		while ((ret = read_cell(csv, error)) > 0)
			continue;
		if (ret < 0)
			return ret;
		for (size_t i = 0; i < csv->n_cells; i++)
			if (csv->cells[i][0] != '\0')
				return 1;
	}
	return 0;
}
