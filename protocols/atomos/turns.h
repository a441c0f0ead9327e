/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A packet of these protocols takes as long as ten thousand others. So a live worker queues them,
 * and does one in a turn of its loop. While other packets keep coming, it then leaves the core to
 * them for as long as that turn took.
 */
#pragma once

#include "core/worker.h"

#define ATOMOS_MAX_WAITING 256U

struct atomos_turns {
	struct {
		struct pv_packet packet;
		const void *leg;
	} waiting[ATOMOS_MAX_WAITING];
	uint32_t head;
	uint32_t tail;

	uint64_t next_turn;  /* the first in which it may work again */
	uint64_t began_ns;   /* the last piece of work, until its length is known */
	uint64_t resting_ns; /* since when, and for how long */
	uint64_t rest_ns;
};

static inline bool atomos_turns_any(const struct atomos_turns *turns)
{
	return turns->head != turns->tail;
}

/* Settles all live packets as held, or as dropped if the queue is full. */
void pv_atomos_turns_hold(struct atomos_turns *turns, struct pv_batch *batch);

/* Whether a piece of slow work may be done now. If so, the turn counts as used. */
bool pv_atomos_turns_claim(struct atomos_turns *turns, const struct pv_worker *worker,
			   uint64_t now_ns);

/* Makes the oldest waiting packet the only one of @batch, and live. */
void pv_atomos_turns_next(struct atomos_turns *turns, struct pv_batch *batch);

/* As a protocol's oldest_held. */
uint64_t pv_atomos_turns_oldest_held(const struct atomos_turns *turns);
