/* SPDX-License-Identifier: BSD-3-Clause */
#include "inband/duplicate_filter.h"
#include "crypto/identity.h"
#include "util/bytes.h"
#include "util/memory.h"

/* A charter's life at the default rate, on five links. */
#define SETS 4096
#define WAYS 8

struct pv_duplicate_filter {
	uint64_t seed[2];
	uint64_t sets[SETS][WAYS]; /* the newest first */
};

struct pv_duplicate_filter *pv_duplicate_filter_new(void)
{
	struct pv_duplicate_filter *seen = pv_secret_new(sizeof(*seen));

	if (seen != NULL)
		pv_random(seen->seed, sizeof(seen->seed));
	return seen;
}

static size_t set_of(const struct pv_duplicate_filter *seen, const struct pv_digest *hash)
{
	return (pv_mix(pv_load(hash->bytes, 8), seen->seed) >> 32) % SETS;
}

static uint64_t mark_of(const struct pv_digest *hash, unsigned int kind)
{
	return pv_load(hash->bytes + 8, 8) + kind;
}

bool pv_duplicate_filter_has(const struct pv_duplicate_filter *seen, const struct pv_digest *hash,
			     unsigned int kind)
{
	const uint64_t *set = seen->sets[set_of(seen, hash)];
	bool found = false;

	for (size_t way = 0; way < WAYS; way++)
		found |= set[way] == mark_of(hash, kind);
	return found;
}

void pv_duplicate_filter_add(struct pv_duplicate_filter *seen, const struct pv_digest *hash,
			     unsigned int kind)
{
	uint64_t *set = seen->sets[set_of(seen, hash)];

	memmove(set + 1, set, (WAYS - 1) * sizeof(*set));
	set[0] = mark_of(hash, kind);
}
