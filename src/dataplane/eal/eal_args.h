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

/* Clear it when DPDK has started. */
void pv_eal_args_init(struct pv_eal_args *args, char **given, int n_given);
void pv_eal_args_clear(struct pv_eal_args *args);

/* Whether the user has given any of @options, which is a list such as "-l -c --lcores". */
bool pv_eal_args_have(const struct pv_eal_args *args, const char *options);

/* Whether the user has allowed a device on the PCI bus, with -a. */
bool pv_eal_args_allow_nic(const struct pv_eal_args *args);

/* Adds one argument, unless the user has given any of @options. */
void pv_eal_args_add(struct pv_eal_args *args, const char *options, const char *format, ...)
	PV_PRINTF(3, 4);

/* Copies the whole command line to @argv, which is as large. Returns its length, or an error. */
PV_MUST_CHECK int pv_eal_args_finish(const struct pv_eal_args *args, char **argv,
				     struct pv_error *error);
