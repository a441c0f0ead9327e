/* SPDX-License-Identifier: BSD-3-Clause */
/* The random choices of a simulation, which all follow from its seed. */
#pragma once

#include <stdbool.h>

#include "util/bytes.h"

/* Returns a number from 0 up to but not including 1, and advances @state. */
static inline double pv_sim_uniform(uint64_t *state)
{
	return (double)(pv_splitmix64(state) >> 11) * 0x1p-53;
}

/* Returns true in a @share of all calls. */
static inline bool pv_sim_chance(uint64_t *state, double share)
{
	return share > 0 && pv_sim_uniform(state) < share;
}

/* Returns @hash with the @len bytes at @data mixed into it. It is for telling inputs apart. */
uint64_t pv_sim_hash(uint64_t hash, const void *data, size_t len);

/*
 * Returns the first state of the generator that serves item @index for @purpose. Each part of a
 * simulation has its own, so that adding a fault does not change the traffic.
 */
uint64_t pv_sim_stream(uint64_t seed, const char *purpose, uint64_t index);

/*
 * Makes pv_random() and libsodium follow @seed for the rest of the process's life. Keys are no
 * secret after that.
 */
void pv_sim_seed_keys(uint64_t seed);
