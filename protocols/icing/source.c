/* SPDX-License-Identifier: BSD-3-Clause */
/* ICING's sender (Figure 6), and the packet hash that all nodes use. Lines are the figure's. */
#include "protocols/icing/internal.h"

void pv_icing_hash(const struct pv_snapshot *snapshot, const struct pv_batch *batch)
{
	struct icing_state *state = batch->state;
	struct pv_sha_message messages[PV_BURST];
	struct icing_suffix suffixes[PV_BURST];

	PV_FOR_EACH_BIT(i, batch->live)
		messages[i] = icing_message(&suffixes[i], batch->packet[i]->data,
					    batch->packet[i]->len, &state->path_hash[i]);
	snapshot->sha->hash(messages, state->hash, batch->live);
	PV_FOR_EACH_BIT(i, batch->live) {
		icing_input_set(&state->own[i], state->hash[i].bytes);
		icing_input_set(&state->original[i],
				batch->kind == PV_KIND_ERROR
					? icing_report_of(batch->packet[i]->data)->hash
					: state->hash[i].bytes);
	}
}

/* Writes each hop's expire, A_i and hardener into packets @first to @end - 1: lines 5 to 8. */
static void write_verifiers(struct pv_aes *aes, const struct pv_batch *batch, size_t first,
			    size_t end)
{
	struct icing_state *state = batch->state;
	struct icing_lanes *lanes = &state->lanes;
	const struct pv_block *message[] = { lanes->first, lanes->second, lanes->stamp },
			      *out = lanes->out;
	size_t count = 0;

	for (size_t i = first; i < end; i++) {
		const pv_vector stamp = icing_stamp_block(batch->packet[i]->data);
		const struct icing_leg *leg = batch->leg[i];
		const struct icing_input input = state->own[i];

		for (size_t h = 0, hops = leg->hops; h < hops; h++) {
			pv_block_set(&lanes->stamp[count], stamp);
			pv_block_set(&lanes->stamp[count + 1], stamp);
			icing_lane_add(lanes, &count, &leg->hop[h].consent, ICING_INDEX_PATH,
				       &input);
			icing_lane_add(lanes, &count, &leg->hop[h].consent, ICING_INDEX_HARDENER,
				       &input);
		}
	}
	pv_aes_mac(aes, lanes->key, message, PV_COUNT(message), lanes->out, (unsigned int)count);
	for (size_t i = first; i < end; i++) {
		const struct icing_leg *leg = batch->leg[i];
		struct icing_verifier *verifier = icing_verifier_of(batch->packet[i]->data, 1);

		for (size_t h = 0, hops = leg->hops; h < hops; h++, verifier++, out += 2) {
			verifier->expire = leg->hop[h].expire;
			memcpy(verifier->proofs, &out[0], sizeof(verifier->proofs));
			memcpy(verifier->hardener, out[1].bytes + ICING_PROOFS_LEN,
			       sizeof(verifier->hardener));
		}
	}
}

/* XORs the sender's PoP into each verifier of packets @first to @end - 1: lines 9 to 12. */
static void add_pops(struct pv_aes *aes, const struct pv_batch *batch, size_t first, size_t end)
{
	struct icing_state *state = batch->state;
	const struct pv_block *out = state->lanes.out;
	size_t count = 0;

	for (size_t i = first; i < end; i++) {
		const struct icing_leg *leg = batch->leg[i];
		const struct icing_input input = state->own[i];

		for (size_t h = 0, hops = leg->hops; h < hops; h++)
			icing_lane_add(&state->lanes, &count, &leg->hop[h].pop_key, 0, &input);
	}
	icing_lanes_run(aes, &state->lanes, count);
	for (size_t i = first; i < end; i++)
		for (size_t j = 1, hops = batch->packet[i]->session->hops; j <= hops; j++)
			icing_proofs_xor(icing_verifier_of(batch->packet[i]->data, j)->proofs,
					 out++);
}

void pv_icing_originate(struct pv_worker *worker, struct pv_batch *batch)
{
	/* With this many packets at a time, the lanes of common paths fit in the L1 cache. */
	const size_t step = 8;

	for (size_t i = 0; i < batch->n; i++) {
		const struct icing_leg *leg = batch->leg[i];
		uint8_t *packet = (uint8_t *)pv_batch_push_header(batch, i);

		pv_put64(&((struct icing_front *)packet)->stamp, pv_stamper_next(&worker->stamper));
		memcpy(icing_path_of(packet), icing_leg_path(leg), icing_path_len(leg->hops));
		((struct icing_state *)batch->state)->path_hash[i] = leg->path_hash;
	}
	pv_icing_hash(worker->snapshot, batch);
	for (size_t first = 0; first < batch->n; first += step) {
		write_verifiers(worker->aes, batch, first, PV_MIN(first + step, batch->n));
		add_pops(worker->aes, batch, first, PV_MIN(first + step, batch->n));
	}
}
