/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The confirmation store is the sending gateway's half of confirmations: a bounded store of the
 * proofs that it expects back. Every packet in it gets exactly one outcome: confirmed, mismatched,
 * timed out or evicted.
 *
 * Each worker fills a store of its own. A confirmation can reach any worker, which matches each
 * receipt in the store of the worker that the stamp names, but counts the outcome in its own
 * counters. So only sums over all workers add up.
 */
#pragma once

#include "core/snapshot.h"

struct pv_confirm_store;

/*
 * Makes a store that counts in @counters, by session index. @all is the node's array of the stores
 * of all workers. Returns NULL if memory runs out.
 */
struct pv_confirm_store *pv_confirm_store_new(const struct pv_snapshot *snapshot,
					      struct pv_confirm_store *const all[PV_MAX_WORKERS],
					      struct pv_session_counters *counters);
void pv_confirm_store_free(struct pv_confirm_store *store);

/* Does for a store what pv_replay_populate() does for a filter. Returns whether there was work. */
bool pv_confirm_store_populate(struct pv_confirm_store *store);

/* Returns the bytes that a live node's store takes with @packets as its confirm_store. */
size_t pv_confirm_store_live_memory_len(uint64_t packets);

/*
 * Adds a sent packet, whose @stamp must be later than all earlier ones. Returns where to write the
 * session's receipt_len bytes of expected proof.
 */
uint8_t *pv_confirm_store_add(struct pv_confirm_store *store, const struct pv_session *session,
			      uint64_t stamp);

/* Lets other workers match the packets added so far, whose proofs must have been written. */
void pv_confirm_store_publish(struct pv_confirm_store *store);

/*
 * Matches the receipts in the @payload of an authentic confirmation, and counts the outcomes. If
 * @part_len is not 0, a proof has a part of that length for each hop, and mismatches are also
 * counted by hop. Returns PV_CONSUMED or PV_DROP_BAD_FEEDBACK.
 */
PV_MUST_CHECK enum pv_verdict pv_confirm_store_match(struct pv_confirm_store *store,
						     const struct pv_packet *payload,
						     size_t part_len);

/*
 * Matches each live confirmation of a batch and sets its verdict. The packets keep their headers.
 */
void pv_confirm_store_match_batch(struct pv_confirm_store *store, struct pv_batch *batch,
				  size_t part_len);

/* Counts as timed out the packets that have waited for their receipts for too long. */
void pv_confirm_store_expire(struct pv_confirm_store *store, uint64_t now_ns);
