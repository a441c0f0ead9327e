/* SPDX-License-Identifier: BSD-3-Clause */
/* Computes a product of powers with one chain of squarings for all of them, as Straus does. */
#pragma once

#include <openssl/bn.h>
#include <stdbool.h>

#include "util/compiler.h"

#define ATOMOS_MAX_FACTORS 64

/* A power with a public exponent. The base is in Montgomery form. */
struct atomos_factor {
	BIGNUM *base;
	BIGNUM *exponent;
};

/*
 * Sets @out to the product of up to ATOMOS_MAX_FACTORS @factors, in Montgomery form. Its time
 * depends on the exponents. Returns false on failure.
 */
PV_MUST_CHECK bool pv_atomos_product(BIGNUM *out, const struct atomos_factor *factors, size_t n,
				     BN_MONT_CTX *mont, BN_CTX *ctx);
