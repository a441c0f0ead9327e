/* SPDX-License-Identifier: BSD-3-Clause */
/* pv-sim: runs a network of real nodes on virtual time, and reports what became of its packets. */
#include <signal.h>

#include "apps/sim/arguments.h"
#include "apps/sim/tables.h"
#include "apps/sim/text.h"
#include "scenario/random.h"

#define RESULTS_VERSION 1

struct run {
	struct sim_arguments arguments;
	struct pv_sim_map map;
	struct pv_sim_fault faults[PV_SIM_MAX_FAULTS];
	struct pv_simulation simulation;
	struct sim_tables tables;
	json_t *summary;
};

static volatile sig_atomic_t stop_signal;

static void note_signal(int number)
{
	stop_signal = number;
}

static bool progress(void *context, enum pv_sim_phase phase, double done)
{
	(void)context;
	sim_show_progress(phase, done);
	return stop_signal == 0;
}

static void add_packet(void *context, const struct pv_sim_end *end)
{
	sim_tables_add_packet(&((struct run *)context)->tables, end);
}

static void add_log(void *context, uint64_t time_ns, uint32_t node, const char *line)
{
	struct run *run = context;

	if (run->arguments.folder != NULL)
		sim_tables_add_log(&run->tables, time_ns, node, line);
}

/* Loads the map, the faults and the traffic into run->simulation. */
static int load(struct run *run, struct pv_error *error)
{
	struct sim_arguments *arguments = &run->arguments;
	const int ret = pv_sim_map_load(&run->map, &arguments->map, error);

	if (ret < 0)
		return ret;
	for (unsigned int i = 0; i < arguments->n_faults; i++)
		if (pv_sim_fault_parse(arguments->faults[i], &run->map, &run->faults[i], error) < 0)
			return pv_fail_in(error, -EINVAL, "--fault %.200s", arguments->faults[i]);
	run->simulation = (struct pv_simulation){
		.map = &run->map,
		.traffic = pv_sim_traffic_open(&arguments->traffic, &run->map, error),
		.faults = run->faults,
		.n_faults = arguments->n_faults,
		.seed = arguments->map.seed,
		.io = { progress, arguments->folder != NULL ? add_packet : NULL, add_log, run },
	};
	run->simulation.duration_ns = arguments->traffic.duration_ns;
	return run->simulation.traffic != NULL ? 0 : -EINVAL;
}

/* Returns the name of the protocol of all paths, or "mixed". */
static const char *protocol_of(const struct pv_topology *topology)
{
	for (size_t i = 1; i < topology->n_paths; i++)
		if (topology->paths[i].protocol != topology->paths[0].protocol)
			return "mixed";
	return topology->paths[0].protocol->name;
}

static bool uses_given_protocol(const struct run *run)
{
	const struct pv_protocol *given = run->arguments.map.protocol;
	bool used = given == NULL;

	for (size_t i = 0; i < run->map.topology.n_paths; i++)
		used |= run->map.topology.paths[i].protocol == given;
	return used;
}

/* Begins the summary with what tells this run from others. Its name is a hash of its inputs. */
static int identify(struct run *run, struct pv_error *error)
{
	json_t *settings = sim_settings_json(&run->arguments);
	char *text = json_dumps(settings, JSON_COMPACT);
	uint64_t hash = pv_sim_map_fingerprint(&run->map) ^
			pv_sim_traffic_fingerprint(run->simulation.traffic);

	if (text != NULL)
		hash = pv_sim_hash(hash, text, strlen(text));
	free(text);
	run->tables.topology = &run->map.topology;
	run->tables.first = json_pack("{so sI ss}", "run",
				      json_sprintf("run-%012llx", (unsigned long long)(hash >> 16)),
				      "seed", (json_int_t)run->simulation.seed, "protocol",
				      protocol_of(&run->map.topology));
	run->summary = json_pack("{si ss}", "version", RESULTS_VERSION, "release", pv_version());
	if ((json_object_update(run->summary, run->tables.first) |
	     json_object_set_new(run->summary, "settings", settings)) != 0)
		return pv_fail_memory(error);
	return 0;
}

/* Shows the user @note, and adds it to @notes. Returns non-zero if memory runs out. */
static int add_note(json_t *notes, json_t *note)
{
	if (note != NULL)
		pv_cli_log("note: %s", json_string_value(note));
	return json_array_append_new(notes, note);
}

/* Adds to @notes what could make the user misread the finished run with these @totals. */
static int note_surprises(json_t *notes, const struct pv_simulation *simulation,
			  const json_t *totals)
{
	const json_t *fault;
	int failed = 0;
	size_t i;

	if (simulation->n_unready != 0)
		failed |= add_note(
			notes, json_sprintf("%zu paths were not up when the traffic began, "
					    "such as %s",
					    simulation->n_unready, simulation->trouble.message));
	json_array_foreach(json_object_get(totals, "faults"), i, fault) {
		if (pv_json_number(fault, "attacked") == 0)
			failed |= add_note(notes,
					   json_sprintf("fault %zu, %s, has met no packet; give it "
							"more time or more traffic",
							i + 1, pv_json_text(fault, "kind")));
	}
	return failed;
}

static int simulate(struct run *run, struct pv_error *error)
{
	json_t *notes = json_array(), *totals = NULL;
	int failed = 0, ret;

	for (size_t i = 0; i < run->map.n_notes; i++)
		failed |= add_note(notes, pv_json_message(run->map.notes[i]));
	if (!uses_given_protocol(run))
		failed |= add_note(
			notes,
			json_string(
				"--protocol has no effect, since each path of the file names another"));
	ret = pv_simulation_run(&run->simulation, error);
	sim_end_progress();
	if (ret == 0) {
		totals = pv_sim_report_summary(&run->simulation);
		failed |= note_surprises(notes, &run->simulation, totals);
		failed |= json_object_update(run->summary, totals);
		failed |= json_object_set(run->summary, "notes", notes);
	}
	json_decref(totals);
	json_decref(notes);
	return ret == 0 && failed ? pv_fail_memory(error) : ret;
}

int main(int argc, char **argv)
{
	static struct run run;
	const struct sim_arguments *arguments = &run.arguments;
	struct pv_error error;
	int ret;

	sim_read_arguments(argc, argv, &run.arguments);
	ret = load(&run, &error);
	if (ret == 0)
		ret = identify(&run, &error);
	if (ret == 0 && arguments->folder != NULL) {
		/* These must not end the program before it has removed its unfinished files. */
		signal(SIGINT, note_signal);
		signal(SIGTERM, note_signal);
		signal(SIGHUP, note_signal);
		signal(SIGXFSZ, SIG_IGN);
		ret = sim_tables_open(&run.tables, arguments->folder, &error);
	}
	if (ret == 0)
		ret = simulate(&run, &error);
	if (ret == 0 && arguments->folder != NULL)
		ret = sim_tables_commit(&run.tables, &run.simulation, run.summary, &error);
	if (ret == 0 && arguments->json)
		sim_print_json(stdout, run.summary);
	else if (ret == 0)
		sim_print_text(run.summary);

	sim_tables_discard(&run.tables);
	json_decref(run.tables.first);
	json_decref(run.summary);
	pv_simulation_clear(&run.simulation);
	pv_sim_traffic_close(run.simulation.traffic);
	pv_sim_map_clear(&run.map);
	ret = pv_cli_status(ret, &error);
	/* A shell stops its loop only if the program has ended by the signal. */
	if (stop_signal != 0 && signal(stop_signal, SIG_DFL) != SIG_ERR)
		raise(stop_signal);
	return ret;
}
