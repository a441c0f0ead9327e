/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Chooses which of a peer's provisioned paths carries a destination's traffic back. Provisioning
 * makes the same choice, so that it writes no session file with which the destination would not
 * start.
 */
#pragma once

#include "config/path.h"

/* A choice in progress. The caller sets wanted, and leaves the rest zero. */
struct pv_return_choice {
	const struct pv_path *wanted; /* of the peer's remote; an empty name accepts any path */
	const char *chosen;
	bool chosen_is_backup;
	const char *other; /* the last name offered, to suggest if none is chosen */
	bool revoked; /* a path that would qualify has a revoked node, so it may end without one */
};

/*
 * Considers the peer's path @name. Returns 1 if that is now the chosen path, 0 if it is not, or
 * -EINVAL if two primary paths qualify.
 */
PV_MUST_CHECK int pv_return_offer(struct pv_return_choice *choice, const char *name, bool backup,
				  struct pv_error *error);

/* Ends the choice. Fails with -ENOENT if paths were offered and none has the wanted name. */
PV_MUST_CHECK int pv_return_check(const struct pv_return_choice *choice, struct pv_error *error);
