/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps the cached values in search trees. The evictable ones are all dropped when there are many.
 */
#include <pthread.h>
#include <search.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "core/key_cache.h"
#include "util/compiler.h"

#define MAX_EVICTABLE 256

struct pv_key_cache {
	pthread_mutex_t lock; /* for the other fields; it is not held while a value is made */
	void *roots[2];	      /* of tsearch() trees, by whether their values are evictable */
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
	struct pv_key_cache *key_cache = calloc(1, sizeof(*key_cache));

	if (key_cache != NULL)
		pthread_mutex_init(&key_cache->lock, NULL);
	return key_cache;
}

struct pv_key_cache *pv_key_cache_share(struct pv_key_cache *key_cache)
{
	pthread_mutex_lock(&key_cache->lock);
	key_cache->sharers++;
	pthread_mutex_unlock(&key_cache->lock);
	return key_cache;
}

void pv_key_cache_free(struct pv_key_cache *key_cache)
{
	bool last;

	if (key_cache == NULL)
		return;
	pthread_mutex_lock(&key_cache->lock);
	last = key_cache->sharers-- == 0;
	pthread_mutex_unlock(&key_cache->lock);
	if (!last)
		return;
	for (size_t i = 0; i < PV_COUNT(key_cache->roots); i++)
		tdestroy(key_cache->roots[i], free_item);
	pthread_mutex_destroy(&key_cache->lock);
	free(key_cache);
}

/*
 * Adds @item to the cache, or frees it if another thread has added the same one first. Returns the
 * value that the cache then has, or NULL. A shared cache evicts nothing, since the other node's
 * thread may be using a value.
 */
static const void *add(struct pv_key_cache *cache, struct item *item)
{
	void **root = &cache->roots[item->kind->evictable];
	const struct item *kept;
	struct item **found;

	pthread_mutex_lock(&cache->lock);
	if (item->kind->evictable && ++cache->n_evictable >= MAX_EVICTABLE && cache->sharers == 0) {
		tdestroy(*root, free_item);
		*root = NULL;
		cache->n_evictable = 0;
	}
	found = tsearch(item, root, compare);
	kept = found != NULL ? *found : NULL;
	pthread_mutex_unlock(&cache->lock);
	if (kept != item)
		free_item(item);
	return kept != NULL ? kept->value : NULL;
}

const void *pv_key_cache_get(struct pv_key_cache *cache, const struct pv_node *node,
			     const struct pv_key_cache_kind *kind, const void *name,
			     size_t name_len)
{
	const struct item wanted = { kind, name, name_len, NULL };
	struct item **found, *item;

	pthread_mutex_lock(&cache->lock);
	found = tfind(&wanted, &cache->roots[kind->evictable], compare);
	item = found != NULL ? *found : NULL;
	pthread_mutex_unlock(&cache->lock);
	if (item != NULL)
		return item->value;
	item = malloc(sizeof(*item) + name_len);
	if (item == NULL)
		return NULL;
	*item = wanted;
	item->name = memcpy(item + 1, name, name_len);
	item->value = kind->make(node, name, name_len);
	if (item->value != NULL)
		return add(cache, item);
	free_item(item);
	return NULL;
}
