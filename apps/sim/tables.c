/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes the rows of packets and log lines as they come, and the other tables at the end. */
#include <inttypes.h>
#include <limits.h>

#include "apps/sim/tables.h"
#include "util/csv.h"

#define SECONDS_FORMAT "%" PRIu64 ".%09" PRIu64
#define SECONDS_OF(ns) (uint64_t)((ns) / PV_NS_PER_S), (uint64_t)((ns) % PV_NS_PER_S)

int sim_tables_open(struct sim_tables *tables, const char *folder, struct pv_error *error)
{
	static const char *const names[SIM_FILES] = { "packets.csv", "log.csv",	   "paths.csv",
						      "nodes.csv",   "faults.csv", "run.json" };
	char path[PATH_MAX + 16];
	int ret = pv_make_folders(folder, error);

	for (size_t i = 0; ret == 0 && i < SIM_FILES; i++) {
		snprintf(path, sizeof(path), "%s/%s", folder, names[i]);
		ret = pv_output_open(&tables->files[i], path, 0, error);
	}
	if (ret < 0)
		return pv_fail_in(error, ret, "--out");
	fputs("run,seed,protocol,packet,copy,path,flow,bytes,header_bytes,sent_s,latency_ms,outcome,"
	      "node,faults,audited\n",
	      tables->files[SIM_PACKETS].stream);
	fputs("run,seed,protocol,time_s,node,line\n", tables->files[SIM_LOG].stream);
	return 0;
}

/* Prints the first three fields of a row. Names, like all that follow, need no quotes. */
static void print_first(FILE *out, const struct sim_tables *tables, const char *protocol)
{
	fprintf(out, "%s,%llu,%s,", pv_json_text(tables->first, "run"),
		pv_json_number(tables->first, "seed"), protocol);
}

void sim_tables_add_packet(struct sim_tables *tables, const struct pv_sim_end *end)
{
	const struct pv_sim_truth *truth = &end->frame->truth;
	const uint64_t latency_ns = end->at_ns - truth->sent_ns;
	FILE *out = tables->files[SIM_PACKETS].stream;

	print_first(out, tables, tables->topology->paths[truth->path].protocol->name);
	fprintf(out, "%" PRIu64 ",%s,%u,%u,%u,%u," SECONDS_FORMAT ",%" PRIu64 ".%06u,%s,%s,%u,%s\n",
		truth->number, truth->copied_by != 0 ? "true" : "false", truth->path + 1,
		end->frame->packet.flow, truth->len, truth->header_len, SECONDS_OF(truth->sent_ns),
		(uint64_t)(latency_ns / PV_NS_PER_MS), (unsigned int)(latency_ns % PV_NS_PER_MS),
		pv_sim_outcome_name(end->outcome), tables->topology->nodes[end->node].name,
		truth->faults, end->audited ? "true" : "false");
}

void sim_tables_add_log(struct sim_tables *tables, uint64_t time_ns, uint32_t node,
			const char *line)
{
	FILE *out = tables->files[SIM_LOG].stream;

	print_first(out, tables, pv_json_text(tables->first, "protocol"));
	fprintf(out, SECONDS_FORMAT ",%s,", SECONDS_OF(time_ns),
		tables->topology->nodes[node].name);
	pv_csv_text(out, line);
	fputc('\n', out);
}

/* Writes @rows into the file with @index, and frees them. Returns 0 or -ENOMEM. */
static int write_rows(struct sim_tables *tables, size_t index, json_t *rows)
{
	const int ret = rows != NULL
				? pv_csv_table(tables->files[index].stream, tables->first, rows)
				: -ENOMEM;

	json_decref(rows);
	return ret;
}

int sim_tables_commit(struct sim_tables *tables, const struct pv_simulation *simulation,
		      const json_t *summary, struct pv_error *error)
{
	if (write_rows(tables, SIM_PATHS, pv_sim_report_paths(simulation)) < 0 ||
	    write_rows(tables, SIM_NODES, pv_sim_report_nodes(simulation)) < 0 ||
	    write_rows(tables, SIM_FAULTS, pv_sim_report_faults(simulation)) < 0)
		return pv_fail_memory(error);
	sim_print_json(tables->files[SIM_RUN].stream, summary);
	return pv_outputs_commit(tables->files, SIM_FILES, error);
}

void sim_tables_discard(struct sim_tables *tables)
{
	for (size_t i = 0; i < SIM_FILES; i++)
		pv_output_discard(&tables->files[i]);
}

void sim_print_json(FILE *out, const json_t *summary)
{
	json_dumpf(summary, out, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
	fputc('\n', out);
}
