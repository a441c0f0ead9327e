/* SPDX-License-Identifier: BSD-3-Clause */
/* Allocators for the large tables and the keys that packet code uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Allocates zeroed memory for a large table, on huge pages where the kernel offers them. The memory
 * is resident from the start, so that traffic causes neither page faults nor growth. Returns NULL
 * on failure.
 */
void *pv_region_new(size_t len);
void pv_region_free(void *region, size_t len);

/*
 * Works like pv_region_new(), but if @on_demand, a page becomes resident only when it is written.
 */
void *pv_region_reserve(size_t len, bool on_demand);

/*
 * Makes the next 2 MB of an on-demand region resident, on a huge page if possible. No byte changes,
 * so other threads may use the region meanwhile. The steps begin at offset @from and wrap round.
 * The caller's counter @steps starts at 0. Returns false if no step was left.
 *
 * In a virtual machine the first touch of a huge page can take milliseconds. So an on-demand region
 * has small pages, and a thread that can afford the wait calls this. Before Linux 5.14 the call
 * only asks for the huge page.
 */
bool pv_region_populate(void *region, size_t len, size_t from, size_t *steps);

/* Allocates zeroed, cache-aligned memory for anything that holds keys. Returns NULL on failure. */
void *pv_secret_new(size_t len);

/* Wipes and frees memory from pv_secret_new(). Does nothing for NULL. */
void pv_secret_free(void *secret);
