/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * SHA-256 for CPUs that have instructions for it. Each round waits for the one before it, so one
 * message leaves the unit idle half of the time. Several messages, interleaved, fill it. The
 * including file defines:
 *
 *   vec, vec_add        a vector of four words, and their sums
 *   set_initial_state   fills the two vectors of the state, in the order that the CPU keeps
 *   four_rounds         step 0 to 15 of a block; @w holds 16 words of the message schedule
 *   write_digest        stores the state as a digest
 */
#pragma once

#include "crypto/sha_backend.h"

#define STREAMS 3U
#define PREFETCH_LEN (3 * BLOCK_LEN)

/* A message in progress. */
struct stream {
	vec state[2];
	const uint8_t *next;
	size_t blocks;			      /* how many are left at next */
	const struct pv_sha_message *message; /* NULL once next points into last */
	struct last_blocks *last;
	struct pv_digest *digest;
};

/* Hashes the next @blocks blocks of the first @count streams, interleaved. */
PV_INLINE void compress(struct stream *streams, size_t count, size_t blocks)
{
	for (; blocks > 0; blocks--) {
		vec state[STREAMS][2], w[STREAMS][4];

		PV_UNROLLED
		for (size_t s = 0; s < count; s++) {
			state[s][0] = streams[s].state[0];
			state[s][1] = streams[s].state[1];
			__builtin_prefetch(streams[s].next + PREFETCH_LEN);
		}
		PV_UNROLLED
		for (size_t step = 0; step < 16; step++) {
			PV_UNROLLED
			for (size_t s = 0; s < count; s++)
				four_rounds(state[s], w[s], streams[s].next, step);
		}
		PV_UNROLLED
		for (size_t s = 0; s < count; s++) {
			streams[s].state[0] = vec_add(streams[s].state[0], state[s][0]);
			streams[s].state[1] = vec_add(streams[s].state[1], state[s][1]);
			streams[s].next += BLOCK_LEN;
			streams[s].blocks--;
		}
	}
}

/* Sets @stream to the beginning of @message, and notes where its @digest is to go. */
static void start(struct stream *stream, const struct pv_sha_message *message,
		  struct pv_digest *digest)
{
	set_initial_state(stream->state);
	stream->next = message->body.data;
	stream->blocks = message->body.len / BLOCK_LEN;
	stream->message = message;
	stream->digest = digest;
}

/* Prefetches the first cache lines of the messages that will start next. */
static void prefetch_starts(const struct pv_sha_message *messages, uint32_t which)
{
	for (size_t s = 0; s < STREAMS && which != 0; s++, which &= which - 1)
		for (size_t at = 0; at <= PREFETCH_LEN; at += BLOCK_LEN)
			__builtin_prefetch(messages[__builtin_ctz(which)].body.data + at);
}

/* Implements the hash operation of struct pv_sha. A stream whose message ends takes the next. */
static void hash(const struct pv_sha_message *messages, struct pv_digest *digests, uint32_t which)
{
	struct last_blocks last[STREAMS];
	struct stream streams[STREAMS];
	size_t count = 0;

	for (size_t s = 0; s < STREAMS; s++)
		streams[s].last = &last[s];
	while (which != 0 || count != 0) {
		size_t blocks = SIZE_MAX;

		for (; count < STREAMS && which != 0; which &= which - 1)
			start(&streams[count++], &messages[__builtin_ctz(which)],
			      &digests[__builtin_ctz(which)]);
		prefetch_starts(messages, which);
		for (size_t s = 0; s < count; s++)
			blocks = PV_MIN(blocks, streams[s].blocks);
		if (count == 1)
			compress(streams, 1, blocks);
		else if (count == 2)
			compress(streams, 2, blocks);
		else
			compress(streams, STREAMS, blocks);

		for (size_t s = count; s-- > 0;) {
			struct stream *stream = &streams[s];
			struct last_blocks *spare = stream->last;

			if (stream->blocks != 0)
				continue;
			if (stream->message != NULL) {
				/* The whole blocks are done. The padded end comes next. */
				stream->blocks = fill_last_blocks(stream->last, stream->message);
				stream->next = stream->last->bytes;
				stream->message = NULL;
				continue;
			}
			write_digest(stream->digest, stream->state);
			*stream = streams[--count];
			streams[count].last = spare;
		}
	}
}
