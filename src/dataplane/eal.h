/* SPDX-License-Identifier: BSD-3-Clause */
/* Starts DPDK, and keeps its start-up chatter away from the user. */
#pragma once

#include "config.h"

/*
 * For real ports: it probes the node's PCI devices and no others, and has a thread for each of its
 * cores. @args come last, and win.
 */
PV_MUST_CHECK int pv_eal_start(const struct pv_config *config, char **args, int n_args,
			       struct pv_error *error);

/*
 * For work inside one process. It needs no root, hugepages, NIC or runtime directory. It has
 * memory for a small pool, and @extra_len bytes more.
 */
PV_MUST_CHECK int pv_eal_start_private(size_t extra_len, char **args, int n_args,
				       struct pv_error *error);

/* If @args ask for it, EAL prints its help and ends the process. */
void pv_eal_help_if_asked(char **args, int n_args);

/* Adds DPDK's first complaint since the last call to the message, if it had one. */
void pv_eal_explain(struct pv_error *error);
void pv_eal_forget(void);

/* Whether DPDK's warnings go to standard error. At first they do not. */
void pv_eal_show_warnings(bool show);

/* Does nothing unless DPDK was started. */
void pv_eal_stop(void);

/* Whether device arguments name a device on the PCI bus. */
bool pv_device_is_pci(const char *device);
