/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Adds up the records of a period by node, path and direction. Its size is not that of the period.
 */
#pragma once

#include "evidence/reader.h"
#include "util/json.h"

/* What a report is about. */
struct pv_query {
	const struct pv_network *networks; /* the first is the present one */
	size_t n_networks;
	uint64_t from_ms; /* 0 and UINT64_MAX leave the period open */
	uint64_t to_ms;
	const struct pv_prefix *prefixes; /* packets from or to any of these, or all without one */
	size_t n_prefixes;
	const struct pv_net_node *must_pass; /* may be NULL */
};

/* A stretch of time that one chain covers without a gap. */
struct pv_stretch {
	uint64_t from_ms;
	uint64_t to_ms;
	const char *reason; /* for the gap before it */
	bool stopped;	    /* the node stopped at its end */
};

/* What the records of one chain say beside their paths. */
struct pv_chain_sum {
	const struct pv_chain *chain;
	struct pv_stretch *stretches; /* of all its records, also outside the period */
	size_t n_stretches;
	uint64_t longest_ms; /* of its records */

	/* The rest is of the records that overlap the period. */
	uint64_t records;
	uint64_t from_ms;
	uint64_t to_ms;
	uint64_t late;
	uint64_t uncounted;
	json_t *network_digests; /* sets, as the keys of objects */
	json_t *policy_digests;
};

/* What one chain has counted of one flow. */
struct pv_cell {
	struct pv_cell *next;
	size_t chain; /* its index */
	struct pv_volume selected[PV_OUTCOMES];
	struct pv_volume undecided[PV_OUTCOMES]; /* in ranges that the query's prefixes cut */
	uint64_t others_sent;			 /* packets that are outside those prefixes */
};

/* One direction of a path, or the packets of no known path. */
struct pv_flow {
	json_t *path; /* as a record has it, or NULL */
	bool reverse;
	bool shares_leg; /* with another flow, so that routers cannot tell the two apart */
	struct pv_cell *cells;
};

struct pv_sums {
	const struct pv_query *query;
	struct pv_chain_reader reader;
	struct pv_chain_sum *chains; /* by the index of the chain */
	size_t n_chains;
	struct pv_flow *flows; /* the first has no path */
	size_t n_flows;
	struct pv_leg_sum *legs;
	size_t n_legs;
	json_t *flow_indexes; /* by the text of the path */
	json_t *leg_indexes;
	json_t *problems; /* the first of n_problems */
	uint64_t n_problems;
	json_t *torn;
	/* The earliest end and the latest start of the period's records with validated packets. */
	uint64_t first_traffic_ms;
	uint64_t last_traffic_ms;
};

/* Reads the records in @n @folders. Clear @sums even if this fails. */
PV_MUST_CHECK int pv_sums_read(struct pv_sums *sums, const struct pv_query *query,
			       char *const *folders, size_t n, struct pv_error *error);
void pv_sums_clear(struct pv_sums *sums);
