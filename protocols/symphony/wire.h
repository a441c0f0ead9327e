/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Symphony's headers. A packet carries one share of a field that is spread over its group.
 *
 *   symphony     front | stamp, in the first packet | shares of DataHash, sigma, V_1 ... V_n
 *   symphony-pr  front | former | stamp | DataHash | sigma | shares of V_1 ... V_n | tail
 */
#pragma once

#include <stdbool.h>

#include "core/header.h"

enum symphony_variant {
	SYMPHONY_PLAIN, /* §IV */
	SYMPHONY_PR,	/* with packet reaggregation, §VI-K */
};

#define SYMPHONY_MAX_GROUP 16U
#define SYMPHONY_PROOF_LEN ((size_t)PV_BLOCK_LEN) /* of sigma, and of each V_i */
#define SYMPHONY_HASH_LEN (2 * SYMPHONY_PROOF_LEN)

/* An incomplete group must show this much of V_i. */
#define SYMPHONY_MIN_PROOF_LEN 4

/*
 * If a group also shows wrong shares, this much must be right. A forger can choose 6 of 16 bytes in
 * 8008 ways, so it still passes less than one time in 2^32.
 */
#define SYMPHONY_MIN_SAVED_LEN 6

/* See label.h. */
enum symphony_label {
	SYMPHONY_LABEL_KEY = 0x40,	   /* 2 blocks */
	SYMPHONY_LABEL_FIRST_SIGMA = 0x41, /* 5 blocks */
	SYMPHONY_LABEL_PROOF = 0x42,	   /* 6 blocks */
	SYMPHONY_LABEL_STEP = 0x43,	   /* 2 blocks */
	SYMPHONY_LABEL_LAYER_KEY = 0x44,   /* 1 block */
	SYMPHONY_LABEL_BINDING = 0x45,	   /* 5 blocks */
};

struct symphony_front {
	struct pv_header common;
	uint8_t session_id[PV_BLOCK_LEN];
	pv_be32 group_tag;
	uint8_t group_size;
	uint8_t order_tag;
};

/* In symphony-pr: what every packet of a group repeats. */
struct symphony_whole {
	pv_be64 stamp;
	uint8_t data_hash[SYMPHONY_HASH_LEN];
	uint8_t sigma[SYMPHONY_PROOF_LEN];
};

struct symphony_pr_front {
	struct symphony_front front;
	uint8_t former; /* the node that formed the group */
	struct symphony_whole whole;
};

/* The packet's own fields. They lie next to the payload, and so stay put when it is regrouped. */
struct symphony_tail {
	pv_be64 stamp;
	uint8_t epsilon[PV_BLOCK_LEN];
};

_Static_assert(sizeof(struct symphony_front) == 30, "wire size");
_Static_assert(offsetof(struct symphony_pr_front, whole) == 31, "wire offset");
_Static_assert(sizeof(struct symphony_pr_front) == 87, "wire size");
_Static_assert(sizeof(struct symphony_tail) == 24, "wire size");

PV_INLINE bool symphony_size_is_valid(unsigned int size)
{
	return size - 1 < SYMPHONY_MAX_GROUP && (size & (size - 1)) == 0;
}

PV_INLINE unsigned int symphony_former(enum symphony_variant variant, const void *header)
{
	return variant == SYMPHONY_PR ? ((const struct symphony_pr_front *)header)->former : 0;
}

/* The group's stamp, in a packet that has it. */
PV_INLINE const pv_be64 *symphony_stamp(enum symphony_variant variant, const void *header)
{
	if (variant == SYMPHONY_PR)
		return &((const struct symphony_pr_front *)header)->whole.stamp;
	return (const pv_be64 *)((const struct symphony_front *)header + 1);
}

/* The length of a share of sigma or V_i. One of DataHash is twice as long. */
PV_INLINE size_t symphony_share_len(unsigned int size)
{
	return SYMPHONY_PROOF_LEN >> __builtin_ctz(size);
}

/* In plain symphony: where the shares begin. */
PV_INLINE size_t symphony_hash_offset(unsigned int order)
{
	return sizeof(struct symphony_front) + (order == 0 ? sizeof(pv_be64) : 0);
}

PV_INLINE size_t symphony_sigma_offset(size_t share_len, unsigned int order)
{
	return symphony_hash_offset(order) + 2 * share_len;
}

/* Where the share of V_@hop lies. */
PV_INLINE size_t symphony_proof_offset(enum symphony_variant variant, size_t share_len,
				       unsigned int order, size_t hop)
{
	if (variant == SYMPHONY_PR)
		return sizeof(struct symphony_pr_front) + (hop - 1) * share_len;
	return symphony_sigma_offset(share_len, order) + hop * share_len;
}

PV_INLINE size_t symphony_header_len(enum symphony_variant variant, size_t share_len,
				     unsigned int order, size_t hops)
{
	return symphony_proof_offset(variant, share_len, order, hops + 1) +
	       (variant == SYMPHONY_PR ? sizeof(struct symphony_tail) : 0);
}

/* Copies a share. Each case is one load and one store, where memcpy() would be a call. */
PV_INLINE void symphony_copy_share(void *to, const void *from, size_t len)
{
	if (len == 1)
		memcpy(to, from, 1);
	else if (len == 2)
		memcpy(to, from, 2);
	else if (len == 4)
		memcpy(to, from, 4);
	else if (len == 8)
		memcpy(to, from, 8);
	else
		memcpy(to, from, SYMPHONY_PROOF_LEN);
}

PV_INLINE void symphony_copy_hash_share(uint8_t *to, const uint8_t *from, size_t share_len)
{
	if (share_len == SYMPHONY_PROOF_LEN)
		memcpy(to, from, SYMPHONY_HASH_LEN);
	else
		symphony_copy_share(to, from, 2 * share_len);
}
