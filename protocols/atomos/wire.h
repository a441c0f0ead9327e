/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The header of both protocols. Its session fixes the lengths. All numbers are big-endian.
 *
 *   atomos      front | sum of identifiers | sigma | u
 *   atomos-sas  front | s | t | b
 */
#pragma once

#include "header.h"

/* The longest modulus. */
#define ATOMOS_MAX_LEN (3072 / 8)

/* See label.h. */
enum atomos_label {
	ATOMOS_LABEL_SAS_STEP = 0x50, /* of a hash */
};

struct atomos_front {
	struct pv_header common;
	pv_be64 stamp;
	uint8_t data_hash[PV_BLOCK_LEN];
	uint8_t session_id[PV_BLOCK_LEN];
};

/* What follows s. */
struct atomos_sas_tail {
	uint8_t t[32];
	pv_be32 b;
};

_Static_assert(sizeof(struct atomos_front) == 48, "wire size");
_Static_assert(sizeof(struct atomos_sas_tail) == 36, "wire size");
_Static_assert(PV_MAX_HOPS <= 32, "b has a bit for each node that signs");

/* What a proof vouches for: the front, without the hop index. */
PV_INLINE struct atomos_front atomos_message(const uint8_t *header)
{
	struct atomos_front message = *(const struct atomos_front *)header;

	message.common.hop = 0;
	return message;
}
