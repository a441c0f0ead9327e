/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The results of a finished simulation as JSON. docs/reference/simulator-results.md describes each
 * field. Every function returns NULL if memory runs out, and the caller frees the result.
 */
#pragma once

#include "sim/simulation.h"
#include "util/json.h"

/* Returns an object with the totals, and with the faults' rows under "faults". */
json_t *pv_sim_report_summary(const struct pv_simulation *simulation);

/* Each returns an array of flat objects, which are the rows of a table. */
json_t *pv_sim_report_paths(const struct pv_simulation *simulation);
json_t *pv_sim_report_nodes(const struct pv_simulation *simulation);
json_t *pv_sim_report_faults(const struct pv_simulation *simulation);
