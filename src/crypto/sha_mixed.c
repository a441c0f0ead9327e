/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * SHA-256 for CPUs that have both AVX-512 and the SHA extensions. On a Zen 5 the sixteen lanes of
 * AVX-512 are the faster of the two while nearly all are busy, but they take as long for one
 * message as for sixteen. So the lanes get the groups of messages that fill them, and the SHA
 * extensions the rest. On a Zen 4 the extensions beat such lanes, and other CPUs are unmeasured.
 */
#include "crypto/cpu.h"
#include "crypto/sha_backend.h"

#define LANES 16U
#define MIN_BUSY_LANES 12U

static bool usable(void)
{
	return pv_cpu_has_avx512() && pv_cpu_has_sha();
}

static void hash(const struct pv_sha_message *messages, struct pv_digest *digests, uint32_t which)
{
	uint32_t left = which;

	while ((unsigned int)__builtin_popcount(left) >= MIN_BUSY_LANES) {
		size_t total = 0, longest = 0;
		uint32_t group = left;

		for (size_t lane = 0; lane < LANES && left != 0; lane++, left &= left - 1) {
			const size_t len = messages[__builtin_ctz(left)].body.len + BLOCK_LEN;

			total += len;
			longest = PV_MAX(longest, len);
		}
		group &= ~left;
		if (total >= MIN_BUSY_LANES * longest) {
			pv_sha_avx512.hash(messages, digests, group);
			which &= ~group;
		}
	}
	pv_sha_ni.hash(messages, digests, which);
}

const struct pv_sha pv_sha_mixed = {
	.name = "mixed",
	.usable = usable,
	.preferred = pv_cpu_is_zen5_or_later,
	.hash = hash,
};
