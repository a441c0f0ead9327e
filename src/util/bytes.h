/* SPDX-License-Identifier: BSD-3-Clause */
/* Byte spans, unaligned loads and stores, and two functions that mix bits. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

#include "util/compiler.h"

/* A range of bytes that the span does not own. */
struct pv_span {
	const uint8_t *data;
	size_t len;
};

/*
 * Defines pv_be16, pv_be32 and pv_be64, with pv_get16(), pv_put16() and so on. These big-endian
 * fields may lie at any alignment, so that wire structs need no packing.
 */
#define PV_DEFINE_BE(bits)                                                    \
	typedef struct {                                                      \
		uint8_t bytes[(bits) / 8];                                    \
	} pv_be##bits;                                                        \
                                                                              \
	PV_INLINE uint##bits##_t pv_get##bits(const pv_be##bits *field)       \
	{                                                                     \
		uint##bits##_t value;                                         \
                                                                              \
		memcpy(&value, field, sizeof(value));                         \
		return be##bits##toh(value);                                  \
	}                                                                     \
                                                                              \
	PV_INLINE void pv_put##bits(pv_be##bits *field, uint##bits##_t value) \
	{                                                                     \
		value = htobe##bits(value);                                   \
		memcpy(field, &value, sizeof(value));                         \
	}

PV_DEFINE_BE(16)
PV_DEFINE_BE(32)
PV_DEFINE_BE(64)

/*
 * Loads up to 8 bytes as a little-endian number. Short tags are handled in this form, because
 * comparing two numbers takes the same time wherever they differ.
 */
PV_INLINE uint64_t pv_load(const void *from, size_t len)
{
	const uint8_t *bytes = from;
	uint64_t value = 0;

	/* A load of odd size through memory would stall on its own partial stores. */
	if (len == 3 || len == 6) {
		size_t first_len = len / 3 * 2;
		uint64_t rest = 0;

		memcpy(&value, bytes, first_len);
		memcpy(&rest, bytes + first_len, len - first_len);
		return le64toh(value) | le64toh(rest) << 8 * first_len;
	}
	memcpy(&value, bytes, len);
	return le64toh(value);
}

/* Stores the low @len bytes of @value in the order in which pv_load() reads them. */
PV_INLINE void pv_store(void *to, uint64_t value, size_t len)
{
	uint64_t bytes = htole64(value);

	if (len == 3) {
		memcpy(to, &bytes, 2);
		((uint8_t *)to)[2] = (uint8_t)(value >> 16);
	} else {
		memcpy(to, &bytes, len);
	}
}

/*
 * Copies @len bytes, which are at least 16, between places that do not overlap. For a header that
 * beats a call of memcpy(), and the "rep movs" that GCC makes of one that it knows to be short.
 */
PV_INLINE void pv_copy_short(void *to, const void *from, size_t len)
{
	for (size_t at = 0; at + 16 < len; at += 16) {
		memcpy((uint8_t *)to + at, (const uint8_t *)from + at, 16);
		__asm__("" : "+r"(at)); /* keeps the compiler from turning the loop into memcpy() */
	}
	memcpy((uint8_t *)to + len - 16, (const uint8_t *)from + len - 16, 16);
}

/* Compares two 16-byte tags in constant time. Returns 0 if they are equal. */
PV_INLINE uint64_t pv_tags_differ(const uint8_t *a, const uint8_t *b)
{
	return (pv_load(a, 8) ^ pv_load(b, 8)) | (pv_load(a + 8, 8) ^ pv_load(b + 8, 8));
}

/* Prefetches every cache line of the @len bytes at @from. @len must not be 0. */
PV_INLINE void pv_prefetch(const void *from, size_t len)
{
	for (size_t at = 0; at < len - 1; at += PV_CACHE_LINE)
		__builtin_prefetch((const uint8_t *)from + at);
	__builtin_prefetch((const uint8_t *)from + len - 1);
}

/* Hashes @x under a secret @seed, for table indices. The result is not a MAC. */
PV_INLINE uint64_t pv_mix(uint64_t x, const uint64_t seed[2])
{
	__uint128_t product = (__uint128_t)(x ^ seed[0]) * (seed[1] | 1);

	return ((uint64_t)product ^ (uint64_t)(product >> 64)) * UINT64_C(0x9e3779b97f4a7c15);
}

/*
 * Advances @state and returns the next number of SplitMix64. The sequence can be repeated from its
 * seed, which suits tests and simulations. Keys come from pv_random() instead.
 */
static inline uint64_t pv_splitmix64(uint64_t *state)
{
	uint64_t x = *state += UINT64_C(0x9e3779b97f4a7c15);

	x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
	return x ^ x >> 31;
}
