/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The hashes of recent messages, in fixed memory. When it is overrun it forgets the oldest, and a
 * copy then costs what the original did: grants are the same each time, and sealed to the ends.
 */
#pragma once

#include <stdbool.h>

#include "sha.h"

struct pv_seen;

/* Free it with pv_secret_free(). */
struct pv_seen *pv_seen_new(void);

/* Messages with one @hash may differ in their @kind. */
bool pv_seen_has(const struct pv_seen *seen, const struct pv_digest *hash, unsigned int kind);
void pv_seen_add(struct pv_seen *seen, const struct pv_digest *hash, unsigned int kind);
