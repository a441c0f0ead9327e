/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Builds the command line of DPDK's EAL from the user's arguments and pathval's defaults. A default
 * is added only where the user has not given that option: since 25.11, DPDK refuses a repetition.
 */
#pragma once

#include <stdbool.h>

#include "util/error.h"

struct pv_eal_args {
	char **given; /* by the user */
	int n_given;
	char *argv[512]; /* the program's name, and the defaults; all are allocated */
	int argc;
	bool failed;
};

/* Starts a command line. @given must outlive it. Clear it once DPDK has started. */
void pv_eal_args_init(struct pv_eal_args *args, char **given, int n_given);
void pv_eal_args_clear(struct pv_eal_args *args);

/* Returns true if the user has given any of @options, a list such as "-l -c --lcores". */
bool pv_eal_args_have(const struct pv_eal_args *args, const char *options);

/* Returns true if the user has allowed a PCI device with -a or --allow. */
bool pv_eal_args_allow_nic(const struct pv_eal_args *args);

/* Adds one argument, unless the user has given any of @options. */
void pv_eal_args_add(struct pv_eal_args *args, const char *options, const char *format, ...)
	PV_PRINTF(3, 4);

/*
 * Fills @argv, which is as large as args->argv, with the defaults and then the user's arguments.
 * The strings are not copied. Returns their number, or a negative errno.
 */
PV_MUST_CHECK int pv_eal_args_finish(const struct pv_eal_args *args, char **argv,
				     struct pv_error *error);
