/* SPDX-License-Identifier: BSD-3-Clause */
/* Preloaded, it moves a program's date by CLOCK_SHIFT_S seconds. kept.py builds it. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int clock_gettime(clockid_t clock, struct timespec *now)
{
	const char *shift = getenv("CLOCK_SHIFT_S");
	const int ret = (int)syscall(SYS_clock_gettime, clock, now);

	if (ret == 0 && clock == CLOCK_REALTIME && shift != NULL)
		now->tv_sec += strtoll(shift, NULL, 10);
	return ret;
}
