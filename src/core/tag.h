/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tags, for protocols in which a node's consent is tied to one. A tag is a block in its high 16
 * bits and the node's egress interface in its low 16. A prefix of tags can be delegated or revoked.
 */
#pragma once

#include <stdbool.h>

#include "crypto/aes.h"

#define PV_TAG_BITS 32U

struct pv_tag_prefix {
	uint32_t tag;
	unsigned int len;
};

/* Revokes a prefix: each generation gives it keys that are independent of its earlier ones. */
struct pv_revocation {
	struct pv_tag_prefix prefix;
	uint32_t generation;
};

/* The right to consent in a node's place, for the tags of a prefix. */
struct pv_delegation {
	struct pv_tag_prefix prefix;
	uint64_t first_epoch;
	uint32_t n_epochs;
	struct pv_block keys[]; /* of the prefix, in each epoch */
};

static inline uint32_t pv_tag_mask(unsigned int len)
{
	return (uint32_t)(UINT64_C(0xffffffff00000000) >> len);
}

static inline bool pv_tag_prefix_covers(struct pv_tag_prefix outer, struct pv_tag_prefix inner)
{
	return outer.len <= inner.len && (inner.tag & pv_tag_mask(outer.len)) == outer.tag;
}
