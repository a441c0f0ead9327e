/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The lanes meet before each timed part. Most of a lane's time goes to preparing, so otherwise
 * they would seldom use the replay filter at the same moment, and their clocks would drift apart.
 */
#include <math.h>
#include <sched.h>

#include "apps/trafficgen/bench/ring.h"
#include "apps/trafficgen/bench/team.h"
#include "util/thread.h"

#define STRETCH_ROUNDS 128
#define SLOW_STRETCH_ROUNDS 4

struct team {
	const struct bench_setup *setup;
	const struct bench_plan *plan;
	struct bench_lane *const *lanes;
	uint64_t end_ns; /* by the system's clock */
	unsigned int waiting;
	bool abandoned;

	/* The last lane to come to a meeting writes these, and ends it by counting the round. */
	uint64_t rounds;
	uint64_t next_ns;   /* the path's clock in the next round */
	uint64_t remainder; /* what that lacks, in units of 1/rate ns, so that the pace is exact */
	bool last_round;
	struct bench_tally stretch;
	double best_ns;
};

struct member {
	struct pv_thread thread;
	struct team *team;
	struct bench_lane *lane;
	int cpu;
};

static struct bench_tally sum_up(const struct team *team)
{
	struct bench_tally sum = { 0 };

	for (unsigned int i = 0; i < team->setup->cores; i++)
		bench_tally_add(&sum, &team->lanes[i]->tally);
	return sum;
}

static void end_stretch(struct team *team)
{
	const struct bench_tally sum = sum_up(team);

	if (sum.arrived != team->stretch.arrived)
		team->best_ns = PV_MIN(team->best_ns, bench_tally_ns(&team->stretch, &sum));
	team->stretch = sum;
}

static void plan_next_round(struct team *team)
{
	const struct bench_setup *setup = team->setup;
	const struct bench_plan *plan = team->plan;
	const struct pv_epoch_range epochs = team->lanes[0]->nodes->epochs;
	const uint64_t round_len = (uint64_t)setup->cores * bench_round_len(setup);
	const uint64_t step = round_len * PV_NS_PER_S + team->remainder;

	if (team->rounds % (setup->lab.protocol->slow ? SLOW_STRETCH_ROUNDS : STRETCH_ROUNDS) == 0)
		end_stretch(team);
	for (unsigned int i = 0; i < setup->cores; i++)
		team->next_ns = PV_MAX(team->next_ns, team->lanes[i]->now_ns);
	team->next_ns += step / plan->rate;
	team->remainder = step % plan->rate;
	if (plan->packets != 0)
		team->last_round = (team->rounds + 1) * round_len >= plan->packets;
	else
		team->last_round =
			pv_clock_ns(CLOCK_MONOTONIC) >= team->end_ns ||
			team->next_ns + BENCH_MAX_WAIT_NS >=
				(epochs.first + epochs.count) * setup->lab.settings.timing.epoch_ns;
}

/* It spins, because waking a thread takes longer than a round's timed part. */
static bool meet(struct team *team, uint64_t round)
{
	if (__atomic_add_fetch(&team->waiting, 1, __ATOMIC_ACQ_REL) == team->setup->cores) {
		__atomic_store_n(&team->waiting, 0, __ATOMIC_RELAXED);
		plan_next_round(team);
		__atomic_store_n(&team->rounds, round + 1, __ATOMIC_RELEASE);
	}
	while (__atomic_load_n(&team->rounds, __ATOMIC_ACQUIRE) == round) {
		if (__atomic_load_n(&team->abandoned, __ATOMIC_RELAXED))
			return false;
		sched_yield();
	}
	return true;
}

static void run_lane(struct team *team, struct bench_lane *lane)
{
	uint64_t round = 0;

	do {
		bench_lane_prepare(lane, team->plan->idle);
		if (!meet(team, round++))
			return;
		bench_lane_time(lane);
		lane->now_ns = PV_MAX(lane->now_ns, team->next_ns);
	} while (!team->last_round);
}

static void run_member(void *context)
{
	const struct member *member = context;
	cpu_set_t own;

	CPU_ZERO(&own);
	CPU_SET(member->cpu, &own);
	sched_setaffinity(0, sizeof(own), &own); /* only noisier if it is refused */
	if (member->lane->ring != NULL)
		bench_ring_enter();
	run_lane(member->team, member->lane);
	if (member->lane->ring != NULL)
		bench_ring_leave(member->lane->ring);
}

static int run_threads(struct team *team, struct pv_error *error)
{
	struct member members[PV_MAX_WORKERS] = { 0 };
	cpu_set_t allowed;
	int cpu = 0, ret = 0;

	CPU_ZERO(&allowed);
	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (unsigned int i = 0; ret == 0 && i < team->setup->cores; i++) {
		while (cpu < CPU_SETSIZE && !CPU_ISSET(cpu, &allowed))
			cpu++;
		members[i] = (struct member){ .team = team, .lane = team->lanes[i], .cpu = cpu++ };
		ret = pv_thread_start(&members[i].thread, "pv-bench", run_member, &members[i],
				      error);
	}
	__atomic_store_n(&team->abandoned, ret < 0, __ATOMIC_RELAXED);
	for (unsigned int i = 0; i < team->setup->cores; i++)
		pv_thread_stop(&members[i].thread);
	return ret;
}

int bench_team_run(struct bench_lane *const *lanes, const struct bench_plan *plan,
		   struct bench_result *result, struct pv_error *error)
{
	static const struct bench_tally none;
	const unsigned int cores = lanes[0]->setup->cores;
	struct team team = {
		.setup = lanes[0]->setup,
		.plan = plan,
		.lanes = lanes,
		.end_ns = pv_clock_ns(CLOCK_MONOTONIC) + plan->duration_ns,
		.best_ns = HUGE_VAL,
	};

	for (unsigned int i = 0; i < cores; i++)
		lanes[i]->tally = none;
	if (cores == 1)
		run_lane(&team, lanes[0]);
	else if (run_threads(&team, error) < 0)
		return -EAGAIN;
	result->tally = sum_up(&team);
	result->mean_ns = bench_tally_ns(&none, &result->tally);
	result->best_ns = PV_MIN(team.best_ns, result->mean_ns);
	result->mpps = 0;
	for (unsigned int i = 0; i < cores; i++)
		result->mpps += 1000 * (double)lanes[i]->tally.arrived /
				(double)PV_MAX(lanes[i]->tally.elapsed_ns, 1);
	return 0;
}
