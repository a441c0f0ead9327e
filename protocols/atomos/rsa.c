/* SPDX-License-Identifier: BSD-3-Clause */
/* Derives a node's RSA keys from its root key, and applies RSA without padding through OpenSSL. */
#include <openssl/core_names.h>
#include <openssl/param_build.h>
#include <openssl/rsa.h>
#include <stdlib.h>

#include "protocols/atomos/primes.h"
#include "protocols/atomos/rsa.h"

size_t pv_atomos_rsa_len(unsigned int size)
{
	static const size_t bits[ATOMOS_RSA_SIZES] = { 2048, 3072 };

	return bits[size] / 8;
}

void pv_atomos_rsa_public_free(struct atomos_rsa_public *key)
{
	if (key == NULL)
		return;
	BN_free(key->modulus);
	BN_MONT_CTX_free(key->mont);
	free(key);
}

struct atomos_rsa_public *pv_atomos_rsa_public_new(const uint8_t *modulus, size_t len)
{
	struct atomos_rsa_public *key = calloc(1, sizeof(*key));
	BN_CTX *ctx;

	if (key == NULL)
		return NULL;
	memcpy(key->bytes, modulus, len);
	key->len = (int)len;
	key->modulus = BN_bin2bn(modulus, key->len, NULL);
	key->mont = BN_MONT_CTX_new();
	ctx = BN_CTX_new();
	if (key->modulus == NULL || key->mont == NULL || ctx == NULL ||
	    !BN_MONT_CTX_set(key->mont, key->modulus, ctx)) {
		pv_atomos_rsa_public_free(key);
		key = NULL;
	}
	BN_CTX_free(ctx);
	return key;
}

/* The numbers of a private key, as in RFC 8017, §3.2. */
enum {
	N,
	E,
	D,
	P,
	Q,
	DP,
	DQ,
	Q_INVERSE,
	NUMBERS
};

/* Computes the other numbers of a private key from x[P] and x[Q]. Returns false on failure. */
static bool complete_key(BIGNUM *const *x, BN_CTX *ctx)
{
	return BN_set_word(x[E], ATOMOS_RSA_EXPONENT) && BN_sub(x[DP], x[P], BN_value_one()) &&
	       BN_sub(x[DQ], x[Q], BN_value_one()) && BN_mul(x[Q_INVERSE], x[DP], x[DQ], ctx) &&
	       BN_mod_inverse(x[D], x[E], x[Q_INVERSE], ctx) != NULL &&
	       BN_copy(x[N], x[DP]) != NULL && BN_mod(x[DP], x[D], x[N], ctx) &&
	       BN_copy(x[N], x[DQ]) != NULL && BN_mod(x[DQ], x[D], x[N], ctx) &&
	       BN_mod_inverse(x[Q_INVERSE], x[Q], x[P], ctx) != NULL &&
	       BN_mul(x[N], x[P], x[Q], ctx);
}

/* Returns an OpenSSL key made from the @numbers, or NULL. */
static EVP_PKEY *import_key(BIGNUM *const *numbers)
{
	static const char *const names[NUMBERS] = {
		[N] = OSSL_PKEY_PARAM_RSA_N,
		[E] = OSSL_PKEY_PARAM_RSA_E,
		[D] = OSSL_PKEY_PARAM_RSA_D,
		[P] = OSSL_PKEY_PARAM_RSA_FACTOR1,
		[Q] = OSSL_PKEY_PARAM_RSA_FACTOR2,
		[DP] = OSSL_PKEY_PARAM_RSA_EXPONENT1,
		[DQ] = OSSL_PKEY_PARAM_RSA_EXPONENT2,
		[Q_INVERSE] = OSSL_PKEY_PARAM_RSA_COEFFICIENT1,
	};
	EVP_PKEY_CTX *importer = EVP_PKEY_CTX_new_from_name(NULL, "RSA", NULL);
	OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
	bool ok = importer != NULL && builder != NULL;
	OSSL_PARAM *params;
	EVP_PKEY *key = NULL;

	for (size_t i = 0; ok && i < NUMBERS; i++)
		ok = OSSL_PARAM_BLD_push_BN(builder, names[i], numbers[i]);
	params = ok ? OSSL_PARAM_BLD_to_param(builder) : NULL;
	if (params != NULL && EVP_PKEY_fromdata_init(importer) > 0)
		EVP_PKEY_fromdata(importer, &key, EVP_PKEY_KEYPAIR, params);
	OSSL_PARAM_free(params);
	OSSL_PARAM_BLD_free(builder);
	EVP_PKEY_CTX_free(importer);
	return key;
}

/* Frees a struct atomos_rsa_private and its OpenSSL key, for the key cache. */
static void free_private(void *cached)
{
	EVP_PKEY_free(((struct atomos_rsa_private *)cached)->key);
	free(cached);
}

/*
 * Derives a private key for the key cache, or returns NULL. @name is two bytes: the protocol's id
 * and the size. It has no epoch, since the key is the same in all of them.
 */
static void *make_private(const struct pv_node *node, const void *name, size_t name_len)
{
	const uint8_t protocol = ((const uint8_t *)name)[0], size = ((const uint8_t *)name)[1];
	const size_t len = pv_atomos_rsa_len(size);
	struct atomos_rsa_private *key = calloc(1, sizeof(*key));
	BN_CTX *ctx = BN_CTX_secure_new(); /* so that the builder wipes its copies too */
	BIGNUM *numbers[NUMBERS];
	bool ok = key != NULL && ctx != NULL;

	(void)name_len;
	if (ctx != NULL)
		BN_CTX_start(ctx);
	for (size_t i = 0; ok && i < NUMBERS; i++) {
		numbers[i] = BN_CTX_get(ctx);
		ok = numbers[i] != NULL;
		if (ok)
			BN_set_flags(numbers[i], BN_FLG_CONSTTIME);
	}
	for (uint8_t which = 0; ok && which < 2; which++)
		ok = pv_atomos_derive_prime(
			numbers[P + which], node,
			(struct atomos_prime_name){ 0, (uint16_t)(8 * len / 2), protocol, which },
			ctx);
	if (ok && complete_key(numbers, ctx) &&
	    BN_bn2binpad(numbers[N], key->modulus, (int)len) > 0)
		key->key = import_key(numbers);
	if (ctx != NULL)
		BN_CTX_end(ctx);
	BN_CTX_free(ctx);
	if (key != NULL && key->key != NULL)
		return key;
	free(key);
	return NULL;
}

const struct atomos_rsa_private *pv_atomos_rsa_private(const struct pv_node *node,
						       const struct pv_protocol *protocol,
						       unsigned int size)
{
	static const struct pv_key_cache_kind private_keys = { .make = make_private,
							       .free = free_private };
	const uint8_t name[] = { protocol->id, (uint8_t)size };

	return pv_key_cache_get(node->key_cache, node, &private_keys, name, sizeof(name));
}

bool pv_atomos_rsa_recover(const struct atomos_rsa_public *key, uint8_t *number, BN_CTX *ctx)
{
	BIGNUM *in, *out;
	bool ok;

	BN_CTX_start(ctx);
	in = BN_CTX_get(ctx);
	out = BN_CTX_get(ctx);
	ok = out != NULL && BN_bin2bn(number, key->len, in) != NULL &&
	     BN_to_montgomery(out, in, key->mont, ctx);
	/* The exponent is 2^16 + 1. The last product also leaves Montgomery form. */
	for (unsigned int power = 1; ok && power < ATOMOS_RSA_EXPONENT - 1; power *= 2)
		ok = BN_mod_mul_montgomery(out, out, out, key->mont, ctx);
	ok = ok && BN_mod_mul_montgomery(out, out, in, key->mont, ctx) &&
	     BN_bn2binpad(out, number, key->len) > 0;
	BN_CTX_end(ctx);
	return ok;
}

EVP_PKEY_CTX *pv_atomos_rsa_signer(const struct atomos_rsa_private *key)
{
	EVP_PKEY *copy = EVP_PKEY_dup(key->key);
	EVP_PKEY_CTX *signer = copy != NULL ? EVP_PKEY_CTX_new_from_pkey(NULL, copy, NULL) : NULL;

	if (signer != NULL && EVP_PKEY_sign_init(signer) > 0 &&
	    EVP_PKEY_CTX_set_rsa_padding(signer, RSA_NO_PADDING) > 0)
		return signer;
	EVP_PKEY_CTX_free(signer);
	EVP_PKEY_free(copy);
	return NULL;
}

/* Frees the context before its copy of the key, since OpenSSL requires the key to outlive it. */
void pv_atomos_rsa_signer_free(EVP_PKEY_CTX *signer)
{
	EVP_PKEY *copy = signer != NULL ? EVP_PKEY_CTX_get0_pkey(signer) : NULL;

	EVP_PKEY_CTX_free(signer);
	EVP_PKEY_free(copy);
}

bool pv_atomos_rsa_sign(EVP_PKEY_CTX *signer, uint8_t *out, const uint8_t *number, size_t len)
{
	size_t out_len = len;

	return EVP_PKEY_sign(signer, out, &out_len, number, len) > 0;
}
