/* SPDX-License-Identifier: BSD-3-Clause */
/* Times one node of a path. docs/how-to/bench.md describes the method. */
#pragma once

#include "apps/trafficgen/bench/setup.h"

/* Returns -ERANGE if the sessions of the run would need keys for too many epochs. */
PV_MUST_CHECK int bench_check_epochs(const struct bench_setup *setup, struct pv_error *error);

/*
 * Builds a path, times its node and fills @result. Returns -EBADMSG, with @result still complete,
 * if the node gave packets the wrong verdicts.
 */
PV_MUST_CHECK int bench_run(const struct bench_setup *setup, struct bench_result *result,
			    struct pv_error *error);
