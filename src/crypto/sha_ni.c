/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * SHA-256 on the SHA extensions. Each round waits for the one before it, so one message leaves
 * the unit idle half of the time. Several messages, interleaved, fill it.
 */
#include <immintrin.h>

#include "cpu.h"
#include "sha_backend.h"

#define STREAMS 3U
#define PREFETCH_LEN (3 * BLOCK_LEN)

/* A message in progress. The instructions keep the state as the words ABEF and CDGH. */
struct stream {
	__m128i abef;
	__m128i cdgh;
	const uint8_t *next;
	size_t blocks;			      /* at next */
	const struct pv_sha_message *message; /* NULL once next has moved to last */
	struct last_blocks *last;
	struct pv_digest *digest;
};

PV_INLINE __m128i swap_words(__m128i x)
{
	return _mm_shuffle_epi8(x, _mm_set_epi64x(0x0c0d0e0f08090a0b, 0x0405060700010203));
}

/*
 * Four rounds. @w holds 16 words of the message schedule. The halves of later words are made one
 * and three steps ahead, between the rounds: that is a seventh faster than when they are needed.
 */
PV_INLINE void four_rounds(__m128i *abef, __m128i *cdgh, __m128i w[4], const uint8_t *block,
			   size_t step)
{
	__m128i *now = &w[step % 4], *next = &w[(step + 1) % 4], *previous = &w[(step + 3) % 4],
		sum;

	if (step < 4)
		*now = swap_words(_mm_loadu_si128((const __m128i *)block + step));
	sum = _mm_add_epi32(*now, _mm_load_si128((const __m128i *)round_constants + step));
	*cdgh = _mm_sha256rnds2_epu32(*cdgh, *abef, sum);
	if (step >= 3 && step < 15)
		*next = _mm_sha256msg2_epu32(
			_mm_add_epi32(*next, _mm_alignr_epi8(*now, *previous, 4)), *now);
	*abef = _mm_sha256rnds2_epu32(*abef, *cdgh, _mm_shuffle_epi32(sum, 0x0e));
	if (step >= 1 && step < 13)
		*previous = _mm_sha256msg1_epu32(*previous, *now);
}

PV_INLINE void compress(struct stream *streams, size_t count, size_t blocks)
{
	for (; blocks > 0; blocks--) {
		__m128i abef[STREAMS], cdgh[STREAMS], w[STREAMS][4];

		PV_UNROLLED
		for (size_t s = 0; s < count; s++) {
			abef[s] = streams[s].abef;
			cdgh[s] = streams[s].cdgh;
			__builtin_prefetch(streams[s].next + PREFETCH_LEN);
		}
		PV_UNROLLED
		for (size_t step = 0; step < 16; step++) {
			PV_UNROLLED
			for (size_t s = 0; s < count; s++)
				four_rounds(&abef[s], &cdgh[s], w[s], streams[s].next, step);
		}
		PV_UNROLLED
		for (size_t s = 0; s < count; s++) {
			streams[s].abef = _mm_add_epi32(streams[s].abef, abef[s]);
			streams[s].cdgh = _mm_add_epi32(streams[s].cdgh, cdgh[s]);
			streams[s].next += BLOCK_LEN;
			streams[s].blocks--;
		}
	}
}

static void start(struct stream *stream, const struct pv_sha_message *message,
		  struct pv_digest *digest)
{
	const int *h = (const int *)initial_state;

	stream->abef = _mm_set_epi32(h[0], h[1], h[4], h[5]);
	stream->cdgh = _mm_set_epi32(h[2], h[3], h[6], h[7]);
	stream->next = message->body.data;
	stream->blocks = message->body.len / BLOCK_LEN;
	stream->message = message;
	stream->digest = digest;
}

static void move_to_last(struct stream *stream)
{
	stream->blocks = fill_last_blocks(stream->last, stream->message);
	stream->next = stream->last->bytes;
	stream->message = NULL;
}

/* The first lines of the messages that will start next. */
static void prefetch_starts(const struct pv_sha_message *messages, uint32_t which)
{
	for (size_t s = 0; s < STREAMS && which != 0; s++, which &= which - 1)
		for (size_t at = 0; at <= PREFETCH_LEN; at += BLOCK_LEN)
			__builtin_prefetch(messages[__builtin_ctz(which)].body.data + at);
}

static void finish(const struct stream *stream)
{
	__m128i *out = (__m128i *)stream->digest->bytes;
	__m128i dcba = _mm_unpackhi_epi64(stream->cdgh, stream->abef);
	__m128i hgfe = _mm_unpacklo_epi64(stream->cdgh, stream->abef);

	_mm_storeu_si128(out, swap_words(_mm_shuffle_epi32(dcba, 0x1b)));
	_mm_storeu_si128(out + 1, swap_words(_mm_shuffle_epi32(hgfe, 0x1b)));
}

/* A stream takes the next message as soon as its own has ended. */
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
				move_to_last(stream);
				continue;
			}
			finish(stream);
			*stream = streams[--count];
			streams[count].last = spare;
		}
	}
}

const struct pv_sha pv_sha_ni = { .name = "shani", .usable = pv_cpu_has_sha, .hash = hash };
