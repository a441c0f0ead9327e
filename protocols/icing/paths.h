/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A worker's cache of recent paths, with each path's hash and PoP keys. Both follow from the path
 * alone, so the cache saves work but never changes a verdict.
 */
#pragma once

#include "core/batch.h"
#include "protocols/icing/wire.h"
#include "util/set_cache.h"

/* Makes a cache name from a number. One vector store writes it, so that reading it won't stall. */
PV_INLINE struct pv_cache_name icing_cache_name(uint64_t number)
{
	const pv_vector start = pv_vector_of(number, 0);
	struct pv_cache_name name = { { 0 } };

	memcpy(&name, &start, sizeof(start));
	return name;
}

struct icing_known_path {
	alignas(PV_CACHE_LINE) struct pv_digest hash;
	size_t hops;
	/* The PoP key shared with each node, directly followed by the path itself. */
	struct pv_block pop_keys[(PV_MAX_HOPS + 1) * (PV_BLOCK_LEN + sizeof(struct icing_node)) /
					 PV_BLOCK_LEN +
				 1];
};

struct icing_paths {
	struct pv_set_cache index; /* maps a path's ends to the number of its slot */
	struct icing_known_path *slots;
	size_t n_slots;
	size_t filled; /* counts all insertions; the oldest slot is reused first */
};

/* Allocates @capacity slots. Returns 0 or -ENOMEM; call pv_icing_paths_clear() in either case. */
PV_MUST_CHECK int pv_icing_paths_init(struct icing_paths *paths, size_t capacity);

/* Wipes the cached keys, and frees the slots and the index, but not @paths itself. */
void pv_icing_paths_clear(struct icing_paths *paths);

/* Points known[i] to the cached path of each live packet i, or sets it to NULL. */
void pv_icing_paths_find(const struct icing_paths *paths, const struct pv_batch *batch,
			 const struct icing_known_path **known);

/*
 * Caches the path of a @packet that has passed its checks, with the path's @hash and the @pop_keys
 * of all its nodes. Returns whether that evicted another path.
 */
bool pv_icing_paths_put(struct icing_paths *paths, uint8_t *packet, const struct pv_digest *hash,
			const struct pv_block *pop_keys);
