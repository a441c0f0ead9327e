/* SPDX-License-Identifier: BSD-3-Clause */
/* Compares the revoked nodes of a running node's network with those of the one that it reloads. */
#pragma once

#include "network/network.h"

/* Fails if a key that @running has revoked is back in @next under another name. */
PV_MUST_CHECK int pv_revoked_check_reload(const struct pv_network *next,
					  const struct pv_network *running, struct pv_error *error);

/*
 * Calls @log for each node that @next revokes and @running does not, and for each revocation that
 * @next ends. It also warns of the nodes that have left the file, since they are not revoked.
 */
void pv_revoked_log_changes(const struct pv_network *next, const struct pv_network *running,
			    void (*log)(const char *format, ...));
