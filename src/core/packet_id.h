/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What any node can read from a header, without a session or a key: the leg that the packet is of,
 * and when it was sent. Together these identify the packet. The identifier is only as authentic as
 * the packet. After validation it is as authentic as the protocol makes those fields at that node.
 */
#pragma once

#include "core/header.h"

/*
 * Names one direction of one path, among the packets of one protocol. It may change with the
 * epoch, and need not. Its words are in the machine's byte order, so it does not leave the node.
 */
struct pv_leg_id {
	uint64_t words[2];
};

struct pv_packet_id {
	struct pv_leg_id leg;
	uint64_t stamp; /* the sender's, which no router changes; 0 if this packet has none */
	uint32_t group; /* with grouped: is equal in the packets that share one stamp */
	bool grouped;
};

PV_INLINE bool pv_leg_id_equal(struct pv_leg_id a, struct pv_leg_id b)
{
	return ((a.words[0] ^ b.words[0]) | (a.words[1] ^ b.words[1])) == 0;
}

/* Returns the identifier of a leg that the 16 bytes of @session_id name. */
PV_INLINE struct pv_leg_id pv_leg_id_of(const void *session_id)
{
	struct pv_leg_id id;

	memcpy(&id, session_id, sizeof(id));
	return id;
}

/*
 * Folds @word into @state, for headers that spell out their path. Whoever chooses the words can
 * find collisions, so the other word of such an identifier names the sender.
 */
PV_INLINE uint64_t pv_leg_id_fold(uint64_t state, uint64_t word)
{
	state = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return state ^ state >> 32;
}
