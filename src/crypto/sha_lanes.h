/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * SHA-256 for CPUs without the SHA extensions, written once for any vector width. Each 32-bit lane
 * of a vector works on a message of its own. The including file defines:
 *
 *   vec, OP(name)             a vector, and the intrinsic of that width
 *   vec_gather(from, at)      16 bytes at offset @at of every fourth place in @from
 *   vec_splat                 16 bytes in every 128-bit lane
 *   vec_rotate                each word, to the right
 *   vec_xor3, vec_choose, vec_majority
 *   FEW_MESSAGES              up to this many messages, OpenSSL is faster one at a time
 */
#pragma once

#include "crypto/sha_backend.h"
#include "crypto/transpose.h"

#define LANES (sizeof(vec) / sizeof(uint32_t))
#define PREFETCH_LEN (2 * BLOCK_LEN)

#define add(a, b) OP(add_epi32)(a, b)
/* FIPS 180-4, §4.1.2 */
#define big_sigma(x, a, b, c) vec_xor3(vec_rotate(x, a), vec_rotate(x, b), vec_rotate(x, c))
#define small_sigma(x, a, b, c) vec_xor3(vec_rotate(x, a), vec_rotate(x, b), OP(srli_epi32)(x, c))

/* The state of all lanes. A lane takes the next message as soon as its own has ended. */
struct lanes {
	union {
		vec words[8];
		uint32_t word[8][LANES];
	} state;
	const uint8_t *next[LANES];
	size_t blocks[LANES]; /* how many are left at next */
	unsigned int message[LANES];
	uint32_t busy;	 /* a bit for each lane that has a message */
	uint32_t ending; /* the busy lanes that have reached their last_blocks */
	struct last_blocks last[LANES];
};

/* Loads the block at offset @at of every lane, so that w[t] has word t of each. */
PV_INLINE void load_block(vec w[16], const uint8_t *const *next, size_t at)
{
	const vec swap = vec_splat(_mm_set_epi64x(0x0c0d0e0f08090a0b, 0x0405060700010203));

	PV_UNROLLED
	for (size_t t = 0; t < 16; t += 4) {
		vec rows[4];

		PV_UNROLLED
		for (size_t i = 0; i < 4; i++)
			rows[i] = OP(shuffle_epi8)(vec_gather(next + i, at + 4 * t), swap);
		transpose(w + t, rows);
	}
}

/*
 * Runs 16 rounds of FIPS 180-4, §6.2.2, and computes the next 16 schedule words if @extend. The
 * working variables stay in place, and the names a to h rotate over them.
 */
PV_INLINE void sixteen_rounds(vec v[8], vec w[16], const uint32_t *constants, bool extend)
{
	PV_UNROLLED
	for (size_t t = 0; t < 16; t++) {
		const vec a = v[-t % 8], b = v[(1 - t) % 8], c = v[(2 - t) % 8];
		const vec e = v[(4 - t) % 8], f = v[(5 - t) % 8], g = v[(6 - t) % 8];
		vec *d = &v[(3 - t) % 8], *h = &v[(7 - t) % 8];

		*h = add(*h, add(w[t], OP(set1_epi32)((int)constants[t])));
		*h = add(add(*h, vec_choose(e, f, g)), big_sigma(e, 6, 11, 25));
		*d = add(*d, *h);
		*h = add(add(*h, vec_majority(a, b, c)), big_sigma(a, 2, 13, 22));
		if (extend)
			w[t] = add(add(w[t], small_sigma(w[(t + 1) % 16], 7, 18, 3)),
				   add(w[(t + 9) % 16], small_sigma(w[(t + 14) % 16], 17, 19, 10)));
	}
}

/* Hashes the next @blocks blocks of every lane into its state. */
static void compress(struct lanes *lanes, size_t blocks)
{
	for (size_t at = 0; at < blocks * BLOCK_LEN; at += BLOCK_LEN) {
		vec v[8], w[16];

		load_block(w, lanes->next, at);
		PV_UNROLLED
		for (size_t i = 0; i < 8; i++)
			v[i] = lanes->state.words[i];
#pragma GCC unroll 1
		for (size_t part = 0; part < 3; part++) {
			for (size_t l = part; l < LANES; l += 3)
				__builtin_prefetch(lanes->next[l] + at + PREFETCH_LEN);
			sixteen_rounds(v, w, round_constants + 16 * part, true);
		}
		sixteen_rounds(v, w, round_constants + 48, false);
		PV_UNROLLED
		for (size_t i = 0; i < 8; i++)
			lanes->state.words[i] = add(lanes->state.words[i], v[i]);
	}
}

/* Gives each idle lane one of the messages in @which, and returns those that still wait. */
static uint32_t start(struct lanes *lanes, const struct pv_sha_message *messages, uint32_t which)
{
	for (size_t l = 0; l < LANES && which != 0; l++) {
		const unsigned int index = (unsigned int)__builtin_ctz(which);

		if (lanes->busy >> l & 1)
			continue;
		which &= which - 1;
		lanes->busy |= UINT32_C(1) << l;
		lanes->message[l] = index;
		lanes->next[l] = messages[index].body.data;
		lanes->blocks[l] = messages[index].body.len / BLOCK_LEN;
		for (size_t at = 0; at <= PREFETCH_LEN; at += BLOCK_LEN)
			__builtin_prefetch(lanes->next[l] + at);
		for (size_t i = 0; i < 8; i++)
			lanes->state.word[i][l] = initial_state[i];
	}
	return which;
}

/* Runs all lanes until one of them is out of blocks. */
static void advance(struct lanes *lanes)
{
	const uint8_t *shadowed = lanes->next[__builtin_ctz(lanes->busy)];
	size_t blocks = SIZE_MAX;

	for (size_t l = 0; l < LANES; l++) {
		if (lanes->busy >> l & 1)
			blocks = PV_MIN(blocks, lanes->blocks[l]);
		else /* an idle lane must read something */
			lanes->next[l] = shadowed;
	}
	if (blocks == 0)
		return;
	compress(lanes, blocks);
	for (size_t l = 0; l < LANES; l++) {
		lanes->next[l] += blocks * BLOCK_LEN;
		lanes->blocks[l] -= blocks;
	}
}

/* Writes the digest of lane @l, and makes the lane idle. */
static void finish(struct lanes *lanes, size_t l, struct pv_digest *digest)
{
	for (size_t i = 0; i < 8; i++) {
		const uint32_t word = __builtin_bswap32(lanes->state.word[i][l]);

		memcpy(digest->bytes + sizeof(word) * i, &word, sizeof(word));
	}
	lanes->busy &= ~(UINT32_C(1) << l);
}

/* Implements the hash operation of struct pv_sha. The last few messages go to OpenSSL. */
static void hash(const struct pv_sha_message *messages, struct pv_digest *digests, uint32_t which)
{
	struct lanes lanes;

	memset(&lanes, 0, offsetof(struct lanes, last));
	while (lanes.busy != 0 || __builtin_popcount(which) > FEW_MESSAGES) {
		which = start(&lanes, messages, which);
		advance(&lanes);
		for (size_t l = 0; l < LANES; l++) {
			if (!(lanes.busy >> l & 1) || lanes.blocks[l] != 0)
				continue;
			lanes.ending ^= UINT32_C(1) << l;
			if (lanes.ending >> l & 1) {
				lanes.blocks[l] = fill_last_blocks(&lanes.last[l],
								   &messages[lanes.message[l]]);
				lanes.next[l] = lanes.last[l].bytes;
			} else {
				finish(&lanes, l, &digests[lanes.message[l]]);
			}
		}
	}
	pv_sha_portable.hash(messages, digests, which);
}
