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
		while (first < batch->n) {
			const unsigned int size = 1U << (31 - __builtin_clz(batch->n - first));

			state->groups[state->n_groups] =
				(struct symphony_group){ row->key.leg, first, size, size };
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

/* Writes a share of V_@hop, from the proof column, into each packet of group @g. */
static void spread_proof(const struct pv_batch *batch, size_t g, size_t hop)
{
	const enum symphony_variant variant = batch->protocol->variant;
	const struct symphony_state *state = batch->state;
	const struct symphony_group group = state->groups[g];
	const size_t len = symphony_share_len(group.size);

	for (unsigned int order = 0; order < group.size; order++)
		symphony_copy_share(batch->packet[group.first + order]->data +
					    symphony_proof_offset(variant, len, order, hop),
				    state->proof[g].bytes + len * order, len);
}

/* Loads each group's key for the node @distance hops ahead. Returns the groups that have one. */
static uint32_t load_keys(struct symphony_state *state, size_t distance)
{
	uint32_t reached = 0;

	for (size_t g = 0; g < state->n_groups; g++) {
		const struct symphony_leg *leg = state->groups[g].leg;

		if (leg->at.hop + distance <= leg->at.hops) {
			state->key[g] = leg->with[leg->at.hop + distance].key;
			reached |= UINT32_C(1) << g;
		}
	}
	return reached;
}

void pv_symphony_construct(struct pv_worker *worker, struct pv_batch *batch)
{
	struct symphony_state *state = batch->state;
	struct pv_digest hashes[PV_BURST];
	uint32_t reached;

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
	}
	pv_aes_expand(worker->aes, state->key, &state->keys, state->n_groups);
	pv_symphony_first_sigmas(worker->aes, state);
	for (size_t g = 0; g < state->n_groups; g++)
		spread_hash_and_sigma(batch, g, &hashes[g]);

	for (size_t distance = 1; (reached = load_keys(state, distance)) != 0; distance++) {
		pv_aes_expand(worker->aes, state->key, &state->keys, state->n_groups);
		pv_symphony_proofs(worker->aes, state);
		pv_symphony_advance_sigmas(worker->aes, state);
		PV_FOR_EACH_BIT(g, reached)
			spread_proof(batch, g, state->groups[g].leg->at.hop + distance);
	}
	batch->counters[SYMPHONY_GROUPS_FORMED] += state->n_groups;
}
