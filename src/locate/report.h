/* SPDX-License-Identifier: BSD-3-Clause */
/* Puts the result of a measurement into JSON, and into words. */
#pragma once

#include "inband/context.h"
#include "locate/suspects.h"
#include "util/json.h"

/* Returns what docs/reference/locate.md describes, or NULL if memory runs out. */
json_t *pv_locate_report(const struct pv_observations *result);

/* Logs the suspects, or that there is none. */
void pv_locate_log(const struct pv_agent_context *ctx, const struct pv_observations *result);
