/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The operations that aes_kernel.h needs, on x86 vectors of any width. The including file defines:
 *
 *   OP(name)                  the intrinsic of that width
 *   vec_round, vec_last       aesenc and aesenclast
 *   vec_unround, vec_unlast   aesdec and aesdeclast
 */
#pragma once

#include "crypto/aes.h"
#include "crypto/transpose.h"

typedef __m128i block128;

#define block_load(from) _mm_loadu_si128((const __m128i *)(from))
#define block_store(to, value) _mm_storeu_si128((__m128i *)(to), value)
#define block_shuffle _mm_shuffle_epi8
#define block_unmix _mm_aesimc_si128
#define vec_shuffle OP(shuffle_epi8)

/* Returns @x after ShiftRows and SubBytes, with @rcon XORed into each word. */
PV_INLINE vec substitute(vec x, int rcon)
{
	return vec_last(x, OP(set1_epi32)(rcon));
}

/* Returns @x after step @round, 0 to 10, of encryption. Step 0 only adds @key. */
PV_INLINE vec aes_step(vec x, vec key, unsigned int round)
{
	if (round == 0)
		return x ^ key;
	return round < PV_AES_ROUNDS ? vec_round(x, key) : vec_last(x, key);
}

/* Returns @x after step @round, 0 to 10, of decryption. Step 0 only adds @key. */
PV_INLINE vec aes_inverse_step(vec x, vec key, unsigned int round)
{
	if (round == 0)
		return x ^ key;
	return round < PV_AES_ROUNDS ? vec_unround(x, key) : vec_unlast(x, key);
}
