/* SPDX-License-Identifier: BSD-3-Clause */
/* Plans each fault's attack on each path, and applies the plans to packets. */
#include "sim/cheaters.h"
#include "cheat/in_transit.h"
#include "core/epoch.h"
#include "scenario/random.h"
#include "sim/attribution.h"

/* What one fault does on one path. */
struct plan {
	struct pv_cheat *cheat; /* NULL if it leaves the path alone */
	unsigned int hop;
	unsigned int to; /* the hop at which its tunnel ends, or 0 if it has none */
	uint32_t by;	 /* the node that the tunnel passes, or PV_SIM_NO_NODE */
	uint64_t tunnel_ns;
	uint64_t epoch; /* whose grants the cheat has learned */
};

struct pv_sim_cheaters {
	const struct pv_sim_network *network;
	struct pv_sim_results *results;
	struct plan *plans;   /* by path and then by fault */
	uint32_t *faults_at;  /* by node: a bit for each of its faults */
	uint64_t **delays_ns; /* by two nodes; a row is NULL until it is needed */
	uint64_t random[PV_SIM_MAX_FAULTS];
	struct pv_grants grants; /* scratch space */
};

static struct plan *plan_of(const struct pv_sim_cheaters *cheaters, size_t path, size_t fault)
{
	return &cheaters->plans[path * cheaters->results->n_faults + fault];
}

/* Returns the least delay from @node to every other, or NULL on failure. */
static const uint64_t *delays_from(struct pv_sim_cheaters *cheaters, uint32_t node,
				   struct pv_error *error)
{
	const struct pv_sim_map *map = cheaters->network->map;
	uint64_t **row = &cheaters->delays_ns[node];

	if (*row != NULL)
		return *row;
	*row = calloc(map->topology.n_nodes, sizeof(**row));
	if (*row == NULL)
		(void)pv_fail_memory(error);
	return *row != NULL && pv_sim_map_delays_from(map, node, *row, error) == 0 ? *row : NULL;
}

/* Sets the tunnel of @plan, if its @fault has one. It takes UINT64_MAX if it cannot exist. */
static int plan_tunnel(struct pv_sim_cheaters *cheaters, const struct pv_sim_fault *fault,
		       const struct pv_topo_path *path, struct plan *plan, struct pv_error *error)
{
	const bool has_accomplice = fault->with != PV_SIM_NO_NODE;
	const uint64_t *out, *back;

	if (fault->kind == PV_SIM_DETOUR)
		plan->to = plan->hop + 1;
	else if (has_accomplice)
		plan->to = (unsigned int)pv_topo_path_hop_of(path, fault->with) + 1;
	else if (fault->kind == PV_SIM_SKIP || fault->kind == PV_SIM_COLLUDE)
		plan->to = plan->hop + 2;
	else
		return 0;
	out = delays_from(cheaters, fault->node, error);
	back = out != NULL ? delays_from(cheaters, path->node[plan->to], error) : NULL;
	if (back == NULL)
		return -ENOMEM;
	plan->tunnel_ns = fault->kind == PV_SIM_DETOUR || has_accomplice
				  ? UINT64_MAX
				  : out[path->node[plan->to]];
	for (uint32_t by = 0; by < cheaters->results->topology->n_nodes; by++) {
		const bool may = has_accomplice ? by == fault->with
						: fault->kind == PV_SIM_DETOUR &&
							  pv_topo_path_hop_of(path, by) < 0;

		if (may && out[by] != UINT64_MAX && out[by] + back[by] < plan->tunnel_ns) {
			plan->tunnel_ns = out[by] + back[by];
			plan->by = by;
		}
	}
	return 0;
}

/* Gives the cheat of @plan the keys of node @hop of @path. */
static void corrupt(const struct pv_sim_cheaters *cheaters, const struct plan *plan, uint32_t path,
		    unsigned int hop)
{
	const struct pv_live_node *live = pv_sim_network_at(cheaters->network, path, hop);

	pv_cheat_corrupt(plan->cheat, hop, live->node, live->workers->worker);
}

static int make_plan(struct pv_sim_cheaters *cheaters, uint32_t path, size_t index,
		     struct pv_error *error)
{
	const struct pv_sim_network *network = cheaters->network;
	const struct pv_topology *topology = cheaters->results->topology;
	const struct pv_sim_fault *fault = &cheaters->results->faults[index];
	const int hop = pv_sim_fault_hop(fault, topology, &topology->paths[path]);
	struct plan *plan = plan_of(cheaters, path, index);

	if (hop < 0 || fault->kind == PV_SIM_CUT)
		return 0;
	plan->hop = (unsigned int)hop;
	plan->by = PV_SIM_NO_NODE;
	if (plan_tunnel(cheaters, fault, &topology->paths[path], plan, error) < 0)
		return -ENOMEM;
	if (plan->tunnel_ns == UINT64_MAX)
		return 0;
	plan->cheat = pv_cheat_new(&pv_sim_network_at(network, path, 0)->config->network,
				   pv_sim_network_path(network, path), NULL, error);
	if (plan->cheat == NULL)
		return -ENOMEM;
	corrupt(cheaters, plan, path, plan->hop);
	if (fault->kind == PV_SIM_COLLUDE)
		corrupt(cheaters, plan, path, fault->with != PV_SIM_NO_NODE ? plan->to - 1 : 0);
	cheaters->faults_at[fault->node] |= 1U << index;
	return 0;
}

struct pv_sim_cheaters *pv_sim_cheaters_new(const struct pv_sim_network *network,
					    struct pv_sim_results *results, uint64_t seed,
					    struct pv_error *error)
{
	const struct pv_topology *topology = results->topology;
	const size_t n_plans = topology->n_paths * results->n_faults;
	struct pv_sim_cheaters *cheaters = calloc(1, sizeof(*cheaters));
	int ret = 0;

	if (cheaters != NULL) {
		cheaters->network = network;
		cheaters->results = results;
		cheaters->plans = calloc(n_plans + 1, sizeof(*cheaters->plans));
		cheaters->faults_at = calloc(topology->n_nodes, sizeof(*cheaters->faults_at));
		cheaters->delays_ns = calloc(topology->n_nodes, sizeof(*cheaters->delays_ns));
	}
	if (cheaters == NULL || cheaters->plans == NULL || cheaters->faults_at == NULL ||
	    cheaters->delays_ns == NULL)
		ret = pv_fail_memory(error);
	for (size_t fault = 0; ret == 0 && fault < results->n_faults; fault++) {
		cheaters->random[fault] = pv_sim_stream(seed, "fault", fault);
		for (uint32_t path = 0; ret == 0 && path < topology->n_paths; path++)
			ret = make_plan(cheaters, path, fault, error);
	}
	if (ret == 0)
		return cheaters;
	pv_sim_cheaters_free(cheaters);
	return NULL;
}

void pv_sim_cheaters_free(struct pv_sim_cheaters *cheaters)
{
	const struct pv_sim_results *results;

	if (cheaters == NULL)
		return;
	results = cheaters->results;
	for (size_t i = 0;
	     cheaters->plans != NULL && i < results->topology->n_paths * results->n_faults; i++)
		pv_cheat_free(cheaters->plans[i].cheat);
	for (size_t i = 0; cheaters->delays_ns != NULL && i < results->topology->n_nodes; i++)
		free(cheaters->delays_ns[i]);
	free(cheaters->plans);
	free(cheaters->faults_at);
	free(cheaters->delays_ns);
	free(cheaters);
}

bool pv_sim_cheaters_include(const struct pv_sim_cheaters *cheaters, uint32_t node)
{
	return cheaters->faults_at[node] != 0;
}

/*
 * Tells the cheat of @plan what it has seen of the set-up of the epoch of @frame. Nodes give the
 * same grant whenever they are asked, so the grants are made anew instead of being overheard.
 */
static int learn(struct pv_sim_cheaters *cheaters, struct plan *plan,
		 const struct pv_sim_frame *frame, uint64_t now_ns, struct pv_error *error)
{
	const uint32_t path = frame->truth.path;
	const struct pv_live_node *live = pv_sim_network_at(cheaters->network, path, plan->hop);
	struct pv_grantor grantors[PV_MAX_HOPS + 1];
	uint64_t epoch = pv_epoch_at(&live->config->network.timing, now_ns);
	struct pv_params params;
	unsigned int refuser;
	struct pv_leg leg;

	epoch -= (epoch - pv_sim_frame_header(frame)->flags) & PV_EPOCH_MASK;
	if (epoch == plan->epoch)
		return 0;
	if (pv_sim_network_grantors(cheaters->network, path, &params, grantors, error) < 0)
		return -EINVAL;
	pv_leg_init(&leg, &params, false, epoch);
	if (pv_grants_make(&cheaters->grants, grantors, &leg, &refuser, error) < 0)
		return -EINVAL;
	pv_cheat_learn(plan->cheat, &cheaters->grants, epoch);
	plan->epoch = epoch;
	return 0;
}

/* The packets that share a proof, while they are under attack. */
struct group {
	struct pv_sim_frame *const *frames;
	struct pv_sim_fate *fates;
	unsigned int n;
	uint64_t traffic_ns;
};

/* Sends a @group through the tunnel of @fault. A part of a group would be of no use to anyone. */
static void tunnel(struct pv_sim_cheaters *cheaters, size_t fault, const struct group *group)
{
	const uint32_t index = group->frames[0]->truth.path;
	const struct pv_path *path = pv_sim_network_path(cheaters->network, index);
	const struct plan *plan = plan_of(cheaters, index, fault);
	struct pv_packet *packets[PV_BURST];
	struct pv_error error;
	const struct pv_net_link *link =
		pv_network_link(&pv_sim_network_at(cheaters->network, index, 0)->config->network,
				path->node[plan->to], path->node[plan->to - 1], &error);

	if (group->fates[0].tunnel_to != PV_SIM_NO_NODE ||
	    !pv_sim_chance(&cheaters->random[fault], cheaters->results->faults[fault].share))
		return;
	for (unsigned int i = 0; i < group->n; i++) {
		packets[i] = &group->frames[i]->packet;
		group->fates[i].tunnel_to = path->node[plan->to]->id - 1;
		group->fates[i].tunnel_by = plan->by;
		group->fates[i].interface = link->form.interface;
		group->fates[i].tunnel_ns = plan->tunnel_ns;
		pv_sim_attribute_attack(cheaters->results, group->frames[i], fault,
					group->traffic_ns);
	}
	pv_cheat_go_around(plan->cheat, plan->to, packets, group->n);
}

/* Drops, alters or replays some packets of @group, as @fault says. */
static void attack_each(struct pv_sim_cheaters *cheaters, size_t fault, const struct group *group)
{
	const struct pv_sim_fault *own = &cheaters->results->faults[fault];
	const struct plan *plan = plan_of(cheaters, group->frames[0]->truth.path, fault);

	for (unsigned int i = 0; i < group->n; i++) {
		struct pv_sim_fate *fate = &group->fates[i];

		if (fate->dropped_by != 0 || !pv_sim_chance(&cheaters->random[fault], own->share))
			continue;
		if (own->kind == PV_SIM_REPLAY) {
			fate->replayed_by |= 1U << fault;
			continue;
		}
		pv_sim_attribute_attack(cheaters->results, group->frames[i], fault,
					group->traffic_ns);
		if (own->kind == PV_SIM_DROP)
			fate->dropped_by = 1U << fault;
		else
			pv_cheat_alter(plan->cheat, plan->hop, &group->frames[i]->packet);
	}
}

int pv_sim_cheaters_attack(struct pv_sim_cheaters *cheaters, uint32_t node,
			   struct pv_sim_frame *const *frames, size_t n,
			   struct pv_sim_fate fates[PV_BURST], uint64_t now_ns, uint64_t traffic_ns,
			   struct pv_error *error)
{
	const uint32_t path = frames[0]->truth.path;
	struct group group = { frames, fates, 1, traffic_ns };
	uint32_t editing = 0, tunneling = 0;

	PV_FOR_EACH_BIT(fault, cheaters->faults_at[node]) {
		struct plan *plan = plan_of(cheaters, path, fault);

		if (plan->cheat == NULL ||
		    !pv_sim_fault_is_active(&cheaters->results->faults[fault], traffic_ns))
			continue;
		if (learn(cheaters, plan, frames[0], now_ns, error) < 0)
			return -EINVAL;
		*(plan->to != 0 ? &tunneling : &editing) |= 1U << fault;
		n = PV_MIN(n, pv_cheat_group_size(plan->cheat, &frames[0]->packet));
		while (group.n < n && frames[group.n]->truth.path == path)
			group.n++;
	}
	for (unsigned int i = 0; i < group.n; i++)
		fates[i] = (struct pv_sim_fate){ .tunnel_to = PV_SIM_NO_NODE };
	PV_FOR_EACH_BIT(fault, editing)
		attack_each(cheaters, fault, &group);
	PV_FOR_EACH_BIT(fault, tunneling)
		tunnel(cheaters, fault, &group);
	return (int)group.n;
}
