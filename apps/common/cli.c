/* SPDX-License-Identifier: BSD-3-Clause */
/* Implements the option parsing, logging and command dispatch that all the programs share. */
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "apps/common/cli.h"
#include "network/network.h"
#include "protocols/list.h"

/* How long a line waits for a reader that has kept up so far. */
#define LOG_PATIENCE_MS 100

static const char *command_name = "";
static bool log_may_drop;
/* It is under the lock of stderr, and atomic only since ThreadSanitizer cannot see that lock. */
static _Atomic unsigned long dropped_lines;

/* Prints "program: " and the message on standard error, without a newline. */
PV_PRINTF(1, 0) static void log_line(const char *format, va_list args)
{
	fprintf(stderr, "%s: ", program_invocation_short_name);
	vfprintf(stderr, format, args);
}

void pv_cli_log_without_waiting(void)
{
	log_may_drop = true;
}

/* Returns whether standard error has room for a line, and reports any lines that had none. */
static bool log_has_room(void)
{
	struct pollfd log = { .fd = STDERR_FILENO, .events = POLLOUT };

	if (log_may_drop && poll(&log, 1, dropped_lines == 0 ? LOG_PATIENCE_MS : 0) != 1) {
		dropped_lines++;
		return false;
	}
	if (dropped_lines != 0)
		fprintf(stderr,
			"%s: warning: %lu lines are missing here, since the log was not read\n",
			program_invocation_short_name, dropped_lines);
	dropped_lines = 0;
	return true;
}

void pv_cli_log(const char *format, ...)
{
	va_list args;

	flockfile(stderr); /* several threads of a node log */
	if (log_has_room()) {
		va_start(args, format);
		log_line(format, args);
		va_end(args);
		fputc('\n', stderr);
	}
	funlockfile(stderr);
}

void pv_cli_misuse(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_line(format, args);
	va_end(args);
	fprintf(stderr, " (see '%s %s%s--help')\n", program_invocation_short_name, command_name,
		command_name[0] != '\0' ? " " : "");
	exit(PV_EXIT_USAGE);
}

int pv_cli_status(int ret, const struct pv_error *error)
{
	if (ret < 0) {
		pv_cli_log("%s", error->message);
		return EXIT_FAILURE;
	}
	if (fflush(stdout) != 0 || ferror(stdout)) {
		pv_cli_log("cannot write to standard output: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}

static void print_version(void)
{
	printf("%s (pathval) %s\n", program_invocation_short_name, pv_version());
}

int pv_cli_next(int argc, char **argv, const struct option *options, const char *help)
{
	const char *shorts = options[0].val == 'c' ? ":hVc:" : ":hV";
	int option = getopt_long(argc, argv, shorts, options, NULL);

	if (option == 'h' || option == 'V') {
		if (option == 'h')
			fputs(help, stdout);
		else
			print_version();
		exit(EXIT_SUCCESS);
	}
	if (option == ':')
		pv_cli_misuse("%s needs a value", argv[optind - 1]);
	if (option == '?' && strncmp(argv[optind - 1], "--", 2) == 0)
		pv_cli_misuse("cannot make sense of the option %s", argv[optind - 1]);
	if (option == '?')
		pv_cli_misuse("there is no option -%c", optopt);
	return option;
}

void pv_cli_no_operands(int argc, char **argv)
{
	if (optind < argc)
		pv_cli_misuse("did not expect the argument '%s'", argv[optind]);
}

uint64_t pv_cli_number(const char *option, uint64_t min, uint64_t max)
{
	struct pv_error error;
	uint64_t number;

	if (pv_parse_number(optarg, min, max, &number, &error) < 0)
		pv_cli_misuse("%s: %s", option, error.message);
	return number;
}

int pv_cli_dispatch(int argc, char **argv, const struct pv_cli_command *commands,
		    const char *purpose, const char *examples)
{
	const char *program = program_invocation_short_name;

	signal(SIGXFSZ, SIG_IGN); /* so that the write fails, and the command cleans up */
	if (argc < 2)
		pv_cli_misuse("name a command");
	for (const struct pv_cli_command *command = commands; command->name != NULL; command++) {
		if (strcmp(argv[1], command->name) == 0) {
			command_name = command->name;
			return command->run(argc - 1, argv + 1);
		}
	}
	if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0) {
		print_version();
		return EXIT_SUCCESS;
	}
	if (strcmp(argv[1], "--help") != 0 && strcmp(argv[1], "-h") != 0)
		pv_cli_misuse("there is no command '%s'", argv[1]);

	printf("Usage: %s COMMAND [ARGUMENT]...\n%s\n\nCommands:\n", program, purpose);
	for (const struct pv_cli_command *command = commands; command->name != NULL; command++)
		printf("  %-10s %s\n", command->name, command->summary);
	printf("\n'%s COMMAND --help' tells more.\n\nExamples:\n%s", program, examples);
	return EXIT_SUCCESS;
}

void pv_cli_lab_option(struct pv_cli_lab *given, int option)
{
	if (option == 'P')
		given->protocol = optarg;
	if (option == 'H')
		given->hops = (unsigned int)pv_cli_number("--hops", 1, PV_MAX_HOPS);
	if (option == 'M')
		given->mtu = (unsigned int)pv_cli_number("--mtu", PV_MIN_LINK_MTU, PV_MAX_LINK_MTU);
	if (option == 'S' && given->n_assignments == PV_COUNT(given->assignments))
		pv_cli_misuse("more than %zu times --set", PV_COUNT(given->assignments));
	if (option == 'S')
		given->assignments[given->n_assignments++] = optarg;
}

void pv_cli_lab_apply(const struct pv_cli_lab *given, struct pv_lab *lab)
{
	const struct pv_protocol *protocol;
	struct pv_error error;

	if (given->protocol == NULL || given->hops == 0)
		pv_cli_misuse("%s is missing", given->protocol == NULL ? "--protocol" : "--hops");
	protocol = given->unlisted;
	if (protocol == NULL || strcmp(given->protocol, protocol->name) != 0)
		protocol = pv_protocol_find(given->protocol, &error);
	if (protocol == NULL)
		pv_cli_misuse("--protocol: %s", error.message);
	lab->protocol = protocol;
	lab->hops = given->hops;
	if (given->mtu != 0)
		lab->mtu = given->mtu;
	if (lab->n_firewalls != 0)
		pv_lab_bind_fully(&lab->options, protocol);
	for (unsigned int i = 0; i < given->n_assignments; i++)
		if (pv_lab_set(lab, given->assignments[i], &error) < 0)
			pv_cli_misuse("--set %s: %s", given->assignments[i], error.message);
}

void pv_cli_lab_finish(const struct pv_cli_lab *given, struct pv_lab *lab)
{
	pv_lab_init(lab, NULL, 0);
	pv_cli_lab_apply(given, lab);
}

int pv_cli_sizes_of(struct pv_sizes *sizes, const char *capture, const struct pv_params *params,
		    struct pv_error *error)
{
	const size_t room = params->mtu - params->protocol->format.header_len(params);
	const int ret = pv_sizes_read(sizes, capture, room, error);

	if (ret < 0)
		return pv_fail_in(error, ret, "--sizes-of");
	if (ret > 0)
		pv_cli_log("warning: %s", error->message);
	if (sizes->too_long != 0)
		pv_cli_log(
			"%s: leaving out %zu of its sizes, as this path carries at most %zu bytes",
			capture, sizes->too_long, room);
	return 0;
}
