/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * EPIC's sender, which computes a proof for each hop: Algorithm 1, whose lines the comments cite.
 */
#include "protocols/epic/internal.h"

/* Pushes the header of packet @i, and writes all of it but the proofs: lines 2, 3 and 5. */
static void write_header(struct pv_worker *worker, struct pv_batch *batch, size_t i)
{
	const unsigned int level = batch->protocol->variant;
	const struct epic_outbound *leg = batch->leg[i];
	unsigned int hops = batch->packet[i]->session->hops;
	uint8_t *header = (uint8_t *)pv_batch_push_header(batch, i);

	memcpy(epic_path_of(header, level), leg->hop + hops, epic_path_len(level, hops));
	if (level >= 1) {
		batch->stamp[i] = pv_stamper_next(&worker->stamper);
		pv_put64(&((struct epic_front *)header)->stamp, batch->stamp[i]);
	}
}

/*
 * Computes C_i for every hop of every packet into all_c: line 6. Each takes one AES block beyond
 * the prefix in its leg.
 */
static void compute_proofs(struct pv_worker *worker, struct pv_batch *batch)
{
	struct epic_state *state = batch->state;
	const struct pv_block *message[] = { state->all_c };
	unsigned int n = 0;

	for (size_t i = 0; i < batch->n; i++) {
		const struct pv_packet *packet = batch->packet[i];
		const struct epic_outbound *leg = batch->leg[i];
		const pv_vector block = pv_stamped_block(packet->data);
		size_t hops = packet->session->hops;

		for (size_t h = 0; h < hops; h++, n++) {
			state->all_keys[n] = leg->hop[h].key;
			pv_block_set(&state->all_c[n], pv_vector_load(&leg->hop[h].prefix) ^ block);
		}
	}
	pv_aes_mac(worker->aes, state->all_keys, message, 1, state->all_c, n);
}

/* Writes each hop's V_i: line 8, and Eq. 16 at L4. c[0] is C_1. */
static void write_proofs(struct epic_path *path, unsigned int level, const struct pv_block *c,
			 size_t hops)
{
	for (size_t h = 0; h < hops; h++) {
		uint32_t proof = epic_piece(&c[h], 1);

		for (size_t distance = 1; level == 4 && distance <= h; distance *= 2)
			proof ^= epic_piece(&c[h - distance], 3);
		epic_proof_set(epic_hop_of(path, 1, h + 1), proof);
	}
}

/*
 * Writes the proofs as the routers will leave them, into the @path that V_SD covers and, unless it
 * is NULL, into the entry @stored of the confirmation store: lines 9 and 12.
 */
static void write_final_proofs(struct epic_path *path, uint8_t *stored, const struct pv_block *c,
			       size_t hops)
{
	for (size_t h = 0; h < hops; h++) {
		uint32_t proof = epic_piece(&c[h], 2);

		epic_proof_set(epic_hop_of(path, 3, h + 1), proof);
		if (stored != NULL)
			pv_store(stored + h * EPIC_PROOF_LEN, proof, EPIC_PROOF_LEN);
	}
}

void pv_epic_originate(struct pv_worker *worker, struct pv_batch *batch)
{
	const unsigned int level = batch->protocol->variant;
	struct epic_state *state = batch->state;
	const struct pv_block *c = state->all_c;

	for (size_t i = 0; i < batch->n; i++)
		pv_prefetch(batch->leg[i],
			    epic_outbound_len(level, batch->packet[i]->session->hops));
	for (size_t i = 0; i < batch->n; i++)
		write_header(worker, batch, i);
	if (level == 0)
		return;

	compute_proofs(worker, batch);
	for (size_t i = 0; i < batch->n; i++) {
		const struct pv_packet *packet = batch->packet[i];
		size_t hops = packet->session->hops;

		if (level >= 3) {
			uint8_t *stored = NULL;

			/* Confirmations are never themselves confirmed. */
			if (batch->kind == PV_KIND_DATA)
				stored = pv_confirm_store_add(worker->confirm_store,
							      packet->session, batch->stamp[i]);
			write_final_proofs(pv_epic_end_input(batch, i), stored, c, hops);
		}
		write_proofs(epic_path_of(packet->data, level), level, c, hops);
		if (level == 2)
			pv_epic_end_input(batch, i);
		c += hops;
	}
	if (level == 1)
		return;

	pv_epic_end_proofs(worker, batch);
	for (size_t i = 0; i < batch->n; i++)
		memcpy(((struct epic_front *)batch->packet[i]->data)->end_proof,
		       &state->end_proof[i], sizeof(state->end_proof[i]));
}

void pv_epic_feedback(struct pv_worker *worker, struct pv_batch *batch)
{
	pv_confirm_store_match_batch(worker->confirm_store, batch, EPIC_PROOF_LEN);
}
