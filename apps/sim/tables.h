/* SPDX-License-Identifier: BSD-3-Clause */
/* The files that pv-sim --out writes. They all appear at the end of a run, or none does. */
#pragma once

#include "sim/report.h"
#include "util/file.h"

enum {
	SIM_PACKETS,
	SIM_LOG,
	SIM_PATHS,
	SIM_NODES,
	SIM_FAULTS,
	SIM_RUN,
	SIM_FILES,
};

struct sim_tables {
	const struct pv_topology *topology;
	json_t *first; /* the columns that every table starts with: run, seed and protocol */
	struct pv_output files[SIM_FILES];
};

/*
 * Creates @folder if necessary, and opens the files. The caller has set the first two fields, and
 * calls sim_tables_discard() in the end, whatever has happened.
 */
PV_MUST_CHECK int sim_tables_open(struct sim_tables *tables, const char *folder,
				  struct pv_error *error);

void sim_tables_add_packet(struct sim_tables *tables, const struct pv_sim_end *end);
void sim_tables_add_log(struct sim_tables *tables, uint64_t time_ns, uint32_t node,
			const char *line);

/* Writes the remaining tables and the @summary, and puts all files in place. */
PV_MUST_CHECK int sim_tables_commit(struct sim_tables *tables,
				    const struct pv_simulation *simulation, const json_t *summary,
				    struct pv_error *error);
void sim_tables_discard(struct sim_tables *tables);

/* Prints the @summary of a run as JSON. */
void sim_print_json(FILE *out, const json_t *summary);
