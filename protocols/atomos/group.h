/* SPDX-License-Identifier: BSD-3-Clause */
/* The groups of Tables II and III, with tables of the powers of their generators. */
#pragma once

#include <openssl/bn.h>

#include "core/node.h"

#define ATOMOS_GROUP_SIZES 6
#define ATOMOS_HASH_BITS 160
#define ATOMOS_MAX_KEY_LEN 32

struct atomos_group_size {
	unsigned int bits;
	unsigned int key_bits; /* of a secret key, and of each c */
	BIGNUM *(*standard_prime)(BIGNUM *);
	const char *own_prime;
};

/* By the value of the option. */
extern const struct atomos_group_size pv_atomos_group_sizes[ATOMOS_GROUP_SIZES];

static inline size_t atomos_element_len(const struct atomos_group_size *size)
{
	return PV_ROUND_UP(size->bits, 8) / 8;
}

/* A sum of PV_MAX_HOPS terms k + c H(h), with the identifiers, has no more. It stays below p. */
static inline unsigned int atomos_sigma_bits(const struct atomos_group_size *size)
{
	return size->key_bits + ATOMOS_HASH_BITS + 5;
}

/* Nothing in it changes once it is made. */
struct atomos_group {
	const struct atomos_group_size *size;
	BIGNUM *p;
	BN_MONT_CTX *mont;
	struct atomos_powers *powers;
};

/* From the node's memo. NULL if there is no memory. */
const struct atomos_group *pv_atomos_group(const struct pv_node *node, unsigned int size);

/* powers.c */
struct atomos_powers *pv_atomos_powers_new(const struct atomos_group *group, const BIGNUM *g,
					   BN_CTX *ctx);
void pv_atomos_powers_free(struct atomos_powers *powers);

/* g^@exponent in Montgomery form, for an exponent of up to atomos_sigma_bits(). */
PV_MUST_CHECK bool pv_atomos_power(BIGNUM *out, const struct atomos_group *group,
				   const BIGNUM *exponent, BN_CTX *ctx);

/* The same for up to key_bits, with no branch or address that depends on them. */
PV_MUST_CHECK bool pv_atomos_secret_power(BIGNUM *out, const struct atomos_group *group,
					  const BIGNUM *exponent, BN_CTX *ctx);
