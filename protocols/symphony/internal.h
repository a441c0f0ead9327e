/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The state and functions that Symphony's files share. wire.h explains the terms.
 *
 *   sender:    lanes.c collects payloads, and construct.c makes groups of them
 *   any other: reassemble.c collects each group, and verify.c checks and forwards it
 */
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

/*
 * The first bucket of the histogram of reassembly times ends here. Each later one ends ten times
 * later than the one before.
 */
#define SYMPHONY_FIRST_BUCKET_NS (10 * PV_NS_PER_US)

enum {
	SYMPHONY_GROUPS_FORMED,
	SYMPHONY_FIRST_BUCKET,
	SYMPHONY_LAST_BUCKET = SYMPHONY_FIRST_BUCKET + 5,
	SYMPHONY_PACKETS_REGROUPED,
};

/* The name of a lane has the packets' flow in its low bits, and their kind from this bit up. */
#define SYMPHONY_LANE_KIND_SHIFT 16

/* The rows that reassembly can find without a look-up of the session. */
#define SYMPHONY_RECENT_ROWS 256U

/* A group within a batch. Of its @size packets, @count are present, from index @first on. */
struct symphony_group {
	const struct symphony_leg *leg;
	unsigned int first;
	unsigned int count;
	unsigned int size;
};

/* Symphony's state in one worker. */
struct symphony_state {
	/* The groups of the current batch. The columns after them are indexed by group. */
	struct symphony_group groups[PV_BURST];
	unsigned int n_groups;
	PV_COLUMN(key, PV_BURST);
	PV_COLUMN(lead, PV_BURST);
	PV_COLUMN(stamped, PV_BURST);
	PV_COLUMN(session_id, PV_BURST);
	PV_COLUMN(data_hash[2], PV_BURST);
	PV_COLUMN(sigma, PV_BURST);
	PV_COLUMN(next_sigma, PV_BURST);
	PV_COLUMN(proof, PV_BURST);
	PV_COLUMN(step_lead, PV_BURST);
	struct pv_aes_keys keys; /* the key column, expanded */

	/* These are indexed by packet. */
	struct pv_digest digests[PV_BURST];
	PV_COLUMN(packet_key, PV_BURST);
	PV_COLUMN(binding_input[5], PV_BURST);
	PV_COLUMN(epsilon, PV_BURST);

	struct symphony_grid lanes;
	struct symphony_grid reassembly;
	struct symphony_row *recent[SYMPHONY_RECENT_ROWS]; /* by GroupTag; any may be stale */
	unsigned int n_lanes;
	uint32_t next_tag;
	uint64_t seed[2]; /* secret, so that no sender can collide with another's identities */
	struct pv_payload_check *payload_check;
};

/*
 * Returns a group's identity for the replay filter. It needs no session key, so the filter's cache
 * line can be prefetched while the group is still arriving.
 */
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

/*
 * Checks a packet's hop, link, group size and former against its @leg. Returns PV_FORWARD or a drop
 * reason.
 */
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

/* Prefetches the parts of @leg that verifying a group formed by the sender will read. */
PV_INLINE void symphony_prefetch_leg(enum symphony_variant variant, const struct symphony_leg *leg)
{
	if (variant == SYMPHONY_PR) {
		pv_prefetch(leg, offsetof(struct symphony_leg, with[1]));
	} else {
		__builtin_prefetch(leg);
		__builtin_prefetch(leg->with);
	}
}

/* Returns the mask of the packets in the batch that belong to @group. */
PV_INLINE uint32_t symphony_members(const struct symphony_group *group)
{
	return pv_first_bits(group->count) << group->first;
}

/* Copies the DataHash of group @g into its two columns. */
PV_INLINE void symphony_set_hash(struct symphony_state *state, size_t g, const uint8_t *hash)
{
	pv_block_set(&state->data_hash[0][g], pv_vector_load(hash));
	pv_block_set(&state->data_hash[1][g], pv_vector_load(hash + PV_BLOCK_LEN));
}

/* Returns the start of packet @i's header. It does not check the packet's length. */
PV_INLINE struct symphony_front *symphony_front(const struct pv_batch *batch, size_t i)
{
	return (struct symphony_front *)batch->packet[i]->data;
}

/* Returns the start of packet @i's header, in the longer form that symphony-pr has. */
PV_INLINE struct symphony_pr_front *symphony_pr_front(const struct pv_batch *batch, size_t i)
{
	return (struct symphony_pr_front *)batch->packet[i]->data;
}

/* Returns the fields that lie just before the payload of packet @i, in symphony-pr. */
PV_INLINE struct symphony_tail *symphony_tail(const struct pv_batch *batch, size_t i)
{
	const struct pv_packet *packet = batch->packet[i];

	return (struct symphony_tail *)(packet->data + packet->len -
					pv_packet_payload_len(packet)) -
	       1;
}

/* Returns the size of a path's largest groups. Implements format.group_size. */
static inline unsigned int symphony_group_size(const struct pv_params *params)
{
	return SYMPHONY_MAX_GROUP >> pv_option_value(params->protocol->options, &params->options,
						     SYMPHONY_OPTION_GROUP_SIZE);
}

/* Implements format.dissect. */
void pv_symphony_dissect(const struct pv_protocol *protocol, struct pv_fields *fields);

/* Implements format.read_packet_id. */
bool pv_symphony_read_packet_id(const struct pv_protocol *protocol, struct pv_span packet,
				struct pv_packet_id *id);

/* Grants the sender this node's key K_i. Implements setup.grant. */
int pv_symphony_grant(const struct pv_grantor *grantor, const struct pv_leg *leg, unsigned int hop,
		      const struct pv_grant_part *downstream, struct pv_grant *grant,
		      struct pv_error *error);

/* Builds the struct symphony_leg of any node on the path. Implements setup.open. */
int pv_symphony_open(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
		     const struct pv_grant *grants, void **state, struct pv_leg_key *key);

/*
 * Holds each payload in a lane, still without a header, until pv_symphony_construct() takes it.
 * Implements packet.originate.
 */
void pv_symphony_originate(struct pv_worker *worker, struct pv_batch *batch);

/*
 * Strips the headers from the verified packets of an incomplete @group, and holds them in a lane to
 * form new groups (§VI-K). Each keeps headroom for the session's longest header.
 */
void pv_symphony_regroup(const struct pv_snapshot *snapshot, struct pv_batch *batch,
			 const struct symphony_group *group);

/* Moves the packets of closed lanes into the empty @batch, as groups that are ready to send. */
void pv_symphony_construct(struct pv_worker *worker, struct pv_batch *batch);

/*
 * Verifies the groups that have arrived whole and in order, and holds each other packet until the
 * rest of its group has come, or drops it. Implements packet.validate.
 */
void pv_symphony_reassemble(struct pv_worker *worker, struct pv_batch *batch);

/* Verifies the groups in state->groups. The packets that pass become live. */
void pv_symphony_verify(struct pv_worker *worker, struct pv_batch *batch);

/* Moves closed rows into the empty @batch, and verifies their groups. */
void pv_symphony_verify_rows(struct pv_worker *worker, struct pv_batch *batch);

/*
 * Forwards each complete group at a router with its next sigma, and regroups the incomplete ones.
 * Implements packet.update.
 */
void pv_symphony_update(struct pv_worker *worker, struct pv_batch *batch);

/*
 * Strips the headers of the live packets and delivers them. Probes are consumed instead. Implements
 * packet.accept.
 */
void pv_symphony_accept(struct pv_worker *worker, struct pv_batch *batch);

/*
 * Fills the columns of h for group @g, except for DataHash, from the header of one of its packets.
 */
void pv_symphony_load_header(struct symphony_state *state, size_t g,
			     const struct symphony_front *front, unsigned int former,
			     const pv_be64 *stamp);

/* Computes the DataHash of each group in @which, from its packets' state->digests. */
void pv_symphony_hash_groups(const struct pv_snapshot *snapshot, const struct symphony_state *state,
			     uint32_t which, struct pv_digest *hashes);

/* Computes each group's first sigma, a MAC of h under state->keys, into the sigma column. */
void pv_symphony_first_sigmas(struct pv_aes *aes, struct symphony_state *state);

/* Computes V_i, a MAC of h and sigma under state->keys, for the first @n entries of the columns. */
void pv_symphony_proofs(struct pv_aes *aes, struct symphony_state *state, unsigned int n);

/* Computes one node's update, a MAC of sigma under state->keys, for the first @n entries. */
void pv_symphony_next_sigmas(struct pv_aes *aes, struct symphony_state *state, unsigned int n);

/*
 * Writes each packet's own stamp and its epsilon at the sender (Eq. 10). It needs state->digests.
 */
void pv_symphony_wrap(struct pv_worker *worker, struct pv_batch *batch);

/* Takes this router's layer of encryption off the epsilon of each packet of @group. */
void pv_symphony_peel(struct pv_aes *aes, struct pv_batch *batch,
		      const struct symphony_group *group);

/*
 * Checks the epsilon and the own stamp of each live packet at the receiver. It needs
 * state->digests. Whoever formed the group, the replay filter then judges each packet separately.
 */
void pv_symphony_check_bindings(struct pv_worker *worker, struct pv_batch *batch);
