/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reads a traffic matrix, which is either a list of pairs or a table with a column for each node.
 */
#include <math.h>

#include "scenario/csv_read.h"
#include "scenario/label.h"
#include "scenario/map_parts.h"
#include "util/array.h"
#include "util/file.h"
#include "util/memory.h"

#define MAX_AMOUNT 1e100 /* so that no sum overflows */
#define NO_COLUMN SIZE_MAX

struct reader {
	const struct pv_sim_map *map;
	struct pv_csv_reader csv;
	struct pv_sim_demands *demands;
	size_t n_to_self;
	bool has_points, has_commas; /* in its numbers so far */
};

/* Where a list has each of its values. */
struct columns {
	size_t from, to, amount;
};

static int parse_node(const struct reader *reader, const char *text, uint32_t *node,
		      struct pv_error *error)
{
	char *label = pv_label_clean(text);
	const int ret = label != NULL ? pv_sim_map_find_node(reader->map, label, node, error)
				      : pv_fail_memory(error);

	free(label);
	return ret;
}

static int parse_amount(struct reader *reader, char *text, double *amount, struct pv_error *error)
{
	/* Spreadsheets separate cells by semicolons where numbers have a decimal comma. */
	char *comma = reader->csv.separator == ';' ? strchr(text, ',') : NULL, *end;

	reader->has_points |= strchr(text, '.') != NULL;
	reader->has_commas |= comma != NULL;
	if (reader->has_points && reader->has_commas)
		return pv_fail(
			error, EINVAL,
			"with '%s', the numbers have both points and commas; write them without "
			"separators of thousands",
			text);
	if (comma != NULL)
		*comma = '.';
	*amount = strtod(text, &end);
	if (end != text && *end == '\0' && *amount >= 0 && *amount <= MAX_AMOUNT)
		return 0;
	return pv_fail(error, EINVAL, "'%s' is not a demand; write a number of 0 or more, like 2.5",
		       text);
}

static int add_demand(struct reader *reader, uint32_t from, uint32_t to, double amount,
		      struct pv_error *error)
{
	struct pv_sim_demands *demands = reader->demands;

	reader->n_to_self += from == to && amount != 0;
	if (from == to || amount == 0)
		return 0;
	if (!PV_ARRAY_APPEND(demands->list, demands->count))
		return pv_fail_memory(error);
	demands->list[demands->count - 1] =
		(struct pv_sim_demand){ from, to, amount, reader->csv.line };
	return 0;
}

/* Reads the next row, which must have @width cells unless the further ones are empty. */
static int next_row(struct pv_csv_reader *csv, size_t width, struct pv_error *error)
{
	const int ret = pv_csv_reader_next(csv, error);

	while (ret > 0 && csv->n_cells > width && csv->cells[csv->n_cells - 1][0] == '\0')
		csv->n_cells--;
	if (ret <= 0 || csv->n_cells == width)
		return ret;
	return pv_fail(
		error, EINVAL,
		"the first row has %zu cells, and this one has %zu; make them agree, and put "
		"quotes around a name that has a comma",
		width, csv->n_cells);
}

static int read_pair(struct reader *reader, struct columns columns, struct pv_error *error)
{
	char **cells = reader->csv.cells;
	uint32_t from = 0, to = 0;
	double amount = 1;
	int ret = parse_node(reader, cells[columns.from], &from, error);

	if (ret == 0)
		ret = parse_node(reader, cells[columns.to], &to, error);
	if (ret == 0 && columns.amount != NO_COLUMN)
		ret = parse_amount(reader, cells[columns.amount], &amount, error);
	return ret < 0 ? ret : add_demand(reader, from, to, amount, error);
}

static int read_list(struct reader *reader, struct columns columns, struct pv_error *error)
{
	const size_t width = reader->csv.n_cells;
	int ret = 0;

	while (ret == 0 && (ret = next_row(&reader->csv, width, error)) > 0)
		ret = read_pair(reader, columns, error);
	return ret;
}

/* Reads a row of a table, whose columns are for the @targets. */
static int read_source(struct reader *reader, const uint32_t *targets, struct pv_error *error)
{
	/* What a pivot of a list leaves for the pairs that the list lacks. */
	static const char *const missing[] = { "", "-", "NA", "NaN" };
	uint32_t from = 0;
	int ret = parse_node(reader, reader->csv.cells[0], &from, error);

	for (size_t i = 1; ret == 0 && i < reader->csv.n_cells; i++) {
		double amount = 0;

		if (pv_find_word(reader->csv.cells[i], missing, PV_COUNT(missing)) < 0)
			ret = parse_amount(reader, reader->csv.cells[i], &amount, error);
		if (ret == 0)
			ret = add_demand(reader, from, targets[i], amount, error);
	}
	return ret;
}

static int read_table(struct reader *reader, struct pv_error *error)
{
	const size_t width = reader->csv.n_cells;
	uint32_t *targets = calloc(width, sizeof(*targets));
	int ret = targets != NULL ? 0 : pv_fail_memory(error);

	for (size_t i = 1; ret == 0 && i < width; i++) {
		ret = parse_node(reader, reader->csv.cells[i], &targets[i], error);
		if (ret == -ENOENT && i == 1)
			pv_error_prefix(error, "the first row is not source,destination,demand, so "
					       "it must list nodes");
	}
	while (ret == 0 && (ret = next_row(&reader->csv, width, error)) > 0)
		ret = read_source(reader, targets, error);
	free(targets);
	return ret;
}

/* Returns the column whose heading is the first of @words that the present row has. */
static size_t find_column(const struct pv_csv_reader *csv, const char *const *words)
{
	for (; *words != NULL; words++)
		for (size_t i = 0; i < csv->n_cells; i++)
			if (strcasecmp(csv->cells[i], *words) == 0)
				return i;
	return NO_COLUMN;
}

#define FIND_COLUMN(csv, ...) find_column(csv, (const char *const[]){ __VA_ARGS__, NULL })

/* Tells the form of the matrix by its first row, which has been read, and reads it. */
static int read_rows(struct reader *reader, struct pv_error *error)
{
	struct pv_csv_reader *csv = &reader->csv;
	struct columns columns = {
		.from = FIND_COLUMN(csv, "source", "src", "from", "origin"),
		.to = FIND_COLUMN(csv, "destination", "target", "dst", "dest", "to"),
		.amount =
			FIND_COLUMN(csv, "demand", "weight", "rate", "traffic", "volume", "value"),
	};
	uint32_t node;
	bool starts_with_node;

	while (csv->cells[csv->n_cells - 1][0] == '\0')
		csv->n_cells--;
	if (csv->n_cells < 2)
		return pv_fail(error, EINVAL,
			       "it has one column; write source,destination,demand with commas");
	/* A line's nodes are called src and dst, like the headings. */
	starts_with_node =
		csv->n_cells <= 3 && parse_node(reader, csv->cells[0], &node, error) == 0;
	if (starts_with_node && columns.amount == NO_COLUMN) {
		columns = (struct columns){ 0, 1, csv->n_cells == 3 ? 2 : NO_COLUMN };
		return read_pair(reader, columns, error) < 0 ? -EINVAL
							     : read_list(reader, columns, error);
	}
	if (columns.from == NO_COLUMN || columns.to == NO_COLUMN ||
	    (columns.amount == NO_COLUMN &&
	     parse_node(reader, csv->cells[columns.to], &node, error) == 0))
		return read_table(reader, error);
	/* pandas puts its index in a first column that has no heading. */
	if (columns.amount == NO_COLUMN && csv->n_cells > 2U + (csv->cells[0][0] == '\0'))
		return pv_fail(error, EINVAL, "no column is called demand; rename one");
	return read_list(reader, columns, error);
}

static int by_pair_and_line(const void *first, const void *second)
{
	const struct pv_sim_demand *a = first, *b = second;
	const int order = pv_sim_demand_order(a, b);

	return order != 0 ? order : (a->line > b->line) - (a->line < b->line);
}

/* Sorts the @demands, and adds up those of one pair. */
static int merge_pairs(struct pv_sim_demands *demands, struct pv_error *error)
{
	struct pv_sim_demand *last = demands->list;

	if (demands->count == 0)
		return pv_fail(error, EINVAL,
			       "it has no demand between two nodes; add rows of "
			       "source,destination,demand");
	qsort(demands->list, demands->count, sizeof(*last), by_pair_and_line);
	for (size_t i = 1; i < demands->count; i++) {
		if (pv_sim_demand_order(last, &demands->list[i]) == 0)
			last->amount += demands->list[i].amount;
		else
			*++last = demands->list[i];
	}
	demands->count = (size_t)(last - demands->list) + 1;
	if (demands->count <= PV_TOPOLOGY_MAX_PATHS)
		return 0;
	return pv_fail(error, E2BIG, "it has %zu pairs; keep at most %d", demands->count,
		       PV_TOPOLOGY_MAX_PATHS);
}

int pv_sim_map_read_matrix(struct pv_sim_map *map, const char *file, struct pv_sim_demands *demands,
			   struct pv_error *error)
{
	struct reader reader = { .map = map, .demands = demands };
	char *text;
	size_t len;
	int ret = pv_file_read(file, 0, &text, &len, error);

	if (ret < 0)
		return pv_fail_in(error, ret, "--matrix");
	pv_csv_reader_init(&reader.csv, text);
	if (strlen(text) != len)
		ret = pv_fail(error, EINVAL, "%s: this is not plain text; save it as CSV in UTF-8",
			      file);
	else if ((ret = pv_csv_reader_next(&reader.csv, error)) < 0 ||
		 (ret > 0 && (ret = read_rows(&reader, error)) < 0))
		pv_error_prefix(error, "%s:%u", file, reader.csv.line);
	else if ((ret = merge_pairs(demands, error)) < 0)
		pv_error_prefix(error, "%s", file);
	free(reader.csv.cells);
	pv_secret_free(text);
	if (ret < 0 || reader.n_to_self == 0)
		return ret;
	return pv_sim_map_note(map, error,
			       "Demands from a node to itself are left out (%zu in all).",
			       reader.n_to_self);
}
