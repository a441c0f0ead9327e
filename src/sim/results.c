/* SPDX-License-Identifier: BSD-3-Clause */
/* Counts each event of a simulation for its path, its node and the total. */
#include "sim/results.h"
#include "util/array.h"

/* A payload begins as an IPv4 packet does, so that no node takes it for a trial. Zeros follow. */
struct payload_start {
	uint8_t version[8];
	uint64_t number;
};

int pv_sim_results_init(struct pv_sim_results *results)
{
	const size_t n_effects = results->topology->n_paths * results->n_faults;

	results->paths = calloc(results->topology->n_paths, sizeof(*results->paths));
	results->nodes = calloc(results->topology->n_nodes, sizeof(*results->nodes));
	results->effects = calloc(n_effects + 1, sizeof(*results->effects));
	if (results->paths == NULL || results->nodes == NULL || results->effects == NULL)
		return -ENOMEM;
	for (struct pv_sim_effect *at = results->effects; at < results->effects + n_effects; at++)
		at->attack_ns = at->stop_ns = at->alarm_ns = at->loss_ns = PV_SIM_NEVER;
	for (size_t i = 0; i < results->n_faults; i++)
		if (results->faults[i].kind == PV_SIM_REPLAY &&
		    !PV_ARRAY_APPEND(results->histories, results->n_histories))
			return -ENOMEM;
	return 0;
}

void pv_sim_results_clear(struct pv_sim_results *results)
{
	for (size_t i = 0; results->paths != NULL && i < results->topology->n_paths; i++)
		free(results->paths[i].counts.latency);
	free(results->total.latency);
	free(results->paths);
	free(results->nodes);
	free(results->effects);
	free(results->blames);
	free(results->histories);
}

static struct payload_start start_of(const struct pv_sim_truth *truth)
{
	return (struct payload_start){ { 0x45 }, truth->number };
}

static bool is_intact(const struct pv_sim_frame *frame)
{
	const struct payload_start start = start_of(&frame->truth);
	const uint8_t *zeros = frame->packet.data + sizeof(start);

	return frame->packet.len == frame->truth.len &&
	       memcmp(frame->packet.data, &start, sizeof(start)) == 0 && zeros[0] == 0 &&
	       memcmp(zeros, zeros + 1, frame->packet.len - sizeof(start) - 1) == 0;
}

int pv_sim_results_sent(struct pv_sim_results *results, struct pv_sim_frame *frame)
{
	const struct payload_start start = start_of(&frame->truth);

	while (results->histories != NULL && frame->truth.number >= results->n_histories)
		if (!PV_ARRAY_APPEND(results->histories, results->n_histories))
			return -ENOMEM;
	results->total.sent++;
	results->paths[frame->truth.path].counts.sent++;
	memcpy(frame->packet.data, &start, sizeof(start));
	return 0;
}

static void count_wrapped(struct pv_sim_counts *counts, const struct pv_sim_truth *truth)
{
	counts->wrapped++;
	counts->header_bytes += truth->header_len;
	counts->payload_bytes += truth->len;
}

void pv_sim_results_forwarded(struct pv_sim_results *results, uint32_t node,
			      struct pv_sim_frame *frame)
{
	struct pv_sim_truth *truth = &frame->truth;

	if (truth->number == 0) {
		results->nodes[node].control_bytes += frame->packet.len;
		return;
	}
	results->nodes[node].forwarded++;
	results->nodes[node].data_bytes += frame->packet.len;
	if (truth->header_len != 0)
		return;
	truth->header_len = (uint16_t)(frame->packet.len - truth->len);
	count_wrapped(&results->total, truth);
	count_wrapped(&results->paths[truth->path].counts, truth);
}

static int count_end(struct pv_sim_counts *counts, const struct pv_sim_end *end, bool intact)
{
	const struct pv_sim_truth *truth = &end->frame->truth;

	counts->attacked += truth->faults != 0;
	counts->ended[end->outcome] += truth->copied_by == 0;
	if (end->outcome != PV_DELIVER) {
		counts->collateral +=
			end->outcome < PV_VERDICTS && truth->faults == 0 && truth->header_len != 0;
		return 0;
	}
	counts->duplicates += end->again;
	counts->altered += !intact;
	counts->good_bytes += intact && !end->again ? truth->len : 0;
	if (truth->copied_by != 0)
		return 0;
	if (counts->latency == NULL &&
	    (counts->latency = calloc(1, sizeof(*counts->latency))) == NULL)
		return -ENOMEM;
	pv_latency_add(counts->latency, end->at_ns - truth->sent_ns);
	counts->latency_sum_ns += end->at_ns - truth->sent_ns;
	counts->last_ns = PV_MAX(counts->last_ns, end->at_ns);
	return 0;
}

/* Adds @end to the @history of its packet. Of two that are alike, the later one is the copy. */
static void tell_copies_apart(struct pv_sim_history *history, struct pv_sim_end *end)
{
	struct pv_sim_truth *truth = &end->frame->truth;

	end->again = end->outcome == PV_DELIVER && history->delivered;
	history->delivered |= end->outcome == PV_DELIVER;
	if (truth->copied_by == 0) {
		history->original_ended = true;
		truth->copied_by = history->overtaken_by;
		if (truth->copied_by != 0)
			truth->faults |= 1U << (truth->copied_by - 1);
	} else if (end->outcome == PV_DELIVER && !end->again && !history->original_ended) {
		history->overtaken_by = truth->copied_by;
		truth->faults &= ~(1U << (truth->copied_by - 1));
		truth->copied_by = 0;
	}
}

int pv_sim_results_ended(struct pv_sim_results *results, struct pv_sim_end *end)
{
	const struct pv_sim_truth *truth = &end->frame->truth;
	const bool intact = end->outcome == PV_DELIVER && is_intact(end->frame);

	if (results->histories != NULL)
		tell_copies_apart(&results->histories[truth->number], end);
	results->occurred[end->outcome] = true;
	results->nodes[end->node].ended[end->outcome]++;
	if (count_end(&results->total, end, intact) < 0)
		return -ENOMEM;
	return count_end(&results->paths[truth->path].counts, end, intact);
}
