/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the CPU's model, the usable CPUs and the resident memory from the kernel. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "apps/trafficgen/bench/machine.h"

/* Copies the value of the first line "@key: value" of @file, if there is one. */
static void look_up(const char *file, const char *key, char *value, size_t size)
{
	FILE *in = fopen(file, "re");
	char line[256];

	if (in == NULL)
		return;
	while (fgets(line, sizeof(line), in) != NULL) {
		const char *rest;

		if (strncmp(line, key, strlen(key)) != 0)
			continue;
		rest = line + strlen(key);
		rest += strspn(rest, ": \t");
		snprintf(value, size, "%.*s", (int)strcspn(rest, "\n"), rest);
		break;
	}
	fclose(in);
}

const char *bench_cpu_name(char name[BENCH_CPU_NAME_SIZE])
{
	snprintf(name, BENCH_CPU_NAME_SIZE, "unknown");
	look_up("/proc/cpuinfo", "model name", name, BENCH_CPU_NAME_SIZE);
	return name;
}

unsigned int bench_cpu_count(void)
{
	cpu_set_t allowed;

	return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

/* The peak from getrusage() would be that of the trial run, or even of the parent process. */
uint64_t bench_resident_len(void)
{
	char kibibytes[32] = "0";

	look_up("/proc/self/status", "VmRSS", kibibytes, sizeof(kibibytes));
	return strtoull(kibibytes, NULL, 10) * 1024;
}
