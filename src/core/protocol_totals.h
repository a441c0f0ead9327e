/* SPDX-License-Identifier: BSD-3-Clause */
/* Sums up one protocol at one node, for the reports that do not list the node's sessions. */
#pragma once

#include "core/session_data.h"

struct pv_protocol_totals {
	const struct pv_protocol *protocol;
	uint64_t counters[PV_MAX_COUNTERS];
	uint64_t session_counters[PV_MAX_COUNTERS]; /* over all sessions */
	/*
	 * The sessions with each conclusion, except those that have neither received nor concluded.
	 */
	uint64_t findings[PV_CONCLUSIONS];
};

/* Adds up what the @workers of a node have for @protocol. None of them may be running. */
struct pv_protocol_totals pv_protocol_totals(const struct pv_protocol *protocol,
					     const struct pv_workers *workers);

/* Adds @more to @sum. */
void pv_protocol_totals_add(struct pv_protocol_totals *sum, const struct pv_protocol_totals *more);

/* Takes the counters of an @earlier reading off @totals. The findings stay as they are. */
void pv_protocol_totals_since(struct pv_protocol_totals *totals,
			      const struct pv_protocol_totals *earlier);

/* Returns an object with the counters of both sorts by their names, or NULL without memory. */
json_t *pv_protocol_totals_counters(const struct pv_protocol_totals *totals);

/* Returns an object with the sessions by conclusion, which is empty unless the protocol has any. */
json_t *pv_protocol_totals_findings(const struct pv_protocol_totals *totals);
