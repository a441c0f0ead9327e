/* SPDX-License-Identifier: BSD-3-Clause */
/* Seeds and refills the random generator of packet code. */
#include <string.h>

#include "crypto/identity.h"
#include "crypto/rng.h"

void pv_rng_seed(struct pv_rng *rng)
{
	pv_random(rng->stream.key, sizeof(rng->stream.key));
	rng->left = 0;
}

void pv_rng_refill(struct pv_rng *rng)
{
	static const uint8_t nonce[crypto_stream_chacha20_NONCEBYTES]; /* each key is used once */
	uint8_t key[crypto_stream_chacha20_KEYBYTES];

	memcpy(key, rng->stream.key, sizeof(key));
	crypto_stream_chacha20((uint8_t *)&rng->stream, sizeof(rng->stream), nonce, key);
	sodium_memzero(key, sizeof(key));
	rng->left = PV_COUNT(rng->stream.words);
}
