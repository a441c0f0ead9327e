/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * SHA-256 on the SHA extensions. Each round waits for the one before it, so one message leaves
 * the unit idle half of the time. Several messages, interleaved, fill it.
 */
#include <immintrin.h>
#include <string.h>

#include "cpu.h"
#include "sha.h"

#define STREAMS 3U
#define BLOCK_LEN ((size_t)64)
#define PREFETCH_LEN (3 * BLOCK_LEN)
#define LENGTH_LEN 8
#define UNROLLED _Pragma("GCC unroll 16")

/* FIPS 180-4, §4.2.2 */
static const alignas(16) uint32_t round_constants[64] = {
	0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4,
	0xab1c5ed5, 0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe,
	0x9bdc06a7, 0xc19bf174, 0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f,
	0x4a7484aa, 0x5cb0a9dc, 0x76f988da, 0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7,
	0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967, 0x27b70a85, 0x2e1b2138, 0x4d2c6dfc,
	0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85, 0xa2bfe8a1, 0xa81a664b,
	0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070, 0x19a4c116,
	0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
	0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7,
	0xc67178f2,
};

/* A message in progress. The instructions keep the state as the words ABEF and CDGH. */
struct stream {
	__m128i abef;
	__m128i cdgh;
	const uint8_t *next;
	size_t blocks;			      /* at next */
	const struct pv_sha_message *message; /* NULL once next has moved to last */
	uint8_t *last;			      /* the end of the message, with its padding */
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

		UNROLLED for (size_t s = 0; s < count; s++)
		{
			abef[s] = streams[s].abef;
			cdgh[s] = streams[s].cdgh;
			__builtin_prefetch(streams[s].next + PREFETCH_LEN);
		}
		UNROLLED for (size_t step = 0; step < 16; step++)
		{
			UNROLLED for (size_t s = 0; s < count; s++)
				four_rounds(&abef[s], &cdgh[s], w[s], streams[s].next, step);
		}
		UNROLLED for (size_t s = 0; s < count; s++)
		{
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
	stream->abef = _mm_set_epi32(0x6a09e667, (int)0xbb67ae85, 0x510e527f, (int)0x9b05688c);
	stream->cdgh = _mm_set_epi32(0x3c6ef372, (int)0xa54ff53a, 0x1f83d9ab, 0x5be0cd19);
	stream->next = message->body.data;
	stream->blocks = message->body.len / BLOCK_LEN;
	stream->message = message;
	stream->digest = digest;
}

/* Only after the whole blocks, which have brought the end of the message into the cache. */
static void move_to_last(struct stream *stream)
{
	const struct pv_sha_message *message = stream->message;
	size_t rest_len = message->body.len % BLOCK_LEN, len = rest_len + message->suffix.len;
	uint64_t bits = __builtin_bswap64(8 * (message->body.len + message->suffix.len));

	UNROLLED for (size_t i = 0; i < 2 * BLOCK_LEN / sizeof(__m128i); i++)
		_mm_store_si128((__m128i *)stream->last + i, _mm_setzero_si128());
	/* GCC would make a slow "rep movs" of a memcpy() that it knows to be short. */
	if (rest_len != 0)
		memmove(stream->last, stream->next, rest_len);
	if (message->suffix.len != 0)
		memmove(stream->last + rest_len, message->suffix.data, message->suffix.len);
	stream->last[len] = 0x80;
	stream->blocks = (len + LENGTH_LEN) / BLOCK_LEN + 1;
	memcpy(stream->last + stream->blocks * BLOCK_LEN - LENGTH_LEN, &bits, LENGTH_LEN);
	stream->next = stream->last;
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
	alignas(BLOCK_LEN) uint8_t last[STREAMS][2 * BLOCK_LEN];
	struct stream streams[STREAMS];
	size_t count = 0;

	_Static_assert(BLOCK_LEN - 1 + PV_SHA_SUFFIX_MAX + 1 + LENGTH_LEN <= sizeof(last[0]),
		       "it fits");
	for (size_t s = 0; s < STREAMS; s++)
		streams[s].last = last[s];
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
			uint8_t *spare = stream->last;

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
