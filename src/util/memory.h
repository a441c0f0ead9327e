/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory for what packet code uses. */
#pragma once

#include <stddef.h>

/*
 * Zeroed memory for a large table, on huge pages where the kernel offers them. It is resident
 * from the start, so that traffic causes neither page faults nor growth.
 */
void *pv_region_new(size_t len);
void pv_region_free(void *region, size_t len);

/* Zeroed, cache-aligned memory for anything that holds keys. Freeing it wipes it. */
void *pv_secret_new(size_t len);
void pv_secret_free(void *secret);
