/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Splits the timed node's time by the protocol's operations, and by the calls of AES and SHA-256
 * within each. It wraps their tables of functions, so the code that runs is the code that ships.
 * The wrappers have no argument for a context, so a process can time only one node at a time.
 */
#pragma once

#include "apps/trafficgen/bench/baselines.h"

/* Runs the benchmark with @setup on one core, and adds a row for each subtask that occurred. */
PV_MUST_CHECK int bench_subtasks_run(struct bench_baselines *rows, const struct bench_setup *setup,
				     const char *sha_backend, struct pv_error *error);
