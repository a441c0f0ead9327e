/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A library for LD_PRELOAD that fakes a program's clock and records its sleeps. kept.py builds it.
 * These environment variables control it:
 *
 *   CLOCK_SHIFT_S    moves the date
 *   CLOCK_ERROR_US   is how far the clock may be off; it is not synchronized if that is negative
 *   CLOCK_SLEEPS     is a file, to which the main thread adds each sleep that is its longest yet
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/timex.h>
#include <time.h>
#include <unistd.h>

/* DPDK sleeps this long at its start, to measure the time stamp counter. */
#define EAL_CALIBRATION_NS 100000000

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int clock_gettime(clockid_t clock, struct timespec *now)
{
	const char *shift = getenv("CLOCK_SHIFT_S");
	const int ret = (int)syscall(SYS_clock_gettime, clock, now);

	if (ret == 0 && clock == CLOCK_REALTIME && shift != NULL)
		now->tv_sec += strtoll(shift, NULL, 10);
	return ret;
}

int adjtimex(struct timex *state)
{
	const char *error_us = getenv("CLOCK_ERROR_US");

	if (error_us == NULL || state->modes != 0)
		abort();
	state->maxerror = strtol(error_us, NULL, 10);
	return state->maxerror < 0 ? TIME_ERROR : TIME_OK;
}

int nanosleep(const struct timespec *wanted, struct timespec *left)
{
	const char *name = getenv("CLOCK_SLEEPS");
	static long longest_ns;
	FILE *file;

	if (name != NULL && syscall(SYS_gettid) == getpid() && wanted->tv_nsec > longest_ns &&
	    wanted->tv_nsec != EAL_CALIBRATION_NS && (file = fopen(name, "ae")) != NULL) {
		longest_ns = wanted->tv_nsec;
		fprintf(file, "%ld\n", longest_ns);
		fclose(file);
	}
	return (int)syscall(SYS_nanosleep, wanted, left);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
