/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Which of a peer's provisioned paths takes a destination's traffic back. Provisioning asks it
 * too, so that it writes no session file with which the destination would not start.
 */
#pragma once

#include "config/path.h"

struct pv_return_choice {
	const struct pv_path *wanted; /* the peer's remote, whose name may be empty */
	const char *chosen;
	bool chosen_is_backup;
	const char *other;
};

/* Offers a path of the peer. Returns 1 if it is now the chosen one, and 0 if it is not. */
PV_MUST_CHECK int pv_return_offer(struct pv_return_choice *choice, const char *name, bool backup,
				  struct pv_error *error);

/* After the last offer: fails if there were paths, and none of them will do. */
PV_MUST_CHECK int pv_return_check(const struct pv_return_choice *choice, struct pv_error *error);
