/* SPDX-License-Identifier: BSD-3-Clause */
/* Option parsing, messages and exit statuses that all the programs share. */
#pragma once

#include <getopt.h>

#include "lab/lab.h"
#include "lab/sizes.h"

#define PV_EXIT_USAGE 2

/* Prints "program: message" on standard error. */
void pv_cli_log(const char *format, ...) PV_PRINTF(1, 2);

/*
 * Makes pv_cli_log() drop its lines while nobody reads standard error, so that a stalled reader
 * cannot stop a node. The next line that gets through says how many were dropped.
 */
void pv_cli_log_without_waiting(void);

/* Prints a usage error and where to find help, and exits with PV_EXIT_USAGE. */
__attribute__((noreturn)) void pv_cli_misuse(const char *format, ...) PV_PRINTF(1, 2);

/*
 * Returns the exit status for @ret, after printing @error if @ret is negative. A failed write to
 * standard output is a failure too.
 */
PV_MUST_CHECK int pv_cli_status(int ret, const struct pv_error *error);

/* Ends every table of options, and adds --help and --version to it. */
#define PV_CLI_END                                                                 \
	{ "help", no_argument, NULL, 'h' }, { "version", no_argument, NULL, 'V' }, \
		{ NULL, 0, NULL, 0 }

/*
 * Returns the next option as getopt_long() does. @options must end with PV_CLI_END. It exits on
 * --help, --version and usage errors. The short options are -h, -V and, if --config is the first of
 * @options, -c.
 */
int pv_cli_next(int argc, char **argv, const struct option *options, const char *help);

/* Exits with a usage error if any argument is left after the options. */
void pv_cli_no_operands(int argc, char **argv);

/* Returns the current option's argument as a number, or exits if it is not from @min to @max. */
uint64_t pv_cli_number(const char *option, uint64_t min, uint64_t max);

/* Reads the @sizes of --sizes-of that fit the path, and logs what it leaves out of the @capture. */
PV_MUST_CHECK int pv_cli_sizes_of(struct pv_sizes *sizes, const char *capture,
				  const struct pv_params *params, struct pv_error *error);

struct pv_cli_command {
	const char *name;
	const char *summary;
	int (*run)(int argc, char **argv);
};

/*
 * Runs the command that argv[1] names, and returns its exit status. @commands ends with an empty
 * entry. @purpose and @examples go into the text of --help.
 */
int pv_cli_dispatch(int argc, char **argv, const struct pv_cli_command *commands,
		    const char *purpose, const char *examples);

/* Collects the options that describe a lab, which may come in any order. */
struct pv_cli_lab {
	const char *protocol;
	unsigned int hops;
	unsigned int mtu;
	const char *assignments[64];
	unsigned int n_assignments;
	const struct pv_protocol *unlisted; /* one more that --protocol may name, or NULL */
};

#define PV_CLI_LAB_OPTIONS                                                                      \
	{ "protocol", required_argument, NULL, 'P' }, { "hops", required_argument, NULL, 'H' }, \
		{ "mtu", required_argument, NULL, 'M' }, { "set", required_argument, NULL, 'S' }

#define PV_CLI_LAB_HELP                                                                       \
	"  --protocol P     one of those that 'pvctl protocols' lists\n"                      \
	"  --hops N         the validating nodes: N-1 routers and the destination, 1 to 32\n" \
	"  --mtu BYTES      of each link (default 9000)\n"                                    \
	"  --set KEY=VALUE  a protocol option (mode=hard) or a setting (replay=off, skew=2s)\n"

/* Stores @option in @given if it is one of PV_CLI_LAB_OPTIONS, and ignores it otherwise. */
void pv_cli_lab_option(struct pv_cli_lab *given, int option);

/*
 * Like pv_cli_lab_finish(), for a @lab that has been through pv_lab_init() and may have more set.
 */
void pv_cli_lab_apply(const struct pv_cli_lab *given, struct pv_lab *lab);

/* Fills @lab from the collected options, or exits if one is missing or wrong. */
void pv_cli_lab_finish(const struct pv_cli_lab *given, struct pv_lab *lab);
