/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>
#include <string.h>

#include "identity.h"

/* Repeated calls are cheap. It fails only if a mutex does, and nothing is safe without it. */
static void need_sodium(void)
{
	if (sodium_init() < 0)
		abort();
}

void pv_random(void *out, size_t len)
{
	need_sodium();
	randombytes_buf(out, len);
}

static void derive(uint8_t out[crypto_auth_hmacsha256_BYTES], const uint8_t *seed,
		   const char *purpose)
{
	crypto_auth_hmacsha256(out, (const uint8_t *)purpose, strlen(purpose), seed);
}

void pv_identity_derive(struct pv_identity *identity, const uint8_t seed[PV_SEED_LEN])
{
	uint8_t key[crypto_auth_hmacsha256_BYTES];

	need_sodium();
	derive(key, seed, "pathval 1 root");
	memcpy(&identity->root, key, sizeof(identity->root));
	derive(key, seed, "pathval 1 sign");
	crypto_sign_seed_keypair(identity->public_key.sign, identity->sign, key);
	derive(identity->exchange, seed, "pathval 1 exchange");
	crypto_scalarmult_base(identity->public_key.exchange, identity->exchange);
	sodium_memzero(key, sizeof(key));
}

void pv_identity_generate(struct pv_identity *identity)
{
	uint8_t seed[PV_SEED_LEN];

	pv_random(seed, sizeof(seed));
	pv_identity_derive(identity, seed);
	sodium_memzero(seed, sizeof(seed));
}
