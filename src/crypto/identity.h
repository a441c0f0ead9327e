/* SPDX-License-Identifier: BSD-3-Clause */
/* A node's long-lived keys. All of them derive from one seed, which is what a key file holds. */
#pragma once

#include <sodium.h>
#include <stdbool.h>

#include "crypto/aes.h"

#define PV_SEED_LEN 32

struct pv_public_key {
	uint8_t sign[crypto_sign_PUBLICKEYBYTES];  /* Ed25519 */
	uint8_t exchange[crypto_scalarmult_BYTES]; /* X25519 */
};

struct pv_identity {
	struct pv_block root; /* the parent of every epoch key */
	uint8_t sign[crypto_sign_SECRETKEYBYTES];
	uint8_t exchange[crypto_scalarmult_SCALARBYTES];
	struct pv_public_key public_key;
};

/* Fills @out from the system's random generator. */
void pv_random(void *out, size_t len);

/* Derives all keys of @identity from @seed. The caller wipes both after use. */
void pv_identity_derive(struct pv_identity *identity, const uint8_t seed[PV_SEED_LEN]);

/* Derives @identity from a random seed, which is not kept. */
void pv_identity_generate(struct pv_identity *identity);

/*
 * Computes the @key that two nodes share for @purpose without exchanging a message: the first half
 * of SHA-256(purpose || the lower X25519 public key || the higher || their X25519 secret). Returns
 * false if @other is not a valid point.
 */
PV_MUST_CHECK bool pv_identity_agree(const struct pv_identity *own,
				     const struct pv_public_key *other, const char *purpose,
				     struct pv_block *key);
