/* SPDX-License-Identifier: BSD-3-Clause */
/* Derives a node's keys from its seed, and agrees on keys between nodes, with libsodium. */
#include <stdlib.h>

#include "crypto/identity.h"

/*
 * Initializes libsodium; repeated calls are cheap. That fails only if a mutex does, and nothing is
 * safe without the library, so a failure aborts.
 */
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

/* Derives the key for @purpose from @seed with HMAC-SHA-256. */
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

bool pv_identity_agree(const struct pv_identity *own, const struct pv_public_key *other,
		       const char *purpose, struct pv_block *key)
{
	const uint8_t *mine = own->public_key.exchange, *theirs = other->exchange;
	const bool mine_first = memcmp(mine, theirs, crypto_scalarmult_BYTES) < 0;
	uint8_t secret[crypto_scalarmult_BYTES];
	crypto_hash_sha256_state state;

	if (crypto_scalarmult(secret, own->exchange, theirs) != 0)
		return false;
	crypto_hash_sha256_init(&state);
	crypto_hash_sha256_update(&state, (const uint8_t *)purpose, strlen(purpose));
	crypto_hash_sha256_update(&state, mine_first ? mine : theirs, crypto_scalarmult_BYTES);
	crypto_hash_sha256_update(&state, mine_first ? theirs : mine, crypto_scalarmult_BYTES);
	crypto_hash_sha256_update(&state, secret, sizeof(secret));
	crypto_hash_sha256_final(&state, secret);
	sodium_memzero(&state, sizeof(state));
	memcpy(key, secret, sizeof(*key));
	sodium_memzero(secret, sizeof(secret));
	return true;
}
