/* SPDX-License-Identifier: BSD-3-Clause */
/* Shorthands for building and reading JSON with jansson. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* For building them: sets @ret to non-zero if memory runs out. jansson takes NULL for any argument.
 */
static inline void pv_json_count(json_t *object, const char *key, uint64_t count, int *ret)
{
	*ret |= json_object_set_new(object, key, json_integer((json_int_t)count));
}

static inline json_t *pv_json_unless(json_t *json, int failed)
{
	if (!failed)
		return json;
	json_decref(json);
	return NULL;
}

/* For reading them. */
static inline unsigned long long pv_json_number(const json_t *object, const char *key)
{
	return (unsigned long long)json_integer_value(json_object_get(object, key));
}

static inline const char *pv_json_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text != NULL ? text : "-";
}
