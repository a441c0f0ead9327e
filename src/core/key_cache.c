/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps the cached values in search trees. The evictable ones are all dropped when there are many.
 */
#include <search.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "core/key_cache.h"
#include "util/compiler.h"

#define MAX_EVICTABLE 256

struct pv_key_cache {
	void *roots[2]; /* of tsearch() trees, by whether their values are evictable */
	size_t n_evictable;
	unsigned int sharers;
};

struct item {
	const struct pv_key_cache_kind *kind;
	const void *name;
	size_t name_len;
	void *value;
};

static int compare(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	if (a->kind != b->kind)
		return (uintptr_t)a->kind < (uintptr_t)b->kind ? -1 : 1;
	if (a->name_len != b->name_len)
		return a->name_len < b->name_len ? -1 : 1;
	return memcmp(a->name, b->name, a->name_len);
}

static void free_item(void *data)
{
	struct item *item = data;

	if (item->value != NULL)
		item->kind->free(item->value);
	free(item);
}

struct pv_key_cache *pv_key_cache_new(void)
{
	return calloc(1, sizeof(struct pv_key_cache));
}

struct pv_key_cache *pv_key_cache_share(struct pv_key_cache *key_cache)
{
	key_cache->sharers++;
	return key_cache;
}

void pv_key_cache_free(struct pv_key_cache *key_cache)
{
	if (key_cache == NULL || key_cache->sharers-- != 0)
		return;
	for (size_t i = 0; i < PV_COUNT(key_cache->roots); i++)
		tdestroy(key_cache->roots[i], free_item);
	free(key_cache);
}

const void *pv_key_cache_get(struct pv_key_cache *cache, const struct pv_node *node,
			     const struct pv_key_cache_kind *kind, const void *name,
			     size_t name_len)
{
	const struct item wanted = { kind, name, name_len, NULL };
	void **root = &cache->roots[kind->evictable];
	struct item **found = tfind(&wanted, root, compare), *item;

	if (found != NULL)
		return (*found)->value;
	if (kind->evictable && ++cache->n_evictable % MAX_EVICTABLE == 0) {
		tdestroy(*root, free_item);
		*root = NULL;
	}
	item = malloc(sizeof(*item) + name_len);
	if (item == NULL)
		return NULL;
	*item = wanted;
	item->name = memcpy(item + 1, name, name_len);
	item->value = kind->make(node, name, name_len);
	if (item->value != NULL && tsearch(item, root, compare) != NULL)
		return item->value;
	free_item(item);
	return NULL;
}
