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

#include "node.h"

struct pv_ledger;

/* It counts in @counters, which has an element for each session of the node. */
struct pv_ledger *pv_ledger_new(const struct pv_node *node, struct pv_session_counters *counters);
void pv_ledger_free(struct pv_ledger *ledger);

/* Returns where to write the session's receipt_len bytes of proof. Stamps must increase. */
uint8_t *pv_ledger_add(struct pv_ledger *ledger, const struct pv_session *session, uint64_t stamp);

/* Lets other workers settle the packets added so far, whose proofs must now be written. */
void pv_ledger_publish(struct pv_ledger *ledger);

/*
 * Settles the receipts in an authentic confirmation. A proof is made of equal parts, one for each
 * hop, if @part_len is not 0. Returns PV_CONSUMED or PV_DROP_BAD_FEEDBACK.
 */
PV_MUST_CHECK enum pv_verdict pv_ledger_settle(struct pv_ledger *ledger,
					       const struct pv_packet *payload, size_t part_len);

/* The same for the live confirmations of a batch, which keep their headers. */
void pv_ledger_settle_batch(struct pv_ledger *ledger, struct pv_batch *batch, size_t part_len);

void pv_ledger_expire(struct pv_ledger *ledger, uint64_t now_ns);
