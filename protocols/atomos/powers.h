/* SPDX-License-Identifier: BSD-3-Clause */
/* Computes powers of a fixed generator g from precomputed tables. */
#pragma once

#include <openssl/bn.h>
#include <stdbool.h>

#include "util/compiler.h"

/*
 * The tables have room for a secret key, for its product with a hash, and for the weighted sum of
 * such products that a joint check makes: 32 terms, with weights of 64 bits.
 */
#define ATOMOS_HASH_BITS 160
#define ATOMOS_WEIGHTED_BITS (64 + 5)
#define ATOMOS_MAX_KEY_LEN 32

struct atomos_powers;

/*
 * Builds the tables of the powers of @g modulo @p, for exponents of up to @public_bits and
 * @secret_bits. The tables borrow @mont, the Montgomery context of @p. Returns NULL on failure.
 */
struct atomos_powers *pv_atomos_powers_new(const BIGNUM *g, const BIGNUM *p, BN_MONT_CTX *mont,
					   unsigned int public_bits, unsigned int secret_bits,
					   BN_CTX *ctx);
void pv_atomos_powers_free(struct atomos_powers *powers);

/*
 * Sets @out to g^@exponent in Montgomery form, for a public exponent of up to public_bits.
 * Returns false on failure.
 */
PV_MUST_CHECK bool pv_atomos_power(BIGNUM *out, const struct atomos_powers *powers,
				   const BIGNUM *exponent, BN_CTX *ctx);

/*
 * Works like pv_atomos_power(), for a secret exponent of up to secret_bits. No branch or memory
 * address depends on the exponent.
 */
PV_MUST_CHECK bool pv_atomos_secret_power(BIGNUM *out, const struct atomos_powers *powers,
					  const BIGNUM *exponent, BN_CTX *ctx);
