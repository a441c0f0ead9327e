/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A YAML file as a tree that knows its line numbers.
 *
 * A document remembers its first mistake, and after it every accessor does nothing. Accessors
 * also take NULL for an absent item. So a reader is straight-line code that looks at failed
 * only before it relies on what it has read.
 */
#pragma once

#include "util/parse.h"

struct pv_item {
	enum {
		PV_ITEM_EMPTY,
		PV_ITEM_TEXT,
		PV_ITEM_LIST,
		PV_ITEM_MAP
	} type;
	unsigned int line;
	char *key; /* its name in its map; a list's items share the list's */
	char *text;
	struct pv_item *items;
	size_t count;
};

struct pv_doc {
	const char *file;
	struct pv_error *error;
	bool failed;
	struct pv_item root;
};

/* Reads @file, and checks that it says "version: 1". Close it even if that failed. */
void pv_doc_open(struct pv_doc *doc, const char *file, struct pv_error *error);

/* Returns -EINVAL if the document had a mistake. */
PV_MUST_CHECK int pv_doc_close(struct pv_doc *doc);

/* Records the message in doc->error as a mistake at @item. */
void pv_doc_blame(struct pv_doc *doc, const struct pv_item *item);

#define pv_doc_fail(doc, item, ...)                              \
	do {                                                     \
		if (!(doc)->failed) {                            \
			pv_error_set((doc)->error, __VA_ARGS__); \
			pv_doc_blame(doc, item);                 \
		}                                                \
	} while (0)

/* Checks that @item is a map, whose keys are all among the arguments. */
#define pv_doc_expect(doc, item, ...) \
	pv_doc_expect_keys(doc, item, (const char *const[]){ __VA_ARGS__, NULL })
void pv_doc_expect_keys(struct pv_doc *doc, const struct pv_item *item, const char *const *keys);

/* The value of @key in @map, or NULL. With pv_doc_need() that is a mistake. */
const struct pv_item *pv_doc_get(const struct pv_item *map, const char *key);
const struct pv_item *pv_doc_need(struct pv_doc *doc, const struct pv_item *map, const char *key);

const char *pv_doc_text(struct pv_doc *doc, const struct pv_item *item);

/* The items of a list. Anything else is a list of one. */
size_t pv_doc_count(const struct pv_item *list);
const struct pv_item *pv_doc_at(const struct pv_doc *doc, const struct pv_item *list, size_t index);

#define PV_FOR_EACH_ITEM(item, doc, list) \
	for (size_t item##_index = 0; ((item) = pv_doc_at(doc, list, item##_index)); item##_index++)

/* A zeroed array, or NULL after recording the failure. */
void *pv_doc_array(struct pv_doc *doc, size_t count, size_t size);

/* Runs a parser of parse.h on @item, if it is there. */
#define pv_doc_parse(doc, item, parser, ...)                                       \
	do {                                                                       \
		const struct pv_item *item_ = (item);                              \
		const char *text_ = pv_doc_text(doc, item_);                       \
                                                                                   \
		if (text_ != NULL && parser(text_, __VA_ARGS__, (doc)->error) < 0) \
			pv_doc_blame(doc, item_);                                  \
	} while (0)

uint64_t pv_doc_number(struct pv_doc *doc, const struct pv_item *item, uint64_t min, uint64_t max,
		       uint64_t absent);

/* A file's name, taken from the document's folder. The caller frees it. */
char *pv_doc_file_name(struct pv_doc *doc, const struct pv_item *item);

/* Sorts an array whose elements have a member line, and refuses two that compare equal. */
#define PV_DOC_SORT_UNIQUE(doc, array, count, compare, complaint) \
	pv_doc_sort_unique(doc, array, count, sizeof(*(array)),   \
			   offsetof(__typeof__(*(array)), line), compare, complaint)
void pv_doc_sort_unique(struct pv_doc *doc, void *array, size_t count, size_t size,
			size_t line_offset, int (*compare)(const void *, const void *),
			const char *complaint);
