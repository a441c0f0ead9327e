/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Replay suppression in fixed memory, shared by all workers of a node without locks.
 *
 * It never lets a duplicate through. At its configured rate, taken over each eighth of a second
 * of stamps, it mistakes about 2 in 10^7 fresh packets for duplicates. From about 1.3 times that
 * rate it runs out of room, and drops what it cannot remember as PV_DROP_REPLAY_FULL. A worker that
 * stalls until the filter has forgotten its packets' stamps drops them as PV_DROP_TOO_OLD.
 */
#pragma once

#include "core/batch.h"

struct pv_replay;

/* Returns the size of the tables of a filter for @rate packets a second. */
size_t pv_replay_memory_len(const struct pv_timing *timing, uint64_t rate);

/*
 * Makes a filter, or returns NULL if memory runs out. @seed must be secret, or a sender could make
 * its packets collide with another's. If @on_demand, the filter takes only a few megabytes at once,
 * and the rest when those run out of room.
 */
struct pv_replay *pv_replay_new(const struct pv_timing *timing, uint64_t rate,
				const uint64_t seed[2], bool on_demand);
void pv_replay_free(struct pv_replay *replay);

/*
 * If the filter has begun to need all its memory, makes the next part of it resident, so that
 * workers meet few page faults. One thread that is no worker calls this every few milliseconds.
 */
void pv_replay_populate(struct pv_replay *replay);

/* Records the live packets, which are authentic and current, and drops the duplicates. */
void pv_replay_filter(struct pv_replay *replay, struct pv_batch *batch);

/* Prefetches the filter's line for a packet. The arguments need not have been authenticated. */
void pv_replay_prefetch(const struct pv_replay *replay, uint64_t stamp, uint64_t identity);

/* Returns a stamp later than all that the filter has been given, or 0 if there were none. */
uint64_t pv_replay_horizon(const struct pv_replay *replay);
