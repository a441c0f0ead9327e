/* SPDX-License-Identifier: BSD-3-Clause */
/* The steps of set-up, for one process that holds the keys of a whole path. */
#pragma once

#include "core/node.h"

/* The grants for one leg, in the order of travel. */
struct pv_grants {
	struct pv_grant hop[PV_MAX_HOPS + 1];
};

/*
 * Has each node grant @leg, from the receiver back to the sender. Returns 0, or -EPERM with the hop
 * that refused in @refuser. Both @grantors and @refuser count hops from the source, whatever the
 * leg's direction. A grantor that is all zeros is skipped.
 */
PV_MUST_CHECK int pv_grants_make(struct pv_grants *grants, const struct pv_grantor *grantors,
				 const struct pv_leg *leg, unsigned int *refuser,
				 struct pv_error *error);

/* Copies the parts of @grants that node @hop, counted from the source, may read. */
void pv_grants_for_node(struct pv_grants *out, const struct pv_grants *grants,
			const struct pv_leg *leg, unsigned int hop);

/*
 * Returns the @count epochs from the present one on, preceded by any epoch that a sender whose
 * clock lags by the skew may still be in.
 */
struct pv_epoch_range pv_epochs_from(const struct pv_timing *timing, uint64_t now_ns,
				     uint32_t count);
