/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Caches values that are slow to compute and that many legs share, such as a table of powers or a
 * key pair. They last as long as the node. Each node that has the cache uses it on one thread at a
 * time, and workers may read the values.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct pv_key_cache;
struct pv_node;

struct pv_key_cache_kind {
	/* Computes the value that is called @name. Returns NULL on failure. */
	void *(*make)(const struct pv_node *node, const void *name, size_t name_len);
	void (*free)(void *value);
	bool evictable; /* their number is unbounded, so a value lasts only until the next get */
};

struct pv_key_cache *pv_key_cache_new(void);

/* Takes a reference for a second node with the same key. Each node frees the cache. */
struct pv_key_cache *pv_key_cache_share(struct pv_key_cache *key_cache);
void pv_key_cache_free(struct pv_key_cache *key_cache);

/* Returns the value of this kind and name, which it makes on first use, or NULL on failure. */
const void *pv_key_cache_get(struct pv_key_cache *cache, const struct pv_node *node,
			     const struct pv_key_cache_kind *kind, const void *name,
			     size_t name_len);
