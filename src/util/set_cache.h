/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A set-associative cache of fixed size, which maps 20-byte names to 16-byte values. A full set
 * evicts its oldest entry. The cache takes no lock, so only one thread may use it.
 */
#pragma once

#include <stdalign.h>
#include <stdbool.h>

#include "util/bytes.h"

#define PV_CACHE_WAYS 4U
#define PV_CACHE_VALUE_LEN 16

/* Only the first eight bytes choose the set, so names should differ there. All 20 are compared. */
struct pv_cache_name {
	uint8_t bytes[20];
};

struct pv_set_cache {
	struct pv_cache_set {
		/* Part of each name's hash, or 0 in an empty way. A miss reads only these. */
		alignas(PV_CACHE_LINE) uint32_t tags[PV_CACHE_WAYS];
		unsigned int victim; /* modulo PV_CACHE_WAYS, the way to fill next */
		struct {
			struct pv_cache_name name;
			uint8_t value[PV_CACHE_VALUE_LEN];
		} entries[PV_CACHE_WAYS];
	} *sets;
	size_t n_sets;
	uint64_t seed[2]; /* random, so that nobody can choose names that share a set */
};

/*
 * Allocates an empty cache of @capacity entries, at least PV_CACHE_WAYS. Returns 0 or -ENOMEM; call
 * pv_set_cache_clear() in either case.
 */
PV_MUST_CHECK int pv_set_cache_init(struct pv_set_cache *cache, size_t capacity);

/* Works like pv_set_cache_init(), with memory from pv_region_reserve(). */
PV_MUST_CHECK int pv_set_cache_reserve(struct pv_set_cache *cache, size_t capacity, bool on_demand);

/* Wipes and frees the entries, which may hold keys. It also accepts a zeroed cache. */
void pv_set_cache_clear(struct pv_set_cache *cache);

/* Adds or replaces the 16-byte @value of @name. Returns whether that evicted another name. */
bool pv_set_cache_put(struct pv_set_cache *cache, const struct pv_cache_name *name,
		      const void *value);

/* Returns the set in which @name belongs, and writes the name's @tag, which is never 0. */
PV_INLINE struct pv_cache_set *pv_set_cache_set_of(const struct pv_set_cache *cache,
						   const struct pv_cache_name *name, uint32_t *tag)
{
	uint64_t hash = pv_mix(pv_load(name, 8), cache->seed);

	*tag = (uint32_t)hash | 1;
	return &cache->sets[(hash >> 32) * cache->n_sets >> 32];
}

/* Starts to fetch the first cache line that a look-up of @name will read. */
PV_INLINE void pv_set_cache_prefetch(const struct pv_set_cache *cache,
				     const struct pv_cache_name *name)
{
	uint32_t tag;

	__builtin_prefetch(pv_set_cache_set_of(cache, name, &tag));
}

/* Copies the 16 bytes stored under @name to @value. Returns false if the name is not cached. */
PV_INLINE bool pv_set_cache_get(const struct pv_set_cache *cache, const struct pv_cache_name *name,
				void *value)
{
	uint32_t tag;
	const struct pv_cache_set *set = pv_set_cache_set_of(cache, name, &tag);

	for (size_t way = 0; way < PV_CACHE_WAYS; way++) {
		if (set->tags[way] == tag &&
		    memcmp(&set->entries[way].name, name, sizeof(*name)) == 0) {
			memcpy(value, set->entries[way].value, PV_CACHE_VALUE_LEN);
			return true;
		}
	}
	return false;
}
