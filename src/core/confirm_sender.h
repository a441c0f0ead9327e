/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The receiver's half of confirmations: a receipt for each packet, collected for each session
 * until there is a packet's worth or the first has waited long enough. One worker owns it.
 */
#pragma once

#include "core/snapshot.h"

/* The packet was not delivered, because its end-to-end proof failed. */
#define PV_RECEIPT_FAILED 0x01

/* A confirmation's payload is a row of these. */
struct pv_receipt {
	pv_be64 stamp;
	uint8_t flags;
	uint8_t proof[]; /* the session's receipt_len bytes */
};

_Static_assert(sizeof(struct pv_receipt) == 9, "wire size");

struct pv_confirm_sender;

/* It counts in @counters, which has an element for each session of the node. */
struct pv_confirm_sender *pv_confirm_sender_new(const struct pv_snapshot *snapshot,
						struct pv_session_counters *counters);
void pv_confirm_sender_free(struct pv_confirm_sender *sender);

/* Starts to fetch what the receipts of the live packets will be written to. */
void pv_confirm_sender_prefetch(const struct pv_confirm_sender *sender,
				const struct pv_batch *batch);

/*
 * Starts a receipt for packet @i, which has its session and its stamp, and returns where its proof
 * goes. That is NULL if every buffer is waiting to be taken.
 */
uint8_t *pv_confirm_sender_add(struct pv_confirm_sender *sender, const struct pv_batch *batch,
			       size_t i, uint8_t flags);

/*
 * Describes up to PV_BURST payloads that are due, or any if @flush, ready for their headers.
 * They stay valid until the next pv_confirm_sender_add().
 */
unsigned int pv_confirm_sender_take(struct pv_confirm_sender *sender, struct pv_packet *packets,
				    uint64_t now_ns, bool flush);

/* As a protocol's oldest_held. */
uint64_t pv_confirm_sender_oldest_held(const struct pv_confirm_sender *sender);
