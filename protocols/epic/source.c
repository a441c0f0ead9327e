/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * EPIC's sender, which computes a proof for each hop: Algorithm 1, whose lines the comments cite.
 */
#include "protocols/epic/internal.h"

/*
 * Pushes the header of packet @i, and writes all of it but the proofs: lines 2, 3 and 5.
 */
PV_INLINE void write_header(unsigned int level, struct pv_worker *worker, struct pv_batch *batch,
			    size_t i)
{
	const struct epic_outbound *leg = batch->leg[i];
	const size_t hops = batch->packet[i]->session->hops;
	uint8_t *header = (uint8_t *)pv_batch_push_header(batch, i);

	pv_copy_short(epic_path_of(header, level), leg->hop + hops, epic_path_len(level, hops));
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
	struct pv_block *key = state->all_keys, *c = state->all_c;

	for (size_t i = 0; i < batch->n; i++) {
		const uint8_t *header = batch->packet[i]->data;
		const struct epic_outbound_hop *hop = ((struct epic_outbound *)batch->leg[i])->hop;
		const struct epic_outbound_hop *end = hop + ((struct pv_header *)header)->hops;
		const pv_vector block = pv_stamped_block(header);

		for (; hop < end; hop++) {
			*key++ = hop->key;
			pv_block_set(c++, pv_vector_load(&hop->prefix) ^ block);
		}
	}
	pv_aes_mac(worker->aes, state->all_keys, message, 1, state->all_c,
		   (unsigned int)(c - state->all_c));
}

/*
 * Writes each hop's V_i into @path: line 8, and Eq. 16 at L4. c[0] is C_1. From L3 up it also
 * writes the proofs as the routers will leave them, into the @final path that V_SD covers and into
 * @expected: lines 9 and 12.
 */
PV_INLINE void write_proofs(unsigned int level, const struct pv_block *c, size_t hops,
			    struct epic_path *path, struct epic_path *final, uint8_t *expected)
{
	for (size_t h = 0; h < hops; h++) {
		const uint32_t last = epic_piece(&c[h], 2);
		uint32_t proof = epic_piece(&c[h], 1);

		for (size_t distance = 1; level == 4 && distance <= h; distance *= 2)
			proof ^= epic_piece(&c[h - distance], 3);
		/* In both paths, each V_i is still zero. */
		epic_proof_xor(epic_hop_of(path, 1, h + 1), proof);
		if (level >= 3) {
			epic_proof_xor(epic_hop_of(final, 3, h + 1), last);
			pv_store(expected + h * EPIC_PROOF_LEN, last, EPIC_PROOF_LEN);
		}
	}
}

/* Writes the proofs of packet @i, and from L2 up the input of its V_SD. Returns its hops. */
PV_INLINE size_t prove(unsigned int level, struct pv_worker *worker, struct pv_batch *batch,
		       size_t i, const struct pv_block *c)
{
	const struct pv_packet *packet = batch->packet[i];
	const size_t hops = packet->session->hops;
	uint8_t unconfirmed[PV_MAX_HOPS * EPIC_PROOF_LEN], *expected = unconfirmed;

	/* Confirmations are never themselves confirmed. */
	if (level >= 3 && batch->kind == PV_KIND_DATA)
		expected = pv_confirm_store_add(worker->confirm_store, packet->session,
						batch->stamp[i]);
	write_proofs(level, c, hops, epic_path_of(packet->data, level),
		     level >= 3 ? pv_epic_end_input(batch, i) : NULL, expected);
	if (level == 2)
		pv_epic_end_input(batch, i);
	return hops;
}

/* Implements pv_epic_originate(). @level is a constant in each caller. */
PV_INLINE void originate(unsigned int level, struct pv_worker *worker, struct pv_batch *batch)
{
	struct epic_state *state = batch->state;
	const struct pv_block *c = state->all_c;
	const size_t n = batch->n;

	for (size_t i = 0; i < n; i++)
		pv_prefetch(batch->leg[i],
			    epic_outbound_len(level, batch->packet[i]->session->hops));
	for (size_t i = 0; i < n; i++)
		write_header(level, worker, batch, i);
	if (level == 0)
		return;

	compute_proofs(worker, batch);
	for (size_t i = 0; i < n; i++)
		c += prove(level, worker, batch, i, c);
	if (level == 1)
		return;

	pv_epic_end_proofs(worker, batch);
	for (size_t i = 0; i < n; i++)
		memcpy(((struct epic_front *)batch->packet[i]->data)->end_proof,
		       &state->end_proof[i], sizeof(state->end_proof[i]));
}

void pv_epic_originate(struct pv_worker *worker, struct pv_batch *batch)
{
	/* The compiler makes a copy for each level. */
	switch (batch->protocol->variant) {
	case 0:
		originate(0, worker, batch);
		break;
	case 1:
		originate(1, worker, batch);
		break;
	case 2:
		originate(2, worker, batch);
		break;
	case 3:
		originate(3, worker, batch);
		break;
	default:
		originate(4, worker, batch);
	}
}

void pv_epic_feedback(struct pv_worker *worker, struct pv_batch *batch)
{
	pv_confirm_store_match_batch(worker->confirm_store, batch, EPIC_PROOF_LEN);
}
