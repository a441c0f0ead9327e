/* SPDX-License-Identifier: BSD-3-Clause */
/* SHA-256 on the sixteen 32-bit lanes of AVX-512. */
#include <immintrin.h>

#include "crypto/cpu.h"
#include "crypto/sha.h"

typedef __m512i vec;

#define FEW_MESSAGES 1
#define OP(name) _mm512_##name
#define vec_splat _mm512_broadcast_i32x4
#define vec_rotate _mm512_ror_epi32
/* The last argument is the function's truth table. */
#define vec_xor3(a, b, c) _mm512_ternarylogic_epi32(a, b, c, 0x96)
#define vec_choose(a, b, c) _mm512_ternarylogic_epi32(a, b, c, 0xca)
#define vec_majority(a, b, c) _mm512_ternarylogic_epi32(a, b, c, 0xe8)

/* Returns the 16 bytes at offset @at of from[0], [4], [8] and [12], one in each 128-bit lane. */
PV_INLINE vec vec_gather(const uint8_t *const *from, size_t at)
{
	vec all = vec_splat(_mm_loadu_si128((const __m128i *)(from[0] + at)));

	all = _mm512_inserti32x4(all, _mm_loadu_si128((const __m128i *)(from[4] + at)), 1);
	all = _mm512_inserti32x4(all, _mm_loadu_si128((const __m128i *)(from[8] + at)), 2);
	return _mm512_inserti32x4(all, _mm_loadu_si128((const __m128i *)(from[12] + at)), 3);
}

#include "crypto/sha_lanes.h"

const struct pv_sha pv_sha_avx512 = { .name = "avx512", .usable = pv_cpu_has_avx512, .hash = hash };
