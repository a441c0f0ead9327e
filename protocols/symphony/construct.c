/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Turns closed lanes into groups, and writes their headers and proofs: Algorithm 1's Construction.
 * It runs at the sender, and in symphony-pr also at a router that regroups.
 */
#include "protocols/symphony/internal.h"

/*
 * Pushes the headers of group @g, and writes all their fields but the hash and the proofs. @lane is
 * the name of the lane, which holds the packets' kind and flow.
 */
static void push_headers(struct pv_worker *worker, struct pv_batch *batch, size_t g, uint64_t lane)
{
	const enum symphony_variant variant = batch->protocol->variant;
	struct symphony_state *state = batch->state;
	const struct symphony_group *group = &state->groups[g];
	const struct symphony_leg *leg = group->leg;
	const size_t share_len = symphony_share_len(group->size);
	struct symphony_front front = {
		.common = { .version = PV_WIRE_VERSION,
			    .protocol = batch->protocol->id,
			    .kind = (uint8_t)(lane >> SYMPHONY_LANE_KIND_SHIFT),
			    .flags = leg->flags,
			    .hop = leg->at.hop + 1,
			    .hops = leg->at.hops },
		.group_size = (uint8_t)group->size,
	};
	pv_be64 stamp;

	memcpy(front.session_id, &leg->session_id, sizeof(front.session_id));
	pv_put32(&front.group_tag, state->next_tag += PV_MAX_WORKERS);
	pv_put64(&stamp, pv_stamper_next(&worker->stamper));
	pv_symphony_load_header(state, g, &front, leg->at.hop, &stamp);

	for (unsigned int order = 0; order < group->size; order++) {
		struct pv_packet *packet = batch->packet[group->first + order];
		const uint16_t payload_len = (uint16_t)packet->len;
		struct symphony_front *out = pv_packet_push(
			packet, symphony_header_len(variant, share_len, order, leg->at.hops));

		*out = front;
		out->order_tag = (uint8_t)order;
		pv_put16(&out->common.payload_len, payload_len);
		if (variant == SYMPHONY_PR) {
			struct symphony_pr_front *pr = (struct symphony_pr_front *)out;

			pr->former = leg->at.hop;
			pr->whole.stamp = stamp;
			memset(pr + 1, 0,
			       leg->at.hop * share_len); /* earlier nodes need no proof */
		} else if (order == 0) {
			memcpy(out + 1, &stamp, sizeof(stamp));
		}
		packet->interface = leg->at.egress;
		packet->flow = (uint16_t)lane;
		packet->verdict = PV_FORWARD;
	}
}

/*
 * Moves the packets of closed lanes into @batch, and makes groups of them. A group's size is a
 * power of two, so a lane that closed early splits into several groups, the largest first.
 */
static void take_lanes(struct pv_worker *worker, struct pv_batch *batch)
{
	struct symphony_state *state = batch->state;
	const struct symphony_row *row;
	unsigned int first = 0;

	state->n_groups = 0;
	while ((row = pv_symphony_grid_take(&state->lanes, batch)) != NULL) {
		const struct symphony_leg *leg = row->key.leg;

		/* The keys arrive while the payloads are hashed. */
		pv_prefetch(&leg->with[leg->at.hop + 1],
			    (leg->at.hops - leg->at.hop) * sizeof(leg->with[0]));
		while (first < batch->n) {
			const unsigned int size = 1U << (31 - __builtin_clz(batch->n - first));

			state->groups[state->n_groups] =
				(struct symphony_group){ leg, first, size, size };
			push_headers(worker, batch, state->n_groups++, row->key.name);
			first += size;
		}
	}
}

/* Writes DataHash and sigma into group @g: a share in each packet, or in symphony-pr the whole. */
static void spread_hash_and_sigma(const struct pv_batch *batch, size_t g,
				  const struct pv_digest *hash)
{
	const struct symphony_state *state = batch->state;
	const struct symphony_group *group = &state->groups[g];
	const size_t len = symphony_share_len(group->size);

	for (unsigned int order = 0; order < group->size; order++) {
		uint8_t *header = batch->packet[group->first + order]->data;

		if (batch->protocol->variant == SYMPHONY_PR) {
			struct symphony_whole *whole = &((struct symphony_pr_front *)header)->whole;

			memcpy(whole->data_hash, hash, sizeof(whole->data_hash));
			memcpy(whole->sigma, &state->sigma[g], sizeof(whole->sigma));
		} else {
			symphony_copy_hash_share(header + symphony_hash_offset(order),
						 hash->bytes + 2 * len * order, len);
			symphony_copy_share(header + symphony_sigma_offset(len, order),
					    state->sigma[g].bytes + len * order, len);
		}
	}
}

/* Writes a share of @proof, which is V_@hop, into each packet of @group. */
PV_INLINE void spread_proof(const struct pv_batch *batch, struct symphony_group group, size_t len,
			    size_t hop, const struct pv_block *proof)
{
	const enum symphony_variant variant = batch->protocol->variant;

	for (unsigned int order = 0; order < SYMPHONY_PROOF_LEN / len; order++)
		symphony_copy_share(batch->packet[group.first + order]->data +
					    symphony_proof_offset(variant, len, order, hop),
				    proof->bytes + len * order, len);
}

/* Repeats the groups' entries in the columns of h, until those have @n entries. */
static void repeat_h(struct symphony_state *state, size_t n)
{
	for (size_t from = 0, to = state->n_groups; to < n; from++, to++) {
		state->lead[to] = state->lead[from];
		state->stamped[to] = state->stamped[from];
		state->session_id[to] = state->session_id[from];
		state->data_hash[0][to] = state->data_hash[0][from];
		state->data_hash[1][to] = state->data_hash[1][from];
	}
}

/*
 * Writes the proofs for the @span nodes that are from @distance hops ahead, where a group's path
 * has such nodes, and advances sigma past them. Only sigma is serial, so the other work for these
 * nodes runs side by side: each has an entry for each group in the columns, after those of the node
 * before.
 */
static void prove_nodes(struct pv_aes *aes, const struct pv_batch *batch, unsigned int distance,
			unsigned int span)
{
	struct symphony_state *state = batch->state;
	const unsigned int n_groups = state->n_groups, n = span * n_groups;

	for (unsigned int g = 0; g < n_groups; g++) {
		const struct symphony_leg *leg = state->groups[g].leg;

		for (unsigned int k = 0; k < span; k++)
			state->key[k * n_groups + g] =
				leg->with[PV_MIN(leg->at.hop + distance + k, leg->at.hops)].key;
	}
	pv_aes_expand(aes, state->key, &state->keys, n);
	for (unsigned int done = n_groups; done < n; done += n_groups) {
		pv_symphony_next_sigmas(aes, state, done);
		for (unsigned int at = done; at < done + n_groups; at++)
			state->sigma[at] = state->next_sigma[at - n_groups];
	}
	pv_symphony_proofs(aes, state, n);
	pv_symphony_next_sigmas(aes, state, n);
	for (unsigned int g = 0; g < n_groups; g++) {
		const struct symphony_group group = state->groups[g];
		const struct pv_hop_position at = group.leg->at;

		for (unsigned int k = 0, hop = at.hop + distance; k < span && hop <= at.hops;
		     k++, hop++) {
			const struct pv_block *proof = &state->proof[k * n_groups + g];

			/* The compiler makes a copy for the largest groups. */
			if (group.size == SYMPHONY_MAX_GROUP)
				spread_proof(batch, group, 1, hop, proof);
			else
				spread_proof(batch, group, symphony_share_len(group.size), hop,
					     proof);
		}
		state->sigma[g] = state->next_sigma[n - n_groups + g];
	}
}

void pv_symphony_construct(struct pv_worker *worker, struct pv_batch *batch)
{
	struct symphony_state *state = batch->state;
	struct pv_digest hashes[PV_BURST];
	unsigned int farthest = 1, span;

	pv_stamper_sync(&worker->stamper, &worker->snapshot->settings.timing, batch->now_ns);
	take_lanes(worker, batch);
	pv_hash_payloads(worker->snapshot, batch, pv_first_bits(batch->n), state->digests);
	pv_symphony_hash_groups(worker->snapshot, state, pv_first_bits(state->n_groups), hashes);
	if (batch->protocol->variant == SYMPHONY_PR && batch->at_end)
		pv_symphony_wrap(worker, batch);

	for (size_t g = 0; g < state->n_groups; g++) {
		const struct symphony_leg *leg = state->groups[g].leg;

		symphony_set_hash(state, g, hashes[g].bytes);
		state->key[g] = leg->with[leg->at.hops].key;
		farthest = PV_MAX(farthest, (unsigned int)leg->at.hops - leg->at.hop);
	}
	pv_aes_expand(worker->aes, state->key, &state->keys, state->n_groups);
	pv_symphony_first_sigmas(worker->aes, state);
	for (size_t g = 0; g < state->n_groups; g++)
		spread_hash_and_sigma(batch, g, &hashes[g]);

	/* Take as many nodes at a time as fill the lanes of the AES kernels. */
	for (span = 1; span < farthest && (span + 1) * state->n_groups <= PV_AES_LANES; span++)
		;
	repeat_h(state, (size_t)span * state->n_groups);
	for (unsigned int distance = 1; distance <= farthest; distance += span)
		prove_nodes(worker->aes, batch, distance, PV_MIN(span, farthest + 1 - distance));
	batch->counters[SYMPHONY_GROUPS_FORMED] += state->n_groups;
}
