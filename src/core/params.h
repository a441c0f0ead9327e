/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The parameters of a session, its legs, and the grants that nodes contribute to them. Only set-up
 * uses these types.
 */
#pragma once

#include "core/option.h"
#include "core/packet_id.h"
#include "core/stamp.h"
#include "core/tag.h"
#include "crypto/identity.h"
#include "crypto/sha.h"
#include "util/parse.h"

/* A node on a path. Interface 0 stands for the end of the path. */
struct pv_hop {
	const struct pv_public_key *key;
	uint32_t node;
	uint16_t ingress;
	uint16_t egress;
	uint16_t block; /* of its tags, in a protocol that has them */
};

static inline uint32_t pv_hop_tag(const struct pv_hop *hop)
{
	return (uint32_t)hop->block << 16 | hop->egress;
}

/* What the source asks for. hop[0] is the source and hop[hops] the destination. */
struct pv_params {
	const struct pv_protocol *protocol;
	struct pv_options options;
	struct pv_timing timing;
	uint32_t number;  /* tells apart the sessions of one source; never 0 */
	unsigned int mtu; /* for the pathval header and its payload, on the narrowest link */
	unsigned int hops;
	struct pv_hop hop[PV_MAX_HOPS + 1];
};

/* One direction of a session in one epoch: the unit that nodes grant and protocols open. */
struct pv_leg {
	const struct pv_params *params;
	uint64_t epoch;
	bool reverse;
	struct pv_hop hop[PV_MAX_HOPS + 1]; /* in the order of travel: hop[0] sends */
};

/* Who may read each part of a grant. */
enum pv_audience {
	PV_FOR_ALL,
	PV_FOR_SENDER,
	PV_FOR_RECEIVER,
	PV_AUDIENCES,
};

/* The longest part of a grant is a number of 3072 bits with a signature. */
#define PV_GRANT_PART_MAX (384 + crypto_sign_BYTES)

/* One node's contribution to a leg. Only its protocol knows what the bytes mean. */
struct pv_grant {
	struct pv_grant_part {
		size_t len;
		uint8_t bytes[PV_GRANT_PART_MAX];
	} part[PV_AUDIENCES];
};

/* Who agrees to a session for one hop: the node, or else someone that it has delegated to. */
struct pv_grantor {
	const struct pv_node *node;
	const struct pv_delegation *delegation;
	struct pv_aes *aes;
	uint64_t until_ns; /* when its consent ends */
};

/* Describes one direction of a session in one epoch. @params must outlive @leg. */
void pv_leg_init(struct pv_leg *leg, const struct pv_params *params, bool reverse, uint64_t epoch);

static inline bool pv_digest_equal(const struct pv_digest *a, const struct pv_digest *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

/* Returns a hash of all the parameters that grants depend on. */
struct pv_digest pv_params_digest(const struct pv_params *params);

/* Returns the leg's SessionID. Each node derives it itself, so nobody can claim another leg's. */
struct pv_block pv_leg_session_id(const struct pv_leg *leg);

/* Implements format.leg_id for the protocols whose headers carry the SessionID. */
struct pv_leg_id pv_leg_id_by_session(const struct pv_leg *leg);

/* Appends @bytes to the part for @audience. The caller makes sure that they fit. */
static inline void pv_grant_add(struct pv_grant *grant, enum pv_audience audience,
				const void *bytes, size_t len)
{
	struct pv_grant_part *part = &grant->part[audience];

	memcpy(part->bytes + part->len, bytes, len);
	part->len += len;
}
