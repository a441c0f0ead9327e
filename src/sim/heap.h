/* SPDX-License-Identifier: BSD-3-Clause */
/* A binary heap of indexes, which yields them by their keys, and then by themselves. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pv_heap_item {
	uint64_t key;
	uint32_t index;
};

/* Its owner allocates as many items as it will ever hold. */
struct pv_heap {
	struct pv_heap_item *items;
	size_t count;
};

static inline bool pv_heap_precedes(struct pv_heap_item a, struct pv_heap_item b)
{
	return a.key != b.key ? a.key < b.key : a.index < b.index;
}

static inline void pv_heap_push(struct pv_heap *heap, uint64_t key, uint32_t index)
{
	const struct pv_heap_item item = { key, index };
	size_t at = heap->count++;

	for (; at > 0 && pv_heap_precedes(item, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = item;
}

/* Removes the first item of @heap, which must have one. */
static inline struct pv_heap_item pv_heap_pop(struct pv_heap *heap)
{
	const struct pv_heap_item first = heap->items[0], last = heap->items[--heap->count];
	size_t at = 0;

	for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
		child += child + 1 < heap->count &&
			 pv_heap_precedes(heap->items[child + 1], heap->items[child]);
		if (!pv_heap_precedes(heap->items[child], last))
			break;
		heap->items[at] = heap->items[child];
	}
	heap->items[at] = last;
	return first;
}
