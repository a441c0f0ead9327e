/* SPDX-License-Identifier: BSD-3-Clause */
/* SHA-256 on the eight 32-bit lanes of AVX2. */
#include <immintrin.h>

#include "crypto/cpu.h"

typedef __m256i vec;

#define FEW_MESSAGES 2
#define OP(name) _mm256_##name
#define vec_splat _mm256_broadcastsi128_si256
#define vec_gather(from, at)                                     \
	_mm256_loadu2_m128i((const __m128i *)((from)[4] + (at)), \
			    (const __m128i *)((from)[0] + (at)))
#define vec_rotate(x, bits) (_mm256_srli_epi32(x, bits) | _mm256_slli_epi32(x, 32 - (bits)))
#define vec_xor3(a, b, c) ((a) ^ (b) ^ (c))
#define vec_choose(a, b, c) ((((b) ^ (c)) & (a)) ^ (c))
/* One round's a ^ b is the next one's b ^ c. */
#define vec_majority(a, b, c) ((((a) ^ (b)) & ((b) ^ (c))) ^ (b))

#include "crypto/sha_lanes.h"

const struct pv_sha pv_sha_avx2 = { .name = "avx2", .usable = pv_cpu_has_avx2, .hash = hash };
