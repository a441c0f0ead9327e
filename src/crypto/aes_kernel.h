/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The AES kernels, written once for any instruction set and vector width. The including file
 * defines:
 *
 *   vec, block128             a vector of VEC_BLOCKS blocks, and one of a single block
 *   WAYS                      how many independent vectors make a group of lanes: 4 or 8
 *   HELD_ROUNDS               how many rounds' keys for those fit in the registers beside them
 *   vec_load, vec_store       unaligned access to VEC_BLOCKS adjacent blocks
 *   block_load, block_store   the same for one block
 *   vec_splat                 one block in every lane
 *   vec_gather                a block from each of VEC_BLOCKS places
 *   vec_shuffle, block_shuffle   the bytes of each block by their indices; -1 gives a zero
 *   transpose                 swaps rows and columns of the 4x4 words in each lane of four vectors
 *   substitute                ShiftRows and SubBytes; then it adds a constant to each word
 *   block_unmix               InvMixColumns
 *   aes_step, aes_inverse_step   step 0 to 10 of the cipher, each with one round key. Step 0
 *                             begins by adding its key.
 */
#pragma once

#include "crypto/aes_backend.h"
#include "crypto/cpu.h"

/*
 * The number of vectors for a small burst. Fewer vectors finish no sooner, but they leave the AES
 * units free for other work.
 */
#define FEW_WAYS (WAYS / 4)
#define LINE_BLOCKS (PV_CACHE_LINE / PV_BLOCK_LEN)
#define PREFETCH_LEN 192
#define LANES (WAYS * VEC_BLOCKS)

/* Two AES units need eight vectors to stay full, so groups of four run in pairs where they can. */
#define MAX_WAYS 8U
#define MAX_LANES (MAX_WAYS * VEC_BLOCKS)
#define RUNS_IN_PAIRS(messages) (WAYS < MAX_WAYS && (messages) > LANES)

_Static_assert(PV_AES_LANES % LANES == 0, "columns are padded to whole groups");
_Static_assert(PV_AES_BURST % MAX_LANES == 0, "a burst's keys hold whole pairs");

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are names to declare */
#define EACH_ROUND(r, first) \
	PV_UNROLLED          \
	for (unsigned int r = (first); r <= PV_AES_ROUNDS; r++)
/* Counts w over the vectors of a group, and lane over the first block of each. */
#define EACH_OF(ways, w, lane) \
	PV_UNROLLED            \
	for (size_t w = 0, lane = 0; lane < (ways) * VEC_BLOCKS; w++, lane += VEC_BLOCKS)
#define EACH_WAY(w, lane) EACH_OF(WAYS, w, lane)
/* NOLINTEND(bugprone-macro-parentheses) */

/*
 * Advances four key schedules in each 128-bit lane by one round; word[i] holds word i of all four.
 * The instruction of the cipher's last round does SubWord for four words at once. The shuffle
 * before it is RotWord, and cancels that instruction's ShiftRows.
 *
 * The next round waits only for the last word, so that is computed first, from the @sum of all
 * four.
 */
PV_INLINE void next_round_keys(vec word[4], vec *sum, unsigned int round)
{
	static const int rcon[PV_AES_ROUNDS] = { 1, 2, 4, 8, 16, 32, 64, 128, 27, 54 };
	static const uint8_t rotate[] = { 1, 14, 11, 4, 5, 2, 15, 8, 9, 6, 3, 12, 13, 10, 7, 0 };
	const vec rotated = vec_shuffle(word[3], vec_splat(block_load(rotate)));
	const vec last = *sum ^ substitute(rotated, rcon[round - 1]);
	const vec third = last ^ word[3], second = third ^ word[2];

	*sum = word[1] ^ word[3];
	word[0] = second ^ word[1];
	word[1] = second;
	word[2] = third;
	word[3] = last;
}

/*
 * Expands @ways (4 or 8) vectors of keys into @out, from lane @first. The schedules run transposed.
 * Even though each round's keys must be transposed back, that takes half the instructions of
 * running the schedules as they lie in memory.
 */
PV_INLINE void expand_ways(size_t ways, const struct pv_block *keys, struct pv_aes_keys *out,
			   size_t first)
{
	vec words[8], k[8], sums[2];

	EACH_OF(ways, w, lane) {
		k[w] = vec_load(keys + lane);
		vec_store(&out->round[0][first + lane], k[w]);
	}
	PV_UNROLLED
	for (size_t w = 0; w < ways; w += 4) {
		transpose(words + w, k + w);
		sums[w / 4] = words[w] ^ words[w + 1] ^ words[w + 2] ^ words[w + 3];
	}
	EACH_ROUND(r, 1) {
		EACH_OF(ways, w, lane) {
			if (w % 4 == 0) {
				next_round_keys(words + w, &sums[w / 4], r);
				transpose(k + w, words + w);
			}
			vec_store(&out->round[r][first + lane], k[w]);
		}
	}
}

/* Expands MAX_LANES keys. Its two callers share this one unrolled copy, as they do the next. */
static void expand_eight(const struct pv_block *keys, struct pv_aes_keys *out, size_t first)
{
	expand_ways(MAX_WAYS, keys, out, first);
}

static void expand_four(const struct pv_block *keys, struct pv_aes_keys *out, size_t first)
{
	expand_ways(4, keys, out, first);
}

/* Encrypts blocks in place, each under its own schedule, from lane @first of @keys. */
PV_INLINE void encrypt_lanes(size_t ways, vec *x, const struct pv_aes_keys *keys, size_t first)
{
	const struct pv_block *base = &keys->round[0][first];

	/* Without this the compiler hoists all 88 loads, or their addresses, and spills them. */
	__asm__ volatile("" : "+r"(base));

	EACH_ROUND(r, 0)
		EACH_OF(ways, w, lane)
			x[w] = aes_step(x[w], vec_load(base + (size_t)r * PV_AES_BURST + lane), r);
}

/* Encrypts a column under one key, or decrypts it if @inverse. */
PV_INLINE void under_one_key(const struct pv_aes_key *key, bool inverse, const struct pv_block *in,
			     struct pv_block *out, unsigned int n)
{
	for (size_t at = 0; at < n; at += LANES) {
		vec x[WAYS];

		EACH_WAY(w, lane)
			x[w] = vec_load(in + at + lane);
		EACH_ROUND(r, 0) {
			const vec k =
				vec_splat(block_load(&key->round[inverse ? PV_AES_ROUNDS - r : r]));

			EACH_WAY(w, lane)
				x[w] = inverse ? aes_inverse_step(x[w], k, r)
					       : aes_step(x[w], k, r);
		}
		EACH_WAY(w, lane)
			vec_store(out + at + lane, x[w]);
	}
}

/* Implements pv_aes_prf(): encrypts @n blocks under one key, a whole group of lanes at a time. */
static void kernel_prf(struct pv_aes *aes, const struct pv_aes_key *key, const struct pv_block *in,
		       struct pv_block *out, unsigned int n)
{
	(void)aes;
	under_one_key(key, false, in, out, n);
}

/* Turns @key into that of the equivalent inverse cipher of FIPS 197, §5.3.5. */
static void kernel_invert(struct pv_aes_key *key)
{
	for (unsigned int r = 1; r < PV_AES_ROUNDS; r++)
		block_store(&key->round[r], block_unmix(block_load(&key->round[r])));
}

/* Implements pv_aes_decrypt(). @key must have been through kernel_invert(). */
static void kernel_decrypt(struct pv_aes *aes, const struct pv_aes_key *key,
			   const struct pv_block *in, struct pv_block *out, unsigned int n)
{
	(void)aes;
	under_one_key(key, true, in, out, n);
}

/* Computes the MACs of one group of messages, from index @at, with @keys from lane @first. */
PV_INLINE void mac_lanes(size_t ways, const struct pv_aes_keys *keys, size_t first,
			 const struct pv_block *const *message, unsigned int blocks,
			 struct pv_block *tags, size_t at)
{
	vec x[MAX_WAYS] = { 0 };

	for (unsigned int b = 0; b < blocks; b++) {
		EACH_OF(ways, w, lane)
			x[w] ^= vec_load(message[b] + at + lane);
		encrypt_lanes(ways, x, keys, first);
	}
	EACH_OF(ways, w, lane)
		vec_store(tags + at + lane, x[w]);
}

/* Implements pv_aes_mac(). It expands each group's keys into aes->schedules as it goes. */
static void kernel_mac(struct pv_aes *aes, const struct pv_block *keys,
		       const struct pv_block *const *message, unsigned int blocks,
		       struct pv_block *tags, unsigned int n)
{
	size_t at = 0;

	for (; at + MAX_LANES / 2 < n; at += MAX_LANES) {
		expand_eight(keys + at, &aes->schedules, 0);
		mac_lanes(MAX_WAYS, &aes->schedules, 0, message, blocks, tags, at);
	}
	if (at < n) {
		expand_four(keys + at, &aes->schedules, 0);
		mac_lanes(4, &aes->schedules, 0, message, blocks, tags, at);
	}
}

/* Implements pv_aes_mac_with(): @n CBC-MACs under expanded keys. A small @n uses fewer vectors. */
static void kernel_mac_with(struct pv_aes *aes, const struct pv_aes_keys *keys,
			    const struct pv_block *const *message, unsigned int blocks,
			    struct pv_block *tags, unsigned int n)
{
	size_t at = 0;

	(void)aes;
	if (n != 0 && n <= FEW_WAYS * VEC_BLOCKS) {
		mac_lanes(FEW_WAYS, keys, 0, message, blocks, tags, 0);
		return;
	}
	for (; at + MAX_LANES / 2 < n; at += MAX_LANES)
		mac_lanes(MAX_WAYS, keys, at, message, blocks, tags, at);
	if (at < n)
		mac_lanes(4, keys, at, message, blocks, tags, at);
}

/* Implements pv_aes_expand(): writes the round keys of @n keys, rounded up to whole groups. */
static void kernel_expand(const struct pv_block *keys, struct pv_aes_keys *out, unsigned int n)
{
	size_t at = 0;

	for (; at + MAX_LANES / 2 < n; at += MAX_LANES)
		expand_eight(keys + at, out, at);
	if (at < n)
		expand_four(keys + at, out, at);
}

/*
 * Absorbs @blocks blocks from each pointer of @next into @state, under the schedules from lane
 * @first of @keys. Loads limit this loop, so it keeps as many round keys as it can in registers.
 * It also adds a block's first round key already with the last one of the block before.
 */
PV_INLINE void run_ways(size_t ways, struct pv_block *state, const uint8_t *const *next,
			const struct pv_aes_keys *keys, size_t first, size_t blocks)
{
	const size_t held_rounds = ways == WAYS ? HELD_ROUNDS : HELD_ROUNDS / 3;
	const struct pv_block *base = &keys->round[0][first];
	vec x[MAX_WAYS], held[HELD_ROUNDS + 1][MAX_WAYS];

	EACH_OF(ways, w, lane) {
		x[w] = vec_load(state + lane) ^ vec_load(base + lane);
		held[0][w] = vec_load(base + lane) ^
			     vec_load(base + (size_t)PV_AES_ROUNDS * PV_AES_BURST + lane);
		PV_UNROLLED
		for (size_t r = 1; r < held_rounds; r++)
			held[r][w] = vec_load(base + r * PV_AES_BURST + lane);
	}
	for (size_t at = 0; at < blocks * PV_BLOCK_LEN; at += PV_BLOCK_LEN) {
		const uint8_t *const *due = next + at / PV_BLOCK_LEN % LINE_BLOCKS;

		__asm__ volatile("" : "+r"(base), "+r"(next)); /* as in encrypt_lanes() */
		/* One prefetch for each lane and cache line saves 10 ns on 1000 bytes not in L1. */
		PV_UNROLLED
		for (size_t l = 0; l < ways * VEC_BLOCKS; l += LINE_BLOCKS)
			__builtin_prefetch(due[l] + at + PREFETCH_LEN);
		EACH_ROUND(r, 0) {
			EACH_OF(ways, w, lane) {
				vec key;

				if (r == 0)
					key = vec_gather(next + lane, at);
				else if (r == PV_AES_ROUNDS || r + 1 <= held_rounds)
					key = held[r % PV_AES_ROUNDS][w];
				else
					key = vec_load(base + (size_t)r * PV_AES_BURST + lane);
				x[w] = aes_step(x[w], key, r);
			}
		}
	}
	EACH_OF(ways, w, lane)
		vec_store(state + lane, x[w] ^ vec_load(base + lane));
}

/* Runs run_ways() on one group. Its two callers share this one unrolled copy. */
static void run_lanes(struct pv_block *state, const uint8_t *const *next,
		      const struct pv_aes_keys *keys, size_t first, size_t blocks)
{
	run_ways(WAYS, state, next, keys, first, blocks);
}

/*
 * Absorbs as many whole blocks as all @count messages from index @first have, and returns that
 * number. Each message stays in its own lane, so no key schedule has to be copied.
 */
static size_t absorb_in_step(const struct pv_aes_keys *keys, const struct pv_span *spans,
			     struct pv_block *state, size_t first, size_t count)
{
	const uint8_t *next[MAX_LANES];
	size_t len = SIZE_MAX;

	for (size_t l = 0; l < count; l++) {
		next[l] = spans[first + l].data;
		len = PV_MIN(len, spans[first + l].len);
	}
	if (len < PV_BLOCK_LEN)
		return 0;
	for (size_t l = count; l % LANES != 0; l++) /* idle lanes must read something */
		next[l] = next[0];
	if (RUNS_IN_PAIRS(count))
		run_ways(MAX_WAYS, state + first, next, keys, first, len / PV_BLOCK_LEN);
	else
		run_lanes(state + first, next, keys, first, len / PV_BLOCK_LEN);
	return len / PV_BLOCK_LEN;
}

/* The lanes for messages of unequal length. A lane takes a new message when its own has ended. */
struct lanes {
	alignas(PV_CACHE_LINE) struct pv_block state[LANES];
	const uint8_t *next[LANES];
	size_t left[LANES]; /* whole blocks; 0 in an idle lane */
	unsigned int message[LANES];
};

/*
 * Absorbs the remaining whole blocks of the messages whose bits are set in @waiting. @done has, for
 * each group, the number of blocks already absorbed. @lane_keys is scratch space.
 */
static void absorb_unequal(struct pv_aes_keys *lane_keys, const struct pv_aes_keys *keys,
			   const struct pv_span *spans, struct pv_block *state, const size_t *done,
			   uint32_t waiting)
{
	struct lanes lanes = { .left = { 0 } };

	for (;;) {
		const uint8_t *busy = NULL;
		size_t step = SIZE_MAX;

		for (size_t l = 0; l < LANES; l++) {
			if (lanes.left[l] == 0 && waiting != 0) {
				const unsigned int i = (unsigned int)__builtin_ctz(waiting);

				waiting &= waiting - 1;
				lanes.message[l] = i;
				lanes.next[l] = spans[i].data + done[i / MAX_LANES] * PV_BLOCK_LEN;
				lanes.left[l] = spans[i].len / PV_BLOCK_LEN - done[i / MAX_LANES];
				lanes.state[l] = state[i];
				for (unsigned int r = 0; r <= PV_AES_ROUNDS; r++)
					lane_keys->round[r][l] = keys->round[r][i];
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
		run_lanes(lanes.state, lanes.next, lane_keys, 0, step);
		for (size_t l = 0; l < LANES; l++) {
			if (lanes.left[l] == 0)
				continue;
			lanes.next[l] += step * PV_BLOCK_LEN;
			lanes.left[l] -= step;
			state[lanes.message[l]] = lanes.state[l];
		}
	}
}

/* Returns the bytes after the last whole block of @span, padded with zeros. */
PV_INLINE block128 partial_block(const struct pv_span *span)
{
	static const int8_t slide[2 * PV_BLOCK_LEN] = { 0,  1,	2,  3,	4,  5,	6,  7,	8,  9,	10,
							11, 12, 13, 14, 15, -1, -1, -1, -1, -1, -1,
							-1, -1, -1, -1, -1, -1, -1, -1, -1, -1 };
	block128 block = { 0 };

	if (span->len >= PV_BLOCK_LEN) {
		const int8_t *shift = slide + PV_BLOCK_LEN - span->len % PV_BLOCK_LEN;

		block = block_load(span->data + span->len - PV_BLOCK_LEN);
		return block_shuffle(block, block_load(shift));
	}
	if (span->len != 0)
		memcpy(&block, span->data, span->len);
	return block;
}

/* Absorbs the final partial block of each message of a group that has one. */
static void absorb_partial_blocks(const struct pv_aes_keys *keys, const struct pv_span *spans,
				  struct pv_block *state, size_t first, size_t count)
{
	PV_COLUMN(last, LANES);
	size_t lens = 0;
	vec x[WAYS];

	for (size_t l = 0; l < count; l++)
		lens |= spans[first + l].len;
	if (lens % PV_BLOCK_LEN == 0)
		return;
	for (size_t l = 0; l < LANES; l++)
		block_store(&last[l], partial_block(&spans[first + PV_MIN(l, count - 1)]));
	EACH_WAY(w, lane)
		x[w] = vec_load(state + first + lane) ^ vec_load(last + lane);
	encrypt_lanes(WAYS, x, keys, first);
	EACH_WAY(w, lane)
		vec_store(last + lane, x[w]);
	for (size_t l = 0; l < count; l++)
		if (spans[first + l].len % PV_BLOCK_LEN != 0)
			state[first + l] = last[l];
}

/*
 * Implements pv_aes_absorb(), in three passes: the blocks that all messages of a group have, the
 * further whole blocks of longer messages, and the partial last blocks. It may overwrite
 * aes->schedules.
 */
static void kernel_absorb(struct pv_aes *aes, const struct pv_aes_keys *keys,
			  const struct pv_span *spans, struct pv_block *state, unsigned int n)
{
	size_t done[PV_AES_BURST / MAX_LANES];
	uint32_t longer = 0;

	for (size_t at = 0; at < n; at += MAX_LANES)
		done[at / MAX_LANES] =
			absorb_in_step(keys, spans, state, at, PV_MIN(n - at, MAX_LANES));
	for (size_t i = 0; i < n; i++)
		longer |= (uint32_t)(spans[i].len / PV_BLOCK_LEN > done[i / MAX_LANES]) << i;
	if (longer != 0)
		absorb_unequal(&aes->schedules, keys, spans, state, done, longer);
	for (size_t at = 0; at < n; at += LANES)
		absorb_partial_blocks(keys, spans, state, at, PV_MIN(n - at, LANES));
}

/* The operations, for the initializer of the including file's struct pv_aes_backend. */
#define KERNELS                                                                                   \
	.prf = kernel_prf, .invert = kernel_invert, .decrypt = kernel_decrypt, .mac = kernel_mac, \
	.expand = kernel_expand, .mac_with = kernel_mac_with, .absorb = kernel_absorb
