/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes a node from its configuration, with the sessions of its session file. */
#pragma once

#include "config/config.h"

/*
 * Creates the node of @config with its key and sessions, and points the routes of @config at those
 * sessions. A gateway must have a session file, and a router no service. pv_node_open() explains
 * @start_ns. The caller frees @node, which is NULL after a failure.
 */
PV_MUST_CHECK int pv_config_open(struct pv_config *config, uint64_t start_ns, struct pv_node **node,
				 struct pv_error *error);

/*
 * Creates a live node (core/node_update.h), and otherwise acts like pv_config_open(). A live
 * gateway needs no session file. At a reload, @running is the node in service, whose key cache the
 * new node shares; otherwise it is NULL. Its own thread may go on using it meanwhile.
 */
PV_MUST_CHECK int pv_config_open_live(struct pv_config *config, uint64_t start_ns,
				      const struct pv_node *running, struct pv_node **node,
				      struct pv_error *error);

/* Fails with -ENOTSUP for a router with a service, which only the daemon can run. */
PV_MUST_CHECK int pv_config_check_no_service(const struct pv_config *config,
					     struct pv_error *error);

/*
 * Checks the paths of a source that sets them up in band, as opening it does. They must need
 * nothing that only provisioning offers, and must have the source's own consent.
 */
PV_MUST_CHECK int pv_config_check_in_band(const struct pv_config *config, struct pv_error *error);
