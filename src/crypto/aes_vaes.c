/* SPDX-License-Identifier: BSD-3-Clause */
/* The AES kernels on 256-bit vectors, with VAES and AVX2. */
#include <immintrin.h>

typedef __m256i vec;

#define VEC_BLOCKS ((size_t)2)
#define WAYS 8U
#define HELD_ROUNDS 0U
#define OP(name) _mm256_##name
#define vec_load(from) _mm256_loadu_si256((const vec *)(from))
#define vec_store(to, value) _mm256_storeu_si256((vec *)(to), value)
#define vec_splat _mm256_broadcastsi128_si256
#define vec_gather(from, at)                                     \
	_mm256_loadu2_m128i((const __m128i *)((from)[1] + (at)), \
			    (const __m128i *)((from)[0] + (at)))
#define vec_round _mm256_aesenc_epi128
#define vec_last _mm256_aesenclast_epi128
#define vec_unround _mm256_aesdec_epi128
#define vec_unlast _mm256_aesdeclast_epi128

#include "crypto/aes_x86.h"

#include "crypto/aes_kernel.h"

const struct pv_aes_backend pv_aes_vaes = { .name = "vaes", .usable = pv_cpu_has_vaes, KERNELS };
