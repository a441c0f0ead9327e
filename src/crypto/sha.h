/* SPDX-License-Identifier: BSD-3-Clause */
/* SHA-256 over many messages at once. */
#pragma once

#include <stdbool.h>

#include "crypto/aes.h"

#define PV_SHA_SUFFIX_MAX 48

struct pv_digest {
	uint8_t bytes[32];
};

/* A message in two parts: the body, followed by the suffix. No byte outside them is read. */
struct pv_sha_message {
	struct pv_span body;
	struct pv_span suffix; /* at most PV_SHA_SUFFIX_MAX bytes */
};

/* A back end. It has no state, so any thread may use it. */
struct pv_sha {
	const char *name;
	bool (*usable)(void);	 /* NULL if every CPU runs it */
	bool (*preferred)(void); /* NULL if it beats the later back ends wherever it runs */
	/* Hashes messages[i] into digests[i] for each bit i that is set in @which. */
	void (*hash)(const struct pv_sha_message *messages, struct pv_digest *digests,
		     uint32_t which);
};

/* Returns the name of back end @index, fastest first, or NULL past the last. */
const char *pv_sha_backend_name(unsigned int index);

/*
 * Finds the back end called @name, or the fastest that this CPU runs if @name is NULL. Returns 0,
 * -ENOENT for an unknown name, or -ENOTSUP if the CPU lacks it. There is nothing to free.
 */
PV_MUST_CHECK int pv_sha_find(const char *name, const struct pv_sha **sha);

/* Returns the hash of a single message. It is for the slow path. */
struct pv_digest pv_sha_one(struct pv_span body);

extern const struct pv_sha pv_sha_mixed;
extern const struct pv_sha pv_sha_ni;
extern const struct pv_sha pv_sha_avx512;
extern const struct pv_sha pv_sha_avx2;
extern const struct pv_sha pv_sha_armv8;
extern const struct pv_sha pv_sha_portable;
