/* SPDX-License-Identifier: BSD-3-Clause */
/* Facts about this machine and this process, for the benchmark's report. */
#pragma once

#include <stdint.h>

#define BENCH_CPU_NAME_SIZE 128

/* Writes the CPU's model into @name, or "unknown" if the kernel does not say. Returns @name. */
const char *bench_cpu_name(char name[BENCH_CPU_NAME_SIZE]);

/* Returns how many CPUs this process may use. */
unsigned int bench_cpu_count(void);

/* Returns the bytes of memory that this process has resident, or 0 without /proc. */
uint64_t bench_resident_len(void);
