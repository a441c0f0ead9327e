/* SPDX-License-Identifier: BSD-3-Clause */
/* Chooses a SHA-256 back end, and has the one for any CPU. */

/* OpenSSL 3 allocates for each message that goes through EVP. The older calls never do. */
#define OPENSSL_API_COMPAT 10101

#include <errno.h>
#include <openssl/sha.h>
#include <strings.h>

#include "crypto/sha_backend.h"

static void portable_hash(const struct pv_sha_message *messages, struct pv_digest *digests,
			  uint32_t which)
{
	for (; which != 0; which &= which - 1) {
		const struct pv_sha_message *message = &messages[__builtin_ctz(which)];
		SHA256_CTX ctx;

		SHA256_Init(&ctx);
		SHA256_Update(&ctx, message->body.data, message->body.len);
		SHA256_Update(&ctx, message->suffix.data, message->suffix.len);
		SHA256_Final(digests[__builtin_ctz(which)].bytes, &ctx);
	}
}

const struct pv_sha pv_sha_portable = { .name = "portable", .hash = portable_hash };

static const struct pv_sha *const backends[] = {
#ifdef __x86_64__
	&pv_sha_ni,
	&pv_sha_avx512,
	&pv_sha_avx2,
#elif defined(__aarch64__)
	&pv_sha_armv8,
#endif
	&pv_sha_portable,
};

const char *pv_sha_backend_name(unsigned int index)
{
	return index < PV_COUNT(backends) ? backends[index]->name : NULL;
}

int pv_sha_find(const char *name, const struct pv_sha **sha)
{
	for (size_t i = 0; i < PV_COUNT(backends); i++) {
		if (name != NULL && strcasecmp(name, backends[i]->name) != 0)
			continue;
		*sha = backends[i];
		if ((*sha)->usable == NULL || (*sha)->usable())
			return 0;
		if (name != NULL)
			return -ENOTSUP;
	}
	return -ENOENT;
}

struct pv_digest pv_sha_one(struct pv_span body)
{
	struct pv_digest digest;

	portable_hash(&(struct pv_sha_message){ .body = body }, &digest, 1);
	return digest;
}
