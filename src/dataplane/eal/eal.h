/* SPDX-License-Identifier: BSD-3-Clause */
/* Starts DPDK, and keeps its start-up chatter away from the user. */
#pragma once

#include "config/config.h"

/*
 * For real ports: it probes the node's PCI devices and those that the @given arguments allow, and
 * has a thread for each of the node's cores. The given arguments win over pathval's own.
 */
PV_MUST_CHECK int pv_eal_start(const struct pv_config *config, char **given, int n_given,
			       struct pv_error *error);

/* Whether DPDK can pin a thread to each of @cores. */
PV_MUST_CHECK int pv_eal_check_cores(const struct pv_cores *cores, struct pv_error *error);

/*
 * For work inside one process. It needs no root, hugepages, NIC or runtime directory. It has
 * memory for a small pool, and @extra_len bytes more.
 */
PV_MUST_CHECK int pv_eal_start_private(size_t extra_len, char **given, int n_given,
				       struct pv_error *error);

/* If @args ask for it, EAL prints its help and ends the process. */
void pv_eal_help_if_asked(char **args, int n_args);

/* Does nothing unless DPDK was started. */
void pv_eal_stop(void);

/*
 * eal_log.c: rte_eal_init(), which is silent unless @verbose. @argv has room for one more argument.
 * Returns 0 or a positive errno.
 */
PV_MUST_CHECK int pv_eal_init(int argc, char **argv, bool verbose);

/* That call silences standard error while it runs. This lets another thread be heard. */
void pv_eal_restore_stderr(void);

/* Adds DPDK's complaints since the last call to the message, if it had any. */
void pv_eal_explain(struct pv_error *error);
void pv_eal_forget(void);

/* Whether DPDK's warnings go to standard error. At first they do not. */
void pv_eal_show_warnings(bool show);
