/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The hashes of recent messages, in fixed memory. When it is overrun it forgets the oldest, and a
 * copy then costs what the original did: grants are the same each time, and sealed to the ends.
 */
#pragma once

#include <stdbool.h>

#include "crypto/sha.h"

struct pv_duplicate_filter;

/* Free it with pv_secret_free(). */
struct pv_duplicate_filter *pv_duplicate_filter_new(void);

/* Messages with one @hash may differ in their @kind. */
bool pv_duplicate_filter_has(const struct pv_duplicate_filter *seen, const struct pv_digest *hash,
			     unsigned int kind);
void pv_duplicate_filter_add(struct pv_duplicate_filter *seen, const struct pv_digest *hash,
			     unsigned int kind);
