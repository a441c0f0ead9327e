/* SPDX-License-Identifier: BSD-3-Clause */
/* SHA-256 on the ARMv8 cryptographic extension, which keeps the state as ABCD and EFGH. */
#include <arm_neon.h>

#include "crypto/cpu.h"
#include "crypto/sha_backend.h"

typedef uint32x4_t vec;

#define vec_add vaddq_u32

/* Loads SHA-256's initial hash value into @state, as ABCD and EFGH. */
PV_INLINE void set_initial_state(vec state[2])
{
	state[0] = vld1q_u32(initial_state);
	state[1] = vld1q_u32(initial_state + 4);
}

/*
 * Runs rounds 4 * @step to 4 * @step + 3 on @state. It first puts their schedule words into @w:
 * from @block in the first four steps, and from the earlier words after that.
 */
PV_INLINE void four_rounds(vec state[2], vec w[4], const uint8_t *block, size_t step)
{
	const vec abcd = state[0];
	vec *now = &w[step % 4], sum;

	if (step < 4)
		*now = (vec)vrev32q_u8(vld1q_u8(block + step * sizeof(vec)));
	else
		*now = vsha256su1q_u32(vsha256su0q_u32(*now, w[(step + 1) % 4]), w[(step + 2) % 4],
				       w[(step + 3) % 4]);
	sum = vec_add(*now, vld1q_u32(round_constants + 4 * step));
	state[0] = vsha256hq_u32(abcd, state[1], sum);
	state[1] = vsha256h2q_u32(state[1], abcd, sum);
}

/* Stores the final @state in @digest, as big-endian words. */
PV_INLINE void write_digest(struct pv_digest *digest, const vec state[2])
{
	vst1q_u8(digest->bytes, vrev32q_u8((uint8x16_t)state[0]));
	vst1q_u8(digest->bytes + sizeof(vec), vrev32q_u8((uint8x16_t)state[1]));
}

#include "crypto/sha_streams.h"

const struct pv_sha pv_sha_armv8 = { .name = "armv8", .usable = pv_cpu_has_sha, .hash = hash };
