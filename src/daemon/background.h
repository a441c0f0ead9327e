/* SPDX-License-Identifier: BSD-3-Clause */
/* The thread that does the workers' slow work, so that it waits neither for them nor for set-up. */
#pragma once

#include <rte_rcu_qsbr.h>

#include "daemon/runtime.h"
#include "util/thread.h"

struct pv_background {
	const struct pv_runtime *runtime;
	struct rte_rcu_qsbr *rcu; /* of which it is reader 0 */
	struct pv_thread thread;
};

/* Set the first two fields, and stop it with pv_thread_stop(). */
PV_MUST_CHECK int pv_background_start(struct pv_background *background, struct pv_error *error);
