/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * ICING's header (Figure 5), and the inputs of its PRFs (Figure 3).
 *
 *   common header | stamp | V_1 ... V_n | V_0 (errors only) | N_0:tag_0 ... N_n:tag_n | payload
 */
#pragma once

#include <stdbool.h>

#include "core/header.h"
#include "crypto/sha.h"

#define ICING_PROTOCOL_ID 11
#define ICING_ID_LEN 20
#define ICING_PROOFS_LEN 12
#define ICING_HASH_LEN 31
#define ICING_INDEX_PATH 0xff /* the paper's -1, for A_i */
#define ICING_INDEX_HARDENER 0

/* The first byte of each MAC input; core/label.h explains why. */
enum icing_label {
	ICING_LABEL_MASK = 0x30,    /* 1 block */
	ICING_LABEL_TAG = 0x31,	    /* 1 block */
	ICING_LABEL_CONSENT = 0x32, /* 3 blocks */
};

/* The fixed start of every header. */
struct icing_front {
	struct pv_header common;
	pv_be64 stamp;
};

/* V_i, the field that node i checks. */
struct icing_verifier {
	pv_be16 expire;
	uint8_t proofs[ICING_PROOFS_LEN];
	uint8_t hardener[4];
};

struct icing_id {
	uint8_t bytes[ICING_ID_LEN];
};

/* One entry of the path. */
struct icing_node {
	struct icing_id id;
	pv_be32 tag;
};

/* The payload of an error. */
struct icing_report {
	uint8_t index;		      /* of the node that made it */
	uint8_t cause;		      /* an enum icing_cause */
	uint8_t hash[ICING_HASH_LEN]; /* of the original packet */
};

/* Why a node dropped the packet that an error reports. */
enum icing_cause {
	ICING_CAUSE_EXPIRED = 1,
	ICING_CAUSE_BAD_PROOF,
	ICING_CAUSE_NO_LINK,
	ICING_CAUSE_TOO_BIG,
	ICING_CAUSE_NO_SESSION,
	ICING_CAUSES,
};

_Static_assert(sizeof(struct icing_verifier) + sizeof(struct icing_node) == 42, "wire size");
_Static_assert(sizeof(struct icing_report) == 33, "wire size");

#define ICING_MAX_ERROR_LEN                                                         \
	(sizeof(struct icing_front) + PV_MAX_HOPS * sizeof(struct icing_verifier) + \
	 ICING_PROOFS_LEN + (PV_MAX_HOPS + 1) * sizeof(struct icing_node) +         \
	 sizeof(struct icing_report))

/* Returns the offset of the path, which in an @error comes after V_0. */
PV_INLINE size_t icing_path_offset(bool error, size_t hops)
{
	return sizeof(struct icing_front) + hops * sizeof(struct icing_verifier) +
	       (error ? ICING_PROOFS_LEN : 0);
}

/* Returns the length in bytes of a path, which has an entry for the sender and each hop. */
PV_INLINE size_t icing_path_len(size_t hops)
{
	return (hops + 1) * sizeof(struct icing_node);
}

/* Returns the offset of the payload in a data packet or, if @error, in an error. */
PV_INLINE size_t icing_header_len(bool error, size_t hops)
{
	return icing_path_offset(error, hops) + icing_path_len(hops);
}

/* The functions below take a packet whose length has been checked. */

/* Returns the path in @packet, as an array whose entry 0 is the sender. */
PV_INLINE struct icing_node *icing_path_of(uint8_t *packet)
{
	const struct pv_header *header = (const struct pv_header *)packet;

	return (struct icing_node *)(packet + icing_path_offset(header->kind == PV_KIND_ERROR,
								header->hops));
}

/* Returns the payload of an error packet. */
PV_INLINE struct icing_report *icing_report_of(uint8_t *packet)
{
	return (struct icing_report *)(packet +
				       icing_header_len(true, ((struct pv_header *)packet)->hops));
}

/* Returns V_i, for i from 1. */
PV_INLINE struct icing_verifier *icing_verifier_of(uint8_t *packet, size_t i)
{
	return (struct icing_verifier *)(packet + sizeof(struct icing_front)) + (i - 1);
}

/* Returns V_i.proofs. In an error, @i may also be 0. */
PV_INLINE uint8_t *icing_proofs_of(uint8_t *packet, size_t i)
{
	if (i == 0)
		return packet + icing_path_offset(false, ((struct pv_header *)packet)->hops);
	return icing_verifier_of(packet, i)->proofs;
}

/* XORs PRF-96 of @prf into @proofs. */
PV_INLINE void icing_proofs_xor(uint8_t *proofs, const struct pv_block *prf)
{
	pv_store(proofs, pv_load(proofs, 8) ^ pv_load(prf->bytes, 8), 8);
	pv_store(proofs + 8, pv_load(proofs + 8, 4) ^ pv_load(prf->bytes + 8, 4), 4);
}

/* Compares @proofs with the first 12 bytes of @expected, in constant time. */
PV_INLINE bool icing_proofs_differ(const uint8_t *proofs, const struct pv_block *expected)
{
	return ((pv_load(proofs, 8) ^ pv_load(expected->bytes, 8)) |
		(pv_load(proofs + 8, 4) ^ pv_load(expected->bytes + 8, 4))) != 0;
}

/* The two blocks of PRF's input: one byte of index, which is left 0 here, and then the hash H. */
struct icing_input {
	struct pv_block block[2];
};

/* Fills @input with an index byte of 0, followed by the 31 bytes of @hash. */
PV_INLINE void icing_input_set(struct icing_input *input, const uint8_t hash[ICING_HASH_LEN])
{
	pv_block_set(&input->block[0], pv_vector_of(pv_load(hash, 8) << 8, pv_load(hash + 7, 8)));
	pv_block_set(&input->block[1], pv_vector_load(hash + PV_BLOCK_LEN - 1));
}

/*
 * Returns the third input block of A_i and the hardener, which holds the stamp. An error shows H
 * but not what went into it. This block ties the error's stamp to the original's, and so fixes the
 * error's place in the replay filter.
 */
PV_INLINE pv_vector icing_stamp_block(const uint8_t *packet)
{
	return pv_vector_of(pv_load(&((const struct icing_front *)packet)->stamp, 8), 0);
}

/* What follows the payload in the input of H. */
struct icing_suffix {
	struct pv_block stamped;
	struct pv_digest path_hash;
};

/* Returns the input of H for a packet of @len bytes. It points into @packet and @suffix. */
PV_INLINE struct pv_sha_message icing_message(struct icing_suffix *suffix, const uint8_t *packet,
					      size_t len, const struct pv_digest *path_hash)
{
	size_t payload_len = pv_get16(&((const struct pv_header *)packet)->payload_len);

	pv_block_set(&suffix->stamped, pv_stamped_block(packet));
	suffix->path_hash = *path_hash;
	return (struct pv_sha_message){ { packet + len - payload_len, payload_len },
					{ (const uint8_t *)suffix, sizeof(*suffix) } };
}

/* Returns the first block of the input of vPRF, which makes a PoC. The path's hash follows it. */
PV_INLINE pv_vector icing_consent_lead(uint8_t protocol, const pv_be16 *expire)
{
	return pv_vector_of(
		ICING_LABEL_CONSENT | (uint64_t)protocol << 8 | pv_load(expire, 2) << 16, 0);
}

/*
 * Returns the input of the step of GET-TAG-KEY that leads to the @prefix of @len bits. With
 * ICING_LABEL_MASK, returns the input of that prefix's revocation mask.
 */
PV_INLINE pv_vector icing_tag_step(enum icing_label label, uint32_t prefix, unsigned int len,
				   uint32_t generation)
{
	return pv_vector_of(label | (uint64_t)len << 8 | (uint64_t)le32toh(htobe32(prefix)) << 32,
			    le32toh(htobe32(generation)));
}
