/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the valid name that is nearest to a mistyped one, for "did you mean" in messages. */
#pragma once

#include <stddef.h>

#include "util/error.h"

/* A search in progress. The caller sets typed, and leaves the rest zero. */
struct pv_nearest {
	const char *typed;
	const char *name; /* NULL while none is near enough */
	size_t distance;
};

/* Considers @name, and keeps the pointer if it is near enough and the nearest so far. */
void pv_nearest_offer(struct pv_nearest *nearest, const char *name);

/* Appends "; did you mean ...?" to the message, or @otherwise if no name was near enough. */
void pv_nearest_suggest(const struct pv_nearest *nearest, const char *otherwise,
			struct pv_error *error);

/*
 * Appends a hint to the message: the one of the @n @words that is nearest to @typed, or else @lead
 * and all the words.
 */
void pv_error_offer(struct pv_error *error, const char *typed, const char *lead,
		    const char *const *words, size_t n);
