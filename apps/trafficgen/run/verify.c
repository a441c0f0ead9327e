/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "apps/trafficgen/run/verify.h"

/* After a longer gap between samples, what the nodes hold must go on while its stamps are fresh. */
#define MAX_GAP_NS (100 * PV_NS_PER_MS)

/* Some protocols leave the payload unprotected, and after a destination nothing protects it. */
static bool is_as_sent(const struct run_plan *plan, const struct pv_packet *packet)
{
	const size_t head_len = sizeof(struct run_payload);
	const struct run_record *record;

	if (packet->len < head_len)
		return false;
	record = run_plan_find_sent(
		plan, pv_get32(&((const struct run_payload *)packet->data)->tag.number));
	return record != NULL && packet->len == record->payload_len &&
	       memcmp(packet->data, record->head + record->head_len - head_len, head_len) == 0 &&
	       sodium_is_zero(packet->data + head_len, packet->len - head_len);
}

/* Loss, and the edges of the sample, leave groups that cannot be judged. */
static bool tells_nothing(enum pv_verdict reason)
{
	return reason == PV_DROP_GROUP_INCOMPLETE || reason == PV_DROP_GROUP_EVICTED ||
	       reason == PV_DROP_QUEUE_FULL;
}

int run_verify(struct run_tally *tally, const struct run_round *round, struct pv_error *error)
{
	const struct run_plan *plan = round->plan;
	const uint32_t count = PV_MIN(round->n_samples, round->max_samples);
	struct pv_packet *packets = calloc(round->max_samples, sizeof(*packets));
	struct run_passage passage = { .first_hop = plan->args->hop + !plan->args->plain,
				       .end_hop = plan->nodes->params.hops + 1 };

	if (packets == NULL)
		return pv_fail_memory(error);
	for (uint32_t i = 0; i < count; i++) {
		const struct run_sample *sample = &round->samples[i];
		enum pv_verdict verdict;
		unsigned int n;

		packets[0] = sample->frame;
		verdict = run_wires_unwrap(round->wires, &packets[0]);
		passage.dropped[verdict] += verdict != PV_FORWARD;
		passage.now_ns = PV_MAX(passage.now_ns, sample->time_ns);
		passage.flush = i + 1 == count || sample[1].time_ns > passage.now_ns + MAX_GAP_NS;
		n = run_nodes_carry(plan->nodes, &passage, packets, verdict == PV_FORWARD);
		while (n-- > 0)
			++*(is_as_sent(plan, &packets[n]) ? &tally->verified : &tally->wrong);
	}
	free(packets);
	for (size_t reason = PV_DROP_FIRST; reason < PV_VERDICTS; reason++) {
		if (tells_nothing(reason))
			continue;
		tally->refused[reason] += passage.dropped[reason];
		tally->wrong += passage.dropped[reason];
	}
	return 0;
}
