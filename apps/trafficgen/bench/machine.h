/* SPDX-License-Identifier: BSD-3-Clause */
/* What the kernel says of this machine and this process. */
#pragma once

#include <stdint.h>

#define BENCH_CPU_NAME_SIZE 128

/* Returns @name, which is "unknown" if the kernel does not say. */
const char *bench_cpu_name(char name[BENCH_CPU_NAME_SIZE]);

/* How many CPUs this process may use. */
unsigned int bench_cpu_count(void);

/* Or 0 without /proc. */
uint64_t bench_resident_len(void);
