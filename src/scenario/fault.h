/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The faults of a simulation, as the user describes them. docs/how-to/simulating.md has the list.
 */
#pragma once

#include "scenario/map.h"

/* Each has a bit in the truth about a packet. */
#define PV_SIM_MAX_FAULTS 32

#define PV_SIM_NO_NODE UINT32_MAX
#define PV_SIM_NO_LINK UINT32_MAX

enum pv_sim_fault_kind {
	PV_SIM_DROP,
	PV_SIM_ALTER,
	PV_SIM_SKIP,
	PV_SIM_DETOUR,
	PV_SIM_REPLAY,
	PV_SIM_COLLUDE,
	PV_SIM_CUT,
	PV_SIM_FAULT_KINDS,
};

extern const char *const pv_sim_fault_names[PV_SIM_FAULT_KINDS];

struct pv_sim_fault {
	enum pv_sim_fault_kind kind;
	uint32_t node; /* PV_SIM_NO_NODE if a link is cut */
	uint32_t link;
	/*
	 * The accomplice. Without one, a router colludes with sources, and a detour is the
	 * shortest.
	 */
	uint32_t with;
	double share;
	/* These count from the start of the traffic. */
	uint64_t from_ns;
	uint64_t until_ns;
	uint64_t after_ns; /* by how much a replayed copy follows its original */
};

/* Parses "KIND[,KEY=VALUE]...", and refuses a fault that could never affect a path of @map. */
PV_MUST_CHECK int pv_sim_fault_parse(const char *text, const struct pv_sim_map *map,
				     struct pv_sim_fault *fault, struct pv_error *error);

/*
 * Returns the hop of @path at which @fault can affect it, or -1. For a link, it is the first end.
 */
int pv_sim_fault_hop(const struct pv_sim_fault *fault, const struct pv_topology *topology,
		     const struct pv_topo_path *path);

static inline bool pv_sim_fault_is_active(const struct pv_sim_fault *fault, uint64_t time_ns)
{
	return time_ns >= fault->from_ns && time_ns < fault->until_ns;
}

/* Returns whether @fault removes packets, so that only their absence can show it. */
static inline bool pv_sim_fault_drops(const struct pv_sim_fault *fault)
{
	return fault->kind == PV_SIM_DROP || fault->kind == PV_SIM_CUT;
}
