/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A YAML file as a tree whose items know their line numbers.
 *
 * A document remembers its first mistake, and after that the accessors do nothing. They also accept
 * NULL for an absent item. So a reader is straight-line code, which needs to look at the failed
 * flag only before it relies on what it has read.
 */
#pragma once

#include "util/files.h"
#include "util/parse.h"
#include "yaml/text_digest.h"

struct pv_item {
	enum {
		PV_ITEM_EMPTY,
		PV_ITEM_TEXT,
		PV_ITEM_LIST,
		PV_ITEM_MAP
	} type;
	unsigned int line;
	char *key; /* the item's name in its map; the items of a list share the list's */
	char *text;
	struct pv_item *items;
	size_t count;
};

struct pv_doc {
	const char *file;
	struct pv_error *error;
	bool failed;
	int code; /* why a file could not be read, as a negative errno, or 0 */
	struct pv_item root;
	struct pv_digest digest; /* of the text that was read, by pv_text_digest() */
};

/* Reads @file with pv_files_read(), and checks its "version: 1". Close @doc even if that fails. */
void pv_doc_open(struct pv_doc *doc, struct pv_files files, const char *file,
		 struct pv_error *error);

/* Frees the tree. Returns 0, the document's code, or -EINVAL if it had a mistake. */
PV_MUST_CHECK int pv_doc_close(struct pv_doc *doc);

/* Marks @doc as failed, and prefixes doc->error with the file, line and key of @item. */
void pv_doc_blame(struct pv_doc *doc, const struct pv_item *item);

/* Records a mistake at @item with a printf() message, unless @doc has failed already. */
#define pv_doc_fail(doc, item, ...)                              \
	do {                                                     \
		if (!(doc)->failed) {                            \
			pv_error_set((doc)->error, __VA_ARGS__); \
			pv_doc_blame(doc, item);                 \
		}                                                \
	} while (0)

/* Checks that @item is a map, and that each of its keys is among the further arguments. */
#define pv_doc_expect(doc, item, ...) \
	pv_doc_expect_keys(doc, item, (const char *const[]){ __VA_ARGS__, NULL })
void pv_doc_expect_keys(struct pv_doc *doc, const struct pv_item *item, const char *const *keys);

/* Returns the value of @key in @map, or NULL. */
const struct pv_item *pv_doc_get(const struct pv_item *map, const char *key);

/* Returns the value of @key in @map. If it is missing or empty, records that and returns NULL. */
const struct pv_item *pv_doc_need(struct pv_doc *doc, const struct pv_item *map, const char *key);

/* Works like pv_doc_need() for a setting that may be absent, but must not be empty. */
static inline const struct pv_item *pv_doc_optional(struct pv_doc *doc, const struct pv_item *map,
						    const char *key)
{
	return pv_doc_get(map, key) != NULL ? pv_doc_need(doc, map, key) : NULL;
}

/* Returns the map under @key of @parent, whose keys may be anything, or NULL if there is none. */
const struct pv_item *pv_doc_map(struct pv_doc *doc, const struct pv_item *parent, const char *key);

/* Returns the text of @item. Returns NULL if @item is absent or, as a mistake, no single value. */
const char *pv_doc_text(struct pv_doc *doc, const struct pv_item *item);

/* Counts the items of a list. A single value or a map counts as a list of one. */
size_t pv_doc_count(const struct pv_item *list);

/* Returns item @index of @list, or NULL past its end or once @doc has failed. */
const struct pv_item *pv_doc_at(const struct pv_doc *doc, const struct pv_item *list, size_t index);

/* Points @item at each item of @list in turn, and counts them in a variable <item>_index. */
#define PV_FOR_EACH_ITEM(item, doc, list) \
	for (size_t item##_index = 0; ((item) = pv_doc_at(doc, list, item##_index)); item##_index++)

/* Allocates a zeroed array, which the caller frees. Returns NULL after recording a failure. */
void *pv_doc_array(struct pv_doc *doc, size_t count, size_t size);

/* Calls parser(text, ..., error), in the form of util/parse.h, on @item if that is present. */
#define pv_doc_parse(doc, item, parser, ...)                                       \
	do {                                                                       \
		const struct pv_item *item_ = (item);                              \
		const char *text_ = pv_doc_text(doc, item_);                       \
                                                                                   \
		if (text_ != NULL && parser(text_, __VA_ARGS__, (doc)->error) < 0) \
			pv_doc_blame(doc, item_);                                  \
	} while (0)

/* Parses the setting @key of @map with pv_doc_parse(). The first form lets it be absent. */
#define pv_doc_read(doc, map, key, ...) pv_doc_parse(doc, pv_doc_get(map, key), __VA_ARGS__)
#define pv_doc_require(doc, map, key, ...) \
	pv_doc_parse(doc, pv_doc_need(doc, map, key), __VA_ARGS__)

/* Returns @item as a number from @min to @max, or @absent if it is absent or wrong. */
uint64_t pv_doc_number(struct pv_doc *doc, const struct pv_item *item, uint64_t min, uint64_t max,
		       uint64_t absent);

/* Resolves the file name in @item from the document's folder. Returns a string to free, or NULL. */
char *pv_doc_file_name(struct pv_doc *doc, const struct pv_item *item);

/*
 * Sorts @array, and records @complaint if two elements compare equal. The elements must have a
 * member called line, so that the message can name both places.
 */
#define PV_DOC_SORT_UNIQUE(doc, array, count, compare, complaint) \
	pv_doc_sort_unique(doc, array, count, sizeof(*(array)),   \
			   offsetof(__typeof__(*(array)), line), compare, complaint)
void pv_doc_sort_unique(struct pv_doc *doc, void *array, size_t count, size_t size,
			size_t line_offset, int (*compare)(const void *, const void *),
			const char *complaint);
