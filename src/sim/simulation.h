/* SPDX-License-Identifier: BSD-3-Clause */
/* A whole simulation: the nodes set up their paths, carry the traffic, and deliver what is left. */
#pragma once

#include "sim/engine.h"

enum pv_sim_phase {
	PV_SIM_SETTING_UP,
	PV_SIM_SENDING,
};

/* What a simulation tells its caller while it runs. */
struct pv_sim_io {
	/* Gets the share of the @phase that is @done, and returns whether to go on. */
	bool (*progress)(void *context, enum pv_sim_phase phase, double done);
	void (*ended)(void *context, const struct pv_sim_end *end); /* may be NULL */
	/* Gets a line of a node's log. Its time counts from the start of the nodes. */
	void (*log)(void *context, uint64_t time_ns, uint32_t node, const char *line);
	void *context;
};

struct pv_simulation {
	/* The caller sets these, and zeroes the rest. */
	const struct pv_sim_map *map;
	struct pv_sim_traffic *traffic;
	const struct pv_sim_fault *faults;
	unsigned int n_faults;
	uint64_t duration_ns;
	uint64_t seed;
	struct pv_sim_io io;

	struct pv_sim_network network;
	struct pv_sim_results results;
	struct pv_sim_observer observer;
	struct pv_sim_engine engine;
	struct pv_set_cache signatures;
	uint64_t setup_ns;	 /* how long after the nodes' start the traffic began */
	size_t n_unready;	 /* the paths that were not up by then */
	struct pv_error trouble; /* and why the first of them was not */
};

/*
 * Runs @simulation, which replaces the process's random generator (scenario/random.h). Returns
 * -EINTR if the caller has stopped it. Call pv_simulation_clear() whatever it returns.
 */
PV_MUST_CHECK int pv_simulation_run(struct pv_simulation *simulation, struct pv_error *error);
void pv_simulation_clear(struct pv_simulation *simulation);
