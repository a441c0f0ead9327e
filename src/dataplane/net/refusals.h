/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Passes notes of the packets that a gateway refuses for their inner addresses from one worker to
 * the thread that logs, without a lock. Each peer and reason has a slot, so a flood from one peer
 * hides no other. While a slot is full, the worker only counts further packets.
 */
#pragma once

#include "core/session.h"
#include "util/address.h"

/* Peers share slots only if their ids differ by a multiple of this prime. */
#define PV_REFUSAL_PEERS 127U
#define PV_REFUSAL_SLOTS ((size_t)3 * PV_REFUSAL_PEERS)

struct pv_refused_packet {
	enum pv_verdict verdict;
	uint32_t peer;
	uint32_t path_source; /* the id of the node that has opened the path */
	struct pv_address source;
	struct pv_address destination;
	char path[PV_NAME_SIZE];
};

/* All zeros is empty. The worker owns a slot until it sets its flag, and then the other thread. */
struct pv_refusals {
	bool full[PV_REFUSAL_SLOTS];
	struct pv_refused_packet slots[PV_REFUSAL_SLOTS];
};

/*
 * For the worker: notes a packet of @session that it drops as @verdict, if the slot is free.
 * @addresses holds the packet's source and then its destination.
 */
void pv_refusals_note(struct pv_refusals *refusals, enum pv_verdict verdict,
		      const struct pv_session *session, const uint8_t *addresses,
		      size_t address_len);

/* For the other thread: moves the note in @slot to @refusal, or returns false if there is none. */
bool pv_refusals_take(struct pv_refusals *refusals, size_t slot, struct pv_refused_packet *refusal);
