/* SPDX-License-Identifier: BSD-3-Clause */
/* Sets what the nodes have noticed beside what each fault has done. */
#include "sim/attribution.h"
#include "util/array.h"

/* A source judges the loss of a path over at most this many probe intervals. */
#define LOSS_INTERVALS 16

void pv_sim_attribute_cuts(struct pv_sim_results *results)
{
	const struct pv_topology *topology = results->topology;

	for (size_t i = 0; i < results->n_faults; i++) {
		const struct pv_sim_fault *fault = &results->faults[i];

		if (fault->kind != PV_SIM_CUT || fault->from_ns >= results->duration_ns)
			continue;
		for (uint32_t path = 0; path < topology->n_paths; path++) {
			if (pv_sim_fault_hop(fault, topology, &topology->paths[path]) < 0)
				continue;
			pv_sim_effect(results, path, i)->attack_ns = fault->from_ns;
			pv_sim_effect(results, path, i)->loss_ns =
				PV_MIN(fault->until_ns, PV_SIM_NEVER - 1);
		}
	}
}

void pv_sim_attribute_attack(struct pv_sim_results *results, struct pv_sim_frame *frame,
			     size_t fault, uint64_t now_ns)
{
	struct pv_sim_effect *effect = pv_sim_effect(results, frame->truth.path, fault);

	effect->attack_ns = PV_MIN(effect->attack_ns, now_ns);
	frame->truth.faults |= 1U << fault;
}

/*
 * Returns a bit for each fault that may be why a packet has been refused, or exposed, at its @end.
 */
static uint32_t possible_causes(const struct pv_sim_results *results, const struct pv_sim_end *end)
{
	const struct pv_sim_truth *truth = &end->frame->truth;
	uint32_t editing = 0;

	if (end->outcome == PV_DROP_REPLAYED && truth->copied_by != 0)
		return 1U << (truth->copied_by - 1);
	/* A detour changes no byte. */
	PV_FOR_EACH_BIT(fault, truth->faults)
		editing |= (uint32_t)(results->faults[fault].kind != PV_SIM_DETOUR) << fault;
	return editing != 0 ? editing : truth->faults;
}

/* Counts the @end of a host's packet that @fault has attacked. It may stay undecided. */
static void count_effect(struct pv_sim_results *results, const struct pv_sim_end *end, size_t fault)
{
	struct pv_sim_effect *effect = pv_sim_effect(results, end->frame->truth.path, fault);
	const bool sole_cause = possible_causes(results, end) == 1U << fault;

	effect->attacked++;
	if (end->outcome == PV_DELIVER) {
		/* A copy that arrives in the place of a lost original has replayed nothing. */
		if (results->faults[fault].kind == PV_SIM_REPLAY && !end->again)
			return;
		effect->audited += end->audited && sole_cause;
		effect->succeeded += !end->audited;
	} else if (end->outcome >= PV_VERDICTS) {
		effect->succeeded += end->dropped_by >> fault & 1;
	} else if (sole_cause) {
		effect->stopped++;
		effect->stop_ns = PV_MIN(effect->stop_ns, end->at_ns);
	}
}

void pv_sim_attribute_end(struct pv_sim_results *results, const struct pv_sim_end *end)
{
	const struct pv_sim_truth *truth = &end->frame->truth;
	const bool refused = end->outcome >= PV_DROP_FIRST && end->outcome < PV_VERDICTS;
	const uint32_t losers = refused ? possible_causes(results, end) : end->dropped_by;

	PV_FOR_EACH_BIT(fault, truth->faults) {
		struct pv_sim_effect *effect = pv_sim_effect(results, truth->path, fault);

		if (truth->number != 0)
			count_effect(results, end, fault);
		if ((losers >> fault & 1) && truth->copied_by == 0 &&
		    (effect->loss_ns == PV_SIM_NEVER || effect->loss_ns < end->at_ns))
			effect->loss_ns = end->at_ns;
	}
}

void pv_sim_attribute_alarm(struct pv_sim_results *results, uint32_t path, bool concluded,
			    uint64_t now_ns)
{
	const struct pv_node_settings *settings = &results->topology->lab.settings;
	const uint64_t since_ns = pv_time_before(
		now_ns, LOSS_INTERVALS * settings->probe_interval_ns + settings->probe_timeout_ns);
	bool explained = false;

	for (size_t fault = 0; fault < results->n_faults; fault++) {
		struct pv_sim_effect *effect = pv_sim_effect(results, path, fault);
		const bool loses = effect->loss_ns != PV_SIM_NEVER && effect->loss_ns >= since_ns;

		if (effect->attack_ns > now_ns || !(loses || concluded))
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

int pv_sim_attribute_blame(struct pv_sim_results *results, struct pv_sim_blame blame)
{
	const struct pv_topo_path *path = &results->topology->paths[blame.path];

	if (!PV_ARRAY_APPEND(results->blames, results->n_blames))
		return -ENOMEM;
	for (size_t fault = 0; fault < results->n_faults; fault++) {
		if (pv_sim_effect(results, blame.path, fault)->attack_ns > blame.at_ns)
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
