/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes a node from its configuration, with the sessions of its session file. */
#pragma once

#include "config/config.h"

/* Makes the node, with its key and sessions. See pv_node_open(). */
struct pv_node *pv_config_open(struct pv_config *config, uint64_t start_ns, struct pv_error *error);

/*
 * The same for a node that changes (revision.h), whose gateways need no session file. One that is
 * to take the place of a @running one shares its memo.
 */
struct pv_node *pv_config_open_live(struct pv_config *config, uint64_t start_ns,
				    const struct pv_node *running, struct pv_error *error);
