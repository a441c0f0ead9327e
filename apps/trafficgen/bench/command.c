/* SPDX-License-Identifier: BSD-3-Clause */
/* The command pv-trafficgen bench: runs the chosen benchmark and prints its result. */
#include "apps/common/cli.h"
#include "apps/trafficgen/bench/arguments.h"
#include "apps/trafficgen/bench/results.h"
#include "apps/trafficgen/bench/subtasks.h"
#include "apps/trafficgen/commands.h"
#include "dataplane/eal/eal.h"

/* Times in-band set-up, and prints the result. Returns 0 or a negative errno. */
static int time_exchange(const struct bench_arguments *arguments, struct pv_error *error)
{
	struct bench_exchange_result result;
	const int ret = bench_exchange_run(&arguments->setup, &result, error);

	if (ret < 0)
		return ret;
	if (arguments->json || arguments->csv)
		return bench_print_exchange_json(arguments, &result, error);
	bench_print_exchange_text(&arguments->setup, &result);
	return 0;
}

/*
 * Times the node and any baselines and subtasks, and prints the result. Returns 0 or a negative
 * errno. After -EBADMSG, which means wrong verdicts, it has still printed the result.
 */
static int time_node(const struct bench_arguments *arguments, struct pv_error *error)
{
	static struct bench_results results;
	const struct bench_setup *setup = &arguments->setup;
	int ret = bench_samples_take(&results.samples, setup, arguments->repeat, error);

	if (ret == 0 && arguments->subtasks)
		ret = bench_subtasks_run(&results.subtasks, setup,
					 results.samples.total.sha_backend, error);
	if (ret == 0 && arguments->baselines)
		ret = bench_baselines_of_node(&results.baselines, setup, error);
	if (ret == 0 && arguments->baselines)
		ret = bench_baselines_of_libraries(&results.baselines, setup, error);
	/* After -EBADMSG the figure is invalid, but the counts show what went wrong. */
	if (ret < 0 && ret != -EBADMSG)
		return ret;
	if (!arguments->json && !arguments->csv)
		bench_print_text(arguments, &results);
	else if (bench_print_json(arguments, &results, error) < 0)
		return -ENOMEM;
	return ret;
}

int trafficgen_bench(int argc, char **argv)
{
	struct bench_arguments arguments;
	struct pv_error error;
	int ret = bench_arguments_parse(argc, argv, &arguments, &error);

	if (ret == 0 && arguments.setup.ring)
		ret = pv_eal_start_private(0, NULL, 0, &error);
	if (ret >= 0)
		ret = (arguments.exchange ? time_exchange : time_node)(&arguments, &error);
	pv_eal_stop();
	pv_sizes_clear(&arguments.setup.sizes);
	return pv_cli_status(ret, &error);
}
