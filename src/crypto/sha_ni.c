/* SPDX-License-Identifier: BSD-3-Clause */
/* SHA-256 on x86's SHA extensions, which keep the state as ABEF and CDGH. */
#include <immintrin.h>

#include "crypto/cpu.h"
#include "crypto/sha_backend.h"

typedef __m128i vec;

#define vec_add _mm_add_epi32

/* Loads SHA-256's initial hash value into @state, as ABEF and CDGH. */
PV_INLINE void set_initial_state(vec state[2])
{
	const int *h = (const int *)initial_state;

	state[0] = _mm_set_epi32(h[0], h[1], h[4], h[5]);
	state[1] = _mm_set_epi32(h[2], h[3], h[6], h[7]);
}

/* Reverses the bytes within each 32-bit word of @x. The words keep their places. */
PV_INLINE vec swap_words(vec x)
{
	return _mm_shuffle_epi8(x, _mm_set_epi64x(0x0c0d0e0f08090a0b, 0x0405060700010203));
}

/*
 * Runs rounds 4 * @step to 4 * @step + 3. The two halves of the message schedule's computation run
 * one and three steps ahead, between the rounds. That is a seventh faster than computing the words
 * when they are needed.
 */
PV_INLINE void four_rounds(vec state[2], vec w[4], const uint8_t *block, size_t step)
{
	vec *now = &w[step % 4], *next = &w[(step + 1) % 4], *previous = &w[(step + 3) % 4];
	vec *abef = &state[0], *cdgh = &state[1], sum;

	if (step < 4)
		*now = swap_words(_mm_loadu_si128((const __m128i *)block + step));
	sum = _mm_add_epi32(*now, _mm_load_si128((const __m128i *)round_constants + step));
	*cdgh = _mm_sha256rnds2_epu32(*cdgh, *abef, sum);
	if (step >= 3 && step < 15)
		*next = _mm_sha256msg2_epu32(
			_mm_add_epi32(*next, _mm_alignr_epi8(*now, *previous, 4)), *now);
	*abef = _mm_sha256rnds2_epu32(*abef, *cdgh, _mm_shuffle_epi32(sum, 0x0e));
	if (step >= 1 && step < 13)
		*previous = _mm_sha256msg1_epu32(*previous, *now);
}

/* Stores the final @state in @digest, as big-endian words in the order A to H. */
PV_INLINE void write_digest(struct pv_digest *digest, const vec state[2])
{
	vec *out = (vec *)digest->bytes;
	vec dcba = _mm_unpackhi_epi64(state[1], state[0]);
	vec hgfe = _mm_unpacklo_epi64(state[1], state[0]);

	_mm_storeu_si128(out, swap_words(_mm_shuffle_epi32(dcba, 0x1b)));
	_mm_storeu_si128(out + 1, swap_words(_mm_shuffle_epi32(hgfe, 0x1b)));
}

#include "crypto/sha_streams.h"

const struct pv_sha pv_sha_ni = { .name = "shani", .usable = pv_cpu_has_sha, .hash = hash };
