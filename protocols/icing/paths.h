/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What a worker remembers of recent paths: each one's hash, and its PoP keys in a row. Both follow
 * from the path alone, so this spares work and decides nothing.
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
	/* The key for each node, and right after them the path. */
	struct pv_block pop_keys[(PV_MAX_HOPS + 1) * (PV_BLOCK_LEN + sizeof(struct icing_node)) /
					 PV_BLOCK_LEN +
				 1];
};

struct icing_paths {
	struct pv_set_cache index; /* the "key" of a path's ends is the number of a slot */
	struct icing_known_path *slots;
	size_t n_slots;
	size_t filled; /* slots are reused in turn */
};

/* Clear them even if it fails, which it does with -ENOMEM. */
PV_MUST_CHECK int pv_icing_paths_init(struct icing_paths *paths, size_t capacity);
void pv_icing_paths_clear(struct icing_paths *paths);

/* Sets known[i] for the live packets whose paths are there, and to NULL for the others. */
void pv_icing_paths_find(const struct icing_paths *paths, const struct pv_batch *batch,
			 const struct icing_known_path **known);

/* For a packet that has passed. Returns whether it pushed another path out. */
bool pv_icing_paths_put(struct icing_paths *paths, uint8_t *packet, const struct pv_digest *hash,
			const struct pv_block *pop_keys);
