/* SPDX-License-Identifier: BSD-3-Clause */
/* Derives a simulation's generators from its seed, and puts one in the place of libsodium's. */
#include <sodium.h>

#include "scenario/random.h"

static uint64_t key_state;

uint64_t pv_sim_hash(uint64_t hash, const void *data, size_t len)
{
	for (const uint8_t *byte = data; len-- > 0; byte++)
		hash = pv_splitmix64(&hash) ^ *byte;
	return hash;
}

uint64_t pv_sim_stream(uint64_t seed, const char *purpose, uint64_t index)
{
	uint64_t state = pv_sim_hash(pv_splitmix64(&seed), purpose, strlen(purpose));

	state = pv_splitmix64(&state) ^ index;
	return pv_splitmix64(&state);
}

static const char *name(void)
{
	return "seeded";
}

static uint32_t next_number(void)
{
	return (uint32_t)pv_splitmix64(&key_state);
}

static void fill(void *const out, const size_t len)
{
	for (size_t at = 0; at < len; at += sizeof(uint64_t)) {
		const uint64_t word = pv_splitmix64(&key_state);

		memcpy((uint8_t *)out + at, &word, PV_MIN(sizeof(word), len - at));
	}
}

void pv_sim_seed_keys(uint64_t seed)
{
	static randombytes_implementation seeded = { .implementation_name = name,
						     .random = next_number,
						     .buf = fill };

	/* libsodium draws from its generator when it starts, which must not use up the seed's. */
	if (sodium_init() >= 0)
		randombytes_set_implementation(&seeded);
	key_state = pv_sim_stream(seed, "keys", 0);
}
