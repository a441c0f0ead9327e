/* SPDX-License-Identifier: BSD-3-Clause */
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>

#include "apps/trafficgen/bench/tally.h"

/* The replay filter may mistake this share of fresh packets for duplicates. */
#define TOLERATED_LOSS 1e-5

void bench_tally_add(struct bench_tally *sum, const struct bench_tally *part)
{
	sum->packets += part->packets;
	sum->header_bytes += part->header_bytes;
	sum->lost += part->lost;
	sum->arrived += part->arrived;
	sum->invalid += part->invalid;
	sum->accepted += part->accepted;
	sum->elapsed_ns += part->elapsed_ns;
	for (size_t reason = PV_DROP_FIRST; reason < PV_VERDICTS; reason++)
		sum->dropped[reason] += part->dropped[reason];
}

double bench_tally_ns(const struct bench_tally *since, const struct bench_tally *now)
{
	return (double)(now->elapsed_ns - since->elapsed_ns) /
	       (double)PV_MAX(now->arrived - since->arrived, 1);
}

static bool is_for_its_proof(enum pv_verdict reason)
{
	return reason == PV_DROP_BAD_PROOF || reason == PV_DROP_BAD_PATH ||
	       reason == PV_DROP_BAD_END_PROOF;
}

static bool is_for_its_group(enum pv_verdict reason)
{
	return reason == PV_DROP_GROUP_INCOMPLETE || reason == PV_DROP_GROUP_EVICTED ||
	       reason == PV_DROP_QUEUE_FULL;
}

int bench_tally_judge(const struct bench_tally *tally, unsigned int group_size,
		      struct pv_error *error)
{
	uint64_t refuted = 0, orphaned = 0, others = 0, most = 0;
	enum pv_verdict commonest = PV_DROP_FIRST;

	for (size_t reason = PV_DROP_FIRST; reason < PV_VERDICTS; reason++) {
		const uint64_t count = tally->dropped[reason];

		if (tally->invalid != 0 && is_for_its_proof(reason)) {
			refuted += count;
		} else if (tally->lost != 0 && is_for_its_group(reason)) {
			orphaned += count;
		} else {
			others += count;
			commonest = count > most ? reason : commonest;
			most = PV_MAX(most, count);
		}
	}
	if ((double)others > 2 * group_size + TOLERATED_LOSS * (double)tally->packets)
		return pv_fail(error, EBADMSG,
			       "packets were dropped as %s, so the figure does not hold",
			       pv_verdict_name(commonest));
	if (tally->lost + tally->accepted + refuted + orphaned + others != tally->packets)
		return pv_fail(error, EBADMSG,
			       "packets got no verdict from the timed node, so the figure does not "
			       "hold");
	/* A broken packet whose group is incomplete may go before its proof is looked at. */
	if (refuted > tally->invalid || refuted + orphaned < tally->invalid ||
	    tally->accepted > tally->arrived - tally->invalid)
		return pv_fail(error, EBADMSG,
			       "%" PRIu64 " packets had a broken proof, but %" PRIu64
			       " were dropped for that, so the figure does not hold",
			       tally->invalid, refuted);
	return 0;
}
