/* SPDX-License-Identifier: BSD-3-Clause */
#include <inttypes.h>

#include "apps/trafficgen/run/tally.h"

/* Returns when the last packet came. A packet is reordered if a later one of its flow came first.
 */
static uint64_t count_arrivals(struct run_tally *tally, const struct run_round *round)
{
	const struct run_plan *plan = round->plan;
	const size_t n = PV_MIN(round->n_arrivals, plan->max_arrivals);
	uint32_t highest[RUN_MAX_FLOWS] = { 0 };
	uint64_t last_ns = round->start_ns;

	tally->duplicated += round->n_arrivals - n;
	for (const struct run_arrival *arrival = plan->arrivals; arrival < plan->arrivals + n;
	     arrival++) {
		struct run_record *record = run_plan_find_sent(plan, arrival->number);

		if (record == NULL) {
			tally->wrong++;
			continue;
		}
		if (record->returned) {
			tally->duplicated++;
		} else if (record->fate == RUN_INVALID) {
			tally->invalid_passed++;
		} else {
			tally->received++;
			tally->received_frame_len += arrival->len;
			tally->received_payload_len += record->payload_len;
			tally->reordered += arrival->number < highest[record->flow];
			highest[record->flow] = PV_MAX(highest[record->flow], arrival->number);
			run_latency_add(&tally->latency,
					pv_time_before(arrival->time_ns, record->sent_ns));
			last_ns = PV_MAX(last_ns, arrival->time_ns);
		}
		record->returned = true;
	}
	return last_ns;
}

static void count_group(struct run_tally *tally, const struct run_plan *plan, uint32_t first)
{
	unsigned int sent = 0, missing = 0;

	for (uint32_t number = first; number < first + plan->group_size; number++) {
		const struct run_record *record = run_plan_record(plan, number);

		tally->withheld += record->fate == RUN_WITHHELD;
		if (record->sent_ns == 0)
			continue;
		sent++;
		missing += record->fate == RUN_VALID && !record->returned;
		tally->invalid += record->fate == RUN_INVALID;
		tally->sent_payload_len += record->payload_len;
		tally->swapped += record->swapped && number % 2 == 0 &&
				  run_plan_record(plan, number + 1)->sent_ns != 0;
	}
	tally->sent += sent;
	*(sent == plan->group_size ? &tally->lost : &tally->lost_with_group) += missing;
}

void run_tally_add(struct run_tally *tally, const struct run_round *round)
{
	const struct run_plan *plan = round->plan;
	const unsigned int n_cores = plan->args->cores.count;
	const uint64_t returning_ns = count_arrivals(tally, round) - round->start_ns;
	const uint64_t planned_ns = round->pace.unpaced ? 0 : run_plan_due_ns(plan, round->reached);
	const uint64_t sending_ns = PV_MAX(round->sending_ns, planned_ns);

	tally->blocked_ns += round->blocked_ns / n_cores;
	for (unsigned int core = 0; core < n_cores; core++)
		for (uint32_t at = 0; at < round->reached; at += plan->group_size)
			count_group(tally, plan, core * plan->core_span + at);
	tally->rounds++;
	tally->planned_ns += planned_ns;
	tally->sending_ns += sending_ns;
	tally->elapsed_ns += PV_MAX(sending_ns, returning_ns);
}

int run_tally_judge(const struct run_tally *tally, struct pv_error *error)
{
	const enum pv_verdict reason = run_commonest_drop(tally->refused);

	if (tally->invalid_passed == 0 && tally->duplicated == 0 && tally->wrong == 0)
		return 0;
	pv_error_set(error, "the device is at fault");
	if (tally->invalid_passed != 0)
		pv_error_append(error, "; it let %" PRIu64 " invalid packets pass",
				tally->invalid_passed);
	if (tally->duplicated != 0)
		pv_error_append(error, "; it sent %" PRIu64 " duplicates", tally->duplicated);
	if (tally->wrong != 0)
		pv_error_append(error, "; %" PRIu64 " of the packets that were checked are wrong",
				tally->wrong);
	if (reason != PV_FORWARD)
		pv_error_append(error, ", and the rest of the path drops them as %s",
				pv_verdict_name(reason));
	return -EBADMSG;
}
