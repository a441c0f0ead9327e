/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the times of a period for which a node has no records. */
#pragma once

#include "evidence/sums.h"

/*
 * Returns the name that the records of @chain_sum count for. That is their signer's in the network
 * file. A revoked entry may have been renamed for its replacement, and counts for the name that its
 * records give if the records of a node that is not revoked give it that name too.
 */
const char *pv_chain_sum_name(const struct pv_sums *sums, const struct pv_chain_sum *chain_sum);

/*
 * Returns the gaps of all nodes, for a report, or NULL if memory runs out. @names has the name of
 * each chain.
 */
json_t *pv_coverage_gaps(const struct pv_sums *sums, const char *const *names);

/* Returns a time as 2030-01-31T12:00:00Z, with milliseconds unless those are 0. */
json_t *pv_json_time_ms(uint64_t time_ms);
