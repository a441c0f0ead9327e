/* SPDX-License-Identifier: BSD-3-Clause */
/* Allocates and fills the set-associative cache. Its look-up is inline, in set_cache.h. */
#include <errno.h>
#include <sodium.h>

#include "util/memory.h"
#include "util/set_cache.h"

int pv_set_cache_reserve(struct pv_set_cache *cache, size_t capacity, bool on_demand)
{
	cache->n_sets = capacity / PV_CACHE_WAYS;
	cache->sets = pv_region_reserve(cache->n_sets * sizeof(*cache->sets), on_demand);
	randombytes_buf(cache->seed, sizeof(cache->seed));
	return cache->sets == NULL ? -ENOMEM : 0;
}

int pv_set_cache_init(struct pv_set_cache *cache, size_t capacity)
{
	return pv_set_cache_reserve(cache, capacity, false);
}

void pv_set_cache_clear(struct pv_set_cache *cache)
{
	if (cache->sets != NULL)
		sodium_memzero(cache->sets, cache->n_sets * sizeof(*cache->sets));
	pv_region_free(cache->sets, cache->n_sets * sizeof(*cache->sets));
	cache->sets = NULL;
}

bool pv_set_cache_put(struct pv_set_cache *cache, const struct pv_cache_name *name,
		      const void *value)
{
	uint32_t tag;
	struct pv_cache_set *set = pv_set_cache_set_of(cache, name, &tag);
	size_t way = 0;
	bool evicts = false;

	while (way < PV_CACHE_WAYS &&
	       (set->tags[way] != tag || memcmp(&set->entries[way].name, name, sizeof(*name)) != 0))
		way++;
	if (way == PV_CACHE_WAYS) {
		way = set->victim++ % PV_CACHE_WAYS;
		evicts = set->tags[way] != 0;
	}
	set->tags[way] = tag;
	memcpy(&set->entries[way].name, name, sizeof(*name));
	memcpy(set->entries[way].value, value, PV_CACHE_VALUE_LEN);
	return evicts;
}
