/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The confirmation sender is the receiver's half of confirmations. It collects a receipt for each
 * packet, by session, until they fill a packet or the first has waited long enough. One worker owns
 * it.
 */
#pragma once

#include "core/snapshot.h"

/* The packet was not delivered, because its end-to-end proof failed. */
#define PV_RECEIPT_FAILED 0x01

/* The confirmation of one packet. The payload of a confirmation is an array of receipts. */
struct pv_receipt {
	pv_be64 stamp;
	uint8_t flags;
	uint8_t proof[]; /* the session's receipt_len bytes */
};

_Static_assert(sizeof(struct pv_receipt) == 9, "wire size");

struct pv_confirm_sender;

/* Makes a sender that counts in @counters, by session index. Returns NULL if memory runs out. */
struct pv_confirm_sender *pv_confirm_sender_new(const struct pv_snapshot *snapshot,
						struct pv_session_counters *counters);
void pv_confirm_sender_free(struct pv_confirm_sender *sender);

/* Prefetches the buffers that the receipts of the live packets will be written to. */
void pv_confirm_sender_prefetch(const struct pv_confirm_sender *sender,
				const struct pv_batch *batch);

/*
 * Starts a receipt for packet @i, whose session and stamp must be set. Returns where to write the
 * proof, or NULL if all buffers are waiting to be taken.
 */
uint8_t *pv_confirm_sender_add(struct pv_confirm_sender *sender, const struct pv_batch *batch,
			       size_t i, uint8_t flags);

/*
 * Fills @packets with up to PV_BURST payloads that are due, or with @flush any payloads, and
 * returns their number. They have room for their headers, and stay valid until the next
 * pv_confirm_sender_add().
 */
unsigned int pv_confirm_sender_take(struct pv_confirm_sender *sender, struct pv_packet *packets,
				    uint64_t now_ns, bool flush);

/* Returns, once nothing more can be taken, when the next payload is due, or UINT64_MAX. */
uint64_t pv_confirm_sender_due(const struct pv_confirm_sender *sender);

/* Returns the least pv_session_retired_in() of the sessions with unsent receipts, or UINT64_MAX. */
uint64_t pv_confirm_sender_oldest_held(const struct pv_confirm_sender *sender);
