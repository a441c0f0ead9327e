/* SPDX-License-Identifier: BSD-3-Clause */
/* Implements the cache of recent paths: a ring of slots, and an index that finds a path's slot. */
#include <errno.h>
#include <sodium.h>

#include "protocols/icing/paths.h"
#include "util/memory.h"

/* The index has this many entries for each slot, so that its sets hardly ever overflow. */
#define INDEX_SPREAD 4

int pv_icing_paths_init(struct icing_paths *paths, size_t capacity)
{
	paths->n_slots = capacity;
	paths->slots = pv_region_new(capacity * sizeof(*paths->slots));
	return paths->slots == NULL ? -ENOMEM
				    : pv_set_cache_init(&paths->index, INDEX_SPREAD * capacity);
}

void pv_icing_paths_clear(struct icing_paths *paths)
{
	if (paths->slots != NULL)
		sodium_memzero(paths->slots, paths->n_slots * sizeof(*paths->slots));
	pv_region_free(paths->slots, paths->n_slots * sizeof(*paths->slots));
	pv_set_cache_clear(&paths->index);
}

/*
 * Returns the name of a packet's path in the index. The name covers only the two ends and the
 * session's number, so different paths can share it.
 */
static struct pv_cache_name name_of(uint8_t *packet)
{
	const struct icing_node *first = icing_path_of(packet);
	const struct icing_node *last = first + ((const struct pv_header *)packet)->hops;

	return icing_cache_name(pv_load(&first->id, 8) + 3 * pv_load(&last->id, 8) +
				pv_load(&first->tag, 4));
}

/* Returns the slot that the index gives for a packet's path, or NULL. It may hold another path. */
static struct icing_known_path *find_slot(const struct icing_paths *paths, uint8_t *packet)
{
	struct pv_cache_name name = name_of(packet);
	struct pv_block number;

	return pv_set_cache_get(&paths->index, &name, &number) ? &paths->slots[pv_load(&number, 8)]
							       : NULL;
}

/* Returns whether @slot, which may be NULL, holds exactly the path that @packet carries. */
static bool slot_has_path(const struct icing_known_path *slot, uint8_t *packet)
{
	size_t hops = ((const struct pv_header *)packet)->hops;

	return slot != NULL && slot->hops == hops &&
	       memcmp(slot->pop_keys + hops + 1, icing_path_of(packet), icing_path_len(hops)) == 0;
}

void pv_icing_paths_find(const struct icing_paths *paths, const struct pv_batch *batch,
			 const struct icing_known_path **known)
{
	/* Make three passes, so that the cache misses of all packets overlap. */
	PV_FOR_EACH_BIT(i, batch->live) {
		struct pv_cache_name name = name_of(batch->packet[i]->data);

		pv_set_cache_prefetch(&paths->index, &name);
	}
	PV_FOR_EACH_BIT(i, batch->live) {
		size_t hops = ((const struct pv_header *)batch->packet[i]->data)->hops;
		size_t len = offsetof(struct icing_known_path, pop_keys) +
			     (hops + 1) * PV_BLOCK_LEN + icing_path_len(hops);

		known[i] = find_slot(paths, batch->packet[i]->data);
		if (known[i] != NULL)
			pv_prefetch(known[i], len);
	}
	PV_FOR_EACH_BIT(i, batch->live) {
		if (!slot_has_path(known[i], batch->packet[i]->data))
			known[i] = NULL;
	}
}

bool pv_icing_paths_put(struct icing_paths *paths, uint8_t *packet, const struct pv_digest *hash,
			const struct pv_block *pop_keys)
{
	const size_t hops = ((const struct pv_header *)packet)->hops;
	struct icing_known_path *slot = &paths->slots[paths->filled % paths->n_slots];
	struct pv_cache_name name = name_of(packet);
	struct pv_block number;

	if (slot_has_path(find_slot(paths, packet), packet))
		return false; /* an earlier packet of the same burst has put it there */
	slot->hash = *hash;
	slot->hops = hops;
	memcpy(mempcpy(slot->pop_keys, pop_keys, (hops + 1) * sizeof(*pop_keys)),
	       icing_path_of(packet), icing_path_len(hops));
	pv_block_set(&number, pv_vector_of((uint64_t)(slot - paths->slots), 0));
	pv_set_cache_put(&paths->index, &name, &number);
	return paths->filled++ >= paths->n_slots;
}
