/* SPDX-License-Identifier: BSD-3-Clause */
/* The groups of Tables II and III, with tables of the powers of their generators. */
#pragma once

#include <openssl/bn.h>

#include "core/node.h"
#include "protocols/atomos/powers.h"

#define ATOMOS_GROUP_SIZES 6

struct atomos_group_size {
	unsigned int bits;
	unsigned int key_bits; /* the size of a secret key, and of each one-time c */
	/* The prime comes from OpenSSL or, if this is NULL, from the hexadecimal own_prime. */
	BIGNUM *(*standard_prime)(BIGNUM *);
	const char *own_prime;
};

/* The sizes, indexed by the value of the group_bits option. */
extern const struct atomos_group_size pv_atomos_group_sizes[ATOMOS_GROUP_SIZES];

/* Returns the length in bytes of a group element. */
static inline size_t atomos_element_len(const struct atomos_group_size *size)
{
	return PV_ROUND_UP(size->bits, 8) / 8;
}

/*
 * Returns the most bits that sigma can have, as a sum of PV_MAX_HOPS terms k + c H(h) and of the
 * identifiers. Such a sum stays below p.
 */
static inline unsigned int atomos_sigma_bits(const struct atomos_group_size *size)
{
	return size->key_bits + ATOMOS_HASH_BITS + 5;
}

/* A group never changes once it is made, so workers can share it. */
struct atomos_group {
	const struct atomos_group_size *size;
	BIGNUM *p;
	BN_MONT_CTX *mont;
	struct atomos_powers *powers;
};

/* Returns the group of this @size, which the node's key cache owns, or NULL without memory. */
const struct atomos_group *pv_atomos_group(const struct pv_node *node, unsigned int size);
