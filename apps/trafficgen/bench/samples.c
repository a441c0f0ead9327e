/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs the repetitions of a benchmark, each on a new path, and finds their total and median. */
#include <stdlib.h>

#include "apps/trafficgen/bench/bench.h"
#include "apps/trafficgen/bench/samples.h"

#define TAIL 0.025 /* of a 95% interval, on either side */

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/*
 * Returns the rank, from 1, of the sample at which the median's confidence interval begins, or 0 if
 * @n samples are too few. Whatever their distribution, the number of samples below the true median
 * is binomial.
 */
static unsigned int lower_rank(unsigned int n)
{
	double exactly = 1, at_most;
	unsigned int below = 0;

	for (unsigned int i = 0; i < n; i++)
		exactly /= 2;
	at_most = exactly;
	while (at_most <= TAIL) {
		exactly *= (double)(n - below) / (below + 1);
		at_most += exactly;
		below++;
	}
	return below;
}

static void find_median(struct bench_samples *samples)
{
	const unsigned int n = samples->count, rank = lower_rank(n);
	double sorted[BENCH_MAX_SAMPLES];

	for (unsigned int i = 0; i < n; i++)
		sorted[i] = samples->each[i].mean_ns;
	qsort(sorted, n, sizeof(*sorted), by_value);
	samples->median_ns = (sorted[(n - 1) / 2] + sorted[n / 2]) / 2;
	samples->low_ns = rank != 0 ? sorted[rank - 1] : 0;
	samples->high_ns = rank != 0 ? sorted[n - rank] : 0;
}

static void find_total(struct bench_samples *samples)
{
	static const struct bench_counters none;
	struct bench_result *total = &samples->total;

	*total = samples->each[0];
	for (unsigned int i = 1; i < samples->count; i++) {
		const struct bench_result *one = &samples->each[i];

		bench_counters_add(&total->counters, &one->counters);
		pv_protocol_totals_add(&total->own, &one->own);
		total->best_ns = PV_MIN(total->best_ns, one->best_ns);
		total->prepared_ns += one->prepared_ns;
		total->mpps += one->mpps;
		total->replay_rate = PV_MAX(total->replay_rate, one->replay_rate);
		total->memory_len = PV_MAX(total->memory_len, one->memory_len);
	}
	total->mean_ns = bench_counters_ns(&none, &total->counters);
	total->prepared_ns /= samples->count;
	total->mpps /= samples->count;
}

int bench_samples_take(struct bench_samples *samples, const struct bench_setup *setup,
		       unsigned int count, struct pv_error *error)
{
	struct bench_setup next = *setup;
	int ret;

	samples->count = 0;
	do {
		next.repetition = samples->count;
		ret = bench_run(&next, &samples->each[samples->count++], error);
	} while (ret == 0 && samples->count < count);
	find_total(samples);
	find_median(samples);
	return ret;
}
