/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes a simulation through its phases. */
#include "sim/simulation.h"
#include "scenario/random.h"
#include "sim/attribution.h"

/* The nodes start on 1 January 2030, so that no result depends on the day. */
#define START_NS (1893456000 * PV_NS_PER_S)

/* The traffic starts without the remaining paths when none has come up for this long. */
#define SETUP_PATIENCE_NS (20 * PV_NS_PER_S)

/* After the traffic, its packets get this long to end. */
#define MAX_DRAIN_NS (60 * PV_NS_PER_S)

/* The most packets that are offered ahead of the clock. */
#define MAX_OFFERS 4096

/* Each signature of set-up is checked by all later nodes, and is remembered for them. */
#define SIGNATURES 65536

static void log_line(void *context, uint32_t node, const char *line)
{
	const struct pv_simulation *simulation = context;

	simulation->io.log(simulation->io.context, simulation->engine.events.now_ns - START_NS,
			   node, line);
}

/* Returns whether the simulation goes on. */
static bool report(struct pv_simulation *simulation, enum pv_sim_phase phase, double done)
{
	struct pv_sim_engine *engine = &simulation->engine;

	if (engine->failure == 0 && !simulation->io.progress(simulation->io.context, phase, done))
		engine->failure = pv_fail(engine->error, EINTR, "interrupted; nothing was written");
	return engine->failure == 0;
}

/* Counts the paths that cannot carry traffic yet, and says why the first of them cannot. */
static size_t count_unready(struct pv_simulation *simulation)
{
	const struct pv_topology *topology = &simulation->map->topology;
	size_t count = 0;

	for (uint32_t i = 0; i < topology->n_paths; i++) {
		const struct pv_path_report path = pv_sim_network_report(&simulation->network, i);
		const bool probed = topology->lab.settings.probe_interval_ns != 0;

		if (path.session != NULL &&
		    (!probed || path.health == PV_HEALTH_UP || path.health == PV_HEALTH_DEGRADED))
			continue;
		if (count++ == 0)
			pv_error_set(&simulation->trouble, "the path '%s' of %s: %s",
				     topology->paths[i].name,
				     topology->nodes[topology->paths[i].node[0]].name,
				     path.trouble != NULL ? path.trouble
							  : "no answer comes in time");
	}
	return count;
}

static void set_up(struct pv_simulation *simulation)
{
	const struct pv_topology *topology = &simulation->map->topology;
	struct pv_sim_engine *engine = &simulation->engine;
	/* A gateway sends nothing until the skew has passed since its start. */
	uint64_t progress_ns = START_NS + topology->lab.settings.timing.skew_ns;
	const uint64_t earliest_ns = progress_ns + PV_SIM_LOOK_NS;
	size_t fewest = topology->n_paths;

	pv_sim_engine_start(engine);
	do {
		pv_sim_engine_run(engine, engine->events.now_ns + PV_SIM_LOOK_NS);
		simulation->n_unready = count_unready(simulation);
		if (simulation->n_unready < fewest) {
			fewest = simulation->n_unready;
			progress_ns = PV_MAX(progress_ns, engine->events.now_ns);
		}
	} while (report(simulation, PV_SIM_SETTING_UP,
			1 - (double)fewest / (double)topology->n_paths) &&
		 (simulation->n_unready != 0 || engine->events.now_ns < earliest_ns) &&
		 engine->events.now_ns < progress_ns + SETUP_PATIENCE_NS);
	if (engine->failure == 0 && simulation->n_unready == topology->n_paths)
		engine->failure = pv_fail(engine->error, ETIMEDOUT, "no path has come up; %s",
					  simulation->trouble.message);
	engine->start_ns = engine->events.now_ns;
	simulation->setup_ns = engine->start_ns - START_NS;
}

/* Returns whether the traffic, its packets or their confirmations go on past @time_ns. */
static bool lasts_past(const struct pv_simulation *simulation, uint64_t time_ns)
{
	const struct pv_sim_counts *total = &simulation->results.total;
	const uint64_t confirmed_ns =
		total->latency != NULL
			? total->last_ns + total->latency->max_ns +
				  simulation->map->topology.lab.settings.confirm_delay_ns
			: 0;

	return time_ns < simulation->duration_ns ||
	       ((simulation->engine.under_way != 0 || time_ns < confirmed_ns) &&
		time_ns < simulation->duration_ns + MAX_DRAIN_NS);
}

static void send_traffic(struct pv_simulation *simulation)
{
	struct pv_sim_engine *engine = &simulation->engine;
	uint64_t time_ns = 0, look_ns = PV_SIM_LOOK_NS;
	struct pv_sim_offer offer;
	int more = pv_sim_traffic_next(simulation->traffic, &offer, engine->error);

	while (more >= 0 && (more > 0 || lasts_past(simulation, time_ns)) &&
	       report(simulation, PV_SIM_SENDING,
		      (double)time_ns / (double)simulation->duration_ns)) {
		for (size_t n = 0; more > 0 && offer.at_ns <= look_ns && n < MAX_OFFERS; n++) {
			pv_sim_engine_offer(engine, &offer);
			more = pv_sim_traffic_next(simulation->traffic, &offer, engine->error);
		}
		time_ns = more > 0 ? PV_MIN(offer.at_ns, look_ns) : look_ns;
		pv_sim_engine_run(engine, engine->start_ns + time_ns);
		if (time_ns < look_ns)
			continue;
		if (pv_sim_observer_look(&simulation->observer, look_ns) < 0)
			engine->failure = pv_fail_memory(engine->error);
		if (more <= 0 || offer.at_ns > look_ns)
			look_ns += PV_SIM_LOOK_NS;
	}
	if (more < 0)
		engine->failure = more;
}

int pv_simulation_run(struct pv_simulation *simulation, struct pv_error *error)
{
	struct pv_sim_network *network = &simulation->network;
	struct pv_sim_results *results = &simulation->results;
	struct pv_sim_engine *engine = &simulation->engine;
	int ret;

	*network = (struct pv_sim_network){ .map = simulation->map,
					    .log = log_line,
					    .context = simulation };
	*results = (struct pv_sim_results){ .topology = &simulation->map->topology,
					    .faults = simulation->faults,
					    .n_faults = simulation->n_faults,
					    .duration_ns = simulation->duration_ns };
	simulation->observer = (struct pv_sim_observer){ .network = network, .results = results };
	*engine = (struct pv_sim_engine){ .network = network,
					  .results = results,
					  .observer = &simulation->observer,
					  .ended = simulation->io.ended,
					  .context = simulation->io.context,
					  .error = error };
	pv_sim_seed_keys(simulation->seed);
	if (pv_sim_results_init(results) < 0 || pv_sim_observer_init(&simulation->observer) < 0 ||
	    pv_sim_events_init(&engine->events, simulation->map, START_NS) < 0 ||
	    pv_set_cache_init(&simulation->signatures, SIGNATURES) < 0)
		return pv_fail_memory(error);
	pv_sim_attribute_cuts(results);
	pv_share_signatures(&simulation->signatures);
	ret = pv_sim_network_open(network, simulation->traffic, simulation->seed, START_NS, error);
	if (ret < 0)
		return ret;
	engine->cheaters = pv_sim_cheaters_new(network, results, simulation->seed, error);
	if (engine->cheaters == NULL)
		return -ENOMEM;
	set_up(simulation);
	if (engine->failure == 0)
		send_traffic(simulation);
	pv_sim_engine_stop(engine);
	return engine->failure;
}

void pv_simulation_clear(struct pv_simulation *simulation)
{
	pv_share_signatures(NULL);
	pv_set_cache_clear(&simulation->signatures);
	pv_sim_events_clear(&simulation->engine.events);
	pv_sim_cheaters_free(simulation->engine.cheaters);
	pv_sim_observer_clear(&simulation->observer);
	pv_sim_network_clear(&simulation->network);
	pv_sim_results_clear(&simulation->results);
}
