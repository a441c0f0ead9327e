/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The listener's messages of MLD (RFC 2710). A switch that snoops them passes a neighbor's
 * questions only to ports that have reported the question's group. Version 1 says all that a node
 * has to say, and queriers of version 2 accept it.
 */
#pragma once

#include "dataplane/net/discovery.h"

struct pv_mld_query {
	struct pv_address group; /* unspecified if it asks for all */
	unsigned int max_delay_ms;
};

/* Returns false unless the frame is a well-formed query, of either version. */
PV_MUST_CHECK bool pv_mld_read(const struct pv_packet *frame, const struct pv_headers *headers,
			       struct pv_mld_query *query);

/* Whether it asks for the group on which neighbors look for @own. */
bool pv_mld_concerns(const struct pv_mld_query *query, const struct pv_own_address *own);

/* Writes a whole frame that reports this group, and returns its length. */
size_t pv_mld_report(uint8_t out[PV_DISCOVERY_MAX_LEN], const struct pv_own_address *own);
