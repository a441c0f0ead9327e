/* SPDX-License-Identifier: BSD-3-Clause */
/* Asks Linux about this machine and this process. */
#pragma once

#include <linux/capability.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

#include "util/compiler.h"

/*
 * Returns the CPUs that a thread of this process can be pinned to. These can be more than its
 * affinity, which leaves out the CPUs of isolcpus.
 */
cpu_set_t pv_usable_cpus(void);

/* Returns the NUMA node of @cpu, or -1 if Linux names none. */
int pv_cpu_numa_node(unsigned int cpu);

/* Returns true if the process has a @capability such as CAP_NET_RAW, in its own user namespace. */
bool pv_has_capability(unsigned int capability);

/* Returns the number in the file of /sys or /proc whose path @format gives, or else @absent. */
long pv_sysfs_number(long absent, const char *format, ...) PV_PRINTF(2, 3);

/*
 * Reads the first line of the file whose path @format gives. For a symbolic link it reads the last
 * component of the target instead. @text is empty if there is no such file.
 */
void pv_sysfs_text(char *text, size_t size, const char *format, ...) PV_PRINTF(3, 4);
