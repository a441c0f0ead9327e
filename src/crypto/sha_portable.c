/* SPDX-License-Identifier: BSD-3-Clause */
/* The SHA-256 back end for any CPU: one message at a time through OpenSSL. */

/* OpenSSL 3 allocates for each message that goes through EVP. The older calls never do. */
#define OPENSSL_API_COMPAT 10101

#include <openssl/sha.h>

#include "crypto/sha_backend.h"

/* Implements the hash operation of struct pv_sha: hashes each message in @which in turn. */
static void hash(const struct pv_sha_message *messages, struct pv_digest *digests, uint32_t which)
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

const struct pv_sha pv_sha_portable = { .name = "portable", .hash = hash };

struct pv_digest pv_sha_one(struct pv_span body)
{
	struct pv_digest digest;

	hash(&(struct pv_sha_message){ .body = body }, &digest, 1);
	return digest;
}
