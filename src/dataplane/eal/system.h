/* SPDX-License-Identifier: BSD-3-Clause */
/* Asks Linux about this machine and this process. */
#pragma once

#include <linux/capability.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

#include "util/compiler.h"

/*
 * The CPUs that a thread of this process can be pinned to. That is more than its affinity, which
 * leaves out those of isolcpus.
 */
cpu_set_t pv_usable_cpus(void);

/* The NUMA node of a CPU, or -1 if Linux names none. */
int pv_cpu_numa_node(unsigned int cpu);

/* Whether the process has a capability such as CAP_NET_RAW, in its own user namespace. */
bool pv_has_capability(unsigned int capability);

/* These take the path of a file in /sys or /proc as a format. */

/* The number in the file, or @absent. */
long pv_sysfs_number(long absent, const char *format, ...) PV_PRINTF(2, 3);

/* The first line of the file, or the last part of what a link points to. It is empty if absent. */
void pv_sysfs_text(char *text, size_t size, const char *format, ...) PV_PRINTF(3, 4);
