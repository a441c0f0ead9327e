/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A packet of these protocols takes as long as ten thousand others. So a live worker queues them,
 * and does one in a turn of its loop. While other packets keep coming, it then leaves the core to
 * them for as long as that turn took.
 */
#pragma once

#include "core/worker.h"

struct atomos_pacer {
	uint64_t next_turn; /* the first in which it may work again */
	uint64_t began_ns;  /* the last piece of work, until its length is known */
	uint64_t paused_ns; /* since when, and for how long */
	uint64_t pause_ns;
};

/* Whether a piece of slow work may be done now. If so, the turn counts as used. */
bool pv_atomos_pacer_claim(struct atomos_pacer *pacer, const struct pv_worker *worker,
			   uint64_t now_ns);
