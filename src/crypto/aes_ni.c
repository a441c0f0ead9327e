/* SPDX-License-Identifier: BSD-3-Clause */
/* The AES kernels on 128-bit vectors, with AES-NI. */
#include <immintrin.h>

typedef __m128i vec;

#define VEC_BLOCKS ((size_t)1)
#define WAYS 8U
#define HELD_ROUNDS 0U
#define OP(name) _mm_##name
#define vec_load(from) _mm_load_si128((const vec *)(from))
#define vec_store(to, value) _mm_store_si128((vec *)(to), value)
#define vec_splat(block) (block)
#define vec_gather(from, at) _mm_loadu_si128((const vec *)((from)[0] + (at)))
#define vec_round _mm_aesenc_si128
#define vec_last _mm_aesenclast_si128
#define vec_unround _mm_aesdec_si128
#define vec_unlast _mm_aesdeclast_si128

#include "crypto/aes_x86.h"

#include "crypto/aes_kernel.h"

const struct pv_aes_backend pv_aes_ni = { .name = "aesni", .usable = pv_cpu_has_aesni, KERNELS };
