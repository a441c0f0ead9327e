/* SPDX-License-Identifier: BSD-3-Clause */
/* The bare RSA permutation on big-endian numbers. The private direction is OpenSSL's. */
#pragma once

#include <openssl/evp.h>

#include "core/node.h"
#include "protocols/atomos/wire.h"

#define ATOMOS_RSA_SIZES 2

/* The length of a modulus, by the value of the option. */
size_t pv_atomos_rsa_len(unsigned int size);

/* Nothing in these two changes once it is made. */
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

/* NULL if there is no memory. A modulus must be odd. */
struct atomos_rsa_public *pv_atomos_rsa_public_new(const uint8_t *modulus, size_t len);
void pv_atomos_rsa_public_free(struct atomos_rsa_public *key);

/* From the node's memo. NULL if there is no memory. */
const struct atomos_rsa_private *pv_atomos_rsa_private(const struct pv_node *node,
						       const struct pv_protocol *protocol,
						       unsigned int size);

/* @number^e, in place. */
PV_MUST_CHECK bool pv_atomos_rsa_recover(const struct atomos_rsa_public *key, uint8_t *number,
					 BN_CTX *ctx);

/* For one worker: a copy of the key, with blinding values of its own. NULL on failure. */
EVP_PKEY_CTX *pv_atomos_rsa_signer(const struct atomos_rsa_private *key);
void pv_atomos_rsa_signer_free(EVP_PKEY_CTX *signer);

/* @number^d. */
PV_MUST_CHECK bool pv_atomos_rsa_sign(EVP_PKEY_CTX *signer, uint8_t *out, const uint8_t *number,
				      size_t len);
