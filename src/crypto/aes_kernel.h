/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The x86 AES kernels, written once for any vector width. The including file defines:
 *
 *   vec                   a vector of VEC_BLOCKS blocks
 *   OP(name)              the intrinsic of that width
 *   vec_load, vec_store   unaligned access to VEC_BLOCKS adjacent blocks
 *   vec_splat             one block in every lane
 *   vec_gather            a block from each of VEC_BLOCKS places
 *   vec_round, vec_last   aesenc and aesenclast
 *
 * An AES round has a latency of 3 or 4 cycles and issues twice a cycle, so WAYS independent
 * vectors keep the units full. The key schedule needs two registers for each vector and has more
 * work in each step, so it runs half as many.
 */
#pragma once

#include <string.h>

#include "aes_backend.h"

#define WAYS 8U
#define KEY_WAYS 4U
#define LANES (WAYS * VEC_BLOCKS)
#define KEY_LANES (KEY_WAYS * VEC_BLOCKS)

_Static_assert(PV_AES_LANES % LANES == 0, "columns are padded to whole groups");

#define UNROLLED _Pragma("GCC unroll 16")
/* Counts w over the vectors of a group, and lane over the first block of each. */
#define EACH_WAY(ways) UNROLLED for (size_t w = 0, lane = 0; w < (ways); w++, lane += VEC_BLOCKS)

/*
 * aeskeygenassist has no wide form. aesenclast on four copies of the rotated last word does its
 * job: ShiftRows has no effect on equal columns, which leaves SubWord and the round constant.
 */
PV_INLINE vec next_round_key(vec key, unsigned int round)
{
	static const int rcon[PV_AES_ROUNDS] = { 1, 2, 4, 8, 16, 32, 64, 128, 27, 54 };
	const vec last_word_rotated = OP(set1_epi32)(0x0c0f0e0d);
	const vec word_1_to_upper_half = vec_splat(_mm_set_epi64x(0x0706050407060504, -1));
	vec sub =
		vec_last(OP(shuffle_epi8)(key, last_word_rotated), OP(set1_epi32)(rcon[round - 1]));

	key ^= OP(slli_epi64)(key, 32);
	return key ^ OP(shuffle_epi8)(key, word_1_to_upper_half) ^ sub;
}

/*
 * Runs the key schedules of KEY_LANES lanes. On the way it encrypts @in to @out if @encrypt, and
 * keeps the round keys in @saved, from lane @first, if @save.
 */
PV_INLINE void schedule(const struct pv_block *keys, bool encrypt, const struct pv_block *in,
			struct pv_block *out, bool save, struct pv_aes_keys *saved, size_t first)
{
	vec k[KEY_WAYS], x[KEY_WAYS];

	EACH_WAY(KEY_WAYS)
	{
		k[w] = vec_load(keys + lane);
		x[w] = k[w];
		if (encrypt)
			x[w] ^= vec_load(in + lane);
		if (save)
			vec_store(&saved->round[0][first + lane], k[w]);
	}
	UNROLLED for (unsigned int r = 1; r <= PV_AES_ROUNDS; r++)
	{
		EACH_WAY(KEY_WAYS)
		{
			k[w] = next_round_key(k[w], r);
			x[w] = r < PV_AES_ROUNDS ? vec_round(x[w], k[w]) : vec_last(x[w], k[w]);
			if (save)
				vec_store(&saved->round[r][first + lane], k[w]);
		}
	}
	if (encrypt) {
		EACH_WAY(KEY_WAYS)
		{
			vec_store(out + lane, x[w]);
		}
	}
}

/* Encrypts LANES blocks in place, each under its own schedule, from lane @first of @keys. */
PV_INLINE void encrypt_lanes(vec x[WAYS], const struct pv_aes_keys *keys, size_t first)
{
	/* Without this the compiler hoists all 88 key loads out of the caller's loop, and spills.
	 */
	__asm__ volatile("" : "+r"(keys));

	UNROLLED for (unsigned int r = 0; r <= PV_AES_ROUNDS; r++)
	{
		EACH_WAY(WAYS)
		{
			vec k = vec_load(&keys->round[r][first + lane]);

			if (r == 0)
				x[w] ^= k;
			else
				x[w] = r < PV_AES_ROUNDS ? vec_round(x[w], k) : vec_last(x[w], k);
		}
	}
}

/* One CBC step for LANES lanes: out = AES(state ^ in). */
static void chain(const struct pv_aes_keys *keys, size_t first, const struct pv_block *state,
		  const struct pv_block *in, struct pv_block *out)
{
	vec x[WAYS];

	EACH_WAY(WAYS)
	{
		x[w] = vec_load(state + lane) ^ vec_load(in + lane);
	}
	encrypt_lanes(x, keys, first);
	EACH_WAY(WAYS)
	{
		vec_store(out + lane, x[w]);
	}
}

static void kernel_prf(struct pv_aes *aes, const struct pv_aes_key *key, const struct pv_block *in,
		       struct pv_block *out, unsigned int n)
{
	const __m128i *round = (const __m128i *)key->round;

	(void)aes;
	for (size_t at = 0; at < n; at += LANES) {
		vec x[WAYS];

		EACH_WAY(WAYS)
		{
			x[w] = vec_load(in + at + lane) ^ vec_splat(round[0]);
		}
		UNROLLED for (unsigned int r = 1; r < PV_AES_ROUNDS; r++)
		{
			EACH_WAY(WAYS)
			{
				x[w] = vec_round(x[w], vec_splat(round[r]));
			}
		}
		EACH_WAY(WAYS)
		{
			vec_store(out + at + lane, vec_last(x[w], vec_splat(round[PV_AES_ROUNDS])));
		}
	}
}

static void kernel_mac(struct pv_aes *aes, const struct pv_block *keys,
		       const struct pv_block *const *message, unsigned int blocks,
		       struct pv_block *tags, unsigned int n)
{
	alignas(PV_CACHE_LINE) struct pv_block state[LANES];

	if (blocks == 1) {
		for (size_t at = 0; at < n; at += KEY_LANES)
			schedule(keys + at, true, message[0] + at, tags + at, false, NULL, 0);
		return;
	}
	for (size_t at = 0; at < n; at += LANES) {
		for (size_t lane = 0; lane < LANES; lane += KEY_LANES)
			schedule(keys + at + lane, true, message[0] + at + lane, state + lane, true,
				 &aes->schedules, lane);
		for (unsigned int b = 1; b < blocks; b++)
			chain(&aes->schedules, 0, state, message[b] + at,
			      b + 1 < blocks ? state : tags + at);
	}
}

static void kernel_expand(const struct pv_block *keys, struct pv_aes_keys *out, unsigned int n)
{
	for (size_t at = 0; at < n; at += KEY_LANES)
		schedule(keys + at, false, NULL, NULL, true, out, at);
}

/* The lanes of pv_aes_absorb(). A lane takes the next message as soon as its own has ended. */
struct lanes {
	alignas(PV_CACHE_LINE) struct pv_block state[LANES];
	const uint8_t *next[LANES];
	size_t left[LANES]; /* whole blocks; 0 in an idle lane */
	unsigned int message[LANES];
};

/* Absorbs @blocks blocks in every lane. */
static void run_lanes(struct lanes *lanes, const struct pv_aes_keys *keys, size_t blocks)
{
	vec x[WAYS];

	EACH_WAY(WAYS)
	{
		x[w] = vec_load(lanes->state + lane);
	}
	for (size_t at = 0; at < blocks * PV_BLOCK_LEN; at += PV_BLOCK_LEN) {
		EACH_WAY(WAYS)
		{
			x[w] ^= vec_gather(lanes->next + lane, at);
		}
		encrypt_lanes(x, keys, 0);
	}
	EACH_WAY(WAYS)
	{
		vec_store(lanes->state + lane, x[w]);
	}
}

static void absorb_whole_blocks(struct pv_aes_keys *lane_keys, const struct pv_aes_keys *keys,
				const struct pv_span *spans, struct pv_block *state, unsigned int n)
{
	struct lanes lanes = { .left = { 0 } };
	unsigned int waiting = 0;

	for (;;) {
		const uint8_t *busy = NULL;
		size_t step = SIZE_MAX;

		for (size_t l = 0; l < LANES; l++) {
			for (; lanes.left[l] == 0 && waiting < n; waiting++) {
				lanes.message[l] = waiting;
				lanes.next[l] = spans[waiting].data;
				lanes.left[l] = spans[waiting].len / PV_BLOCK_LEN;
				lanes.state[l] = state[waiting];
				for (unsigned int r = 0; r <= PV_AES_ROUNDS; r++)
					lane_keys->round[r][l] = keys->round[r][waiting];
			}
			if (lanes.left[l] != 0) {
				step = PV_MIN(step, lanes.left[l]);
				busy = lanes.next[l];
			}
		}
		if (busy == NULL)
			return;
		/* Idle lanes must read something: they shadow a busy one. */
		for (size_t l = 0; l < LANES; l++)
			if (lanes.left[l] == 0)
				lanes.next[l] = busy;
		run_lanes(&lanes, lane_keys, step);
		for (size_t l = 0; l < LANES; l++) {
			if (lanes.left[l] == 0)
				continue;
			lanes.next[l] += step * PV_BLOCK_LEN;
			lanes.left[l] -= step;
			state[lanes.message[l]] = lanes.state[l];
		}
	}
}

/* What follows a span's last whole block, padded with zeros. */
PV_INLINE __m128i partial_block(const struct pv_span *span)
{
	static const int8_t slide[2 * PV_BLOCK_LEN] = { 0,  1,	2,  3,	4,  5,	6,  7,	8,  9,	10,
							11, 12, 13, 14, 15, -1, -1, -1, -1, -1, -1,
							-1, -1, -1, -1, -1, -1, -1, -1, -1, -1 };
	__m128i block = _mm_setzero_si128();

	if (span->len >= PV_BLOCK_LEN) {
		const int8_t *shift = slide + PV_BLOCK_LEN - span->len % PV_BLOCK_LEN;

		block = _mm_loadu_si128((const __m128i *)(span->data + span->len - PV_BLOCK_LEN));
		return _mm_shuffle_epi8(block, _mm_loadu_si128((const __m128i *)shift));
	}
	if (span->len != 0)
		memcpy(&block, span->data, span->len);
	return block;
}

static void kernel_absorb(struct pv_aes *aes, const struct pv_aes_keys *keys,
			  const struct pv_span *spans, struct pv_block *state, unsigned int n)
{
	absorb_whole_blocks(&aes->schedules, keys, spans, state, n);
	for (size_t at = 0; at < n; at += LANES) {
		alignas(PV_CACHE_LINE) struct pv_block last[LANES] = { { { 0 } } };
		size_t count = PV_MIN(n - at, (size_t)LANES);

		for (size_t l = 0; l < count; l++)
			_mm_store_si128((__m128i *)&last[l], partial_block(&spans[at + l]));
		chain(keys, at, state + at, last, last);
		for (size_t l = 0; l < count; l++)
			if (spans[at + l].len % PV_BLOCK_LEN != 0)
				state[at + l] = last[l];
	}
}
