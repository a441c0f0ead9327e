/* SPDX-License-Identifier: BSD-3-Clause */
/* The AES kernels on 512-bit vectors, with VAES and AVX-512. */
#include <immintrin.h>

#include "crypto/aes.h"

typedef __m512i vec;

#define VEC_BLOCKS ((size_t)4)
#define WAYS 4U
#define HELD_ROUNDS 6U
#define OP(name) _mm512_##name
#define vec_load(from) _mm512_loadu_si512(from)
#define vec_store(to, value) _mm512_storeu_si512(to, value)
#define vec_splat _mm512_broadcast_i32x4
#define vec_round _mm512_aesenc_epi128
#define vec_last _mm512_aesenclast_epi128
#define vec_unround _mm512_aesdec_epi128
#define vec_unlast _mm512_aesdeclast_epi128

/* Returns the blocks at offset @at of from[0] to from[3], one in each 128-bit lane. */
PV_INLINE vec vec_gather(const uint8_t *const *from, size_t at)
{
	const __m256i low = _mm256_loadu2_m128i((const __m128i *)(from[1] + at),
						(const __m128i *)(from[0] + at));
	const __m256i high = _mm256_loadu2_m128i((const __m128i *)(from[3] + at),
						 (const __m128i *)(from[2] + at));

	return _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}

#include "crypto/aes_x86.h"

#include "crypto/aes_kernel.h"

const struct pv_aes_backend pv_aes_vaes512 = {
	.name = "vaes512",
	.usable = pv_cpu_has_vaes512,
	KERNELS,
};
