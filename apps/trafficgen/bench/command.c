/* SPDX-License-Identifier: BSD-3-Clause */
/* The command pv-trafficgen bench: runs the chosen benchmark and prints its result. */
#include "apps/common/cli.h"
#include "apps/trafficgen/bench/arguments.h"
#include "apps/trafficgen/bench/bench.h"
#include "apps/trafficgen/bench/results.h"
#include "apps/trafficgen/commands.h"
#include "dataplane/eal/eal.h"

/* Times in-band set-up, and prints the result as text or JSON. Returns 0 or a negative errno. */
static int time_exchange(const struct bench_arguments *arguments, struct pv_error *error)
{
	struct bench_exchange_result result;
	const int ret = bench_exchange_run(&arguments->setup, &result, error);

	if (ret < 0)
		return ret;
	if (arguments->json)
		return bench_print_exchange_json(&arguments->setup, &result, error);
	bench_print_exchange_text(&arguments->setup, &result);
	return 0;
}

/*
 * Times the node and any baselines, and prints the result as text or JSON. Returns 0 or a negative
 * errno. After -EBADMSG, which means wrong verdicts, it has still printed the result.
 */
static int time_node(const struct bench_arguments *arguments, struct pv_error *error)
{
	const struct bench_setup *setup = &arguments->setup;
	struct bench_baselines baselines = { .count = 0 };
	struct bench_result result;
	int ret = bench_run(setup, &result, error);

	if (ret == 0 && arguments->baselines)
		ret = bench_baselines_of_node(&baselines, setup, error);
	if (ret == 0 && arguments->baselines)
		ret = bench_baselines_of_libraries(&baselines, setup, error);
	/* After -EBADMSG the figure is invalid, but the counts show what went wrong. */
	if (ret < 0 && ret != -EBADMSG)
		return ret;
	if (!arguments->json)
		bench_print_text(setup, &result, &baselines);
	else if (bench_print_json(setup, &result, &baselines, error) < 0)
		return -ENOMEM;
	return ret;
}

int trafficgen_bench(int argc, char **argv)
{
	struct bench_arguments arguments;
	struct pv_error error;
	int ret = 0;

	bench_arguments_parse(argc, argv, &arguments);
	if (arguments.setup.ring)
		ret = pv_eal_start_private(0, NULL, 0, &error);
	if (ret >= 0)
		ret = (arguments.exchange ? time_exchange : time_node)(&arguments, &error);
	pv_eal_stop();
	return pv_cli_status(ret, &error);
}
