/* SPDX-License-Identifier: BSD-3-Clause */
/* What the files of this folder share. */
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
	ICING_KEY_OVERRIDE, /* the parent of revoked prefixes' masks */
};

enum {
	ICING_OPTION_ERRORS,
	ICING_OPTION_ERROR_RATE,
	ICING_OPTION_KEY_CACHE,
};

/* What an end keeps for a leg. A receiver's hops are all zeros. The path follows hop[]. */
struct icing_leg {
	struct pv_digest path_hash;
	size_t hops;
	struct icing_leg_hop {
		struct pv_block consent; /* PoC_i.proof */
		struct pv_block pop_key; /* k_{0,i} */
		pv_be16 expire;
	} hop[];
};

/* PRF calls that are made side by side: for every packet of a batch, up to two for each node. */
#define ICING_LANES (PV_BURST * 2 * (PV_MAX_HOPS + 1))

struct icing_lanes {
	PV_COLUMN(key, ICING_LANES);
	PV_COLUMN(first, ICING_LANES);
	PV_COLUMN(second, ICING_LANES);
	PV_COLUMN(stamp, ICING_LANES);
	PV_COLUMN(out, ICING_LANES);
};

/* Errors that this worker has made, until poll hands them out. */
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

struct icing_state {
	/* From validate to update or accept, by index in the batch. */
	const struct icing_known_path *known[PV_BURST];
	struct pv_digest path_hash[PV_BURST];
	struct pv_digest hash[PV_BURST];       /* H of this packet */
	struct icing_input own[PV_BURST];      /* with that hash */
	struct icing_input original[PV_BURST]; /* the same, but in an error with the original's */
	PV_COLUMN(tag_key, PV_BURST);
	PV_COLUMN(consent, PV_BURST);
	PV_COLUMN(expected, PV_BURST); /* V_i.proofs */
	size_t first_lane[PV_BURST];   /* of the packet's PoPs */
	uint32_t new_tags;	       /* the packets whose tag keys were not in the cache */
	uint32_t to_report;
	struct icing_lanes lanes;
	struct pv_aes_keys keys;

	struct icing_paths paths;
	struct pv_set_cache tag_keys;
	struct icing_pop_keys pop_keys;
	struct pv_held_queue held; /* the packets that wait for PoP keys */
	uint32_t to_retry; /* how many of the oldest of them have not been tried since keys came */
	struct icing_errors errors;
	bool synchronous; /* PoP keys are made by the worker itself */
};

PV_INLINE const struct icing_node *icing_leg_path(const struct icing_leg *leg)
{
	return (const struct icing_node *)(leg->hop + leg->hops);
}

/* Adds PRF(@key, @index || hash) as the next lane. */
PV_INLINE void icing_lane_add(struct icing_lanes *lanes, size_t *count, const struct pv_block *key,
			      size_t index, const struct icing_input *input)
{
	if (key != NULL) /* otherwise it is in place already */
		lanes->key[*count] = *key;
	pv_block_set(&lanes->first[*count],
		     pv_vector_load(&input->block[0]) | pv_vector_of(index, 0));
	lanes->second[(*count)++] = input->block[1];
}

PV_INLINE void icing_lanes_run(struct pv_aes *aes, struct icing_lanes *lanes, size_t count)
{
	const struct pv_block *message[] = { lanes->first, lanes->second };

	pv_aes_mac(aes, lanes->key, message, PV_COUNT(message), lanes->out, (unsigned int)count);
}

void pv_icing_dissect(const struct pv_protocol *protocol, struct pv_fields *fields);

/* consent.c: the tag-key tree and proofs of consent. */
uint64_t pv_icing_expire_unit_ns(const struct pv_timing *timing);
void pv_icing_delegate(const struct pv_grantor *grantor, uint64_t epoch,
		       struct pv_tag_prefix prefix, struct pv_block *key);
/* Figure 7, lines 9 and 10, into the consent column. The first is for a stage earlier. */
void pv_icing_prefetch_tag_keys(const struct pv_batch *batch);
void pv_icing_derive_consent(struct pv_worker *worker, struct pv_batch *batch);

/* Caches the tag keys of the live packets, which have passed. */
void pv_icing_cache_tag_keys(struct pv_batch *batch);

/* grant.c */
int pv_icing_grant(const struct pv_grantor *grantor, const struct pv_leg *leg, unsigned int hop,
		   const struct pv_grant_part *downstream, struct pv_grant *grant,
		   struct pv_error *error);
int pv_icing_open(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
		  const struct pv_grant *grants, void **state, struct pv_leg_key *key);

/* Sets packet @i's session and leg, if this end has its very path as the receiver or the sender. */
PV_MUST_CHECK bool pv_icing_find_leg(const struct pv_snapshot *snapshot, struct pv_batch *batch,
				     size_t i, bool sender);

/* source.c */
void pv_icing_originate(struct pv_worker *worker, struct pv_batch *batch);

/* Figure 3's HASH(P || M) of the live packets, from path_hash into hash, own and original. */
void pv_icing_hash(const struct pv_snapshot *snapshot, const struct pv_batch *batch);

/* verify.c */
void pv_icing_validate(struct pv_worker *worker, struct pv_batch *batch);
void pv_icing_update(struct pv_worker *worker, struct pv_batch *batch);
void pv_icing_accept(struct pv_worker *worker, struct pv_batch *batch);

/* errors.c */
void pv_icing_make_errors(struct pv_worker *worker, const struct pv_batch *batch);
void pv_icing_emit_errors(struct pv_batch *batch);
void pv_icing_check_errors_at_sender(struct pv_worker *worker, struct pv_batch *batch);
void pv_icing_feedback(struct pv_worker *worker, struct pv_batch *batch);

/* The interface toward the node with this ID, or 0 if it is no neighbor. */
uint16_t pv_icing_interface_to(const struct icing_state *state, const struct icing_id *id);

/* waiting.c */
void pv_icing_retry(struct pv_worker *worker, struct pv_batch *batch, bool flush);
