/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What a node works out once and many legs share, such as a table of powers or a key pair. It lasts
 * as long as the node. Only set-up uses the memo; workers may read what it holds.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct pv_key_cache;
struct pv_node;

struct pv_key_cache_kind {
	/* Returns NULL on failure. */
	void *(*make)(const struct pv_node *node, const void *name, size_t name_len);
	void (*free)(void *thing);
	bool evictable; /* there is no end of such things, so one lasts only until the next call */
};

struct pv_key_cache *pv_key_cache_new(void);
/* For a second node with the same key, on the same thread. Each frees it. */
struct pv_key_cache *pv_key_cache_share(struct pv_key_cache *key_cache);
void pv_key_cache_free(struct pv_key_cache *key_cache);

/* The thing of this kind and name, which is made if it is new. NULL if that fails. */
const void *pv_key_cache_get(struct pv_key_cache *cache, const struct pv_node *node,
			     const struct pv_key_cache_kind *kind, const void *name,
			     size_t name_len);
