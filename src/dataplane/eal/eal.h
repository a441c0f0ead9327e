/* SPDX-License-Identifier: BSD-3-Clause */
/* Starts and stops DPDK's EAL, and keeps DPDK's log from the user unless it explains a failure. */
#pragma once

#include "config/config.h"

/*
 * Starts the EAL for real ports, with an lcore for each of the node's cores. It probes the node's
 * PCI devices, and those that the user's @given arguments allow. The @given arguments override
 * pathval's own. Returns 0 or a negative errno.
 */
PV_MUST_CHECK int pv_eal_start(const struct pv_config *config, char **given, int n_given,
			       struct pv_error *error);

/* Checks that DPDK can pin a thread to each of @cores. Returns 0 or -EINVAL. */
PV_MUST_CHECK int pv_eal_check_cores(const struct pv_cores *cores, struct pv_error *error);

/*
 * Starts the EAL for work inside one process, which needs no root, hugepages, NIC or runtime
 * directory. The heap holds a small pool and @extra_len bytes more. Returns 0 or a negative errno.
 */
PV_MUST_CHECK int pv_eal_start_private(size_t extra_len, char **given, int n_given,
				       struct pv_error *error);

/* Has the EAL print its help and end the process, if @args contain -h or --help. */
void pv_eal_help_if_asked(char **args, int n_args);

/* Shuts the EAL down. Does nothing unless it was started. */
void pv_eal_stop(void);

/*
 * Calls rte_eal_init(), silently unless @verbose. @argv must have room for one more argument.
 * Returns 0 or a positive errno. Programs call pv_eal_start() or pv_eal_start_private() instead.
 */
PV_MUST_CHECK int pv_eal_init(int argc, char **argv, bool verbose);

/* Restores standard error while pv_eal_init() has it silenced, so that another thread is heard. */
void pv_eal_restore_stderr(void);

/* Appends the errors that DPDK has logged, if any, to the message, and then forgets them. */
void pv_eal_explain(struct pv_error *error);

/* Forgets the errors that DPDK has logged so far. */
void pv_eal_forget(void);

/* Sets whether DPDK's warnings and errors go to standard error. By default they do not. */
void pv_eal_show_warnings(bool show);
