/* SPDX-License-Identifier: BSD-3-Clause */
/* Counts each event of a simulation for its path, its node, its faults and the total. */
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
		at->attack_ns = at->stop_ns = at->alarm_ns = PV_SIM_NEVER;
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
	free(results->delivered);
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

	while (frame->truth.number / 64 >= results->n_delivered_words)
		if (!PV_ARRAY_APPEND(results->delivered, results->n_delivered_words))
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

void pv_sim_results_attacked(struct pv_sim_results *results, struct pv_sim_frame *frame,
			     size_t fault, uint64_t now_ns)
{
	struct pv_sim_effect *effect = pv_sim_effect(results, frame->truth.path, fault);

	effect->attack_ns = PV_MIN(effect->attack_ns, now_ns);
	frame->truth.faults |= 1U << fault;
}

/* How a delivered packet stands to what the source has sent. */
struct delivery {
	bool again;
	bool intact;
};

static int count_end(struct pv_sim_counts *counts, const struct pv_sim_end *end,
		     struct delivery delivery)
{
	const struct pv_sim_truth *truth = &end->frame->truth;

	counts->attacked += truth->faults != 0;
	counts->ended[end->outcome] += !truth->copy;
	if (end->outcome != PV_DELIVER) {
		counts->collateral +=
			end->outcome < PV_VERDICTS && truth->faults == 0 && truth->header_len != 0;
		return 0;
	}
	counts->duplicates += delivery.again;
	counts->altered += !delivery.intact;
	counts->good_bytes += delivery.intact && !delivery.again ? truth->len : 0;
	if (truth->copy)
		return 0;
	if (counts->latency == NULL &&
	    (counts->latency = calloc(1, sizeof(*counts->latency))) == NULL)
		return -ENOMEM;
	pv_latency_add(counts->latency, end->at_ns - truth->sent_ns);
	counts->latency_sum_ns += end->at_ns - truth->sent_ns;
	return 0;
}

/* Counts the @end of a packet that @fault has attacked. A link may have lost it, undecided. */
static void count_effect(struct pv_sim_results *results, const struct pv_sim_end *end, size_t fault,
			 struct delivery delivery)
{
	struct pv_sim_effect *effect = pv_sim_effect(results, end->frame->truth.path, fault);

	effect->attacked++;
	if (end->outcome == PV_DELIVER) {
		/* A copy that arrives in the place of a lost original has replayed nothing. */
		const bool harmless =
			results->faults[fault].kind == PV_SIM_REPLAY && !delivery.again;

		effect->audited += end->audited && !harmless;
		effect->succeeded += !end->audited && !harmless;
	} else if (end->outcome < PV_VERDICTS) {
		effect->stopped++;
		effect->stop_ns = PV_MIN(effect->stop_ns, end->at_ns);
	} else {
		effect->succeeded += end->dropped_by >> fault & 1;
	}
}

int pv_sim_results_ended(struct pv_sim_results *results, const struct pv_sim_end *end)
{
	const struct pv_sim_truth *truth = &end->frame->truth;
	struct delivery delivery = { false, false };

	if (end->outcome == PV_DELIVER) {
		uint64_t *word = &results->delivered[truth->number / 64];

		delivery =
			(struct delivery){ *word >> truth->number % 64 & 1, is_intact(end->frame) };
		*word |= UINT64_C(1) << truth->number % 64;
	}
	results->occurred[end->outcome] = true;
	results->nodes[end->node].ended[end->outcome]++;
	PV_FOR_EACH_BIT(fault, truth->faults)
		count_effect(results, end, fault, delivery);
	if (count_end(&results->total, end, delivery) < 0)
		return -ENOMEM;
	return count_end(&results->paths[truth->path].counts, end, delivery);
}

/* Returns whether @fault has affected @path by @now_ns. A cut does so without any data. */
static bool has_touched(const struct pv_sim_results *results, uint32_t path, size_t fault,
			uint64_t now_ns)
{
	const struct pv_sim_fault *own = &results->faults[fault];
	const struct pv_sim_effect *effect = pv_sim_effect(results, path, fault);

	if (own->kind == PV_SIM_CUT &&
	    pv_sim_fault_hop(own, results->topology, &results->topology->paths[path]) >= 0)
		return own->from_ns <= now_ns;
	return effect->attack_ns <= now_ns;
}

void pv_sim_results_alarm(struct pv_sim_results *results, uint32_t path, uint64_t now_ns)
{
	bool explained = false;

	for (size_t fault = 0; fault < results->n_faults; fault++) {
		struct pv_sim_effect *effect = pv_sim_effect(results, path, fault);

		if (!has_touched(results, path, fault, now_ns))
			continue;
		explained = true;
		effect->alarm_ns = PV_MIN(effect->alarm_ns, now_ns);
	}
	results->paths[path].alarms++;
	results->paths[path].false_alarms += !explained;
}

/* Returns whether the stretch of @blame includes the link of @fault, or one of its nodes. */
static bool is_on_stretch(const struct pv_sim_fault *fault, const struct pv_topology *topology,
			  const struct pv_sim_blame *blame)
{
	const struct pv_topo_path *path = &topology->paths[blame->path];
	const int hop = pv_sim_fault_hop(fault, topology, path);
	const int with = pv_topo_path_hop_of(path, fault->with);
	const int from = (int)blame->from, to = (int)blame->to;

	if (fault->link != PV_SIM_NO_LINK)
		return hop >= from && hop < to;
	return (hop >= from && hop <= to) || (with >= from && with <= to);
}

int pv_sim_results_blame(struct pv_sim_results *results, struct pv_sim_blame blame)
{
	const struct pv_topo_path *path = &results->topology->paths[blame.path];

	if (!PV_ARRAY_APPEND(results->blames, results->n_blames))
		return -ENOMEM;
	for (size_t fault = 0; fault < results->n_faults; fault++) {
		if (!has_touched(results, blame.path, fault, blame.at_ns))
			continue;
		blame.touched_by |= 1U << fault;
		if (is_on_stretch(&results->faults[fault], results->topology, &blame))
			blame.includes |= 1U << fault;
	}
	results->blames[results->n_blames - 1] = blame;
	for (unsigned int hop = blame.from; hop <= blame.to; hop++)
		results->nodes[path->node[hop]].blamed++;
	return 0;
}
