/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The checks and updates of every EPIC node after the sender: Algorithm 2, whose lines the comments
 * cite. A node keeps no state for any source.
 *
 * A batch goes through each stage as a whole, so that the AES work of its packets runs side by
 * side. The stages gather the inputs into columns, run the MACs over the columns, and compare.
 */
#include "protocols/epic/internal.h"

/* The values that gather() needs and that are the same for the whole batch. */
struct limits {
	struct pv_window window;
	uint64_t now_s;
	uint8_t protocol;
	bool epoch_in_use;
	bool last_hop;
};

/*
 * Runs the checks that need no MAC on packet @i (lines 2 to 6), and fills its columns. It also
 * trims the packet to its stated length and, from L1 up, sets its stamp in @batch. Returns
 * PV_FORWARD or a drop reason.
 */
PV_INLINE enum pv_verdict gather(unsigned int level, const struct limits *limits,
				 struct pv_batch *batch, struct epic_state *state, size_t i)
{
	struct pv_packet *packet = batch->packet[i];
	const struct epic_front *front = (const struct epic_front *)packet->data;
	const struct pv_header *header = (const struct pv_header *)packet->data;
	struct epic_address src;
	struct epic_path *path;
	struct epic_hop *hop;
	uint64_t downstream = 0;

	if (!pv_packet_fit(packet, epic_header_len(level, header->hops)))
		return PV_DROP_TRUNCATED;
	path = epic_path_of(packet->data, level);
	hop = epic_hop_of(path, level, header->hop);
	if (level >= 1) {
		uint64_t stamp = pv_get64(&front->stamp);
		enum pv_verdict verdict = pv_window_check(limits->window, stamp);

		if (verdict != PV_FORWARD)
			return verdict;
		batch->stamp[i] = stamp;
	}
	if (PV_UNLIKELY(!limits->epoch_in_use))
		return PV_DROP_BAD_EPOCH;
	if (PV_UNLIKELY(pv_get16(&hop->info.ingress) != packet->interface))
		return PV_DROP_WRONG_INGRESS;
	/* No node grants a hop that turns back, but the tags of L0 and L1 can be guessed. */
	if (PV_UNLIKELY(pv_get16(&hop->info.egress) == packet->interface))
		return PV_DROP_REFUSED;
	if (PV_UNLIKELY(pv_get32(&path->time_s) +
				(uint64_t)pv_get16(&hop->info.expiry) * EPIC_EXPIRY_UNIT_S <=
			limits->now_s))
		return PV_DROP_HOP_EXPIRED;

	src = path->src;
	state->hop[i] = hop;
	if (!limits->last_hop)
		downstream = pv_load(hop->tags + epic_hop_len(level), epic_segment_len(level));
	epic_hop_input(&state->sigma[i], limits->protocol, &path->time_s, &hop->info, downstream);
	if (level >= 1) {
		epic_source_block(&state->source_block[i], level, &src);
		pv_block_set(&state->packet_block[i], pv_stamped_block(front));
	}
	if (level >= 2) {
		epic_node_key_input(&state->key[i], &src);
		epic_host_key_input(&state->host_input[i], &src);
	}
	return PV_FORWARD;
}

/*
 * Computes σ_i and C_i into the sigma and c columns: lines 7 to 9 and 12. The lanes of packets that
 * have already failed are computed too, and ignored.
 */
PV_INLINE void compute(unsigned int level, struct pv_aes *aes, const struct pv_batch *batch,
		       struct epic_state *state)
{
	unsigned int n = batch->n;

	pv_aes_prf(aes, &batch->keys[EPIC_KEY_HOP], state->sigma, state->sigma, n);
	if (level == 1) {
		const struct pv_block *message[] = { state->source_block, state->packet_block };

		pv_aes_mac(aes, state->sigma, message, PV_COUNT(message), state->c, n);
	} else if (level >= 2) {
		const struct pv_block *host[] = { state->host_input };
		const struct pv_block *message[] = { state->source_block, state->sigma,
						     state->packet_block };

		pv_aes_prf(aes, &batch->keys[EPIC_KEY_DRKEY], state->key, state->key, n);
		pv_aes_mac(aes, state->key, host, PV_COUNT(host), state->key, n);
		pv_aes_mac(aes, state->key, message, PV_COUNT(message), state->c, n);
	}
}

/*
 * Checks the segment identifier and the proof of packet @i: lines 10 and 14. Returns PV_FORWARD or
 * a drop reason. From L1 up, a packet that passes gets its identity for the replay filter.
 */
PV_INLINE enum pv_verdict compare(unsigned int level, struct pv_batch *batch,
				  const struct epic_state *state, size_t i)
{
	struct epic_hop *hop = state->hop[i];
	size_t segment_len = epic_segment_len(level);

	if (PV_UNLIKELY(pv_load(hop->tags, segment_len) != pv_load(&state->sigma[i], segment_len)))
		return PV_DROP_BAD_PATH;
	if (level == 0)
		return PV_FORWARD;
	if (PV_UNLIKELY(epic_proof(hop) != epic_piece(&state->c[i], 1)))
		return PV_DROP_BAD_PROOF;
	/* C_i is a PRF of exactly what this node has authenticated, so it names the packet. */
	batch->identity[i] = pv_load(state->c[i].bytes + 8, 8);
	return PV_FORWARD;
}

/*
 * Drops the live packets whose SRC or DEST is a revoked node. From L2 up the key of the proof
 * depends on SRC, so a sender cannot hide behind another id.
 */
static void drop_revoked(unsigned int level, const struct pv_snapshot *snapshot,
			 struct pv_batch *batch)
{
	PV_FOR_EACH_BIT(i, batch->live) {
		const struct epic_path *path = epic_path_of(batch->packet[i]->data, level);

		if (pv_snapshot_id_is_revoked(snapshot, pv_get32(&path->src.node)) ||
		    pv_snapshot_id_is_revoked(snapshot, pv_get32(&path->dest.node)))
			pv_batch_decide(batch, i, PV_DROP_REVOKED);
	}
}

/*
 * Checks this node's hop field in each packet with gather(), compute() and compare(), and drops the
 * packets that fail. @level is 0, 1 or 2, and a constant in each caller.
 */
PV_INLINE void check_hop(unsigned int level, struct pv_worker *worker, struct pv_batch *batch)
{
	const struct pv_node_settings *settings = &worker->snapshot->settings;
	const struct limits limits = {
		.window = pv_window_at(&settings->timing, batch->now_ns),
		.now_s = batch->now_ns / PV_NS_PER_S,
		.protocol = batch->protocol->id,
		.epoch_in_use = batch->keys != NULL,
		.last_hop = batch->at_end,
	};
	struct epic_state *state = batch->state;

	for (size_t i = 0, n = batch->n; i < n; i++) {
		uint8_t *header = batch->packet[i]->data;

		/*
		 * Prefetch the end of this hop's field. Its start and the next tag are usually
		 * near.
		 */
		__builtin_prefetch(epic_hop_of(epic_path_of(header, level), level,
					       ((const struct pv_header *)header)->hop + 1U));
	}
	for (size_t i = 0, n = batch->n; i < n; i++)
		pv_batch_require(batch, i, gather(level, &limits, batch, state, i));
	if (PV_UNLIKELY(worker->snapshot->n_revoked_ids != 0))
		drop_revoked(level, worker->snapshot, batch);
	if (batch->live == 0)
		return;
	compute(level, worker->aes, batch, state);
	PV_FOR_EACH_BIT(i, batch->live)
		pv_batch_require(batch, i, compare(level, batch, state, i));
}

void pv_epic_check_hop(struct pv_worker *worker, struct pv_batch *batch)
{
	/* The compiler makes a copy for each layout. The checks of L2 are those of L3 and L4. */
	if (batch->protocol->variant == 0)
		check_hop(0, worker, batch);
	else if (batch->protocol->variant == 1)
		check_hop(1, worker, batch);
	else
		check_hop(2, worker, batch);
}

void pv_epic_refuse_last_hops(struct pv_batch *batch)
{
	const struct epic_state *state = batch->state;

	PV_FOR_EACH_BIT(i, batch->live) {
		if (pv_get16(&state->hop[i]->info.egress) == 0)
			pv_batch_decide(batch, i, PV_DROP_REFUSED);
	}
}

/* Takes this hop's mask off the proofs that lie 1, 2, 4, 8 and 16 hops ahead: Appendix B. */
PV_INLINE void unmask(struct epic_hop *hop, size_t hops_left, uint32_t mask)
{
#pragma GCC unroll 5
	for (size_t distance = 1; distance < PV_MAX_HOPS; distance *= 2) {
		if (distance > hops_left)
			break;
		epic_proof_xor((struct epic_hop *)((uint8_t *)hop + distance * epic_hop_len(4)),
			       mask);
	}
}

/* Forwards the live packets, and from L3 up replaces this hop's proof: lines 16 and 17. */
PV_INLINE void update(unsigned int level, struct pv_batch *batch)
{
	const struct epic_state *state = batch->state;

	PV_FOR_EACH_BIT(i, batch->live) {
		struct pv_packet *packet = batch->packet[i];
		struct pv_header *header = (struct pv_header *)packet->data;
		struct epic_hop *hop = state->hop[i];

		packet->interface = pv_get16(&hop->info.egress);
		packet->verdict = PV_FORWARD;
		if (level >= 3)
			epic_proof_set(hop, epic_piece(&state->c[i], 2));
		if (level == 4)
			unmask(hop, header->hops - header->hop, epic_piece(&state->c[i], 3));
		header->hop++;
	}
}

void pv_epic_update(struct pv_worker *worker, struct pv_batch *batch)
{
	(void)worker;
	if (batch->protocol->variant == 4)
		update(4, batch);
	else if (batch->protocol->variant == 3)
		update(3, batch);
	else
		update(0, batch);
}
