/* SPDX-License-Identifier: BSD-3-Clause */
/* The types that AES works on: blocks, columns of blocks, and expanded keys. */
#pragma once

#include <stdalign.h>
#include <stddef.h>

#include "util/bytes.h"

#define PV_BLOCK_LEN 16
#define PV_AES_ROUNDS 10
#define PV_AES_LANES 16
#define PV_AES_BURST 32

struct pv_block {
	alignas(PV_BLOCK_LEN) uint8_t bytes[PV_BLOCK_LEN];
};

/* A block in a vector register. It has the operators &, | and ^. */
typedef uint64_t pv_vector __attribute__((vector_size(PV_BLOCK_LEN), may_alias));

/* Builds a block from two halves in the little-endian form of pv_load(). */
PV_INLINE pv_vector pv_vector_of(uint64_t first, uint64_t second)
{
	return (pv_vector){ htole64(first), htole64(second) };
}

/* Returns the 16 bytes at @from, which need not be aligned. */
PV_INLINE pv_vector pv_vector_load(const void *from)
{
	pv_vector vector;

	memcpy(&vector, from, sizeof(vector));
	return vector;
}

/* Stores @value as the whole of @block. */
PV_INLINE void pv_block_set(struct pv_block *block, pv_vector value)
{
	*(pv_vector *)block = value;
}

/* Declares a column of @n blocks, aligned to a cache line. */
#define PV_COLUMN(name, n) alignas(PV_CACHE_LINE) struct pv_block name[n]

/* One expanded key. Only the back end that expanded it can use it. */
struct pv_aes_key {
	struct pv_block round[PV_AES_ROUNDS + 1];
};

/* The expanded keys of a burst, side by side. */
struct pv_aes_keys {
	alignas(PV_CACHE_LINE) struct pv_block round[PV_AES_ROUNDS + 1][PV_AES_BURST];
};
