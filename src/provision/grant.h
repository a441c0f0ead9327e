/* SPDX-License-Identifier: BSD-3-Clause */
/* The steps of set-up, for one process that holds the keys of a whole path. */
#pragma once

#include "core/node.h"

/* The grants for one leg, in the order of travel. */
struct pv_grants {
	struct pv_grant hop[PV_MAX_HOPS + 1];
};

/*
 * Has the nodes grant @leg. @grantors is in the order of the terms, whatever the direction, and so
 * is the @refuser that a failure sets. A grantor that is all zeros is left out.
 */
PV_MUST_CHECK int pv_grants_make(struct pv_grants *grants, const struct pv_grantor *grantors,
				 const struct pv_leg *leg, unsigned int *refuser,
				 struct pv_error *error);

/* Copies the parts that node @hop of the terms may read. */
void pv_grants_for_node(struct pv_grants *out, const struct pv_grants *grants,
			const struct pv_leg *leg, unsigned int hop);

/* The epochs from the earliest that a sender may be in at @now_ns to @count - 1 after the present.
 */
struct pv_epoch_range pv_epochs_from(const struct pv_timing *timing, uint64_t now_ns,
				     uint32_t count);
