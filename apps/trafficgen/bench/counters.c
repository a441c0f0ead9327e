/* SPDX-License-Identifier: BSD-3-Clause */
/* Sums the benchmark's counters, and checks that every packet got the verdict it should have. */
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>

#include "apps/trafficgen/bench/counters.h"

/* The replay filter may mistake this share of fresh packets for duplicates. */
#define TOLERATED_LOSS 1e-5

void bench_counters_add(struct bench_counters *sum, const struct bench_counters *part)
{
	sum->packets += part->packets;
	sum->header_bytes += part->header_bytes;
	sum->payload_bytes += part->payload_bytes;
	sum->accepted_bytes += part->accepted_bytes;
	sum->reordered += part->reordered;
	sum->lost += part->lost;
	sum->arrived += part->arrived;
	sum->invalid += part->invalid;
	sum->accepted += part->accepted;
	sum->elapsed_ns += part->elapsed_ns;
	for (size_t reason = PV_DROP_FIRST; reason < PV_VERDICTS; reason++)
		sum->dropped[reason] += part->dropped[reason];
}

double bench_counters_ns(const struct bench_counters *since, const struct bench_counters *now)
{
	return (double)(now->elapsed_ns - since->elapsed_ns) /
	       (double)PV_MAX(now->arrived - since->arrived, 1);
}

/* Returns whether @reason is a drop that a proof broken by --invalid can cause. */
static bool is_proof_failure(enum pv_verdict reason)
{
	return reason == PV_DROP_BAD_PROOF || reason == PV_DROP_BAD_PATH ||
	       reason == PV_DROP_BAD_END_PROOF;
}

/* Returns whether @reason is a drop that the loss of another packet of the group can cause. */
static bool is_group_failure(enum pv_verdict reason)
{
	return reason == PV_DROP_GROUP_INCOMPLETE || reason == PV_DROP_GROUP_EVICTED ||
	       reason == PV_DROP_QUEUE_FULL;
}

int bench_counters_check(const struct bench_counters *counters, unsigned int group_size,
			 struct pv_error *error)
{
	uint64_t refuted = 0, orphaned = 0, others = 0, most = 0;
	enum pv_verdict commonest = PV_DROP_FIRST;

	for (size_t reason = PV_DROP_FIRST; reason < PV_VERDICTS; reason++) {
		const uint64_t count = counters->dropped[reason];

		if (counters->invalid != 0 && is_proof_failure(reason)) {
			refuted += count;
		} else if (counters->lost != 0 && is_group_failure(reason)) {
			orphaned += count;
		} else {
			others += count;
			commonest = count > most ? reason : commonest;
			most = PV_MAX(most, count);
		}
	}
	if ((double)others > 2 * group_size + TOLERATED_LOSS * (double)counters->packets)
		return pv_fail(error, EBADMSG,
			       "packets were dropped as %s, so the figure does not hold",
			       pv_verdict_name(commonest));
	if (counters->lost + counters->accepted + refuted + orphaned + others != counters->packets)
		return pv_fail(error, EBADMSG,
			       "packets got no verdict from the timed node, so the figure does not "
			       "hold");
	/* A broken packet whose group is incomplete may go before its proof is looked at. */
	if (refuted > counters->invalid || refuted + orphaned < counters->invalid ||
	    counters->accepted > counters->arrived - counters->invalid)
		return pv_fail(error, EBADMSG,
			       "%" PRIu64 " packets had a broken proof, but %" PRIu64
			       " were dropped for that, so the figure does not hold",
			       counters->invalid, refuted);
	return 0;
}
