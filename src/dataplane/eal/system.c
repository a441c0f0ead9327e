/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads CPU affinity, NUMA nodes, capabilities and the files of /sys and /proc. */
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dataplane/eal/system.h"

/* Asked for all CPUs, Linux grants those that are online and in the process's cpuset. */
cpu_set_t pv_usable_cpus(void)
{
	cpu_set_t before, usable;

	CPU_ZERO(&before);
	sched_getaffinity(0, sizeof(before), &before);
	memset(&usable, 0xff, sizeof(usable));
	if (sched_setaffinity(0, sizeof(usable), &usable) < 0)
		return before;
	sched_getaffinity(0, sizeof(usable), &usable);
	sched_setaffinity(0, sizeof(before), &before);
	return usable;
}

int pv_cpu_numa_node(unsigned int cpu)
{
	char pattern[64];
	glob_t found;
	int node = -1;

	snprintf(pattern, sizeof(pattern), "/sys/devices/system/cpu/cpu%u/node[0-9]*", cpu);
	if (glob(pattern, 0, NULL, &found) == 0)
		node = (int)strtol(basename(found.gl_pathv[0]) + strlen("node"), NULL, 10);
	globfree(&found);
	return node;
}

bool pv_has_capability(unsigned int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability)) != 0;
}

void pv_sysfs_text(char *text, size_t size, const char *format, ...)
{
	char path[PATH_MAX], contents[PATH_MAX] = "";
	va_list args;
	FILE *file;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (readlink(path, contents, sizeof(contents) - 1) > 0) {
		snprintf(text, size, "%s", basename(contents));
		return;
	}
	file = fopen(path, "re");
	if (file == NULL || fgets(text, (int)size, file) == NULL)
		text[0] = '\0';
	text[strcspn(text, "\n")] = '\0';
	if (file != NULL)
		fclose(file);
}

long pv_sysfs_number(long absent, const char *format, ...)
{
	char path[PATH_MAX], text[32], *end;
	va_list args;
	long number;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	pv_sysfs_text(text, sizeof(text), "%s", path);
	number = strtol(text, &end, 0);
	return end != text ? number : absent;
}
