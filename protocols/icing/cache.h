/* SPDX-License-Identifier: BSD-3-Clause */
/* A bounded cache of AES keys under 20-byte names. One worker owns it. */
#pragma once

#include "protocols/icing/wire.h"

#define ICING_CACHE_WAYS 4U

struct icing_cache {
	struct icing_cache_set {
		/* From the name's hash; 0 in an empty way. They spare a look at the other ways. */
		alignas(PV_CACHE_LINE) uint32_t marks[ICING_CACHE_WAYS];
		unsigned int victim;
		struct icing_cache_entry {
			struct icing_id name;
			uint8_t key[PV_BLOCK_LEN];
		} entries[ICING_CACHE_WAYS];
	} *sets;
	size_t n_sets;
	uint64_t seed[2];
};

/* Clear it even if it fails, which it does with -ENOMEM. */
PV_MUST_CHECK int pv_icing_cache_init(struct icing_cache *cache, size_t capacity);
void pv_icing_cache_clear(struct icing_cache *cache);

/* Adds or replaces. Returns whether it pushed another key out. */
bool pv_icing_cache_put(struct icing_cache *cache, const struct icing_id *name,
			const struct pv_block *key);

/* A name that is just a number. It is written in one piece, as it will be read. */
PV_INLINE struct icing_id icing_cache_name(uint64_t number)
{
	const pv_vector start = pv_vector_of(number, 0);
	struct icing_id name = { { 0 } };

	memcpy(&name, &start, sizeof(start));
	return name;
}

/* Names differ within their first eight bytes, or only by chance. */
PV_INLINE struct icing_cache_set *icing_cache_set_of(const struct icing_cache *cache,
						     const struct icing_id *name, uint32_t *mark)
{
	uint64_t hash = pv_mix(pv_load(name, 8), cache->seed);

	*mark = (uint32_t)hash | 1;
	return &cache->sets[(hash >> 32) * cache->n_sets >> 32];
}

PV_INLINE void icing_cache_prefetch(const struct icing_cache *cache, const struct icing_id *name)
{
	uint32_t mark;

	__builtin_prefetch(icing_cache_set_of(cache, name, &mark));
}

PV_INLINE bool icing_cache_get(const struct icing_cache *cache, const struct icing_id *name,
			       struct pv_block *key)
{
	uint32_t mark;
	const struct icing_cache_set *set = icing_cache_set_of(cache, name, &mark);

	for (size_t way = 0; way < ICING_CACHE_WAYS; way++) {
		if (set->marks[way] == mark &&
		    memcmp(&set->entries[way].name, name, sizeof(*name)) == 0) {
			memcpy(key, set->entries[way].key, sizeof(*key));
			return true;
		}
	}
	return false;
}
