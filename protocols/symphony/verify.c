/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Verifies and forwards reassembled groups: Algorithm 1's Verification and Update. For symphony-pr
 * it also finds the valid packets of a damaged group (§VI-K).
 */
#include "protocols/symphony/internal.h"

/* This node's V_i as a group's packets carry it. @mask is set in the bytes that arrived. */
struct received_proof {
	struct pv_block proof;
	struct pv_block mask;
};

/* Gives @verdict to each packet whose bit is set in @which, so that it is no longer live. */
static void decide_all(struct pv_batch *batch, uint32_t which, enum pv_verdict verdict)
{
	PV_FOR_EACH_BIT(i, which)
		pv_batch_decide(batch, i, verdict);
}

/*
 * Rebuilds DataHash, sigma and V_i of a complete group of plain symphony from shares of @len bytes.
 */
PV_INLINE void gather_shares(struct pv_batch *batch, size_t g, size_t len,
			     struct received_proof *received)
{
	struct symphony_state *state = batch->state;
	const struct symphony_group group = state->groups[g];
	const size_t hop = symphony_front(batch, group.first)->common.hop;
	uint8_t hash[SYMPHONY_HASH_LEN];

	for (unsigned int order = 0; order < SYMPHONY_PROOF_LEN / len; order++) {
		const uint8_t *header = batch->packet[group.first + order]->data;

		symphony_copy_hash_share(hash + 2 * len * order,
					 header + symphony_hash_offset(order), len);
		symphony_copy_share(state->sigma[g].bytes + len * order,
				    header + symphony_sigma_offset(len, order), len);
		symphony_copy_share(received->proof.bytes + len * order,
				    header + symphony_proof_offset(SYMPHONY_PLAIN, len, order, hop),
				    len);
	}
	symphony_set_hash(state, g, hash);
	memset(&received->mask, 0xff, sizeof(received->mask));
}

/*
 * Loads DataHash and sigma of a group of symphony-pr, and collects the shares of V_i that arrived.
 * Reassembly has ensured that the packets agree on everything else.
 */
PV_INLINE void gather_proof(struct pv_batch *batch, size_t g, size_t len,
			    struct received_proof *received)
{
	static const uint64_t ones[] = { UINT64_MAX, UINT64_MAX };
	struct symphony_state *state = batch->state;
	const struct symphony_group group = state->groups[g];
	const struct symphony_whole *whole = &symphony_pr_front(batch, group.first)->whole;
	const size_t offset = symphony_proof_offset(SYMPHONY_PR, len, 0,
						    symphony_front(batch, group.first)->common.hop);

	symphony_set_hash(state, g, whole->data_hash);
	pv_block_set(&state->sigma[g], pv_vector_load(whole->sigma));
	memset(received, 0, sizeof(*received));
	for (size_t i = group.first; i < group.first + group.count; i++) {
		const size_t at = len * symphony_front(batch, i)->order_tag;

		symphony_copy_share(received->proof.bytes + at, batch->packet[i]->data + offset,
				    len);
		symphony_copy_share(received->mask.bytes + at, ones, len);
	}
}

/*
 * Loads DataHash and sigma of group @g into their columns, and this node's V_i into @received, in
 * the way of the batch's variant. @len is the length of a share.
 */
PV_INLINE void gather(struct pv_batch *batch, size_t g, size_t len, struct received_proof *received)
{
	if (batch->protocol->variant == SYMPHONY_PR)
		gather_proof(batch, g, len, received);
	else
		gather_shares(batch, g, len, received);
}

/*
 * Fills the columns for group @g, and runs the checks that need no MAC. Returns PV_FORWARD, or the
 * reason to drop the group.
 */
static enum pv_verdict load_group(struct pv_batch *batch, size_t g, struct pv_window window,
				  struct received_proof *received)
{
	struct symphony_state *state = batch->state;
	const struct symphony_group *group = &state->groups[g];
	const size_t len = symphony_share_len(group->size);
	const struct symphony_front *front = symphony_front(batch, group->first);
	const pv_be64 *stamp = symphony_stamp(batch->protocol->variant, front);
	const unsigned int former = symphony_former(batch->protocol->variant, front);
	enum pv_verdict verdict;

	batch->stamp[group->first] = pv_get64(stamp);
	batch->identity[group->first] = symphony_identity(state, batch->protocol->variant, front);
	pv_symphony_load_header(state, g, front, former, stamp);
	/* The compiler makes a copy for the largest groups, which carry the highest rates. */
	if (len == 1)
		gather(batch, g, 1, &received[g]);
	else
		gather(batch, g, len, &received[g]);
	verdict = symphony_check_leg(batch->protocol->variant, batch->packet[group->first],
				     group->leg);
	if (verdict != PV_FORWARD)
		return verdict;
	state->key[g] = group->leg->with[former].key;
	return pv_window_check(window, batch->stamp[group->first]);
}

/*
 * Drops the groups that fail load_group(), and takes them out of state->groups. @received gets the
 * V_i of each group that is left.
 */
static void load_groups(const struct pv_snapshot *snapshot, struct pv_batch *batch,
			struct received_proof *received)
{
	const struct pv_window window = pv_window_at(&snapshot->settings.timing, batch->now_ns);
	struct symphony_state *state = batch->state;
	unsigned int kept = 0;

	for (size_t g = 0; g < state->n_groups; g++) {
		enum pv_verdict verdict;

		if (PV_UNLIKELY(kept != g))
			state->groups[kept] = state->groups[g];
		verdict = load_group(batch, kept, window, received);
		if (verdict == PV_FORWARD)
			kept++;
		else
			decide_all(batch, symphony_members(&state->groups[kept]), verdict);
	}
	state->n_groups = kept;
}

/* Returns the mask of the complete groups whose packets are all in @packets. */
static uint32_t groups_within(const struct symphony_state *state, uint32_t packets)
{
	uint32_t groups = 0;

	for (size_t g = 0; g < state->n_groups; g++)
		if (state->groups[g].count == state->groups[g].size &&
		    (symphony_members(&state->groups[g]) & ~packets) == 0)
			groups |= UINT32_C(1) << g;
	return groups;
}

/*
 * Recomputes the DataHash of each complete group within @packets, and drops it on a mismatch. It
 * reports each outcome to the payload check.
 */
static void check_hashes(const struct pv_snapshot *snapshot, struct pv_batch *batch,
			 uint32_t packets)
{
	struct symphony_state *state = batch->state;
	const uint32_t groups = groups_within(state, packets);
	struct pv_digest hashes[PV_BURST];

	pv_symphony_hash_groups(snapshot, state, groups, hashes);
	PV_FOR_EACH_BIT(g, groups) {
		const bool mismatch =
			(pv_tags_differ(hashes[g].bytes, state->data_hash[0][g].bytes) |
			 pv_tags_differ(hashes[g].bytes + PV_BLOCK_LEN,
					state->data_hash[1][g].bytes)) != 0;

		pv_payload_check_learn(state->payload_check, state->groups[g].leg->at.ingress,
				       mismatch);
		if (mismatch)
			decide_all(batch, symphony_members(&state->groups[g]), PV_DROP_BAD_PAYLOAD);
	}
}

/*
 * Checks all payloads at the receiver, and at a router those of the groups that it samples. It
 * drops the packets that fail. In symphony-pr it checks each packet's epsilon too.
 */
static void check_payloads(struct pv_worker *worker, struct pv_batch *batch)
{
	struct symphony_state *state = batch->state;
	const struct pv_snapshot *snapshot = worker->snapshot;
	uint32_t chosen =
		batch->at_end ? batch->live : pv_payload_check_choose(state->payload_check, batch);

	if (chosen == 0)
		return;
	for (size_t g = 0; g < state->n_groups; g++)
		if (chosen >> state->groups[g].first & 1)
			chosen |= symphony_members(&state->groups[g]);
	pv_hash_payloads(snapshot, batch, chosen, state->digests);
	if (batch->protocol->variant == SYMPHONY_PR)
		pv_symphony_check_bindings(worker, batch);
	check_hashes(snapshot, batch, chosen & batch->live);
}

/*
 * Saves what it can of a group whose shares differ from V_i in the bytes set in @diff (§VI-K).
 * Drops the packets with wrong shares, and leaves the others as an incomplete group. Returns false,
 * and changes nothing, if too few shares are right.
 */
static bool keep_valid_packets(struct pv_batch *batch, struct symphony_group *group, pv_vector diff)
{
	const size_t len = symphony_share_len(group->size);
	struct pv_packet **packets = batch->packet + group->first;
	unsigned int kept = 0;
	struct pv_block bytes;
	uint32_t valid = 0;

	/* This has no branch on a share, whose timing would tell a forger which bytes are right. */
	pv_block_set(&bytes, diff);
	for (unsigned int k = 0; k < group->count; k++) {
		const size_t at = len * symphony_front(batch, group->first + k)->order_tag;

		valid |= (uint32_t)sodium_is_zero(bytes.bytes + at, len) << k;
	}
	if ((size_t)__builtin_popcount(valid) * len < SYMPHONY_MIN_SAVED_LEN)
		return false;
	PV_FOR_EACH_BIT(k, valid) {
		PV_SWAP(packets[kept], packets[k]);
		kept++;
	}
	while (group->count > kept)
		packets[--group->count]->verdict = PV_DROP_BAD_PROOF;
	return true;
}

void pv_symphony_verify(struct pv_worker *worker, struct pv_batch *batch)
{
	struct symphony_state *state = batch->state;
	struct received_proof received[PV_BURST];

	load_groups(worker->snapshot, batch, received);
	if (state->n_groups == 0)
		return;
	pv_aes_expand(worker->aes, state->key, &state->keys, state->n_groups);
	pv_symphony_proofs(worker->aes, state, state->n_groups);
	/* Each MAC is one serial chain, so this one runs beside the other at no cost. */
	if (!batch->at_end)
		pv_symphony_next_sigmas(worker->aes, state, state->n_groups);
	for (size_t g = 0; g < state->n_groups; g++) {
		struct symphony_group *group = &state->groups[g];
		const pv_vector diff =
			(pv_vector_load(&state->proof[g]) ^ pv_vector_load(&received[g].proof)) &
			pv_vector_load(&received[g].mask);
		uint32_t members;

		if (PV_UNLIKELY((diff[0] | diff[1]) != 0) &&
		    !(batch->protocol->variant == SYMPHONY_PR &&
		      keep_valid_packets(batch, group, diff))) {
			decide_all(batch, symphony_members(group), PV_DROP_BAD_PROOF);
			continue;
		}
		members = symphony_members(group);
		batch->live |= members;
		batch->followers |= members & (members - 1);
	}
	check_payloads(worker, batch);
	batch->followers &= batch->live;
}

void pv_symphony_verify_rows(struct pv_worker *worker, struct pv_batch *batch)
{
	const size_t least_len = batch->protocol->variant == SYMPHONY_PR ? SYMPHONY_MIN_PROOF_LEN
									 : SYMPHONY_PROOF_LEN;
	struct symphony_state *state = batch->state;
	const struct symphony_row *row;

	state->n_groups = 0;
	for (unsigned int first = 0;
	     (row = pv_symphony_grid_take(&state->reassembly, batch)) != NULL; first = batch->n) {
		const struct symphony_group group = { row->key.leg, first, batch->n - first,
						      row->size };

		if (group.count * symphony_share_len(group.size) >= least_len)
			state->groups[state->n_groups++] = group;
		else
			decide_all(batch, symphony_members(&group),
				   row->evicted ? PV_DROP_GROUP_EVICTED : PV_DROP_GROUP_INCOMPLETE);
	}
	pv_symphony_verify(worker, batch);
}

/* Writes the new sigma into the packets of the complete group @g, and forwards them. */
PV_INLINE void forward_group(enum symphony_variant variant, struct pv_batch *batch, size_t g,
			     size_t len)
{
	const struct symphony_state *state = batch->state;
	const struct symphony_group group = state->groups[g];
	const struct pv_block sigma = state->next_sigma[g];
	const uint16_t egress = group.leg->at.egress;

	for (unsigned int order = 0; order < SYMPHONY_PROOF_LEN / len; order++) {
		struct pv_packet *packet = batch->packet[group.first + order];
		uint8_t *header = packet->data;

		if (variant == SYMPHONY_PR)
			memcpy(((struct symphony_pr_front *)header)->whole.sigma, &sigma,
			       sizeof(sigma));
		else
			symphony_copy_share(header + symphony_sigma_offset(len, order),
					    sigma.bytes + len * order, len);
		((struct pv_header *)header)->hop++;
		packet->interface = egress;
		packet->verdict = PV_FORWARD;
	}
}

void pv_symphony_update(struct pv_worker *worker, struct pv_batch *batch)
{
	const enum symphony_variant variant = batch->protocol->variant;
	struct symphony_state *state = batch->state;

	if (batch->live == 0)
		return;
	for (size_t g = 0; g < state->n_groups; g++) {
		const struct symphony_group *group = &state->groups[g];

		if (!(batch->live >> group->first & 1))
			continue;
		if (variant == SYMPHONY_PR)
			pv_symphony_peel(worker->aes, batch, group);
		if (group->count < group->size)
			pv_symphony_regroup(worker->snapshot, batch, group);
		else if (variant == SYMPHONY_PR)
			forward_group(SYMPHONY_PR, batch, g, symphony_share_len(group->size));
		else if (group->size == SYMPHONY_MAX_GROUP)
			forward_group(SYMPHONY_PLAIN, batch, g, 1);
		else
			forward_group(SYMPHONY_PLAIN, batch, g, symphony_share_len(group->size));
	}
}

void pv_symphony_accept(struct pv_worker *worker, struct pv_batch *batch)
{
	(void)worker;
	PV_FOR_EACH_BIT(i, batch->live) {
		struct pv_packet *packet = batch->packet[i];

		/* The groups that come out of one poll may differ in kind. */
		if (PV_UNLIKELY(symphony_front(batch, i)->common.kind == PV_KIND_PROBE)) {
			packet->verdict = PV_CONSUMED;
			continue;
		}
		pv_packet_pull(packet, packet->len - pv_packet_payload_len(packet));
		packet->verdict = PV_DELIVER;
	}
}
