/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Runs a thread for each core, with a barrier before each timed part. Most of a core's time goes to
 * preparing packets. Without the barrier the cores would seldom use the replay filter at the same
 * moment, and their clocks would drift apart.
 */
#include <math.h>
#include <sched.h>

#include "apps/trafficgen/bench/ring.h"
#include "apps/trafficgen/bench/runner.h"
#include "util/thread.h"

/* The best time is the lowest mean over a stretch of this many rounds. */
#define STRETCH_ROUNDS 128
#define SLOW_STRETCH_ROUNDS 4

struct runner {
	const struct bench_setup *setup;
	const struct bench_plan *plan;
	struct bench_core *const *cores;
	uint64_t end_ns; /* by the system's clock */
	unsigned int waiting;
	bool abandoned;

	/* The last core to reach the barrier writes these, and opens it by counting the round. */
	uint64_t rounds;
	uint64_t next_ns;   /* the path's clock in the next round */
	uint64_t remainder; /* the rest of next_ns, in 1/rate ns, to keep the pace exact */
	bool last_round;
	struct bench_counters stretch;
	double best_ns;
};

struct core_thread {
	struct pv_thread thread;
	struct runner *runner;
	struct bench_core *core;
	int cpu;
};

/* Returns the sum of all cores' counters. */
static struct bench_counters sum_up(const struct runner *runner)
{
	struct bench_counters sum = { 0 };

	for (unsigned int i = 0; i < runner->setup->cores; i++)
		bench_counters_add(&sum, &runner->cores[i]->counters);
	return sum;
}

/* Updates the best time with the mean of the stretch that has just ended. */
static void end_stretch(struct runner *runner)
{
	const struct bench_counters sum = sum_up(runner);

	if (sum.arrived != runner->stretch.arrived)
		runner->best_ns =
			PV_MIN(runner->best_ns, bench_counters_ns(&runner->stretch, &sum));
	runner->stretch = sum;
}

/* Advances the path's clock by one round, and decides whether the current round is the last. */
static void plan_next_round(struct runner *runner)
{
	const struct bench_setup *setup = runner->setup;
	const struct bench_plan *plan = runner->plan;
	const struct pv_epoch_range epochs = runner->cores[0]->nodes->epochs;
	const uint64_t round_len = (uint64_t)setup->cores * bench_round_len(setup);
	const uint64_t step = round_len * PV_NS_PER_S + runner->remainder;

	if (runner->rounds % (setup->lab.protocol->slow ? SLOW_STRETCH_ROUNDS : STRETCH_ROUNDS) ==
	    0)
		end_stretch(runner);
	for (unsigned int i = 0; i < setup->cores; i++)
		runner->next_ns = PV_MAX(runner->next_ns, runner->cores[i]->now_ns);
	runner->next_ns += step / plan->rate;
	runner->remainder = step % plan->rate;
	if (plan->packets != 0)
		runner->last_round = (runner->rounds + 1) * round_len >= plan->packets;
	else
		runner->last_round =
			pv_clock_ns(CLOCK_MONOTONIC) >= runner->end_ns ||
			runner->next_ns + BENCH_MAX_WAIT_NS >=
				(epochs.first + epochs.count) * setup->lab.settings.timing.epoch_ns;
}

/*
 * Waits until all cores have prepared @round. Returns false if the run is abandoned. It spins,
 * because waking a thread takes longer than a round's timed part. The last core to arrive plans the
 * next round.
 */
static bool wait_at_barrier(struct runner *runner, uint64_t round)
{
	if (__atomic_add_fetch(&runner->waiting, 1, __ATOMIC_ACQ_REL) == runner->setup->cores) {
		__atomic_store_n(&runner->waiting, 0, __ATOMIC_RELAXED);
		plan_next_round(runner);
		__atomic_store_n(&runner->rounds, round + 1, __ATOMIC_RELEASE);
	}
	while (__atomic_load_n(&runner->rounds, __ATOMIC_ACQUIRE) == round) {
		if (__atomic_load_n(&runner->abandoned, __ATOMIC_RELAXED))
			return false;
		sched_yield();
	}
	return true;
}

/*
 * Prepares and times rounds on @core, in step with the other cores, until the last round is over or
 * the run is abandoned.
 */
static void run_core(struct runner *runner, struct bench_core *core)
{
	uint64_t round = 0;

	do {
		bench_core_prepare(core, runner->plan->idle);
		if (!wait_at_barrier(runner, round++))
			return;
		bench_core_time(core);
		core->now_ns = PV_MAX(core->now_ns, runner->next_ns);
	} while (!runner->last_round);
}

/* Pins this thread to its CPU, registers it with DPDK for --io ring, and runs its core's rounds. */
static void thread_main(void *context)
{
	const struct core_thread *thread = context;
	cpu_set_t own;

	CPU_ZERO(&own);
	CPU_SET(thread->cpu, &own);
	sched_setaffinity(0, sizeof(own), &own); /* a failure only makes the figures noisier */
	if (thread->core->ring != NULL)
		bench_ring_enter();
	run_core(thread->runner, thread->core);
	if (thread->core->ring != NULL)
		bench_ring_leave(thread->core->ring);
}

/*
 * Runs each core on a thread and a CPU of its own, and waits for all to end. If a thread cannot
 * start, it abandons the run and returns a negative errno.
 */
static int run_threads(struct runner *runner, struct pv_error *error)
{
	struct core_thread threads[PV_MAX_WORKERS] = { 0 };
	cpu_set_t allowed;
	int cpu = 0, ret = 0;

	CPU_ZERO(&allowed);
	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (unsigned int i = 0; ret == 0 && i < runner->setup->cores; i++) {
		while (cpu < CPU_SETSIZE && !CPU_ISSET(cpu, &allowed))
			cpu++;
		threads[i] = (struct core_thread){ .runner = runner,
						   .core = runner->cores[i],
						   .cpu = cpu++ };
		ret = pv_thread_start(&threads[i].thread, "pv-bench", thread_main, &threads[i],
				      error);
	}
	__atomic_store_n(&runner->abandoned, ret < 0, __ATOMIC_RELAXED);
	for (unsigned int i = 0; i < runner->setup->cores; i++)
		pv_thread_stop(&threads[i].thread);
	return ret;
}

int bench_runner_run(struct bench_core *const *cores, const struct bench_plan *plan,
		     struct bench_result *result, struct pv_error *error)
{
	static const struct bench_counters none;
	const unsigned int n_cores = cores[0]->setup->cores;
	struct runner runner = {
		.setup = cores[0]->setup,
		.plan = plan,
		.cores = cores,
		.end_ns = pv_clock_ns(CLOCK_MONOTONIC) + plan->duration_ns,
		.best_ns = HUGE_VAL,
	};

	for (unsigned int i = 0; i < n_cores; i++)
		cores[i]->counters = none;
	if (n_cores == 1)
		run_core(&runner, cores[0]);
	else if (run_threads(&runner, error) < 0)
		return -EAGAIN;
	result->counters = sum_up(&runner);
	result->mean_ns = bench_counters_ns(&none, &result->counters);
	result->best_ns = PV_MIN(runner.best_ns, result->mean_ns);
	result->mpps = 0;
	for (unsigned int i = 0; i < n_cores; i++)
		result->mpps += 1000 * (double)cores[i]->counters.arrived /
				(double)PV_MAX(cores[i]->counters.elapsed_ns, 1);
	return 0;
}
