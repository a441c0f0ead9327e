/* SPDX-License-Identifier: BSD-3-Clause */
/* A row of results, which is a JSON object, while it is being built. A failure shows at its end. */
#pragma once

#include "util/json.h"

struct pv_row {
	json_t *json;
	int failed;
};

/* Takes over @value, which may be NULL after a failure. */
static inline void pv_row_put(struct pv_row *row, const char *key, json_t *value)
{
	row->failed |= json_object_set_new(row->json, key, value);
}

static inline void pv_row_count(struct pv_row *row, const char *key, uint64_t count)
{
	pv_json_count(row->json, key, count, &row->failed);
}

/* Returns @part divided by @whole, or null if that is 0. */
static inline json_t *pv_row_ratio(double part, double whole)
{
	return whole != 0 ? json_real(part / whole) : json_null();
}
