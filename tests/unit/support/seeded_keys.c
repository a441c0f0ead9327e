/* SPDX-License-Identifier: BSD-3-Clause */
/* Puts a seeded generator in the place of libsodium's. */
#include <sodium.h>

#include "tests/unit/support/rig.h"
#include "tests/unit/support/seeded_keys.h"

static uint64_t sodium_state;

static const char *generator_name(void)
{
	return "seeded";
}

static uint32_t generate_word(void)
{
	return (uint32_t)rig_random(&sodium_state);
}

static void generate_bytes(void *const out, const size_t len)
{
	rig_fill(&sodium_state, out, len);
}

void rig_seed_keys(uint64_t seed)
{
	static randombytes_implementation seeded = { .implementation_name = generator_name,
						     .random = generate_word,
						     .buf = generate_bytes };

	randombytes_set_implementation(&seeded);
	sodium_state = seed;
}
