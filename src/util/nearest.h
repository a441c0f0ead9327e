/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds what someone meant to type, among names that are offered one by one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/error.h"

/* Set typed, and leave the rest zero. */
struct pv_nearest {
	const char *typed;
	const char *name; /* NULL while none is near enough */
	size_t distance;
};

void pv_nearest_offer(struct pv_nearest *nearest, const char *name);

/* If there is one, it asks for it at the end of the message. Returns whether it did. */
bool pv_nearest_ask(const struct pv_nearest *nearest, struct pv_error *error);

/* Ends a message about @typed with the nearest of @n @words, or else with @lead and all of them. */
void pv_error_offer(struct pv_error *error, const char *typed, const char *lead,
		    const char *const *words, size_t n);
