/* SPDX-License-Identifier: BSD-3-Clause */
/* Suggests a correction for a mistyped name, by its edit distance from the valid names. */
#include <ctype.h>
#include <string.h>

#include "util/nearest.h"

#define MAX_LEN 64

static bool differ(char a, char b)
{
	return tolower((unsigned char)a) != tolower((unsigned char)b);
}

/* Counts the letters to add, remove, change or swap to turn @a into @b, ignoring case. */
static size_t edit_distance(const char *a, size_t a_len, const char *b, size_t b_len)
{
	size_t rows[3][MAX_LEN + 1];

	for (size_t j = 0; j <= b_len; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_len; i++) {
		size_t *row = rows[i % 3];
		const size_t *above = rows[(i + 2) % 3], *before = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_len; j++) {
			row[j] = PV_MIN(above[j - 1] + differ(a[i - 1], b[j - 1]),
					PV_MIN(above[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && !differ(a[i - 1], b[j - 2]) &&
			    !differ(a[i - 2], b[j - 1]))
				row[j] = PV_MIN(row[j], before[j - 2] + 1);
		}
	}
	return rows[a_len % 3][b_len];
}

void pv_nearest_offer(struct pv_nearest *nearest, const char *name)
{
	const size_t len = strnlen(name, MAX_LEN),
		     typed_len = strnlen(nearest->typed, 2 * (size_t)MAX_LEN);
	const size_t limit = nearest->name != NULL ? nearest->distance : len / 4 + 2;
	size_t distance = PV_MAX(len, typed_len) - PV_MIN(len, typed_len);

	if (distance < limit)
		distance = edit_distance(nearest->typed, typed_len, name, len);
	if (distance < limit) {
		nearest->name = name;
		nearest->distance = distance;
	}
}

void pv_nearest_suggest(const struct pv_nearest *nearest, const char *otherwise,
			struct pv_error *error)
{
	if (nearest->name != NULL)
		pv_error_append(error, "; did you mean '%s'?", nearest->name);
	else
		pv_error_append(error, "%s", otherwise);
}

void pv_error_offer(struct pv_error *error, const char *typed, const char *lead,
		    const char *const *words, size_t n)
{
	struct pv_nearest nearest = { .typed = typed };

	/* A wrong number is not a typing mistake, so it gets the whole list. */
	for (size_t i = 0; !isdigit((unsigned char)typed[0]) && i < n; i++)
		pv_nearest_offer(&nearest, words[i]);
	pv_nearest_suggest(&nearest, "", error);
	for (size_t i = 0; nearest.name == NULL && i < n; i++)
		pv_error_append(error, "%s%s %s", i == 0 ? "; " : "", i == 0 ? lead : "", words[i]);
}
