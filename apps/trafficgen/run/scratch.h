/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A private folder that goes however the run ends. It holds keys, and a process that is killed
 * cannot tidy up, so another process waits to do that.
 */
#pragma once

#include <sys/types.h>

#include "util/error.h"

struct run_scratch {
	char path[88]; /* short enough for the sockets in it */
	pid_t keeper;
	int lifeline; /* the folder goes once all copies of this are closed; children inherit it */
};

/* Call it while the process has one thread. */
PV_MUST_CHECK int run_scratch_make(struct run_scratch *scratch, struct pv_error *error);

/* Waits until the folder is gone. It does nothing to one that is all zeros. */
void run_scratch_remove(struct run_scratch *scratch);
