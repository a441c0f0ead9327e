/* SPDX-License-Identifier: BSD-3-Clause */
/* A binary heap, which yields its items by their keys, and then by their indexes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "util/compiler.h"

/* An item is this, or a longer struct that begins with two such numbers. */
struct pv_heap_item {
	uint64_t key;
	uint64_t index;
};

/* Its owner allocates the items. */
struct pv_heap {
	void *items;
	size_t count;
};

PV_INLINE bool pv_heap_precedes(const struct pv_heap_item *a, const struct pv_heap_item *b)
{
	return ((__uint128_t)a->key << 64 | a->index) < ((__uint128_t)b->key << 64 | b->index);
}

PV_INLINE void *pv_heap_at(const struct pv_heap *heap, size_t at, size_t size)
{
	return (char *)heap->items + at * size;
}

/* Adds a copy of the @item of @size bytes, for which @heap has room. */
PV_INLINE void pv_heap_add(struct pv_heap *heap, const void *item, size_t size)
{
	size_t at = heap->count++;

	for (; at > 0 && pv_heap_precedes(item, pv_heap_at(heap, (at - 1) / 2, size));
	     at = (at - 1) / 2)
		memcpy(pv_heap_at(heap, at, size), pv_heap_at(heap, (at - 1) / 2, size), size);
	memcpy(pv_heap_at(heap, at, size), item, size);
}

/* Moves the first item of @heap, which must have one, to @item. */
PV_INLINE void pv_heap_take(struct pv_heap *heap, void *item, size_t size)
{
	const size_t count = --heap->count;
	const void *last = pv_heap_at(heap, count, size);
	size_t at = 0;

	memcpy(item, heap->items, size);
	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		/*
		 * The last item is still in its place, so a left child always has one to its right.
		 */
		child += pv_heap_precedes(pv_heap_at(heap, child + 1, size),
					  pv_heap_at(heap, child, size));
		if (!pv_heap_precedes(pv_heap_at(heap, child, size), last))
			break;
		memcpy(pv_heap_at(heap, at, size), pv_heap_at(heap, child, size), size);
	}
	memmove(pv_heap_at(heap, at, size), last, size);
}

/* These two are for a heap of plain items. */
static inline void pv_heap_push(struct pv_heap *heap, uint64_t key, uint32_t index)
{
	const struct pv_heap_item item = { key, index };

	pv_heap_add(heap, &item, sizeof(item));
}

static inline struct pv_heap_item pv_heap_pop(struct pv_heap *heap)
{
	struct pv_heap_item item;

	pv_heap_take(heap, &item, sizeof(item));
	return item;
}
