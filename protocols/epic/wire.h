/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * EPIC's header, and the inputs of its MACs.
 *
 *   common header | ts_pkt (L1 up) | V_SD (L2 up) | SRC DEST TS_path | hop fields | payload
 *
 * In the paper's notation, σ_i is the authenticator with which hop i authorizes the path, and the
 * segment identifier S_i is its first bytes. C_i is hop i's MAC of one packet, and the proof V_i is
 * three bytes of it. V_SD is the MAC from sender to receiver.
 *
 * The functions take the level as an argument, and fold to constants if it is a constant.
 */
#pragma once

#include "core/header.h"

#define EPIC_SEGMENT_LEN ((size_t)2) /* l_seg */
#define EPIC_PROOF_LEN ((size_t)3)   /* l_val */
#define EPIC_EXPIRY_UNIT_S 2U

/* The first byte of each MAC input; core/label.h explains why. */
enum epic_label {
	EPIC_LABEL_HOP = 0x10,	     /* 1 block */
	EPIC_LABEL_NODE_KEY = 0x11,  /* 1 block */
	EPIC_LABEL_HOST_KEY = 0x12,  /* 1 block */
	EPIC_LABEL_END_KEY = 0x13,   /* 1 block */
	EPIC_LABEL_L1_PROOF = 0x14,  /* 2 blocks */
	EPIC_LABEL_PROOF = 0x15,     /* 3 blocks */
	EPIC_LABEL_END_PROOF = 0x16, /* followed by the lengths */
};

/* What comes before the path at L2 and up. L1 ends before end_proof, and L0 before stamp. */
struct epic_front {
	struct pv_header common;
	pv_be64 stamp;			 /* ts_pkt */
	uint8_t end_proof[PV_BLOCK_LEN]; /* V_SD */
};

struct epic_address {
	pv_be32 node;
	pv_be32 host;
};

/* The start of the path. A struct epic_hop for each hop follows it. */
struct epic_path {
	struct epic_address src;
	struct epic_address dest;
	pv_be32 time_s; /* TS_path */
};

/* The paper's hop information, HI. */
struct epic_hop_info {
	pv_be16 expiry; /* after TS_path, in EPIC_EXPIRY_UNIT_S */
	pv_be16 ingress;
	pv_be16 egress;
};

struct epic_hop {
	struct epic_hop_info info;
	/* L0: the truncated σ_i, which is V_i. L1 up: S_i, then V_i. */
	uint8_t tags[];
};

_Static_assert(sizeof(struct epic_front) == 32, "wire size");
_Static_assert(sizeof(struct epic_path) == 20, "wire size");
_Static_assert(sizeof(struct epic_hop) == 6, "wire size");

#define EPIC_MAX_HEADER_LEN                                     \
	(sizeof(struct epic_front) + sizeof(struct epic_path) + \
	 PV_MAX_HOPS * (sizeof(struct epic_hop) + EPIC_SEGMENT_LEN + EPIC_PROOF_LEN))

/* Returns the length of all that precedes the path at @level, including the common header. */
PV_INLINE size_t epic_front_len(unsigned int level)
{
	if (level == 0)
		return offsetof(struct epic_front, stamp);
	return level == 1 ? offsetof(struct epic_front, end_proof) : sizeof(struct epic_front);
}

/* Returns how much of σ_i a hop field shows, which the σ of the hop before covers: Eqs. 5 and 7. */
PV_INLINE size_t epic_segment_len(unsigned int level)
{
	return level == 0 ? EPIC_PROOF_LEN : EPIC_SEGMENT_LEN;
}

/* Returns the length in bytes of one hop field at @level. */
PV_INLINE size_t epic_hop_len(unsigned int level)
{
	return sizeof(struct epic_hop) + (level == 0 ? 0 : EPIC_SEGMENT_LEN) + EPIC_PROOF_LEN;
}

/* Returns the length of the path, including its hop fields. */
PV_INLINE size_t epic_path_len(unsigned int level, size_t hops)
{
	return sizeof(struct epic_path) + hops * epic_hop_len(level);
}

/* Returns the length of the whole header, from the common header to the last hop field. */
PV_INLINE size_t epic_header_len(unsigned int level, size_t hops)
{
	return epic_front_len(level) + epic_path_len(level, hops);
}

/* Returns the path in a packet's @header. It does not check the packet's length. */
PV_INLINE struct epic_path *epic_path_of(uint8_t *header, unsigned int level)
{
	return (struct epic_path *)(header + epic_front_len(level));
}

/* Returns the hop field of A_i, for i from 1. */
PV_INLINE struct epic_hop *epic_hop_of(struct epic_path *path, unsigned int level, size_t i)
{
	return (struct epic_hop *)((uint8_t *)path + epic_path_len(level, i - 1));
}

/*
 * Returns the last four bytes of a hop field, at L1 and up. V_i is the last three of them, so one
 * 32-bit access reaches all of it.
 */
PV_INLINE uint8_t *epic_tail_of(struct epic_hop *hop)
{
	return hop->tags + EPIC_SEGMENT_LEN - 1;
}

/* Returns V_i, in the form of pv_load(). */
PV_INLINE uint32_t epic_proof(struct epic_hop *hop)
{
	return (uint32_t)pv_load(epic_tail_of(hop), 4) >> 8;
}

/* XORs the low three bytes of @value into V_i. */
PV_INLINE void epic_proof_xor(struct epic_hop *hop, uint32_t value)
{
	pv_store(epic_tail_of(hop), (uint32_t)pv_load(epic_tail_of(hop), 4) ^ value << 8, 4);
}

/* Sets V_i to the low three bytes of @value. */
PV_INLINE void epic_proof_set(struct epic_hop *hop, uint32_t value)
{
	pv_store(hop->tags + EPIC_SEGMENT_LEN, value, EPIC_PROOF_LEN);
}

/* Returns C_i^[piece], the first, second or third three bytes of C_i: Eq. 13. */
PV_INLINE uint32_t epic_piece(const struct pv_block *c, size_t piece)
{
	return (uint32_t)pv_load(c->bytes + (piece - 1) * EPIC_PROOF_LEN, 4) & 0xffffff;
}

/*
 * Writes the input of σ_i: Eqs. 5 and 6. @downstream is what the next hop field shows of its σ, or
 * 0 at the last hop.
 */
PV_INLINE void epic_hop_input(struct pv_block *input, uint8_t protocol, const pv_be32 *time_s,
			      const struct epic_hop_info *info, uint64_t downstream)
{
	input->bytes[0] = EPIC_LABEL_HOP;
	input->bytes[1] = protocol;
	memcpy(input->bytes + 2, info, sizeof(*info));
	memcpy(input->bytes + 8, time_s, sizeof(*time_s));
	pv_store(input->bytes + 12, downstream, 4);
}

/* Returns an input that names the source: the label, seven zeros, and SRC masked with @parts. */
PV_INLINE pv_vector epic_source_input(enum epic_label label, const struct epic_address *src,
				      uint64_t parts)
{
	return pv_vector_of(label, pv_load(src, 8)) & pv_vector_of(UINT64_MAX, parts);
}

#define EPIC_NODE_PART UINT64_C(0x00000000ffffffff)
#define EPIC_HOST_PART UINT64_C(0xffffffff00000000)

/* Writes the input of the DRKey that this node has for the source's node: Eq. 3. */
PV_INLINE void epic_node_key_input(struct pv_block *input, const struct epic_address *src)
{
	pv_block_set(input, epic_source_input(EPIC_LABEL_NODE_KEY, src, EPIC_NODE_PART));
}

/* Writes the input of K_i^S, the key for the source host: Eq. 4a. */
PV_INLINE void epic_host_key_input(struct pv_block *input, const struct epic_address *src)
{
	pv_block_set(input, epic_source_input(EPIC_LABEL_HOST_KEY, src, EPIC_HOST_PART));
}

/* Writes the input of K_SD, the key between the two hosts: Eq. 4b. */
PV_INLINE void epic_end_key_input(struct pv_block *input, const struct epic_path *path)
{
	pv_block_set(input, epic_source_input(EPIC_LABEL_END_KEY, &path->src, EPIC_HOST_PART) |
				    pv_vector_of(0, pv_load(&path->dest.host, 4)));
}

/*
 * Writes the first input block of C_i (Eqs. 8 and 12). From L2 up σ_i follows it, and the packet
 * block comes last. In this order, the sender can compute all but the last block once for a leg.
 */
PV_INLINE void epic_source_block(struct pv_block *block, unsigned int level,
				 const struct epic_address *src)
{
	enum epic_label label = level == 1 ? EPIC_LABEL_L1_PROOF : EPIC_LABEL_PROOF;

	pv_block_set(block, epic_source_input(label, src, UINT64_MAX));
}
