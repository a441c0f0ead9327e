/* SPDX-License-Identifier: BSD-3-Clause */
/* The OpenSSL baseline, which processes one message at a time. */

/* OpenSSL's older SHA-256 calls save the allocation that EVP makes for each message. */
#define OPENSSL_API_COMPAT 10101

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <string.h>

#include "apps/trafficgen/bench/library.h"

/*
 * Sets *@state to an AES-128-CBC context, so that each message only has to set its key. Returns 0
 * or -EIO.
 */
static int open_cipher(void **state, struct pv_error *error)
{
	*state = EVP_CIPHER_CTX_new();
	if (*state == NULL || EVP_EncryptInit_ex2(*state, EVP_aes_128_cbc(), NULL, NULL, NULL) != 1)
		return pv_fail(error, EIO,
			       "OpenSSL offers no AES-128-CBC; check its configuration");
	return 0;
}

static void close_cipher(void *state)
{
	EVP_CIPHER_CTX_free(state);
}

/*
 * Computes each message's CBC-MAC into work->tags, as the last block of a CBC encryption. That is
 * less work than CMAC, which derives subkeys.
 */
static void mac(void *state, struct bench_work *work)
{
	static const uint8_t zeros[PV_BLOCK_LEN];
	const size_t padded_len = PV_ROUND_UP(work->len, PV_BLOCK_LEN);
	uint8_t out[UINT16_MAX + PV_BLOCK_LEN];

	for (size_t i = 0; i < PV_BURST; i++) {
		int len = 0;

		if (EVP_EncryptInit_ex2(state, NULL, work->keys[i].bytes, zeros, NULL) != 1 ||
		    EVP_EncryptUpdate(state, out, &len, work->messages[i], (int)work->len) != 1)
			return;
		if (padded_len != work->len &&
		    EVP_EncryptUpdate(state, out + len, &len, zeros,
				      (int)(padded_len - work->len)) != 1)
			return;
		memcpy(&work->tags[i], out + padded_len - PV_BLOCK_LEN, PV_BLOCK_LEN);
	}
}

/* Computes the SHA-256 of each message into work->digests. */
static void hash(void *state, struct bench_work *work)
{
	(void)state;
	for (size_t i = 0; i < PV_BURST; i++) {
		SHA256_CTX context;

		SHA256_Init(&context);
		SHA256_Update(&context, work->messages[i], work->len);
		SHA256_Final(work->digests[i].bytes, &context);
	}
}

const struct bench_library bench_openssl = {
	.name = "openssl",
	.open = open_cipher,
	.close = close_cipher,
	.run = { [BENCH_MAC_SHORT] = mac, [BENCH_MAC] = mac, [BENCH_HASH] = hash },
};
