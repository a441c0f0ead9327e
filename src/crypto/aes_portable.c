/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The AES back end for any CPU: one message at a time through OpenSSL. Its "expanded" key is the
 * key itself, in round[0].
 */
#include <errno.h>
#include <openssl/evp.h>
#include <stdlib.h>

#include "crypto/aes_backend.h"

#define CHUNK_LEN ((size_t)512)

struct contexts {
	EVP_CIPHER_CTX *ecb;
	EVP_CIPHER_CTX *cbc;
};

/*
 * Aborts unless an OpenSSL call has succeeded. Rekeying and encrypting whole blocks cannot fail on
 * a context that is set up, whatever the packet. If OpenSSL fails all the same, carrying on would
 * compare proofs with stale tags.
 */
static void must(int ok)
{
	if (ok != 1)
		abort();
}

/*
 * Creates OpenSSL's ECB and CBC contexts in aes->library. Returns 0 or -ENOMEM; portable_close()
 * cleans up in either case.
 */
static int portable_open(struct pv_aes *aes)
{
	struct contexts *ctx = calloc(1, sizeof(*ctx));

	aes->library = ctx;
	if (ctx == NULL)
		return -ENOMEM;
	ctx->ecb = EVP_CIPHER_CTX_new();
	ctx->cbc = EVP_CIPHER_CTX_new();
	if (ctx->ecb == NULL || ctx->cbc == NULL ||
	    EVP_EncryptInit_ex2(ctx->ecb, EVP_aes_128_ecb(), NULL, NULL, NULL) != 1 ||
	    EVP_EncryptInit_ex2(ctx->cbc, EVP_aes_128_cbc(), NULL, NULL, NULL) != 1 ||
	    EVP_CIPHER_CTX_set_padding(ctx->ecb, 0) != 1)
		return -ENOMEM;
	return 0;
}

/* Frees the contexts that portable_open() has made, if any. */
static void portable_close(struct pv_aes *aes)
{
	struct contexts *ctx = aes->library;

	if (ctx == NULL)
		return;
	EVP_CIPHER_CTX_free(ctx->ecb);
	EVP_CIPHER_CTX_free(ctx->cbc);
	free(ctx);
}

/* Encrypts or decrypts @len bytes of whole blocks, as @ctx is set up to. Aborts on failure. */
static void run_blocks(EVP_CIPHER_CTX *ctx, void *out, const void *in, size_t len)
{
	int written;

	must(EVP_CipherUpdate(ctx, out, &written, in, (int)len));
}

/* Implements pv_aes_prf(): encrypts @n blocks in ECB mode under one key. */
static void portable_prf(struct pv_aes *aes, const struct pv_aes_key *key,
			 const struct pv_block *in, struct pv_block *out, unsigned int n)
{
	struct contexts *ctx = aes->library;

	must(EVP_EncryptInit_ex2(ctx->ecb, NULL, key->round[0].bytes, NULL, NULL));
	run_blocks(ctx->ecb, out, in, n * sizeof(*in));
}

/* Implements pv_aes_decrypt(): decrypts @n blocks in ECB mode under one key. */
static void portable_decrypt(struct pv_aes *aes, const struct pv_aes_key *key,
			     const struct pv_block *in, struct pv_block *out, unsigned int n)
{
	struct contexts *ctx = aes->library;

	must(EVP_DecryptInit_ex2(ctx->ecb, NULL, key->round[0].bytes, NULL, NULL));
	must(EVP_CIPHER_CTX_set_padding(ctx->ecb, 0)); /* or the last block is held back */
	run_blocks(ctx->ecb, out, in, n * sizeof(*in));
}

/* Implements pv_aes_mac(): computes @n CBC-MACs in turn, each under its own key. */
static void portable_mac(struct pv_aes *aes, const struct pv_block *keys,
			 const struct pv_block *const *message, unsigned int blocks,
			 struct pv_block *tags, unsigned int n)
{
	static const struct pv_block zero;
	struct contexts *ctx = aes->library;
	struct pv_block state = zero;

	for (unsigned int i = 0; i < n; i++) {
		must(EVP_EncryptInit_ex2(ctx->cbc, NULL, keys[i].bytes, zero.bytes, NULL));
		for (unsigned int b = 0; b < blocks; b++)
			run_blocks(ctx->cbc, &state, &message[b][i], PV_BLOCK_LEN);
		tags[i] = state;
	}
	OPENSSL_cleanse(&state, sizeof(state));
}

/* Implements pv_aes_expand(). It only copies the keys to round[0]; OpenSSL expands them on use. */
static void portable_expand(const struct pv_block *keys, struct pv_aes_keys *out, unsigned int n)
{
	memcpy(out->round[0], keys, n * sizeof(*keys));
}

/* Implements pv_aes_mac_with(), as portable_mac() on the plain keys in round[0]. */
static void portable_mac_with(struct pv_aes *aes, const struct pv_aes_keys *keys,
			      const struct pv_block *const *message, unsigned int blocks,
			      struct pv_block *tags, unsigned int n)
{
	portable_mac(aes, keys->round[0], message, blocks, tags, n);
}

/* Implements pv_aes_absorb(): continues each CBC-MAC, with state[i] as OpenSSL's IV. */
static void portable_absorb(struct pv_aes *aes, const struct pv_aes_keys *keys,
			    const struct pv_span *spans, struct pv_block *state, unsigned int n)
{
	struct contexts *ctx = aes->library;
	uint8_t chunk[CHUNK_LEN];

	for (unsigned int i = 0; i < n; i++) {
		must(EVP_EncryptInit_ex2(ctx->cbc, NULL, keys->round[0][i].bytes, state[i].bytes,
					 NULL));
		for (size_t at = 0; at < spans[i].len; at += CHUNK_LEN) {
			size_t len = PV_MIN(spans[i].len - at, CHUNK_LEN);
			size_t padded_len = PV_ROUND_UP(len, PV_BLOCK_LEN);

			memcpy(chunk, spans[i].data + at, len);
			memset(chunk + len, 0, padded_len - len);
			run_blocks(ctx->cbc, chunk, chunk, padded_len);
			memcpy(&state[i], chunk + padded_len - PV_BLOCK_LEN, PV_BLOCK_LEN);
		}
	}
	OPENSSL_cleanse(chunk, sizeof(chunk));
}

const struct pv_aes_backend pv_aes_portable = {
	.name = "portable",
	.open = portable_open,
	.close = portable_close,
	.prf = portable_prf,
	.decrypt = portable_decrypt,
	.mac = portable_mac,
	.expand = portable_expand,
	.mac_with = portable_mac_with,
	.absorb = portable_absorb,
};
