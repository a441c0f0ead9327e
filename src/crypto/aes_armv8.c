/* SPDX-License-Identifier: BSD-3-Clause */
/* The AES kernels on the ARMv8 cryptographic extension. */
#include <arm_neon.h>

#include "crypto/aes.h"

typedef uint8x16_t vec, block128;

#define VEC_BLOCKS ((size_t)1)
#define WAYS 8U
#define HELD_ROUNDS 0U
#define block_load(from) vld1q_u8((const uint8_t *)(from))
#define block_store(to, value) vst1q_u8((uint8_t *)(to), value)
#define block_shuffle vqtbl1q_u8
#define block_unmix vaesimcq_u8
#define vec_load block_load
#define vec_store block_store
#define vec_shuffle block_shuffle
#define vec_splat(block) (block)
#define vec_gather(from, at) block_load((from)[0] + (at))

/* Swaps rows and columns of the 4x4 words in four vectors. */
PV_INLINE void transpose(vec out[4], const vec in[4])
{
	const uint32x4x2_t even = vzipq_u32((uint32x4_t)in[0], (uint32x4_t)in[2]);
	const uint32x4x2_t odd = vzipq_u32((uint32x4_t)in[1], (uint32x4_t)in[3]);

	out[0] = (vec)vzip1q_u32(even.val[0], odd.val[0]);
	out[1] = (vec)vzip2q_u32(even.val[0], odd.val[0]);
	out[2] = (vec)vzip1q_u32(even.val[1], odd.val[1]);
	out[3] = (vec)vzip2q_u32(even.val[1], odd.val[1]);
}

/* Returns @x after ShiftRows and SubBytes, with @rcon XORed into each word. */
PV_INLINE vec substitute(vec x, int rcon)
{
	return vaeseq_u8(x, vdupq_n_u8(0)) ^ (vec)vdupq_n_s32(rcon);
}

/*
 * Returns @x after step @round, 0 to 10, of encryption. AESE adds its key first, where x86 adds it
 * last. So here the bare addition is the last step.
 */
PV_INLINE vec aes_step(vec x, vec key, unsigned int round)
{
	if (round == PV_AES_ROUNDS)
		return x ^ key;
	x = vaeseq_u8(x, key);
	return round < PV_AES_ROUNDS - 1 ? vaesmcq_u8(x) : x;
}

/* Returns @x after step @round, 0 to 10, of decryption. The last step only adds @key. */
PV_INLINE vec aes_inverse_step(vec x, vec key, unsigned int round)
{
	if (round == PV_AES_ROUNDS)
		return x ^ key;
	x = vaesdq_u8(x, key);
	return round < PV_AES_ROUNDS - 1 ? vaesimcq_u8(x) : x;
}

#include "crypto/aes_kernel.h"

const struct pv_aes_backend pv_aes_armv8 = { .name = "armv8", .usable = pv_cpu_has_aes, KERNELS };
