/* SPDX-License-Identifier: BSD-3-Clause */
#include <search.h>
#include <stdlib.h>

#include "node.h"

#define MAX_FLEETING 256

struct pv_memo {
	void *roots[2]; /* of tsearch() trees, by whether their things are fleeting */
	size_t n_fleeting;
	unsigned int sharers;
};

struct note {
	const struct pv_memo_kind *kind;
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

struct pv_memo *pv_memo_new(void)
{
	return calloc(1, sizeof(struct pv_memo));
}

struct pv_memo *pv_memo_share(struct pv_memo *memo)
{
	memo->sharers++;
	return memo;
}

void pv_memo_free(struct pv_memo *memo)
{
	if (memo == NULL || memo->sharers-- != 0)
		return;
	for (size_t i = 0; i < PV_COUNT(memo->roots); i++)
		tdestroy(memo->roots[i], free_note);
	free(memo);
}

const void *pv_memo_get(const struct pv_node *node, const struct pv_memo_kind *kind,
			const void *name, size_t name_len)
{
	const struct note wanted = { kind, name, name_len, NULL };
	void **root = &node->memo->roots[kind->fleeting];
	struct note **found = tfind(&wanted, root, compare), *note;

	if (found != NULL)
		return (*found)->thing;
	if (kind->fleeting && ++node->memo->n_fleeting % MAX_FLEETING == 0) {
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
