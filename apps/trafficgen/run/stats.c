/* SPDX-License-Identifier: BSD-3-Clause */
/* Matches the arrivals of a round to its plan, to count loss, reordering and latency. */
#include <inttypes.h>

#include "apps/trafficgen/run/stats.h"

static const struct {
	const char *name;
	const char *meaning;
} bottlenecks[] = {
	[RUN_NO_BOTTLENECK] = { "none", "the rate was kept without loss" },
	[RUN_BY_DEVICE] = { "device", "it lost packets, or took them no faster" },
	[RUN_BY_LINK] = { "link", "the port sends no faster, so the device may do more" },
	[RUN_BY_GENERATOR] = { "generator", "it fell behind, so the device may do more" },
};

const char *run_bottleneck_name(enum run_bottleneck bottleneck)
{
	return bottlenecks[bottleneck].name;
}

const char *run_bottleneck_meaning(enum run_bottleneck bottleneck)
{
	return bottlenecks[bottleneck].meaning;
}

/*
 * Counts the packets that came back, and returns when the last one did. A packet is reordered if a
 * later one of its flow came first.
 */
static uint64_t count_arrivals(struct run_stats *stats, const struct run_round *round)
{
	const struct run_plan *plan = round->plan;
	const size_t n = PV_MIN(round->n_arrivals, plan->max_arrivals);
	uint32_t highest[RUN_MAX_FLOWS] = { 0 };
	uint64_t last_ns = round->start_ns;

	stats->duplicated += round->n_arrivals - n;
	for (const struct run_arrival *arrival = plan->arrivals; arrival < plan->arrivals + n;
	     arrival++) {
		struct run_record *record = run_plan_find_sent(plan, arrival->number);

		if (record == NULL) {
			stats->wrong++;
			continue;
		}
		if (record->returned) {
			stats->duplicated++;
		} else if (record->fate == RUN_INVALID) {
			stats->invalid_passed++;
		} else {
			stats->received++;
			stats->received_frame_len += arrival->len;
			stats->received_payload_len += record->payload_len;
			stats->reordered += arrival->number < highest[record->flow];
			highest[record->flow] = PV_MAX(highest[record->flow], arrival->number);
			pv_latency_add(&stats->latency,
				       pv_time_before(arrival->time_ns, record->sent_ns));
			last_ns = PV_MAX(last_ns, arrival->time_ns);
		}
		record->returned = true;
	}
	return last_ns;
}

/* Counts the sent and the missing packets of the group that starts at packet @first. */
static void count_group(struct run_stats *stats, const struct run_plan *plan, uint32_t first)
{
	unsigned int sent = 0, missing = 0;

	for (uint32_t number = first; number < first + plan->group_size; number++) {
		const struct run_record *record = run_plan_record(plan, number);

		stats->withheld += record->fate == RUN_WITHHELD;
		if (record->sent_ns == 0)
			continue;
		sent++;
		missing += record->fate == RUN_VALID && !record->returned;
		stats->invalid += record->fate == RUN_INVALID;
		stats->sent_payload_len += record->payload_len;
		stats->sent_frame_len +=
			record->head_len + record->payload_len - sizeof(struct run_payload);
		stats->swapped += record->swapped && number % 2 == 0 &&
				  run_plan_record(plan, number + 1)->sent_ns != 0;
	}
	stats->sent += sent;
	*(sent == plan->group_size ? &stats->lost : &stats->lost_with_group) += missing;
}

void run_stats_add(struct run_stats *stats, const struct run_round *round)
{
	const struct run_plan *plan = round->plan;
	const unsigned int n_cores = plan->args->cores.count;
	const uint64_t returning_ns = count_arrivals(stats, round) - round->start_ns;
	const uint64_t planned_ns = round->pace.unpaced ? 0 : run_plan_due_ns(plan, round->reached);
	const uint64_t sending_ns = PV_MAX(round->sending_ns, planned_ns);

	stats->blocked_ns += round->blocked_ns / n_cores;
	for (unsigned int core = 0; core < n_cores; core++)
		for (uint32_t at = 0; at < round->reached; at += plan->group_size)
			count_group(stats, plan, core * plan->core_span + at);
	stats->rounds++;
	stats->planned_ns += planned_ns;
	stats->sending_ns += sending_ns;
	stats->elapsed_ns += PV_MAX(sending_ns, returning_ns);
}

int run_stats_check(const struct run_stats *stats, struct pv_error *error)
{
	const enum pv_verdict reason = run_commonest_drop(stats->refused);

	if (stats->invalid_passed == 0 && stats->duplicated == 0 && stats->wrong == 0)
		return 0;
	pv_error_set(error, "the device is at fault");
	if (stats->invalid_passed != 0)
		pv_error_append(error, "; it let %" PRIu64 " invalid packets pass",
				stats->invalid_passed);
	if (stats->duplicated != 0)
		pv_error_append(error, "; it sent %" PRIu64 " duplicates", stats->duplicated);
	if (stats->wrong != 0)
		pv_error_append(error, "; %" PRIu64 " of the packets that were checked are wrong",
				stats->wrong);
	if (reason != PV_FORWARD)
		pv_error_append(error, ", and the rest of the path drops them as %s",
				pv_verdict_name(reason));
	return -EBADMSG;
}
