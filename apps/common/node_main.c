/* SPDX-License-Identifier: BSD-3-Clause */
/* Parses a node's command line, loads its files, runs it, and prints its counters at the end. */
#include <stdlib.h>
#include <unistd.h>

#include "apps/common/audit_rotation.h"
#include "apps/common/cli.h"
#include "apps/common/node_main.h"
#include "apps/common/report.h"
#include "apps/common/warnings.h"
#include "daemon/run.h"
#include "dataplane/eal/eal.h"
#include "provision/expiry.h"
#include "provision/open.h"
#include "util/file.h"

struct arguments {
	const char *config;
	const char *input;
	const char *output;
	const char *stats;
	const char *pace;
	bool busy_poll;
	struct pv_output stats_output;
};

static volatile sig_atomic_t stop, reload;

static void on_signal(int number)
{
	__atomic_store_n(number == SIGHUP ? &reload : &stop, 1, __ATOMIC_RELAXED);
}

/* Makes SIGINT and SIGTERM stop the run, and SIGHUP reload a @live node. */
static void catch_signals(bool live)
{
	/* No SA_RESTART, so that a read from a pipe ends too. */
	const struct sigaction action = { .sa_handler = on_signal };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	if (live)
		sigaction(SIGHUP,
			  &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_RESTART },
			  NULL);
	/* A closed pipe or the limit on file sizes then fails only the write. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

/* Stores the current option's argument in @file, or exits if the option was given before. */
static void take_once(const char **file, const char *option)
{
	if (*file != NULL)
		pv_cli_misuse("%s takes one file, and is given twice", option);
	*file = optarg;
}

/* Reads the node's own options into @args, or exits with a usage error. */
static void parse(int argc, char **argv, const char *help, struct arguments *args)
{
	static const struct option options[] = {
		{ "config", required_argument, NULL, 'c' },
		{ "read", required_argument, NULL, 'r' },
		{ "write", required_argument, NULL, 'w' },
		{ "stats", required_argument, NULL, 's' },
		{ "pace", required_argument, NULL, 'p' },
		{ "busy-poll", no_argument, NULL, 'b' },
		PV_CLI_END,
	};
	int option;

	while ((option = pv_cli_next(argc, argv, options, help)) != -1) {
		if (option == 'c')
			take_once(&args->config, "--config");
		else if (option == 'r')
			take_once(&args->input, "--read");
		else if (option == 'w')
			take_once(&args->output, "--write");
		else if (option == 's')
			take_once(&args->stats, "--stats");
		else if (option == 'p')
			args->pace = optarg;
		else
			args->busy_poll = true;
	}
	pv_cli_no_operands(argc, argv);
	if (args->config == NULL)
		pv_cli_misuse("name the node's configuration with -c FILE");
	if ((args->input == NULL) != (args->output == NULL))
		pv_cli_misuse("--read and --write go together");
	if (args->stats != NULL && args->output != NULL &&
	    (strcmp(args->stats, args->output) == 0 || pv_file_same(args->stats, args->output)))
		pv_cli_misuse("--stats and --write name the same file");
}

/* Gives @run the pace in @args, if there is one, or exits with a usage error. */
static void take_pace(struct pv_run *run, const struct arguments *args)
{
	struct pv_error error;

	run->pace_name = args->pace;
	if (args->pace == NULL)
		return;
	if (args->input == NULL)
		pv_cli_misuse("--pace needs --read");
	if (pv_pace_parse(args->pace, &run->pace, &error) < 0)
		pv_cli_misuse("--pace: %s", error.message);
	if (run->role != PV_ROLE_SOURCE && run->pace.speed != 1)
		pv_cli_misuse(
			"--pace: only pv-source can change the pace, as the packets are stamped "
			"there; give capture");
}

/* Fails if writing @output would overwrite a file that the node reads. */
static int check_not_an_input(const struct arguments *args, const struct pv_config *config,
			      const char *output, struct pv_error *error)
{
	const bool piped = args->input != NULL && strcmp(args->input, "-") == 0;
	const char *const inputs[] = { piped ? "/dev/stdin" : args->input, config->file,
				       config->network.file, config->session_file,
				       config->audit_file };

	for (size_t i = 0; output != NULL && i < PV_COUNT(inputs); i++)
		if (inputs[i] != NULL &&
		    pv_file_same(inputs[i], strcmp(output, "-") == 0 ? "/dev/stdout" : output))
			return pv_fail(
				error, EINVAL,
				"%s: it is also an input, which would be lost; choose another "
				"name",
				output);
	return 0;
}

/* Prints the final counters, and writes them to the --stats file if there is one. */
static int report(const struct pv_run *run, const struct pv_runtime *runtime,
		  struct pv_error *error)
{
	struct arguments *args = run->context;
	json_t *stats = pv_runtime_stats(runtime);

	pv_audit_rotation_check();
	if (stats == NULL)
		return pv_fail_memory(error);
	pv_report_stats(pv_file_is_stdout(args->output) || pv_file_is_stdout(args->stats) ? stderr
											  : stdout,
			stats);
	if (args->stats != NULL)
		pv_report_json(args->stats_output.stream, stats, false);
	json_decref(stats);
	return args->stats != NULL ? pv_output_commit(&args->stats_output, error) : 0;
}

/*
 * Exits while a worker may still be running. It skips the exit handlers, because those of the
 * libraries free what that worker may be using.
 */
static void abandon(const struct pv_run *run, const struct pv_error *error)
{
	struct arguments *args = run->context;

	pv_output_discard(&args->stats_output);
	fflush(stdout);
	_exit(pv_cli_status(-EBUSY, error));
}

/* Prints the warnings for a reloaded @config, and watches an audit log that it has added. */
static void after_reload(const struct pv_config *config, const struct pv_node *node)
{
	struct pv_error error;

	pv_warn_about_config(config, node->state.live);
	if (pv_audit_rotation_start(config, &error) < 0)
		pv_cli_log("warning: %s: do not rotate it: %s", config->audit_file, error.message);
}

/* Opens the node, prints its warnings, and runs it until it stops. */
static int start(struct pv_run *run, struct arguments *args, struct pv_error *error)
{
	const struct pv_config *config = run->config;
	const uint64_t now_ns = pv_clock_ns(CLOCK_REALTIME);
	const bool live = args->input == NULL;
	const enum pv_role role = run->role;
	char roles[PV_ROLES_TEXT_SIZE];

	if (!pv_config_has_role(config, role))
		return pv_fail(error, EINVAL, "%s: role: %s is a %s; run it with pv-%s",
			       config->file, config->self->name,
			       pv_format_roles(roles, config->roles),
			       pv_role_name(pv_config_first_role(config)));
	if (check_not_an_input(args, config, args->output, error) < 0 ||
	    check_not_an_input(args, config, args->stats, error) < 0)
		return -EINVAL;
	if (!live)
		pv_config_act_only_as(run->config, role);
	/* A node that never sleeps is to have no page faults either. */
	run->config->settings.grows_with_load = !live || !args->busy_poll;
	if ((live ? pv_config_open_live(run->config, now_ns, NULL, &run->node, error)
		  : pv_config_open(run->config, 0, &run->node, error)) < 0)
		return -EINVAL;
	pv_warn_about_config(config, live);
	if (!live && config->evidence.folder != NULL)
		pv_cli_log("warning: %s: evidence: only a node on live ports writes it",
			   config->file);
	/* A node that checks a capture uses the capture's time, so it needs no such warning. */
	for (uint32_t i = 0; (live || role == PV_ROLE_SOURCE) && i < run->node->state.n_sessions;
	     i++)
		if (pv_session_ends_soon(run->node, run->node->state.sessions[i], now_ns, error))
			pv_cli_log("warning: %s", error->message);
	/* Open the file first, so that a wrong name shows before the run and not after it. */
	if (args->stats != NULL && pv_output_open(&args->stats_output, args->stats, 0, error) < 0)
		return -EIO;
	if (pv_audit_rotation_start(config, error) < 0)
		return -EAGAIN;
	if (live)
		pv_cli_log_without_waiting();
	return live ? pv_run_live(run, args->busy_poll, error)
		    : pv_run_capture(run, args->input, args->output, error);
}

int pv_node_main(int argc, char **argv, enum pv_role role, const char *help)
{
	struct arguments args = { 0 };
	struct pv_run run = { .role = role,
			      .stop = &stop,
			      .reload = &reload,
			      .log = pv_cli_log,
			      .after_reload = after_reload,
			      .report = report,
			      .abandon = abandon,
			      .context = &args };
	struct pv_error error;
	int n_own = 1, ret = -EINVAL;

	while (n_own < argc && strcmp(argv[n_own], "--") != 0)
		n_own++;
	run.n_eal_args = PV_MAX(argc - n_own - 1, 0);
	run.eal_args = argv + argc - run.n_eal_args;
	pv_eal_help_if_asked(run.eal_args, run.n_eal_args);
	parse(n_own, argv, help, &args);
	take_pace(&run, &args);
	catch_signals(args.input == NULL);

	run.config = pv_config_load(args.config, &error);
	if (run.config != NULL)
		ret = start(&run, &args, &error);
	pv_audit_rotation_stop();
	pv_output_discard(&args.stats_output);
	pv_node_free(run.node);
	pv_config_free(run.config);
	return pv_cli_status(ret, &error);
}
