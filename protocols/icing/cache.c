/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>

#include "crypto/identity.h"
#include "protocols/icing/cache.h"
#include "util/memory.h"

int pv_icing_cache_init(struct icing_cache *cache, size_t capacity)
{
	cache->n_sets = capacity / ICING_CACHE_WAYS;
	cache->sets = pv_region_new(cache->n_sets * sizeof(*cache->sets));
	pv_random(cache->seed, sizeof(cache->seed));
	return cache->sets == NULL ? -ENOMEM : 0;
}

void pv_icing_cache_clear(struct icing_cache *cache)
{
	if (cache->sets != NULL)
		sodium_memzero(cache->sets, cache->n_sets * sizeof(*cache->sets));
	pv_region_free(cache->sets, cache->n_sets * sizeof(*cache->sets));
	cache->sets = NULL;
}

bool pv_icing_cache_put(struct icing_cache *cache, const struct icing_id *name,
			const struct pv_block *key)
{
	uint32_t mark;
	struct icing_cache_set *set = icing_cache_set_of(cache, name, &mark);
	size_t way = 0;
	bool evicts = false;

	while (way < ICING_CACHE_WAYS &&
	       (set->marks[way] != mark ||
		memcmp(&set->entries[way].name, name, sizeof(*name)) != 0))
		way++;
	if (way == ICING_CACHE_WAYS) {
		way = set->victim++ % ICING_CACHE_WAYS;
		evicts = set->marks[way] != 0;
	}
	set->marks[way] = mark;
	set->entries[way].name = *name;
	memcpy(set->entries[way].key, key, sizeof(*key));
	return evicts;
}
