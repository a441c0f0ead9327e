/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * pv-trafficgen run: sets up, measures and cleans up. docs/how-to/trafficgen.md has the method.
 *
 *   nodes before --> plan --> round ==> device ==> round --> stats
 *   the device                     west        east     \--> sample --> nodes after the device
 */
#include <stdlib.h>

#include "apps/common/cli.h"
#include "apps/trafficgen/commands.h"
#include "apps/trafficgen/run/output.h"
#include "dataplane/eal/eal.h"

#define BASE_HEAP_MB 128
#define FRAMES_FOR_A_CORE 8192 /* more than the two pools need together */

static volatile sig_atomic_t stop;

/* Handles SIGINT and SIGTERM by setting stop, which ends the run early. */
static void on_signal(int number)
{
	(void)number;
	stop = 1;
}

/* Makes SIGINT and SIGTERM set stop, and ignores SIGPIPE. */
static void catch_signals(void)
{
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
}

/* Checks the arguments against the path, and reads the sizes for --sizes-of. */
static int fit_arguments(struct run_arguments *args, const struct pv_params *params,
			 struct pv_error *error)
{
	run_arguments_fit(args, params);
	return args->capture != NULL ? pv_cli_sizes_of(&args->sizes, args->capture, params, error)
				     : 0;
}

/* Loads the user's lab, or else generates a private one for the device and loads that. */
static int load_lab(struct run_tester *tester, struct pv_error *error)
{
	struct run_arguments *args = &tester->args;
	struct pv_params params;

	if (args->folder != NULL) {
		if (run_nodes_load(&tester->nodes, args->folder, error) < 0)
			return pv_fail_in(error, -EINVAL, "--lab");
		return fit_arguments(args, &tester->nodes.params, error);
	}
	if (pv_lab_params(&args->lab, &params, error) < 0)
		pv_cli_misuse("%s", error->message);
	if (fit_arguments(args, &params, error) < 0 ||
	    run_device_prepare(&tester->device, args, &params, error) < 0)
		return -EINVAL;
	return run_nodes_load(&tester->nodes, args->folder, error);
}

/* Starts EAL as a node with the same ports and cores would. */
static int start_dpdk(const struct run_tester *tester, struct pv_error *error)
{
	static const struct pv_net_node self = { .name = "trafficgen" };
	const struct run_arguments *args = &tester->args;
	const size_t frame_len = PV_MAX(args->lab.mtu, RTE_MBUF_DEFAULT_DATAROOM) + 512;
	char file[] = "run", heap[32], no_huge[] = "--no-huge", no_shconf[] = "--no-shconf",
	     no_telemetry[] = "--no-telemetry";
	char *private[] = { heap, no_huge, no_shconf, no_telemetry };
	struct pv_config config = { .file = file,
				    .self = &self,
				    .process.cores = args->cores,
				    .port_config.n_ports = args->n_ports };

	for (unsigned int i = 0; i < args->n_ports; i++)
		snprintf(config.port_config.ports[i].device, PV_DEVICE_SIZE, "%s", args->ports[i]);
	if (tester->device.program == NULL)
		return pv_eal_start(&config, args->eal_args, args->n_eal_args, error);
	snprintf(heap, sizeof(heap), "-m%zu",
		 BASE_HEAP_MB + (frame_len * FRAMES_FOR_A_CORE * args->cores.count >> 20));
	return pv_eal_start(&config, private, PV_COUNT(private), error);
}

/*
 * Loads the lab, installs the signal handlers, and starts DPDK, the ports, any device of its own
 * and the in-memory nodes. It then waits until the device forwards. Returns 0 or a negative errno;
 * call take_down() in either case.
 */
static int set_up(struct run_tester *tester, struct pv_error *error)
{
	const struct run_arguments *args = &tester->args;

	tester->plan = (struct run_plan){
		.args = args, .nodes = &tester->nodes, .links = &tester->links, .stop = &stop
	};
	tester->round = (struct run_round){ .plan = &tester->plan, .links = &tester->links };
	if (load_lab(tester, error) < 0)
		return -EINVAL;
	catch_signals();
	if (start_dpdk(tester, error) < 0 ||
	    run_links_open(&tester->links, args, &tester->nodes, error) < 0 ||
	    (tester->device.program != NULL &&
	     run_device_start(&tester->device, args, error) < 0) ||
	    run_nodes_start(&tester->nodes, args->hop, args->cores.count, args->sessions, error) <
		    0 ||
	    run_plan_init(&tester->plan, error) < 0 || run_round_init(&tester->round, error) < 0)
		return -EINVAL;
	return run_await_device(tester, error);
}

/* Runs one trial or a search, prints the result, and fails if the device made a mistake. */
static int measure(struct run_tester *tester, struct pv_error *error)
{
	const bool searches = tester->args.search;
	struct run_search search = { .rate = 0 };
	struct run_stats stats;
	const int ret = searches ? run_search(tester, &search, &stats, error)
				 : run_trial(tester, tester->args.rate, &stats, error);

	if (ret < 0 || run_output(tester, &stats, searches ? &search : NULL, error) < 0 ||
	    run_stats_check(&stats, error) < 0)
		return -EIO;
	if (pv_params_depend_on_pace(&tester->nodes.params))
		pv_cli_log(
			"warning: in %s, header sizes and the effect of a loss depend on the pace "
			"of the packets, so this result holds only for its rate",
			tester->nodes.params.protocol->name);
	if (searches && search.rate == 0)
		return pv_fail(error, EIO, "no rate was kept without loss; try a lower --rate");
	return 0;
}

/*
 * Undoes set_up(), however far that got: closes the ports, stops DPDK, kills any device that the
 * run started, removes its folder, and frees the rest.
 */
static void take_down(struct run_tester *tester)
{
	run_device_freeze(&tester->device);
	run_links_close(&tester->links);
	pv_eal_stop();
	run_device_remove(&tester->device);
	run_round_clear(&tester->round);
	run_plan_clear(&tester->plan);
	run_nodes_clear(&tester->nodes);
	pv_sizes_clear(&tester->args.sizes);
}

int trafficgen_run(int argc, char **argv)
{
	static struct run_tester tester;
	struct pv_error error;
	int ret;

	run_arguments_parse(&tester.args, argc, argv);
	ret = set_up(&tester, &error);
	if (ret == 0)
		ret = measure(&tester, &error);
	take_down(&tester);
	return pv_cli_status(ret, &error);
}
