/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The sender's half of confirmations: a bounded store of the proofs that it expects back. Every
 * packet in it ends up under exactly one outcome: confirmed, mismatched, timed out or evicted.
 *
 * Each worker fills one. A confirmation can reach any worker, which then settles its receipts in
 * the ledgers that their stamps name, and counts them as its own. So only sums over all workers add
 * up.
 */
#pragma once

#include "core/snapshot.h"

struct pv_confirm_store;

/* It counts in @counters, which has an element for each session of the node. */
struct pv_confirm_store *pv_confirm_store_new(const struct pv_snapshot *snapshot,
					      struct pv_confirm_store *const all[PV_MAX_WORKERS],
					      struct pv_session_counters *counters);
void pv_confirm_store_free(struct pv_confirm_store *store);

/* Returns where to write the session's receipt_len bytes of proof. Stamps must increase. */
uint8_t *pv_confirm_store_add(struct pv_confirm_store *store, const struct pv_session *session,
			      uint64_t stamp);

/* Lets other workers settle the packets added so far, whose proofs must now be written. */
void pv_confirm_store_publish(struct pv_confirm_store *store);

/*
 * Settles the receipts in an authentic confirmation. A proof is made of equal parts, one for each
 * hop, if @part_len is not 0. Returns PV_CONSUMED or PV_DROP_BAD_FEEDBACK.
 */
PV_MUST_CHECK enum pv_verdict pv_confirm_store_match(struct pv_confirm_store *store,
						     const struct pv_packet *payload,
						     size_t part_len);

/* The same for the live confirmations of a batch, which keep their headers. */
void pv_confirm_store_match_batch(struct pv_confirm_store *store, struct pv_batch *batch,
				  size_t part_len);

void pv_confirm_store_expire(struct pv_confirm_store *store, uint64_t now_ns);
