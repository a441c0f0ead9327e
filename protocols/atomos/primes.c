/* SPDX-License-Identifier: BSD-3-Clause */
/* Derives secret primes from a node's root key, by testing candidates from a ChaCha20 stream. */
#include "protocols/atomos/primes.h"
#include "core/epoch.h"
#include "protocols/atomos/wire.h"

bool pv_atomos_derive_prime(BIGNUM *prime, const struct pv_node *node,
			    struct atomos_prime_name name, BN_CTX *ctx)
{
	const size_t len = PV_ROUND_UP(name.bits, 8) / 8;
	uint8_t key[crypto_stream_chacha20_KEYBYTES], candidate[ATOMOS_MAX_LEN];
	struct {
		struct pv_block key;
		pv_be16 bits;
	} seed = { .key = pv_epoch_key(node->aes, &node->identity.root, name.protocol, name.purpose,
				       name.epoch) };
	int found = 0;

	pv_put16(&seed.bits, name.bits);
	crypto_hash_sha256(key, (const uint8_t *)&seed, sizeof(seed.key) + sizeof(seed.bits));
	BN_set_flags(prime, BN_FLG_CONSTTIME);
	for (uint64_t count = 0; found == 0; count++) {
		pv_be64 nonce;

		pv_put64(&nonce, count);
		crypto_stream_chacha20(candidate, len, nonce.bytes, key);
		candidate[0] = (uint8_t)((candidate[0] | 0xf0) >> (8 * len - name.bits));
		candidate[len - 1] |= 1;
		if (BN_bin2bn(candidate, (int)len, prime) == NULL)
			found = -1;
		else if (BN_mod_word(prime, ATOMOS_RSA_EXPONENT) != 1)
			found = BN_check_prime(prime, ctx, NULL);
	}
	sodium_memzero(&seed, sizeof(seed));
	sodium_memzero(key, sizeof(key));
	sodium_memzero(candidate, sizeof(candidate));
	return found == 1;
}
