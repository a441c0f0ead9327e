/* SPDX-License-Identifier: BSD-3-Clause */
/* Chooses an AES back end and passes calls on to it. */
#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <strings.h>

#include "crypto/aes.h"
#include "crypto/aes_backend.h"

static const struct pv_aes_backend *const backends[] = {
#ifdef __x86_64__
	&pv_aes_vaes512,
	&pv_aes_vaes,
	&pv_aes_ni,
#elif defined(__aarch64__)
	&pv_aes_armv8,
#endif
	&pv_aes_portable,
};

const char *pv_aes_backend_name(unsigned int index)
{
	return index < PV_COUNT(backends) ? backends[index]->name : NULL;
}

/* Allocates the working memory of @backend. Returns 0 or -ENOMEM. */
static int open_backend(const struct pv_aes_backend *backend, struct pv_aes **out)
{
	struct pv_aes *aes = aligned_alloc(alignof(struct pv_aes), sizeof(*aes));

	if (aes == NULL)
		return -ENOMEM;
	*aes = (struct pv_aes){ .backend = backend };
	if (backend->open != NULL && backend->open(aes) < 0) {
		pv_aes_free(aes);
		return -ENOMEM;
	}
	*out = aes;
	return 0;
}

int pv_aes_new(const char *name, struct pv_aes **aes)
{
	for (size_t i = 0; i < PV_COUNT(backends); i++) {
		const struct pv_aes_backend *backend = backends[i];

		if (name != NULL && strcasecmp(name, backend->name) != 0)
			continue;
		if (backend->usable == NULL || backend->usable())
			return open_backend(backend, aes);
		if (name != NULL)
			return -ENOTSUP;
	}
	return -ENOENT;
}

void pv_aes_free(struct pv_aes *aes)
{
	if (aes == NULL)
		return;
	if (aes->backend->close != NULL)
		aes->backend->close(aes);
	sodium_memzero(aes, sizeof(*aes));
	free(aes);
}

const char *pv_aes_name(const struct pv_aes *aes)
{
	return aes->backend->name;
}

void pv_aes_prf(struct pv_aes *aes, const struct pv_aes_key *key, const struct pv_block *in,
		struct pv_block *out, unsigned int n)
{
	aes->backend->prf(aes, key, in, out, n);
}

void pv_aes_decrypt(struct pv_aes *aes, const struct pv_aes_key *key, const struct pv_block *in,
		    struct pv_block *out, unsigned int n)
{
	aes->backend->decrypt(aes, key, in, out, n);
}

void pv_aes_mac(struct pv_aes *aes, const struct pv_block *keys,
		const struct pv_block *const *message, unsigned int blocks, struct pv_block *tags,
		unsigned int n)
{
	aes->backend->mac(aes, keys, message, blocks, tags, n);
}

void pv_aes_expand(struct pv_aes *aes, const struct pv_block *keys, struct pv_aes_keys *out,
		   unsigned int n)
{
	aes->backend->expand(keys, out, n);
}

void pv_aes_mac_with(struct pv_aes *aes, const struct pv_aes_keys *keys,
		     const struct pv_block *const *message, unsigned int blocks,
		     struct pv_block *tags, unsigned int n)
{
	aes->backend->mac_with(aes, keys, message, blocks, tags, n);
}

void pv_aes_absorb(struct pv_aes *aes, const struct pv_aes_keys *keys, const struct pv_span *spans,
		   struct pv_block *state, unsigned int n)
{
	aes->backend->absorb(aes, keys, spans, state, n);
}

void pv_aes_expand_one(struct pv_aes *aes, const struct pv_block *key, struct pv_aes_key *out)
{
	struct pv_block column[PV_AES_LANES] = { *key };

	pv_aes_expand(aes, column, &aes->schedules, 1);
	for (unsigned int r = 0; r <= PV_AES_ROUNDS; r++)
		out->round[r] = aes->schedules.round[r][0];
	sodium_memzero(column, sizeof(column));
}

void pv_aes_expand_inverse(struct pv_aes *aes, const struct pv_block *key, struct pv_aes_key *out)
{
	pv_aes_expand_one(aes, key, out);
	if (aes->backend->invert != NULL)
		aes->backend->invert(out);
}

struct pv_block pv_aes_mac_one(struct pv_aes *aes, const struct pv_block *key, const void *message,
			       size_t len)
{
	struct pv_block column[PV_AES_LANES] = { { { 0 } } };
	const uint8_t *bytes = message;
	struct pv_aes_key expanded;
	struct pv_block tag;

	pv_aes_expand_one(aes, key, &expanded);
	for (size_t at = 0; at < len; at += PV_BLOCK_LEN) {
		for (size_t i = 0; i < PV_MIN(len - at, PV_BLOCK_LEN); i++)
			column[0].bytes[i] ^= bytes[at + i];
		pv_aes_prf(aes, &expanded, column, column, 1);
	}
	tag = column[0];
	sodium_memzero(column, sizeof(column));
	sodium_memzero(&expanded, sizeof(expanded));
	return tag;
}
