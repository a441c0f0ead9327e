/* SPDX-License-Identifier: BSD-3-Clause */
/* The columns of a report that say how well faults were detected, and who was blamed. */
#pragma once

#include "sim/results.h"
#include "util/row.h"

/* Returns the seconds from @from_ns to @to_ns, or null if either never came. */
static inline json_t *pv_sim_seconds(uint64_t from_ns, uint64_t to_ns)
{
	return from_ns != PV_SIM_NEVER && to_ns != PV_SIM_NEVER
		       ? json_real((double)(to_ns - PV_MIN(from_ns, to_ns)) / PV_NS_PER_S)
		       : json_null();
}

/* The faults and the paths that a row is about: one of either, and all of the other. */
struct pv_sim_scope {
	uint32_t first_path, end_path;
	unsigned int first_fault, end_fault;
};

/* Returns the names of the nodes from hop @from to hop @to of @path, with slashes, or NULL. */
json_t *pv_sim_stretch_text(const struct pv_topology *topology, uint32_t path, unsigned int from,
			    unsigned int to);

/*
 * Puts the stretches that were blamed on the paths of @scope. A row @of_fault has those of the
 * paths that the fault had touched. Returns when the first came that includes a fault of the scope.
 */
uint64_t pv_sim_put_blames(struct pv_row *row, const struct pv_sim_results *results,
			   struct pv_sim_scope scope, bool of_fault);

/* Puts how well the faults of @scope were detected on its paths, and who was blamed. */
void pv_sim_put_detection(struct pv_row *row, const struct pv_sim_results *results,
			  struct pv_sim_scope scope, bool of_fault);
