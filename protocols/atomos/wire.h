/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The header of both Atomos protocols: a fixed front, and then the proof. The session's key size
 * fixes the proof's length. All numbers are big-endian.
 *
 *   atomos      front | sum of identifiers | sigma | u
 *   atomos-sas  front | s | t | b
 *
 * With "binding: full", the front of atomos-sas ends with the rest of the payload's hash.
 */
#pragma once

#include "core/header.h"

/* The length in bytes of the longest modulus. */
#define ATOMOS_MAX_LEN (3072 / 8)

/* The first byte of each hash input; core/label.h explains why. */
enum atomos_label {
	ATOMOS_LABEL_SAS_STEP = 0x50, /* a signer's hash into t */
};

struct atomos_front {
	struct pv_header common;
	pv_be64 stamp;
	uint8_t data_hash[PV_BLOCK_LEN];
	uint8_t session_id[PV_BLOCK_LEN];
	uint8_t data_hash_tail[PV_BLOCK_LEN]; /* only with PV_FLAG_FULL_BINDING */
};

/* The fields that follow s in a proof of atomos-sas. */
struct atomos_sas_tail {
	uint8_t t[32];
	pv_be32 b;
};

_Static_assert(sizeof(struct atomos_front) == 64, "wire size");
_Static_assert(sizeof(struct atomos_sas_tail) == 36, "wire size");
_Static_assert(PV_MAX_HOPS <= 32, "b has a bit for each node that signs");

/* Returns the length of the front, and so the offset of the proof, for a header with @flags. */
PV_INLINE size_t atomos_front_len(unsigned int flags)
{
	return flags & PV_FLAG_FULL_BINDING ? sizeof(struct atomos_front)
					    : offsetof(struct atomos_front, data_hash_tail);
}

/* Returns the offset of the proof in @header, which depends on the header's flags. */
PV_INLINE size_t atomos_proof_offset(const uint8_t *header)
{
	return atomos_front_len(((const struct pv_header *)header)->flags);
}

/* Copies what a proof vouches for, the front with a zero hop index, and returns its length. */
PV_INLINE size_t atomos_message(uint8_t out[sizeof(struct atomos_front)], const uint8_t *header)
{
	const size_t len = atomos_proof_offset(header);

	memcpy(out, header, len);
	out[offsetof(struct pv_header, hop)] = 0;
	return len;
}
