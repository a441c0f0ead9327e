/* SPDX-License-Identifier: BSD-3-Clause */
/* Secret primes that derive from a node's secret, so that its one key file is all that it keeps. */
#pragma once

#include <openssl/bn.h>

#include "core/node.h"

#define ATOMOS_RSA_EXPONENT 65537

/* Which prime is meant. */
struct atomos_prime_name {
	uint64_t epoch;
	uint16_t bits;
	uint8_t protocol;
	uint8_t purpose;
};

/*
 * The first candidate that is a prime, and not one more than a multiple of RSA's exponent. Each has
 * its top four bits set, so that all moduli of one size are nearly equal.
 */
PV_MUST_CHECK bool pv_atomos_derive_prime(BIGNUM *prime, const struct pv_node *node,
					  struct atomos_prime_name name, BN_CTX *ctx);
