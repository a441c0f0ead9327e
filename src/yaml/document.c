/* SPDX-License-Identifier: BSD-3-Clause */
/* Looks up and checks the settings in a document's tree, which document_load.c builds. */
#include <stdlib.h>

#include "util/file.h"
#include "util/nearest.h"
#include "yaml/document.h"

void pv_doc_blame(struct pv_doc *doc, const struct pv_item *item)
{
	if (item->key != NULL)
		pv_error_prefix(doc->error, "%s", item->key);
	pv_error_prefix(doc->error, "%s:%u", doc->file, item->line);
	doc->failed = true;
}

void pv_doc_expect_keys(struct pv_doc *doc, const struct pv_item *item, const char *const *keys)
{
	if (item == NULL)
		return;
	if (item->type != PV_ITEM_MAP)
		pv_doc_fail(doc, item, "expected settings here, such as '%s: ...'", keys[0]);
	for (size_t i = 0; !doc->failed && i < item->count; i++) {
		const char *const *key = keys, *given = item->items[i].key;

		while (*key != NULL && strcmp(*key, given) != 0)
			key++;
		if (*key != NULL)
			continue;
		pv_error_set(doc->error, "no such setting here");
		pv_error_offer(doc->error, given, "there are:", keys, pv_count_words(keys));
		pv_doc_blame(doc, &item->items[i]);
	}
}

const struct pv_item *pv_doc_get(const struct pv_item *map, const char *key)
{
	for (size_t i = 0; map != NULL && map->type == PV_ITEM_MAP && i < map->count; i++)
		if (strcmp(map->items[i].key, key) == 0)
			return &map->items[i];
	return NULL;
}

const struct pv_item *pv_doc_need(struct pv_doc *doc, const struct pv_item *map, const char *key)
{
	const struct pv_item *item = pv_doc_get(map, key);

	if (map != NULL && item == NULL)
		pv_doc_fail(doc, map, "the setting '%s' is missing; add it", key);
	else if (item != NULL && pv_doc_count(item) == 0)
		pv_doc_fail(doc, item, "it is empty; give it a value");
	return doc->failed ? NULL : item;
}

const struct pv_item *pv_doc_map(struct pv_doc *doc, const struct pv_item *parent, const char *key)
{
	const struct pv_item *map = pv_doc_get(parent, key);

	if (pv_doc_count(map) != 0 && map->type != PV_ITEM_MAP)
		pv_doc_fail(doc, map, "expected entries here, each as 'name: value'");
	return doc->failed ? NULL : map;
}

const char *pv_doc_text(struct pv_doc *doc, const struct pv_item *item)
{
	if (item == NULL)
		return NULL;
	if (item->type != PV_ITEM_TEXT)
		pv_doc_fail(doc, item, "expected a single value here");
	return doc->failed ? NULL : item->text;
}

size_t pv_doc_count(const struct pv_item *list)
{
	if (list == NULL || list->type == PV_ITEM_EMPTY)
		return 0;
	return list->type == PV_ITEM_LIST ? list->count : 1;
}

const struct pv_item *pv_doc_at(const struct pv_doc *doc, const struct pv_item *list, size_t index)
{
	if (doc->failed || index >= pv_doc_count(list))
		return NULL;
	return list->type == PV_ITEM_LIST ? &list->items[index] : list;
}

void *pv_doc_array(struct pv_doc *doc, size_t count, size_t size)
{
	void *array = calloc(PV_MAX(count, 1), size);

	if (array == NULL)
		pv_doc_fail(doc, &doc->root, "out of memory");
	return array;
}

uint64_t pv_doc_number(struct pv_doc *doc, const struct pv_item *item, uint64_t min, uint64_t max,
		       uint64_t absent)
{
	pv_doc_parse(doc, item, pv_parse_number, min, max, &absent);
	return absent;
}

char *pv_doc_file_name(struct pv_doc *doc, const struct pv_item *item)
{
	const char *text = pv_doc_text(doc, item);
	char *path = text != NULL ? pv_file_beside(doc->file, text) : NULL;

	if (text != NULL && path == NULL)
		pv_doc_fail(doc, item, "out of memory");
	return path;
}

void pv_doc_sort_unique(struct pv_doc *doc, void *array, size_t count, size_t size,
			size_t line_offset, int (*compare)(const void *, const void *),
			const char *complaint)
{
	if (doc->failed)
		return;
	qsort(array, count, size, compare);
	for (size_t i = 1; i < count; i++) {
		const char *b = (char *)array + i * size, *a = b - size;
		unsigned int a_line = *(const unsigned int *)(a + line_offset);
		unsigned int b_line = *(const unsigned int *)(b + line_offset);
		struct pv_item place = { .line = PV_MAX(a_line, b_line) };

		if (compare(a, b) == 0)
			pv_doc_fail(doc, &place, "%s on line %u; change or remove one", complaint,
				    PV_MIN(a_line, b_line));
	}
}
