/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A cryptographic random generator for packet code. It makes no system call and takes no lock, so
 * it belongs to one thread. Its only seed comes from pv_random(), which a simulation can fix.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/compiler.h"

/* Each refill is ChaCha20's key stream under the key that the refill before it produced. */
struct pv_rng {
	struct {
		uint8_t key[32];
		uint64_t words[60];
	} stream;
	unsigned int left; /* the words that have not been drawn */
};

void pv_rng_seed(struct pv_rng *rng);

/* Only pv_rng_next() calls this. */
void pv_rng_refill(struct pv_rng *rng);

/* Returns 64 random bits. */
PV_INLINE uint64_t pv_rng_next(struct pv_rng *rng)
{
	if (PV_UNLIKELY(rng->left == 0))
		pv_rng_refill(rng);
	return rng->stream.words[--rng->left];
}

/* Returns true with the probability @in / @of, to within 2^-32. */
PV_INLINE bool pv_rng_chance(struct pv_rng *rng, uint32_t in, uint32_t of)
{
	return (pv_rng_next(rng) >> 32) * of >> 32 < in;
}
