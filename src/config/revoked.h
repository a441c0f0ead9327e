/* SPDX-License-Identifier: BSD-3-Clause */
/* Compares the revoked nodes of a running node's network with those of the one that it reloads. */
#pragma once

#include "config/network.h"

/* Fails if a key that @running has revoked is back in @next under another name. */
PV_MUST_CHECK int pv_revoked_check_reload(const struct pv_network *next,
					  const struct pv_network *running, struct pv_error *error);

/*
 * Calls @log for each node that @next revokes and @running does not, and for each revocation that
 * @next ends. It also warns of the nodes that have left the file, since they are not revoked.
 */
void pv_revoked_log_changes(const struct pv_network *next, const struct pv_network *running,
			    void (*log)(const char *format, ...));

/*
 * If @error says that there is no node of some name, and @running has that node, replaces the
 * advice for a typing mistake with the advice for a deletion.
 */
void pv_revoked_explain_deletion(const struct pv_network *running, struct pv_error *error);
