/* SPDX-License-Identifier: BSD-3-Clause */
/* The command line of pv-sim. */
#pragma once

#include "apps/common/cli.h"
#include "scenario/fault.h"
#include "scenario/traffic.h"
#include "util/json.h"

#define SIM_MAX_LINK_OPTIONS 256

/* The settings point into the struct, so it must not be moved. */
struct sim_arguments {
	struct pv_sim_map_settings map;
	struct pv_sim_traffic_settings traffic;
	struct pv_cli_lab lab;
	const char *links[SIM_MAX_LINK_OPTIONS];
	const char *faults[PV_SIM_MAX_FAULTS];
	unsigned int n_faults;
	const char *folder; /* for the tables, or NULL */
	bool json;
};

/* Fills the zeroed @arguments, or exits after --help or a mistake. */
void sim_read_arguments(int argc, char **argv, struct sim_arguments *arguments);

/* Returns every setting that the results depend on, or NULL if memory runs out. */
json_t *sim_settings_json(const struct sim_arguments *arguments);
