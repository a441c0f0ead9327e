/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * AES-128 CBC-MAC over many messages at once.
 *
 * CBC-MAC is serial within a message, so the speed comes from running a burst of messages side
 * by side, each in its own lane and under its own key. This is raw CBC-MAC with zero padding:
 * callers keep their inputs prefix-free (see core/label.h).
 *
 * A "column" is an array with one block for each message. Back ends work on whole groups of
 * lanes, so a column of n blocks needs room for n rounded up to PV_AES_LANES. The spare blocks
 * may be read and overwritten. An output column may be one of the inputs.
 */
#pragma once

#include "crypto/block.h"

/* A back end with its working memory. It belongs to one thread at a time. */
struct pv_aes;

/* Returns the name of back end @index, fastest first, or NULL past the last. */
const char *pv_aes_backend_name(unsigned int index);

/*
 * Opens the back end called @name, or the fastest that this CPU runs if @name is NULL.
 * Returns 0, -ENOENT for an unknown name, -ENOTSUP if the CPU lacks it, or -ENOMEM.
 */
PV_MUST_CHECK int pv_aes_new(const char *name, struct pv_aes **aes);

/* Wipes and frees @aes, which may be NULL. */
void pv_aes_free(struct pv_aes *aes);

/* Returns the name of the back end that @aes uses. */
const char *pv_aes_name(const struct pv_aes *aes);

/* Expands @key for pv_aes_prf(). */
void pv_aes_expand_one(struct pv_aes *aes, const struct pv_block *key, struct pv_aes_key *out);

/* Encrypts a column under one key: out[i] = AES(key, in[i]). */
void pv_aes_prf(struct pv_aes *aes, const struct pv_aes_key *key, const struct pv_block *in,
		struct pv_block *out, unsigned int n);

/* Expands @key for pv_aes_decrypt(). */
void pv_aes_expand_inverse(struct pv_aes *aes, const struct pv_block *key, struct pv_aes_key *out);

/* Decrypts a column under one key: out[i] = AES^-1(key, in[i]). */
void pv_aes_decrypt(struct pv_aes *aes, const struct pv_aes_key *key, const struct pv_block *in,
		    struct pv_block *out, unsigned int n);

/*
 * Computes @n MACs, each under its own key. @message is an array of @blocks columns:
 *
 * tags[i] = CBC-MAC(keys[i], message[0][i] || ... || message[blocks - 1][i])
 */
void pv_aes_mac(struct pv_aes *aes, const struct pv_block *keys,
		const struct pv_block *const *message, unsigned int blocks, struct pv_block *tags,
		unsigned int n);

/* Expands a column of at most PV_AES_BURST keys, for pv_aes_mac_with() and pv_aes_absorb(). */
void pv_aes_expand(struct pv_aes *aes, const struct pv_block *keys, struct pv_aes_keys *out,
		   unsigned int n);

/* Computes what pv_aes_mac() does, from expanded keys. Use it when keys serve several MACs. */
void pv_aes_mac_with(struct pv_aes *aes, const struct pv_aes_keys *keys,
		     const struct pv_block *const *message, unsigned int blocks,
		     struct pv_block *tags, unsigned int n);

/*
 * Continues the CBC-MAC in state[i] over spans[i], which may have any length and is padded with
 * zeros to whole blocks. A MAC starts from a zero state. No byte outside a span is read.
 */
void pv_aes_absorb(struct pv_aes *aes, const struct pv_aes_keys *keys, const struct pv_span *spans,
		   struct pv_block *state, unsigned int n);

/* Returns the CBC-MAC of a single message of @len bytes. It is for the slow path. */
struct pv_block pv_aes_mac_one(struct pv_aes *aes, const struct pv_block *key, const void *message,
			       size_t len);
