/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The state and functions that ICING's files share. In the paper's terms, a proof of consent (PoC)
 * shows that a node agreed to a path, and a proof of provenance (PoP) shows one node that another
 * has handled a packet.
 */
#pragma once

#include "core/worker.h"
#include "protocols/held_queue.h"
#include "protocols/icing/counters.h"
#include "protocols/icing/paths.h"
#include "protocols/icing/pop_keys.h"
#include "util/rate_limit.h"

/* The purposes of a node's epoch keys. */
enum {
	ICING_KEY_MASTER,   /* m_N */
	ICING_KEY_OVERRIDE, /* derives the masks of revoked prefixes */
};

enum {
	ICING_OPTION_ERRORS,
	ICING_OPTION_ERROR_RATE,
	ICING_OPTION_KEY_CACHE,
};

/*
 * What an end keeps for a leg. Only the sender fills hop[]; a receiver's is all zeros. The path, as
 * packets carry it, follows hop[].
 */
struct icing_leg {
	struct pv_digest path_hash;
	size_t hops;
	struct icing_leg_hop {
		struct pv_block consent; /* PoC_i.proof */
		struct pv_block pop_key; /* k_{0,i} */
		pv_be16 expire;
	} hop[];
};

/*
 * A lane is one of the PRF calls that the AES kernel runs side by side. Each packet of a batch
 * needs up to two lanes for each node of its path.
 */
#define ICING_LANES (PV_BURST * 2 * (PV_MAX_HOPS + 1))

/* The key, the input blocks and the output of each lane. */
struct icing_lanes {
	PV_COLUMN(key, ICING_LANES);
	PV_COLUMN(first, ICING_LANES);
	PV_COLUMN(second, ICING_LANES);
	PV_COLUMN(stamp, ICING_LANES);
	PV_COLUMN(out, ICING_LANES);
};

/* The error packets that this worker has made, kept until poll() hands them out. */
struct icing_errors {
	struct icing_error {
		uint8_t bytes[ICING_MAX_ERROR_LEN];
		uint16_t len;
		uint16_t interface;
		uint16_t flow;
	} made[PV_BURST];
	unsigned int count;
	bool enabled;
	struct pv_rate rate;
	struct pv_rate_limit limit;
};

/* ICING's state in one worker. */
struct icing_state {
	/* validate() fills these, by index in the batch, for update() or accept(). */
	const struct icing_known_path *known[PV_BURST];
	struct pv_digest path_hash[PV_BURST];
	struct pv_digest hash[PV_BURST];       /* H of this packet */
	struct icing_input own[PV_BURST];      /* the PRF input made from H */
	struct icing_input original[PV_BURST]; /* as own, but an error has its original's H */
	PV_COLUMN(tag_key, PV_BURST);
	PV_COLUMN(consent, PV_BURST);
	PV_COLUMN(expected, PV_BURST); /* V_i.proofs */
	size_t first_lane[PV_BURST];   /* where the packet's PoPs start in lanes */
	uint32_t new_tags;	       /* the packets whose tag keys were not in the cache */
	/* The data packets that failed after their hardeners passed. Each is due an error. */
	uint32_t to_report;
	struct icing_lanes lanes;
	struct pv_aes_keys keys;

	struct icing_paths paths;
	struct pv_set_cache tag_keys;
	struct icing_pop_keys pop_keys;
	struct pv_held_queue held; /* the packets that wait for PoP keys */
	uint32_t to_retry; /* how many of the oldest of them have not been tried since keys came */
	struct icing_errors errors;
	bool synchronous; /* the worker makes missing PoP keys itself, and holds no packets */
};

/* Returns the path that is stored behind the leg's hop[]. */
PV_INLINE const struct icing_node *icing_leg_path(const struct icing_leg *leg)
{
	return (const struct icing_node *)(leg->hop + leg->hops);
}

/*
 * Sets up lane *@count to compute PRF(@key, @index || hash), and increments *@count. A NULL @key
 * means that the lane has its key already.
 */
PV_INLINE void icing_lane_add(struct icing_lanes *lanes, size_t *count, const struct pv_block *key,
			      size_t index, const struct icing_input *input)
{
	if (key != NULL)
		lanes->key[*count] = *key;
	pv_block_set(&lanes->first[*count],
		     pv_vector_load(&input->block[0]) | pv_vector_of(index, 0));
	lanes->second[(*count)++] = input->block[1];
}

/* Computes the first @count lanes that icing_lane_add() has set up, into lanes->out. */
PV_INLINE void icing_lanes_run(struct pv_aes *aes, struct icing_lanes *lanes, size_t count)
{
	const struct pv_block *message[] = { lanes->first, lanes->second };

	pv_aes_mac(aes, lanes->key, message, PV_COUNT(message), lanes->out, (unsigned int)count);
}

/* Implements format.dissect. */
void pv_icing_dissect(const struct pv_protocol *protocol, struct pv_fields *fields);

/* Implements format.read_packet_id. */
bool pv_icing_read_packet_id(const struct pv_protocol *protocol, struct pv_span packet,
			     struct pv_packet_id *id);

/* Implements format.leg_id. */
struct pv_leg_id pv_icing_leg_id(const struct pv_leg *leg);

/* Returns the unit of the 16-bit expire field, chosen so that the field spans an epoch's use. */
uint64_t pv_icing_expire_unit_ns(const struct pv_timing *timing);

/*
 * Derives the @key of a tag @prefix (§3.3), from the node's secret or from the grantor's
 * delegation, which must cover @prefix. Implements setup.delegate.
 */
void pv_icing_delegate(const struct pv_grantor *grantor, uint64_t epoch,
		       struct pv_tag_prefix prefix, struct pv_block *key);

/* Prefetches the cached tag keys that pv_icing_derive_consent() will look up. */
void pv_icing_prefetch_tag_keys(const struct pv_batch *batch);

/*
 * Computes this node's PoC for each live packet into the consent column: Figure 7, lines 9 and 10.
 * The packets' path_hash must be set.
 */
void pv_icing_derive_consent(struct pv_worker *worker, struct pv_batch *batch);

/*
 * Caches the new tag keys of the live packets. Call it after the checks, so that forged packets
 * cannot evict keys.
 */
void pv_icing_cache_tag_keys(struct pv_batch *batch);

/* Grants the sender a PoC, and everyone its expiry. Implements setup.grant. */
int pv_icing_grant(const struct pv_grantor *grantor, const struct pv_leg *leg, unsigned int hop,
		   const struct pv_grant_part *downstream, struct pv_grant *grant,
		   struct pv_error *error);

/* Builds an end's struct icing_leg. Implements setup.open. */
int pv_icing_open(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
		  const struct pv_grant *grants, void **state, struct pv_leg_key *key);

/*
 * Sets the session and leg of packet @i, at its @sender or its receiver. Returns false unless this
 * node has a session with exactly the packet's path.
 */
PV_MUST_CHECK bool pv_icing_find_leg(const struct pv_snapshot *snapshot, struct pv_batch *batch,
				     size_t i, bool sender);

/* Writes the header of each packet at the sender: Figure 6. Implements packet.originate. */
void pv_icing_originate(struct pv_worker *worker, struct pv_batch *batch);

/*
 * Computes H, which is Figure 3's HASH(P || M), for each live packet. It reads state->path_hash,
 * and fills state->hash, state->own and state->original.
 */
void pv_icing_hash(const struct pv_snapshot *snapshot, const struct pv_batch *batch);

/*
 * Checks data and errors: Figure 7, up to line 24. It holds packets whose PoP keys are missing.
 * Implements packet.validate.
 */
void pv_icing_validate(struct pv_worker *worker, struct pv_batch *batch);

/*
 * Adds a router's PoPs to the live packets, forwards them, and makes the errors that are due.
 * Implements packet.update.
 */
void pv_icing_update(struct pv_worker *worker, struct pv_batch *batch);

/*
 * Delivers the live packets at the receiver, and makes errors for those that failed. Implements
 * packet.accept.
 */
void pv_icing_accept(struct pv_worker *worker, struct pv_batch *batch);

/* Makes an error for each packet in state->to_report, as far as the rate limit allows. */
void pv_icing_make_errors(struct pv_worker *worker, const struct pv_batch *batch);

/*
 * Adds the errors that have been made to the empty @batch of a poll. Their bytes stay in the
 * worker's state, where the next errors overwrite them.
 */
void pv_icing_emit_errors(struct pv_batch *batch);

/*
 * Validates errors that have come back to the sender. V_0 must hold a PoP from the node that made
 * the error, and one from each node on the way back.
 */
void pv_icing_check_errors_at_sender(struct pv_worker *worker, struct pv_batch *batch);

/*
 * Counts each validated error in its session, by cause and by the hop that made it. Implements
 * packet.feedback.
 */
void pv_icing_feedback(struct pv_worker *worker, struct pv_batch *batch);

/* Returns the interface toward the node with this ID, or 0 if that node is not a neighbor. */
uint16_t pv_icing_interface_to(const struct icing_state *state, const struct icing_id *id);

/*
 * Moves held packets into the empty @batch and validates them again, if new PoP keys have come.
 * With @flush it does so in any case, and the worker makes the missing keys itself.
 */
void pv_icing_retry(struct pv_worker *worker, struct pv_batch *batch, bool flush);
