/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * OPT's header, and the inputs of its MACs.
 *
 *   common header | stamp | DataHash | SessionID | PVFs | egress and tag of each router | last tag
 *
 * A "tag" is an OPV or an OV. Everything takes the variant as an argument, and folds to constants
 * where that is one.
 */
#pragma once

#include <stdbool.h>

#include "header.h"

enum opt_variant {
	OPT_FULL,   /* §5.3 */
	OPT_EXT,    /* §5.3.1 */
	OPT_ORIGIN, /* §5.1 */
	OPT_TRACE,  /* §5.2 */
	OPT_RETRO,  /* §5.2.1 */
};

#define OPT_FIELD_LEN ((size_t)PV_BLOCK_LEN)
#define OPT_MIN_OV_LEN 2

/* See label.h. */
enum opt_label {
	OPT_LABEL_KEY = 0x20,	     /* 2 blocks */
	OPT_LABEL_OPV = 0x21,	     /* 4 blocks */
	OPT_LABEL_OV = 0x22,	     /* 3 blocks */
	OPT_LABEL_FIRST_PVF = 0x23,  /* 3 blocks */
	OPT_LABEL_STEP = 0x24,	     /* 2 blocks */
	OPT_LABEL_TRACE_STEP = 0x25, /* 3 blocks */
};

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
};

_Static_assert(offsetof(struct opt_front, pvf) == 48, "wire offset");
_Static_assert(sizeof(struct opt_front) == 80, "wire size");

struct opt_entry {
	pv_be16 egress;
	uint8_t tag[];
};

/* Whether routers have tags to verify, and whether those are OPVs, which cover the PVF. */
PV_INLINE bool opt_routers_verify(enum opt_variant variant)
{
	return variant != OPT_TRACE && variant != OPT_RETRO;
}

PV_INLINE bool opt_has_opvs(enum opt_variant variant)
{
	return variant == OPT_FULL || variant == OPT_EXT;
}

PV_INLINE size_t opt_front_len(enum opt_variant variant)
{
	if (variant == OPT_ORIGIN)
		return offsetof(struct opt_front, ov_len) + 1;
	return variant == OPT_EXT ? sizeof(struct opt_front) : offsetof(struct opt_front, pvf_d);
}

/* The length of a router's tag. @ov_len counts only in opt-origin. */
PV_INLINE size_t opt_tag_len(enum opt_variant variant, size_t ov_len)
{
	if (variant == OPT_ORIGIN)
		return ov_len;
	return opt_routers_verify(variant) ? OPT_FIELD_LEN : 0;
}

/* Where router @i has its entry. For the receiver, that is where its bare tag is. */
PV_INLINE size_t opt_entry_offset(enum opt_variant variant, size_t tag_len, size_t i)
{
	return opt_front_len(variant) + (i - 1) * (sizeof(struct opt_entry) + tag_len);
}

PV_INLINE size_t opt_header_len(enum opt_variant variant, size_t tag_len, size_t hops)
{
	return opt_entry_offset(variant, tag_len, hops) +
	       (variant == OPT_TRACE ? 0 : OPT_FIELD_LEN);
}

/* The first block of every input but a key's. The interfaces are in the form of pv_load(). */
PV_INLINE pv_vector opt_lead(enum opt_label label, uint64_t ov_len, uint64_t ingress,
			     uint64_t egress, uint64_t common)
{
	return pv_vector_of(label | ov_len << 8 | ingress << 16 | egress << 32, common);
}

/* Before the stamped block, the DataHash and, in an OPV, the PVF that the node receives. */
PV_INLINE pv_vector opt_tag_lead(enum opt_variant variant, size_t tag_len, uint16_t ingress,
				 uint64_t egress)
{
	if (opt_has_opvs(variant))
		return opt_lead(OPT_LABEL_OPV, 0, le16toh(htobe16(ingress)), egress, 0);
	return opt_lead(OPT_LABEL_OV, tag_len, 0, egress, 0);
}

/* Before the PVF (Algorithm 1, line 7), or the DataHash and the PVF if @traced (Eq. 2). */
PV_INLINE pv_vector opt_step_lead(bool traced, uint64_t egress, const void *header)
{
	return opt_lead(traced ? OPT_LABEL_TRACE_STEP : OPT_LABEL_STEP, 0, 0, egress,
			pv_load(header, 8) & PV_HEADER_FIXED);
}
