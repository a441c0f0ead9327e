/* SPDX-License-Identifier: BSD-3-Clause */
/* Secret primes that derive from a node's root key, so that the node stores only its key file. */
#pragma once

#include <openssl/bn.h>

#include "core/node.h"

#define ATOMOS_RSA_EXPONENT 65537

/* Identifies one of a node's primes. The same name always gives the same prime. */
struct atomos_prime_name {
	uint64_t epoch;
	uint16_t bits;
	uint8_t protocol;
	uint8_t purpose;
};

/*
 * Sets @prime to the first candidate that is prime and is not 1 modulo the RSA exponent. Every
 * candidate has its top four bits set, so that all moduli of one size are nearly equal. Returns
 * false if OpenSSL fails.
 */
PV_MUST_CHECK bool pv_atomos_derive_prime(BIGNUM *prime, const struct pv_node *node,
					  struct atomos_prime_name name, BN_CTX *ctx);
