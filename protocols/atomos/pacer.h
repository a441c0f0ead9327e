/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps Atomos from starving the other protocols of a worker. One of its packets takes as long as
 * ten thousand others, so a live worker queues them and handles at most one in each turn of its
 * loop. While other packets keep coming, Atomos then pauses for as long as that turn took.
 */
#pragma once

#include "core/worker.h"

struct atomos_pacer {
	uint64_t next_turn; /* the first turn in which work is allowed again */
	uint64_t began_ns;  /* when the last work began, or 0 once it has been timed */
	uint64_t pause_start_ns;
	uint64_t pause_ns;
};

/* Returns whether one piece of slow work may be done now. If so, this turn counts as used. */
bool pv_atomos_pacer_claim(struct atomos_pacer *pacer, const struct pv_worker *worker,
			   uint64_t now_ns);
