/* SPDX-License-Identifier: BSD-3-Clause */
/* A row of a simulation's report, while it is being built. A failure shows only at its end. */
#pragma once

#include "sim/results.h"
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

/* Returns the seconds from @from_ns to @to_ns, or null if either never came. */
static inline json_t *pv_row_seconds(uint64_t from_ns, uint64_t to_ns)
{
	return from_ns != PV_SIM_NEVER && to_ns != PV_SIM_NEVER
		       ? json_real((double)(to_ns - PV_MIN(from_ns, to_ns)) / PV_NS_PER_S)
		       : json_null();
}
