/* SPDX-License-Identifier: BSD-3-Clause */
/* What the files of this folder share. */
#pragma once

#include "core/payload_check.h"
#include "core/worker.h"
#include "protocols/symphony/grid.h"

/* The purposes of a node's epoch keys. */
enum {
	SYMPHONY_KEY_SESSIONS,
	SYMPHONY_KEY_IDENTITIES, /* only that of epoch 0 */
};

enum {
	SYMPHONY_OPTION_GROUP_SIZE,
	SYMPHONY_OPTION_LANES,
	SYMPHONY_OPTION_FLUSH_AFTER,
	SYMPHONY_OPTION_REASSEMBLY_TIMEOUT,
	SYMPHONY_OPTION_REASSEMBLY_PACKETS,
	SYMPHONY_OPTION_PAYLOAD_CHECK,
};

/* The histogram's first bucket ends here, and each later one at ten times the one before. */
#define SYMPHONY_FIRST_BUCKET_NS (10 * PV_NS_PER_US)

enum {
	SYMPHONY_GROUPS_FORMED,
	SYMPHONY_FIRST_BUCKET,
	SYMPHONY_LAST_BUCKET = SYMPHONY_FIRST_BUCKET + 5,
	SYMPHONY_PACKETS_REGROUPED,
};

#define SYMPHONY_LANE_KIND_SHIFT 16

/* A group, or what has come of it, among the packets of a batch. */
struct symphony_group {
	const struct symphony_leg *leg;
	unsigned int first;
	unsigned int count;
	unsigned int size;
};

struct symphony_state {
	/* The groups of the present batch, and columns that go by group. */
	struct symphony_group groups[PV_BURST];
	unsigned int n_groups;
	PV_COLUMN(key, PV_BURST);
	PV_COLUMN(lead, PV_BURST);
	PV_COLUMN(stamped, PV_BURST);
	PV_COLUMN(session_id, PV_BURST);
	PV_COLUMN(data_hash[2], PV_BURST);
	PV_COLUMN(sigma, PV_BURST);
	PV_COLUMN(proof, PV_BURST);
	PV_COLUMN(step_lead, PV_BURST);
	struct pv_aes_keys keys; /* the key column, expanded */

	/* These go by packet. */
	struct pv_digest digests[PV_BURST];
	PV_COLUMN(packet_key, PV_BURST);
	PV_COLUMN(binding_input[5], PV_BURST);
	PV_COLUMN(epsilon, PV_BURST);

	struct symphony_grid lanes;
	struct symphony_grid reassembly;
	unsigned int n_lanes;
	uint32_t next_tag;
	uint64_t seed[2]; /* the node's secret, so that no sender can aim at another's identities */
	struct pv_payload_check *payload_check;
};

/* For the replay filter. It takes no key, so the filter can start on it while the group arrives. */
PV_INLINE uint64_t symphony_identity(const struct symphony_state *state,
				     enum symphony_variant variant,
				     const struct symphony_front *front)
{
	const uint64_t leg = pv_mix(pv_load(front->session_id, 8), state->seed) +
			     pv_load(front->session_id + 8, 8);

	return pv_mix(leg + ((uint64_t)symphony_former(variant, front) << 56) +
			      pv_get64(symphony_stamp(variant, front)),
		      state->seed);
}

PV_INLINE enum pv_verdict symphony_check_leg(enum symphony_variant variant,
					     const struct pv_packet *packet,
					     const struct symphony_leg *leg)
{
	const struct symphony_front *front = (const struct symphony_front *)packet->data;
	const enum pv_verdict verdict = pv_hop_position_check(&leg->at, packet);

	if (verdict != PV_FORWARD)
		return verdict;
	if (front->group_size > leg->group_size || symphony_former(variant, front) >= leg->at.hop)
		return PV_DROP_BAD_GROUP_TAG;
	return PV_FORWARD;
}

/* All that a group from the sender needs. */
PV_INLINE void symphony_prefetch_leg(enum symphony_variant variant, const struct symphony_leg *leg)
{
	if (variant == SYMPHONY_PR) {
		pv_prefetch(leg, offsetof(struct symphony_leg, with[1]));
	} else {
		__builtin_prefetch(leg);
		__builtin_prefetch(leg->with);
	}
}

PV_INLINE uint32_t symphony_members(const struct symphony_group *group)
{
	return pv_first_bits(group->count) << group->first;
}

PV_INLINE void symphony_set_hash(struct symphony_state *state, size_t g, const uint8_t *hash)
{
	pv_block_set(&state->data_hash[0][g], pv_vector_load(hash));
	pv_block_set(&state->data_hash[1][g], pv_vector_load(hash + PV_BLOCK_LEN));
}

PV_INLINE struct symphony_front *symphony_front(const struct pv_batch *batch, size_t i)
{
	return (struct symphony_front *)batch->packet[i]->data;
}

PV_INLINE struct symphony_pr_front *symphony_pr_front(const struct pv_batch *batch, size_t i)
{
	return (struct symphony_pr_front *)batch->packet[i]->data;
}

PV_INLINE struct symphony_tail *symphony_tail(const struct pv_batch *batch, size_t i)
{
	const struct pv_packet *packet = batch->packet[i];

	return (struct symphony_tail *)(packet->data + packet->len -
					pv_packet_payload_len(packet)) -
	       1;
}

static inline unsigned int symphony_group_size(const struct pv_params *params)
{
	return SYMPHONY_MAX_GROUP >> pv_option_value(params->protocol->options, &params->options,
						     SYMPHONY_OPTION_GROUP_SIZE);
}

void pv_symphony_dissect(const struct pv_protocol *protocol, struct pv_fields *fields);
int pv_symphony_grant(const struct pv_grantor *grantor, const struct pv_leg *leg, unsigned int hop,
		      const struct pv_grant_part *downstream, struct pv_grant *grant,
		      struct pv_error *error);
int pv_symphony_open(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
		     const struct pv_grant *grants, void **state, struct pv_leg_key *key);

/* lanes.c: bare payloads wait for company. */
void pv_symphony_originate(struct pv_worker *worker, struct pv_batch *batch);
void pv_symphony_regroup(const struct pv_snapshot *snapshot, struct pv_batch *batch,
			 const struct symphony_group *group);

/* form.c: makes groups of the closed lanes, into an empty batch. */
void pv_symphony_construct(struct pv_worker *worker, struct pv_batch *batch);

/* reassemble.c: received packets wait for the rest of their groups. */
void pv_symphony_reassemble(struct pv_worker *worker, struct pv_batch *batch);

/* verify.c: judges the closed groups, into an empty batch, and then passes them on. */
void pv_symphony_verify(struct pv_worker *worker, struct pv_batch *batch);
void pv_symphony_update(struct pv_worker *worker, struct pv_batch *batch);
void pv_symphony_accept(struct pv_worker *worker, struct pv_batch *batch);

/* proofs.c. Sets h of group @g, but for its DataHash, from the header of one of its packets. */
void pv_symphony_load_header(struct symphony_state *state, size_t g,
			     const struct symphony_front *front, unsigned int former,
			     const pv_be64 *stamp);

/* The DataHashes of the groups in @which, from the digests of their packets. */
void pv_symphony_hash_groups(const struct pv_snapshot *snapshot, const struct symphony_state *state,
			     uint32_t which, struct pv_digest *hashes);

/* The MACs of Algorithm 1 for all groups, under state->keys, into the sigma or proof column. */
void pv_symphony_first_sigmas(struct pv_aes *aes, struct symphony_state *state);
void pv_symphony_proofs(struct pv_aes *aes, struct symphony_state *state);
void pv_symphony_advance_sigmas(struct pv_aes *aes, struct symphony_state *state);

/* nested.c, for symphony-pr. The two ends need the digests of the packets. */
void pv_symphony_wrap(struct pv_worker *worker, struct pv_batch *batch);
void pv_symphony_peel(struct pv_aes *aes, struct pv_batch *batch,
		      const struct symphony_group *group);
void pv_symphony_check_bindings(struct pv_worker *worker, struct pv_batch *batch);
