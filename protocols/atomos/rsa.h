/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The RSA permutation without padding, on big-endian numbers. OpenSSL does the private direction.
 */
#pragma once

#include <openssl/evp.h>

#include "core/node.h"
#include "protocols/atomos/wire.h"

#define ATOMOS_RSA_SIZES 2

/* Returns the length in bytes of a modulus, for a value of the modulus_bits option. */
size_t pv_atomos_rsa_len(unsigned int size);

/* Public and private keys never change once they are made, so workers can share them. */
struct atomos_rsa_public {
	uint8_t bytes[ATOMOS_MAX_LEN];
	int len;
	BIGNUM *modulus;
	BN_MONT_CTX *mont;
};

struct atomos_rsa_private {
	uint8_t modulus[ATOMOS_MAX_LEN];
	EVP_PKEY *key;
};

/* Makes a public key from an odd @modulus. Returns NULL without memory. The caller frees it. */
struct atomos_rsa_public *pv_atomos_rsa_public_new(const uint8_t *modulus, size_t len);
void pv_atomos_rsa_public_free(struct atomos_rsa_public *key);

/* Returns the node's private key, which its key cache owns, or NULL without memory. */
const struct atomos_rsa_private *pv_atomos_rsa_private(const struct pv_node *node,
						       const struct pv_protocol *protocol,
						       unsigned int size);

/* Replaces @number with @number^e, which undoes a signature. Returns false on failure. */
PV_MUST_CHECK bool pv_atomos_rsa_recover(const struct atomos_rsa_public *key, uint8_t *number,
					 BN_CTX *ctx);

/*
 * Returns a signing context for one worker, or NULL. It has its own copy of the key, so that
 * workers do not share blinding values. The caller frees it.
 */
EVP_PKEY_CTX *pv_atomos_rsa_signer(const struct atomos_rsa_private *key);
void pv_atomos_rsa_signer_free(EVP_PKEY_CTX *signer);

/* Writes @number^d to @out. Both have @len bytes. Returns false on failure. */
PV_MUST_CHECK bool pv_atomos_rsa_sign(EVP_PKEY_CTX *signer, uint8_t *out, const uint8_t *number,
				      size_t len);
