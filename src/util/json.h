/* SPDX-License-Identifier: BSD-3-Clause */
/* Shorthands for building and reading JSON with jansson. */
#pragma once

#include <jansson.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/*
 * Sets @key of @object to @count, and makes @ret non-zero if memory runs out. jansson accepts NULL
 * for any argument, so a builder needs to check @ret only once, at its end.
 */
static inline void pv_json_count(json_t *object, const char *key, uint64_t count, int *ret)
{
	*ret |= json_object_set_new(object, key, json_integer((json_int_t)count));
}

/* Returns @json, unless building it has @failed: then it frees @json and returns NULL. */
static inline json_t *pv_json_unless(json_t *json, int failed)
{
	if (!failed)
		return json;
	json_decref(json);
	return NULL;
}

/*
 * Returns @text as a string. If it is not UTF-8, as a file's name need not be, only ASCII is kept.
 */
static inline json_t *pv_json_message(const char *text)
{
	json_t *json = json_string(text);
	char *copy = json == NULL ? strdup(text) : NULL;

	if (copy == NULL)
		return json;
	for (char *at = copy; *at != '\0'; at++)
		if (*at & 0x80)
			*at = '?';
	json = json_string(copy);
	free(copy);
	return json;
}

/* Returns the integer under @key, or 0 if there is none. */
static inline unsigned long long pv_json_number(const json_t *object, const char *key)
{
	return (unsigned long long)json_integer_value(json_object_get(object, key));
}

/* Returns the string under @key, or "-" if there is none. */
static inline const char *pv_json_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text != NULL ? text : "-";
}
