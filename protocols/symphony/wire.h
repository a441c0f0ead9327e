/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Symphony's headers. The packets of a group share one DataHash of their payloads, one chained MAC
 * sigma that each node updates, and one proof V_i for each node. Such a field is spread over the
 * group, and each packet carries the share that its OrderTag selects.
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

/* An incomplete group must carry at least this many bytes of V_i. */
#define SYMPHONY_MIN_PROOF_LEN 4

/*
 * If a group also has wrong shares, at least this many bytes must be right. A forger can choose 6
 * of 16 bytes in 8008 ways, and so still passes less than one time in 2^32.
 */
#define SYMPHONY_MIN_SAVED_LEN 6

/* The first byte of each MAC input; core/label.h explains why. */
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

/* The fields that every packet of a group repeats in full, in symphony-pr. */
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

/*
 * One packet's own fields in symphony-pr. They lie next to the payload, so regrouping keeps them.
 */
struct symphony_tail {
	pv_be64 stamp;
	uint8_t epsilon[PV_BLOCK_LEN];
};

_Static_assert(sizeof(struct symphony_front) == 30, "wire size");
_Static_assert(offsetof(struct symphony_pr_front, whole) == 31, "wire offset");
_Static_assert(sizeof(struct symphony_pr_front) == 87, "wire size");
_Static_assert(sizeof(struct symphony_tail) == 24, "wire size");

/* Returns whether @size is a power of two, up to SYMPHONY_MAX_GROUP. */
PV_INLINE bool symphony_size_is_valid(unsigned int size)
{
	return size - 1 < SYMPHONY_MAX_GROUP && (size & (size - 1)) == 0;
}

/* Returns the hop of the node that formed a packet's group, which is 0 for the sender. */
PV_INLINE unsigned int symphony_former(enum symphony_variant variant, const void *header)
{
	return variant == SYMPHONY_PR ? ((const struct symphony_pr_front *)header)->former : 0;
}

/* Returns the group's stamp. In plain symphony, only the first packet of a group has it. */
PV_INLINE const pv_be64 *symphony_stamp(enum symphony_variant variant, const void *header)
{
	if (variant == SYMPHONY_PR)
		return &((const struct symphony_pr_front *)header)->whole.stamp;
	return (const pv_be64 *)((const struct symphony_front *)header + 1);
}

/* Returns the length of a share of sigma or V_i. A share of DataHash is twice as long. */
PV_INLINE size_t symphony_share_len(unsigned int size)
{
	return SYMPHONY_PROOF_LEN >> __builtin_ctz(size);
}

/* Returns the offset of the share of DataHash, the first of the shares in plain symphony. */
PV_INLINE size_t symphony_hash_offset(unsigned int order)
{
	return sizeof(struct symphony_front) + (order == 0 ? sizeof(pv_be64) : 0);
}

/* Returns the offset of sigma's share in plain symphony, in the packet with OrderTag @order. */
PV_INLINE size_t symphony_sigma_offset(size_t share_len, unsigned int order)
{
	return symphony_hash_offset(order) + 2 * share_len;
}

/* Returns the offset of the share of V_@hop, in the packet with the OrderTag @order. */
PV_INLINE size_t symphony_proof_offset(enum symphony_variant variant, size_t share_len,
				       unsigned int order, size_t hop)
{
	if (variant == SYMPHONY_PR)
		return sizeof(struct symphony_pr_front) + (hop - 1) * share_len;
	return symphony_sigma_offset(share_len, order) + hop * share_len;
}

/* Returns the length of the whole header of the packet with the OrderTag @order. */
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

/* Copies a share of DataHash, which has 2 * @share_len bytes. */
PV_INLINE void symphony_copy_hash_share(uint8_t *to, const uint8_t *from, size_t share_len)
{
	if (share_len == SYMPHONY_PROOF_LEN)
		memcpy(to, from, SYMPHONY_HASH_LEN);
	else
		symphony_copy_share(to, from, 2 * share_len);
}
