/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reads MLD queries and writes MLD reports (RFC 2710). A switch that snoops MLD passes a neighbor
 * solicitation only to the ports that have reported its group. A node needs nothing beyond version
 * 1, which queriers of version 2 accept.
 */
#pragma once

#include "dataplane/net/discovery.h"

struct pv_mld_query {
	struct pv_address group; /* unspecified in a general query */
	unsigned int max_delay_ms;
};

/* Parses @frame into @query. Returns false unless it is a well-formed query of either version. */
PV_MUST_CHECK bool pv_mld_read(const struct pv_packet *frame, const struct pv_headers *headers,
			       struct pv_mld_query *query);

/* Returns whether @query covers the solicited-node group of @own. */
bool pv_mld_concerns(const struct pv_mld_query *query, const struct pv_own_address *own);

/* Writes a frame that reports the solicited-node group of @own, and returns its length. */
size_t pv_mld_report(uint8_t out[PV_DISCOVERY_MAX_LEN], const struct pv_own_address *own);
