/* SPDX-License-Identifier: BSD-3-Clause */
#include <search.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "core/key_cache.h"
#include "util/compiler.h"

#define MAX_EVICTABLE 256

struct pv_key_cache {
	void *roots[2]; /* of tsearch() trees, by whether their things are fleeting */
	size_t n_evictable;
	unsigned int sharers;
};

struct note {
	const struct pv_key_cache_kind *kind;
	const void *name;
	size_t name_len;
	void *thing;
};

static int compare(const void *left, const void *right)
{
	const struct note *a = left, *b = right;

	if (a->kind != b->kind)
		return (uintptr_t)a->kind < (uintptr_t)b->kind ? -1 : 1;
	if (a->name_len != b->name_len)
		return a->name_len < b->name_len ? -1 : 1;
	return memcmp(a->name, b->name, a->name_len);
}

static void free_note(void *item)
{
	struct note *note = item;

	if (note->thing != NULL)
		note->kind->free(note->thing);
	free(note);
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
		tdestroy(key_cache->roots[i], free_note);
	free(key_cache);
}

const void *pv_key_cache_get(struct pv_key_cache *cache, const struct pv_node *node,
			     const struct pv_key_cache_kind *kind, const void *name,
			     size_t name_len)
{
	const struct note wanted = { kind, name, name_len, NULL };
	void **root = &cache->roots[kind->evictable];
	struct note **found = tfind(&wanted, root, compare), *note;

	if (found != NULL)
		return (*found)->thing;
	if (kind->evictable && ++cache->n_evictable % MAX_EVICTABLE == 0) {
		tdestroy(*root, free_note);
		*root = NULL;
	}
	note = malloc(sizeof(*note) + name_len);
	if (note == NULL)
		return NULL;
	*note = wanted;
	note->name = memcpy(note + 1, name, name_len);
	note->thing = kind->make(node, name, name_len);
	if (note->thing != NULL && tsearch(note, root, compare) != NULL)
		return note->thing;
	free_note(note);
	return NULL;
}
