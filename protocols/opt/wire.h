/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * OPT's header, and the inputs of its MACs.
 *
 *   common header | stamp | DataHash | SessionID | PVFs | egress and tag of each router | last tag
 *
 * With "binding: full", opt-ext has the rest of the payload's hash and the receiver's id after the
 * PVFs.
 *
 * The path verification field (PVF) is a MAC chain that each router advances. A "tag" is the MAC
 * that the sender writes for one node: an origin verification field (OV), or an origin and path
 * verification field (OPV), which also covers the PVF. A "lead" is the first block of a MAC's
 * input.
 *
 * The functions take the variant as an argument, and fold to constants if it is a constant.
 */
#pragma once

#include <stdbool.h>

#include "core/header.h"

enum opt_variant {
	OPT_FULL,   /* §5.3 */
	OPT_EXT,    /* §5.3.1 */
	OPT_ORIGIN, /* §5.1 */
	OPT_TRACE,  /* §5.2 */
	OPT_RETRO,  /* §5.2.1 */
	/* Not a protocol of its own, but the header layout of OPT_EXT with "binding: full". */
	OPT_EXT_FULL,
};

#define OPT_FIELD_LEN ((size_t)PV_BLOCK_LEN)
#define OPT_MIN_OV_LEN 2

/* The first byte of each MAC input; core/label.h explains why. */
enum opt_label {
	OPT_LABEL_KEY = 0x20,	     /* 2 blocks */
	OPT_LABEL_OPV = 0x21,	     /* 4 blocks */
	OPT_LABEL_OV = 0x22,	     /* 3 blocks */
	OPT_LABEL_FIRST_PVF = 0x23,  /* 3 blocks */
	OPT_LABEL_STEP = 0x24,	     /* 2 blocks */
	OPT_LABEL_TRACE_STEP = 0x25, /* 3 blocks */
	OPT_LABEL_FULL_OPV = 0x26,   /* 5 blocks */
	OPT_LABEL_FULL_STEP = 0x27,  /* 5 blocks */
	OPT_LABEL_FULL_KEY = 0x28,   /* 2 blocks */
	OPT_LABEL_END_KEY = 0x29,    /* 2 blocks */
};

/* The fixed start of the header. opt_front_len() says how much of it a variant has. */
struct opt_front {
	struct pv_header common;
	pv_be64 stamp;
	uint8_t data_hash[OPT_FIELD_LEN];
	uint8_t session_id[OPT_FIELD_LEN];
	union {
		uint8_t ov_len; /* opt-origin has this and no PVF */
		struct {
			uint8_t pvf[OPT_FIELD_LEN];   /* in opt-ext, PVF^S */
			uint8_t pvf_d[OPT_FIELD_LEN]; /* only in opt-ext */
		};
	};
	/* Only OPT_EXT_FULL has the remaining fields. */
	uint8_t data_hash_tail[OPT_FIELD_LEN];
	pv_be32 receiver;
};

_Static_assert(offsetof(struct opt_front, pvf) == 48, "wire offset");
_Static_assert(sizeof(struct opt_front) == 100, "wire size");

/* A router's part of the header. */
struct opt_entry {
	pv_be16 egress;
	uint8_t tag[];
};

/* Returns the header layout for a protocol's @variant and the @flags of the common header. */
PV_INLINE enum opt_variant opt_form(enum opt_variant variant, unsigned int flags)
{
	return variant == OPT_EXT && (flags & PV_FLAG_FULL_BINDING) ? OPT_EXT_FULL : variant;
}

/* Returns whether the header has a second PVF, which only the receiver can check. */
PV_INLINE bool opt_has_pvf_d(enum opt_variant variant)
{
	return variant == OPT_EXT || variant == OPT_EXT_FULL;
}

/* Returns whether routers have tags to verify. */
PV_INLINE bool opt_routers_verify(enum opt_variant variant)
{
	return variant != OPT_TRACE && variant != OPT_RETRO;
}

/* Returns whether the tags are OPVs, which cover the PVF. */
PV_INLINE bool opt_has_opvs(enum opt_variant variant)
{
	return variant == OPT_FULL || opt_has_pvf_d(variant);
}

/* Returns the length of all that precedes the first router's entry, with the common header. */
PV_INLINE size_t opt_front_len(enum opt_variant variant)
{
	if (variant == OPT_ORIGIN)
		return offsetof(struct opt_front, ov_len) + 1;
	if (variant == OPT_EXT)
		return offsetof(struct opt_front, data_hash_tail);
	return variant == OPT_EXT_FULL ? sizeof(struct opt_front)
				       : offsetof(struct opt_front, pvf_d);
}

/* Returns the length of a router's tag. Only opt-origin uses @ov_len. */
PV_INLINE size_t opt_tag_len(enum opt_variant variant, size_t ov_len)
{
	if (variant == OPT_ORIGIN)
		return ov_len;
	return opt_routers_verify(variant) ? OPT_FIELD_LEN : 0;
}

/* Returns the offset of router @i's entry, for i from 1. The receiver has only a tag there. */
PV_INLINE size_t opt_entry_offset(enum opt_variant variant, size_t tag_len, size_t i)
{
	return opt_front_len(variant) + (i - 1) * (sizeof(struct opt_entry) + tag_len);
}

/* Returns the length of the whole header. @tag_len is that of one router's tag. */
PV_INLINE size_t opt_header_len(enum opt_variant variant, size_t tag_len, size_t hops)
{
	return opt_entry_offset(variant, tag_len, hops) +
	       (variant == OPT_TRACE ? 0 : OPT_FIELD_LEN);
}

/* Returns the first block of a MAC's input. The interfaces are in the form of pv_load(). */
PV_INLINE pv_vector opt_lead(enum opt_label label, uint64_t ov_len, uint64_t ingress,
			     uint64_t egress, uint64_t common)
{
	return pv_vector_of(label | ov_len << 8 | ingress << 16 | egress << 32, common);
}

/*
 * Returns the lead of a tag. The stamped block and the DataHash follow it and, in an OPV, the PVF
 * that the node receives. Only OPT_EXT_FULL reads @receiver.
 */
PV_INLINE pv_vector opt_tag_lead(enum opt_variant variant, size_t tag_len, uint16_t ingress,
				 uint64_t egress, const pv_be32 *receiver)
{
	if (variant == OPT_EXT_FULL)
		return opt_lead(OPT_LABEL_FULL_OPV, 0, le16toh(htobe16(ingress)), egress,
				pv_load(receiver, 4));
	if (opt_has_opvs(variant))
		return opt_lead(OPT_LABEL_OPV, 0, le16toh(htobe16(ingress)), egress, 0);
	return opt_lead(OPT_LABEL_OV, tag_len, 0, egress, 0);
}

/*
 * Returns the lead of a PVF step. The PVF follows it (Algorithm 1, line 7) or, if @traced, the
 * DataHash and then the PVF (Eq. 2).
 */
PV_INLINE pv_vector opt_step_lead(bool traced, uint64_t egress, const void *header)
{
	return opt_lead(traced ? OPT_LABEL_TRACE_STEP : OPT_LABEL_STEP, 0, 0, egress,
			pv_load(header, 8) & PV_HEADER_FIXED);
}

/*
 * Returns the lead of a step of PVF^D in OPT_EXT_FULL. The stamped block, the whole hash and PVF^D
 * follow it.
 */
PV_INLINE pv_vector opt_full_step_lead(uint16_t ingress, uint64_t egress)
{
	return opt_lead(OPT_LABEL_FULL_STEP, 0, le16toh(htobe16(ingress)), egress, 0);
}

/*
 * Returns the lead of K_Di in OPT_EXT_FULL, which the SessionID follows. A source can make two
 * SessionIDs collide in 2^64 steps. The receiver's id is in the input so that the source cannot
 * then obtain K_Di as the receiver of the other session.
 */
PV_INLINE pv_vector opt_full_key_lead(const pv_be32 *receiver)
{
	return opt_lead(OPT_LABEL_FULL_KEY, 0, 0, 0, pv_load(receiver, 4));
}
