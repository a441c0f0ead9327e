/* SPDX-License-Identifier: BSD-3-Clause */
/* Verifies the sampled packets with the in-memory nodes that follow the device. */
#include <stdlib.h>

#include "apps/trafficgen/run/verify.h"
#include "dataplane/net/forwarding.h"

/*
 * Before a longer gap between samples the nodes are flushed, so that the packets that they hold go
 * on while the stamps are fresh.
 */
#define MAX_GAP_NS (100 * PV_NS_PER_MS)

/*
 * Compares a delivered packet with the plan. The proofs alone are not enough: some protocols leave
 * the payload unprotected, and after a destination nothing protects it.
 */
static bool is_as_sent(const struct run_plan *plan, const struct pv_packet *packet)
{
	const size_t head_len = sizeof(struct run_payload);
	const struct pv_config *device = plan->nodes->config[plan->args->hop];
	const struct run_record *record;
	struct run_payload expected;

	if (packet->len < head_len)
		return false;
	record = run_plan_find_sent(
		plan, pv_get32(&((const struct run_payload *)packet->data)->tag.number));
	if (record == NULL)
		return false;
	memcpy(&expected, record->head + record->head_len - head_len, head_len);
	if (device->port_config.lan.decrement_ttl && !plan->args->plain)
		pv_ttl_decrement((uint8_t *)&expected,
				 &(struct pv_ip){ .address_len = PV_IPV4_LEN });
	return packet->len == record->payload_len &&
	       memcmp(packet->data, &expected, head_len) == 0 &&
	       sodium_is_zero(packet->data + head_len, packet->len - head_len);
}

/*
 * Returns whether a drop may come from an incomplete group, which loss and the edges of the sample
 * cause through no fault of the device.
 */
static bool is_inconclusive(enum pv_verdict reason)
{
	return reason == PV_DROP_GROUP_INCOMPLETE || reason == PV_DROP_GROUP_EVICTED ||
	       reason == PV_DROP_QUEUE_FULL;
}

int run_verify(struct run_stats *stats, const struct run_round *round, struct pv_error *error)
{
	const struct run_plan *plan = round->plan;
	const uint32_t count = PV_MIN(round->n_samples, round->max_samples);
	struct pv_packet *packets = calloc(round->max_samples, sizeof(*packets));
	struct run_traversal traversal = { .first_hop = plan->args->hop + !plan->args->plain,
					   .end_hop = plan->nodes->params.hops + 1 };

	if (packets == NULL)
		return pv_fail_memory(error);
	for (uint32_t i = 0; i < count; i++) {
		const struct run_sample *sample = &round->samples[i];
		enum pv_verdict verdict;
		unsigned int n;

		packets[0] = sample->frame;
		verdict = run_links_unwrap(round->links, &packets[0]);
		traversal.dropped[verdict] += verdict != PV_FORWARD;
		traversal.now_ns = PV_MAX(traversal.now_ns, sample->time_ns);
		traversal.flush =
			i + 1 == count || sample[1].time_ns > traversal.now_ns + MAX_GAP_NS;
		n = run_nodes_carry(plan->nodes, &traversal, packets, verdict == PV_FORWARD);
		while (n-- > 0)
			++*(is_as_sent(plan, &packets[n]) ? &stats->verified : &stats->wrong);
	}
	free(packets);
	for (size_t reason = PV_DROP_FIRST; reason < PV_VERDICTS; reason++) {
		if (is_inconclusive(reason))
			continue;
		stats->refused[reason] += traversal.dropped[reason];
		stats->wrong += traversal.dropped[reason];
	}
	return 0;
}
