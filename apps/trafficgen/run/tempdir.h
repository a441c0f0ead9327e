/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A temporary folder that is removed however the run ends. It holds keys, and a process that is
 * killed cannot clean up, so a separate process waits to remove it.
 */
#pragma once

#include <sys/types.h>

#include "util/error.h"

struct run_tempdir {
	char path[88]; /* short enough for the sockets in it */
	pid_t cleaner;
	int lifeline; /* a pipe that children inherit; closing all copies removes the folder */
};

/* Creates the folder and forks its cleaner. Call it while the process has one thread. */
PV_MUST_CHECK int run_tempdir_make(struct run_tempdir *tempdir, struct pv_error *error);

/* Has the folder removed, and waits for that. It does nothing if @tempdir is all zeros. */
void run_tempdir_remove(struct run_tempdir *tempdir);
