/* SPDX-License-Identifier: BSD-3-Clause */
/* What all programs do alike with their arguments, their messages and their exit status. */
#pragma once

#include <getopt.h>

#include "lab/lab.h"

#define PV_EXIT_USAGE 2

/* Prints "program: message" on standard error. */
void pv_cli_log(const char *format, ...) PV_PRINTF(1, 2);

/* Prints the message and where to find help, and exits. */
__attribute__((noreturn)) void pv_cli_misuse(const char *format, ...) PV_PRINTF(1, 2);

/* The exit status for @ret, after printing @error if that is negative. */
PV_MUST_CHECK int pv_cli_status(int ret, const struct pv_error *error);

#define PV_CLI_END                                                                 \
	{ "help", no_argument, NULL, 'h' }, { "version", no_argument, NULL, 'V' }, \
		{ NULL, 0, NULL, 0 }

/*
 * As getopt_long(), for @options that end with PV_CLI_END. It handles --help, --version and
 * mistakes itself. Of the short options there are -h, -V and, where there is --config, -c.
 */
int pv_cli_next(int argc, char **argv, const struct option *options, const char *help);

/* Refuses arguments other than options. */
void pv_cli_no_operands(int argc, char **argv);

/* The present option's argument as a number. */
uint64_t pv_cli_number(const char *option, uint64_t min, uint64_t max);

struct pv_cli_command {
	const char *name;
	const char *summary;
	int (*run)(int argc, char **argv);
};

/* The main of a program with commands. @commands ends with an empty one. */
int pv_cli_dispatch(int argc, char **argv, const struct pv_cli_command *commands,
		    const char *purpose, const char *examples);

/* Collects the options that describe a lab, which may come in any order. */
struct pv_cli_lab {
	const char *protocol;
	unsigned int hops;
	unsigned int mtu;
	const char *assignments[64];
	unsigned int n_assignments;
};

#define PV_CLI_LAB_OPTIONS                                                                      \
	{ "protocol", required_argument, NULL, 'P' }, { "hops", required_argument, NULL, 'H' }, \
		{ "mtu", required_argument, NULL, 'M' }, { "set", required_argument, NULL, 'S' }

#define PV_CLI_LAB_HELP                                                                       \
	"  --protocol P     one of those that 'pvctl protocols' lists\n"                      \
	"  --hops N         the validating nodes: N-1 routers and the destination, 1 to 32\n" \
	"  --mtu BYTES      of each link (default 9000)\n"                                    \
	"  --set KEY=VALUE  a protocol option (mode=hard) or a setting (replay=off, skew=2s)\n"

/* Takes @option if it is one of PV_CLI_LAB_OPTIONS. */
void pv_cli_lab_option(struct pv_cli_lab *given, int option);
void pv_cli_lab_finish(const struct pv_cli_lab *given, struct pv_lab *lab);
