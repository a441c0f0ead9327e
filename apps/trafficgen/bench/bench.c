/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Builds a path in memory and times one of its nodes. The path has a simulated clock. That clock
 * runs at the rate that the timed node can sustain, which a short trial finds, or else at the rate
 * that the node's replay filter is configured for.
 */
#include <inttypes.h>

#include "apps/trafficgen/bench/bench.h"
#include "apps/trafficgen/bench/machine.h"
#include "apps/trafficgen/bench/ring.h"
#include "apps/trafficgen/bench/runner.h"
#include "config/settings.h"

#define FIRST_SOURCE_ID 1000
#define TRIAL_NS (100 * PV_NS_PER_MS)
#define TRIAL_RATE 10000000
#define TRIAL_SESSIONS 4096 /* more would only take long to set up twice */
#define SLOW_RATE 100000    /* more than a slow protocol or a cold node reaches */
#define LEAST_RATE 1000
#define WARM_UP_NS (5 * PV_NS_PER_MS)
#define WARM_UP_ROUNDS 16
#define MAX_SESSION_EPOCHS 4000000

struct path {
	struct pv_lab_nodes nodes;
	struct bench_core *cores[PV_MAX_WORKERS];
};

/* Returns whether the user has fixed the clock's pace, with --packets and a replay_rate. */
static bool has_own_pace(const struct bench_setup *setup)
{
	return setup->packets != 0 && !setup->size_the_filter;
}

/*
 * Returns how many epochs the sessions need keys for. A run by time ends early if it uses them up.
 * A run by packets cannot, so it gets enough for the worst case.
 */
static uint64_t count_epochs(const struct bench_setup *setup, uint64_t rate)
{
	const uint64_t round_len = (uint64_t)setup->cores * bench_round_len(setup);
	const uint64_t runs = setup->lab.protocol->precomputes ? 2 : 1;
	const uint64_t rounds = runs * (setup->packets / round_len + 1) + WARM_UP_ROUNDS;
	const bool waits =
		setup->loss_percent != 0 && setup->lab.protocol->format.group_size != NULL;
	double span_ns = (double)(runs * setup->duration_ns + 2 * BENCH_MAX_WAIT_NS);

	if (setup->packets != 0)
		span_ns = (double)rounds * ((double)(round_len * PV_NS_PER_S) / (double)rate +
					    (double)(waits ? BENCH_MAX_WAIT_NS : 0));
	return (uint64_t)(span_ns / (double)setup->lab.settings.timing.epoch_ns) + 1;
}

/*
 * Returns -ERANGE if, at @rate, the sessions together would need keys for more than
 * MAX_SESSION_EPOCHS epochs, and else 0.
 */
static int check_epochs(const struct bench_setup *setup, uint64_t rate, struct pv_error *error)
{
	const uint64_t epochs = count_epochs(setup, rate);

	if (epochs <= MAX_SESSION_EPOCHS / setup->sessions)
		return 0;
	return pv_fail(error, ERANGE,
		       "%s: %" PRIu32 " sessions would each need keys for %" PRIu64
		       " epochs; lower it or --sessions, or raise epoch_length",
		       setup->packets != 0 ? "--packets" : "--seconds", setup->sessions, epochs);
}

int bench_check_epochs(const struct bench_setup *setup, struct pv_error *error)
{
	return check_epochs(
		setup, has_own_pace(setup) ? setup->lab.settings.replay_rate : PV_MAX_REPLAY_RATE,
		error);
}

/* Creates the nodes, the sessions and each core's state. Only the timed node filters replays. */
static int build_path(struct path *path, const struct bench_setup *setup, uint64_t rate,
		      struct pv_error *error)
{
	const struct pv_epoch_range epochs = {
		pv_clock_ns(CLOCK_REALTIME) / setup->lab.settings.timing.epoch_ns,
		(uint32_t)count_epochs(setup, rate),
	};
	struct pv_lab_nodes *nodes = &path->nodes;
	struct pv_node *timed;
	int ret = check_epochs(setup, rate, error);

	if (ret == 0)
		ret = pv_lab_nodes_init(nodes, &setup->lab, epochs, error);
	for (uint32_t i = 0; ret == 0 && i < setup->sessions; i++) {
		nodes->params.hop[0].node = FIRST_SOURCE_ID + i;
		nodes->params.number = 1 + i;
		for (unsigned int hop = 0; hop <= setup->lab.hops; hop++)
			nodes->params.hop[hop].block = (uint16_t)i;
		/* Nothing goes past a timed router, and a million sessions take a while. */
		ret = setup->role == PV_ROLE_ROUTER
			      ? pv_lab_nodes_connect_up_to(nodes, setup->hop, error)
			      : pv_lab_nodes_connect(nodes, error);
	}
	if (ret < 0)
		return ret;
	timed = nodes->node[setup->hop];
	if (setup->size_the_filter)
		timed->state.settings.replay_rate = rate;
	if (setup->sha != NULL)
		timed->state.sha = setup->sha;
	for (unsigned int hop = 0; hop <= setup->lab.hops; hop++)
		nodes->node[hop]->state.settings.replay &= nodes->node[hop] == timed;
	for (unsigned int i = 0; i < setup->cores; i++) {
		path->cores[i] = bench_core_new(setup, nodes, i, error);
		if (path->cores[i] == NULL)
			return -ENOMEM;
	}
	return 0;
}

/*
 * Runs @plan on the path's cores into @result. Returns 0, -EAGAIN if a thread cannot start, or
 * -EBADMSG if the counters show wrong verdicts.
 */
static int run_and_check(const struct path *path, const struct bench_plan *plan,
			 struct bench_result *result, struct pv_error *error)
{
	const int ret = bench_runner_run(path->cores, plan, result, error);

	if (path->cores[0]->out_of_memory)
		return pv_fail_memory(error);
	return ret < 0 ? ret
		       : bench_counters_check(&result->counters, path->cores[0]->data.group_size,
					      error);
}

/* Returns what the protocol has counted and concluded at the timed node. */
static struct pv_protocol_totals own_totals(const struct path *path,
					    const struct bench_setup *setup)
{
	struct pv_workers workers = { .n = setup->cores };

	for (unsigned int i = 0; i < setup->cores; i++)
		workers.of[i] = path->cores[i]->ring != NULL
					? bench_ring_worker(path->cores[i]->ring)
					: path->cores[i]->workers[setup->hop];
	return pv_protocol_totals(setup->lab.protocol, &workers);
}

/* Warms up and times the path. A protocol that precomputes is timed again with idle time. */
static int run_path(const struct path *path, const struct bench_setup *setup, uint64_t rate,
		    struct bench_result *result, struct pv_error *error)
{
	const struct pv_node *timed = path->nodes.node[setup->hop];
	struct bench_plan plan = { .rate = rate, .duration_ns = WARM_UP_NS };
	struct bench_result other = { 0 };
	struct pv_protocol_totals warm;
	int ret;

	/* Where the epochs were counted from the packets, the warm-up has a count too. */
	if (setup->packets != 0)
		plan.packets =
			PV_MIN(setup->packets, (uint64_t)WARM_UP_ROUNDS * bench_round_len(setup));
	if (bench_runner_run(path->cores, &plan, &other, error) < 0)
		return -EAGAIN;
	warm = own_totals(path, setup);
	if (setup->observer != NULL)
		setup->observer->reset();
	plan = (struct bench_plan){ rate, setup->duration_ns, setup->packets, false };
	*result = (struct bench_result){
		.replay_rate = timed->state.replay != NULL ? timed->state.settings.replay_rate : 0,
		.header_len = setup->lab.protocol->format.header_len(&path->nodes.params),
		.aes_backend = pv_aes_name(timed->aes),
		.sha_backend = timed->state.sha->name,
	};
	ret = run_and_check(path, &plan, result, error);
	result->own = own_totals(path, setup);
	pv_protocol_totals_since(&result->own, &warm);
	result->memory_len = bench_resident_len();
	if (ret < 0 || !setup->lab.protocol->precomputes)
		return ret;
	plan = (struct bench_plan){ rate, setup->duration_ns / 2, (setup->packets + 1) / 2, true };
	ret = run_and_check(path, &plan, &other, error);
	result->prepared_ns = other.mean_ns;
	return ret;
}

/* Builds, times and frees one path, whose clock is paced for @rate packets a second. */
static int measure(const struct bench_setup *setup, uint64_t rate, struct bench_result *result,
		   struct pv_error *error)
{
	struct path path = { 0 };
	int ret = build_path(&path, setup, rate, error);

	if (ret == 0)
		ret = run_path(&path, setup, rate, result, error);
	for (unsigned int i = 0; i < setup->cores; i++)
		bench_core_free(path.cores[i]);
	pv_lab_nodes_clear(&path.nodes);
	return ret;
}

int bench_run(const struct bench_setup *setup, struct bench_result *result, struct pv_error *error)
{
	struct bench_setup trial = *setup;
	double rate;
	int ret;

	*result = (struct bench_result){ 0 };
	if (has_own_pace(setup))
		return measure(setup, setup->lab.settings.replay_rate, result, error);
	if (setup->lab.protocol->slow || setup->cold_round != 0)
		return measure(setup, (uint64_t)setup->cores * SLOW_RATE, result, error);
	trial.sessions = PV_MIN(setup->sessions, TRIAL_SESSIONS);
	trial.duration_ns = PV_MIN(setup->duration_ns, TRIAL_NS);
	trial.packets = PV_MIN(setup->packets, TRIAL_RATE * TRIAL_NS / PV_NS_PER_S);
	ret = measure(&trial, TRIAL_RATE, result, error);
	if (ret < 0 && ret != -EBADMSG)
		return ret;
	rate = (double)(setup->cores * PV_NS_PER_S) / PV_MAX(result->best_ns, 1);
	return measure(setup, PV_MIN(PV_MAX((uint64_t)rate + 1, LEAST_RATE), PV_MAX_REPLAY_RATE),
		       result, error);
}
