/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Protects packets of symphony-pr from a dishonest router that regroups them (§VI-K). Delta is a
 * MAC that binds one packet to its session. Epsilon is delta inside a layer of encryption for each
 * node, with the first node's layer outermost.
 */
#include "protocols/symphony/internal.h"

/* Computes delta (Eq. 9) of the packets in @which into the epsilon column, under packet_key. */
static void make_deltas(struct pv_aes *aes, const struct pv_batch *batch, uint32_t which)
{
	struct symphony_state *state = batch->state;
	const struct pv_block *message[PV_COUNT(state->binding_input)];

	PV_FOR_EACH_BIT(i, which) {
		const struct symphony_front *front = symphony_front(batch, i);
		const pv_vector blocks[PV_COUNT(message)] = {
			pv_vector_of(SYMPHONY_LABEL_BINDING, 0),
			pv_vector_of(pv_load(front, 8) & PV_HEADER_FIXED,
				     pv_load(&symphony_tail(batch, i)->stamp, 8)),
			pv_vector_load(front->session_id),
			pv_vector_load(state->digests[i].bytes),
			pv_vector_load(state->digests[i].bytes + PV_BLOCK_LEN),
		};

		for (size_t b = 0; b < PV_COUNT(blocks); b++)
			pv_block_set(&state->binding_input[b][i], blocks[b]);
	}
	for (size_t b = 0; b < PV_COUNT(message); b++)
		message[b] = state->binding_input[b];
	pv_aes_mac(aes, state->packet_key, message, PV_COUNT(message), state->epsilon, batch->n);
}

/* Encrypts the epsilon column with the layer key of node @hop, where the path has such a node. */
static void add_layer(struct pv_aes *aes, const struct pv_batch *batch, size_t hop)
{
	struct symphony_state *state = batch->state;
	const struct pv_block *message = state->epsilon;
	struct pv_block *wrapped = state->binding_input[0];
	uint32_t which = 0;

	for (size_t i = 0; i < batch->n; i++) {
		const struct symphony_leg *leg = batch->leg[i];

		if (hop <= leg->at.hops) {
			state->packet_key[i] = leg->with[hop].layer_key;
			which |= UINT32_C(1) << i;
		}
	}
	pv_aes_mac(aes, state->packet_key, &message, 1, wrapped, batch->n);
	PV_FOR_EACH_BIT(i, which)
		state->epsilon[i] = wrapped[i];
}

void pv_symphony_wrap(struct pv_worker *worker, struct pv_batch *batch)
{
	struct symphony_state *state = batch->state;
	size_t longest = 0;

	for (size_t g = 0; g < state->n_groups; g++) {
		const struct symphony_leg *leg = state->groups[g].leg;

		longest = PV_MAX(longest, leg->at.hops);
		PV_FOR_EACH_BIT(i, symphony_members(&state->groups[g])) {
			batch->leg[i] = leg;
			state->packet_key[i] = leg->with[leg->at.hops].key;
			pv_put64(&symphony_tail(batch, i)->stamp,
				 pv_stamper_next(&worker->stamper));
		}
	}
	make_deltas(worker->aes, batch, pv_first_bits(batch->n));
	for (size_t hop = longest; hop > 0; hop--)
		add_layer(worker->aes, batch, hop);
	for (size_t i = 0; i < batch->n; i++)
		memcpy(symphony_tail(batch, i)->epsilon, &state->epsilon[i], PV_BLOCK_LEN);
}

/*
 * Decrypts this node's layer of each epsilon in @group into @out, and leaves the packets as they
 * are. Returns the offset of epsilon in those packets.
 */
PV_INLINE size_t unwrap(struct pv_aes *aes, const struct pv_batch *batch,
			const struct symphony_group *group, struct pv_block *out)
{
	const size_t offset = (size_t)(symphony_tail(batch, group->first)->epsilon -
				       batch->packet[group->first]->data);

	for (size_t k = 0, first = group->first, count = group->count; k < count; k++)
		pv_block_set(&out[k], pv_vector_load(batch->packet[first + k]->data + offset));
	pv_aes_decrypt(aes, &group->leg->unwrap, out, out, group->count);
	return offset;
}

void pv_symphony_peel(struct pv_aes *aes, struct pv_batch *batch,
		      const struct symphony_group *group)
{
	struct pv_block *inner = ((struct symphony_state *)batch->state)->epsilon;
	const size_t offset = unwrap(aes, batch, group, inner);

	for (size_t k = 0, first = group->first, count = group->count; k < count; k++)
		memcpy(batch->packet[first + k]->data + offset, &inner[k], PV_BLOCK_LEN);
}

void pv_symphony_check_bindings(struct pv_worker *worker, struct pv_batch *batch)
{
	const struct pv_window window =
		pv_window_at(&worker->snapshot->settings.timing, batch->now_ns);
	struct symphony_state *state = batch->state;
	struct pv_block *inner = state->binding_input[0];

	for (size_t g = 0; g < state->n_groups; g++)
		PV_FOR_EACH_BIT(i, symphony_members(&state->groups[g]))
			state->packet_key[i] = state->groups[g].leg->with[0].key;
	make_deltas(worker->aes, batch, batch->live);
	batch->followers = 0;

	for (size_t g = 0; g < state->n_groups; g++) {
		const struct symphony_group *group = &state->groups[g];

		unwrap(worker->aes, batch, group, inner);
		PV_FOR_EACH_BIT(i, symphony_members(group) & batch->live) {
			enum pv_verdict verdict;

			batch->stamp[i] = pv_get64(&symphony_tail(batch, i)->stamp);
			batch->identity[i] = pv_load(&state->epsilon[i], 8);
			verdict = pv_window_check(window, batch->stamp[i]);
			if (pv_tags_differ(inner[i - group->first].bytes, state->epsilon[i].bytes))
				verdict = PV_DROP_BAD_END_PROOF;
			pv_batch_require(batch, i, verdict);
		}
	}
}
