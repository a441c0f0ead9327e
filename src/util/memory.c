/* SPDX-License-Identifier: BSD-3-Clause */
/* Allocates large tables with mmap(), and secrets on the heap. */
#include <malloc.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/compiler.h"
#include "util/memory.h"

#define HUGE_PAGE_LEN ((size_t)2 << 20)

void *pv_region_reserve(size_t len, bool on_demand)
{
	uint8_t *region =
		mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t page_len = (size_t)sysconf(_SC_PAGESIZE);

	if (region == MAP_FAILED)
		return NULL;
	/* Either advice only costs time or memory if it is refused. */
	madvise(region, len, on_demand ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
	for (size_t at = 0; !on_demand && at < len; at += page_len)
		((volatile uint8_t *)region)[at] = 0;
	return region;
}

void *pv_region_new(size_t len)
{
	return pv_region_reserve(len, false);
}

bool pv_region_populate(void *region, size_t len, size_t from, size_t *steps)
{
	/* Offsets count from the boundary of a huge page before the region. */
	const size_t lead = (uintptr_t)region % HUGE_PAGE_LEN;
	const size_t count = PV_ROUND_UP(lead + len, HUGE_PAGE_LEN) / HUGE_PAGE_LEN;
	const size_t at = ((lead + from) / HUGE_PAGE_LEN + *steps) % count * HUGE_PAGE_LEN;
	const size_t start = PV_MAX(at, lead) - lead, end = PV_MIN(at + HUGE_PAGE_LEN - lead, len);

	if (*steps == count)
		return false;
	++*steps;
	madvise((uint8_t *)region + start, end - start, MADV_HUGEPAGE);
	madvise((uint8_t *)region + start, end - start, MADV_POPULATE_WRITE);
	return true;
}

void pv_region_free(void *region, size_t len)
{
	if (region != NULL)
		munmap(region, len);
}

void *pv_secret_new(size_t len)
{
	void *secret;

	if (posix_memalign(&secret, PV_CACHE_LINE, len) != 0)
		return NULL;
	return memset(secret, 0, len);
}

void pv_secret_free(void *secret)
{
	if (secret == NULL)
		return;
	sodium_memzero(secret, malloc_usable_size(secret));
	free(secret);
}
