/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints the benchmark's results as text for people. */
#include <inttypes.h>
#include <stdio.h>

#include "apps/common/report.h"
#include "apps/trafficgen/bench/results.h"

/* Prints how many packets were lost on the link, and how many were dropped for each reason. */
static void print_fates(const struct bench_counters *counters)
{
	if (counters->lost != 0)
		printf("%" PRIu64 " lost on the link\n", counters->lost);
	for (size_t reason = PV_DROP_FIRST; reason < PV_VERDICTS; reason++)
		if (counters->dropped[reason] != 0)
			printf("%" PRIu64 " dropped as %s\n", counters->dropped[reason],
			       pv_verdict_name(reason));
}

/* Prints @rows as a table whose first column is headed @kind, or nothing if there are none. */
static void print_rows(const char *kind, const struct bench_baselines *rows)
{
	if (rows->count != 0)
		printf("\n%-14s%-15s%12s\n", kind, "name", "ns a packet");
	for (unsigned int i = 0; i < rows->count; i++)
		printf("%-14s%-15s%12.1f\n", rows->rows[i].kind, rows->rows[i].name,
		       rows->rows[i].ns);
}

/* Prints the median of several repetitions, in units of @unit_ns that are called @unit. */
static void print_median(const struct bench_samples *samples, double unit_ns, const char *unit)
{
	if (samples->count == 1)
		return;
	printf("%.1f %s is the median of %u runs", samples->median_ns / unit_ns, unit,
	       samples->count);
	if (samples->high_ns != 0)
		printf(", with 95%% confidence from %.1f to %.1f\n", samples->low_ns / unit_ns,
		       samples->high_ns / unit_ns);
	else
		puts("; a confidence interval takes 6");
}

void bench_print_text(const struct bench_arguments *arguments, const struct bench_results *results)
{
	const struct bench_setup *setup = &arguments->setup;
	const struct bench_result *result = &results->samples.total;
	const bool slow = setup->lab.protocol->slow;
	const double unit_ns = slow ? PV_NS_PER_US : 1;
	char cores[32] = "one core";

	if (setup->cores > 1)
		snprintf(cores, sizeof(cores), "%u cores", setup->cores);
	printf("%s %s, %u hops, %.0f-byte payloads%s, %" PRIu32 " sessions, %s, %s",
	       setup->lab.protocol->name, pv_role_name(setup->role), setup->lab.hops,
	       pv_sizes_mean(&setup->sizes), setup->sizes.list != NULL ? " on average" : "",
	       setup->sessions,
	       setup->service ? "ring ports and an appliance"
	       : setup->ring  ? "ring ports"
			      : "in memory",
	       result->replay_rate != 0 ? "with replay filter" : "no replay filter");
	if (setup->role == PV_ROLE_ROUTER && setup->hop != setup->lab.hops / 2)
		printf(", at hop %u", setup->hop);
	if (setup->cold_round != 0)
		printf(", cold caches");
	if (setup->burst != PV_BURST)
		printf(", bursts of %u", setup->burst);
	printf("\n%.1f %s a packet (best %.1f), %.2f %s on %s with %s; accepted %" PRIu64
	       " of %" PRIu64 "\n",
	       result->mean_ns / unit_ns, slow ? "us" : "ns", result->best_ns / unit_ns,
	       result->mpps * unit_ns, slow ? "kpps" : "Mpps", cores, result->aes_backend,
	       result->counters.accepted, result->counters.packets);
	if (result->prepared_ns != 0)
		printf("%.1f %s a packet while what it precomputed when idle lasts\n",
		       result->prepared_ns / unit_ns, slow ? "us" : "ns");
	print_median(&results->samples, unit_ns, slow ? "us" : "ns");
	print_fates(&result->counters);
	pv_report_totals(stdout, "the protocol counts ", "its findings by path: ", &result->own);
	print_rows("stage", &results->subtasks);
	print_rows("baseline", &results->baselines);
}

void bench_print_exchange_text(const struct bench_setup *setup,
			       const struct bench_exchange_result *result)
{
	const double us = PV_NS_PER_US;

	printf("%s set-up in band, %u hops, the mean of %" PRIu64 "\n"
	       "%.1f us in all: %.1f at the source, %.1f at each router, %.1f at the destination\n"
	       "the request arrives with %" PRIu64 " bytes, and the reply with %" PRIu64 "\n",
	       setup->lab.protocol->name, setup->lab.hops, result->setups, result->total_ns / us,
	       result->source_ns / us, result->router_ns / us, result->destination_ns / us,
	       result->request_len, result->reply_len);
}
