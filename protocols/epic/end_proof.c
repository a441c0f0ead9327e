/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Computes V_SD, the MAC from sender to receiver (Eqs. 11 and 14), for both ends. It covers the
 * header as it will be after the last hop, without the hop index and V_SD, and then the payload.
 */
#include "protocols/epic/internal.h"

/* How many bytes of each payload to prefetch. */
#define PAYLOAD_START_LEN 192

_Static_assert(offsetof(struct epic_end_input, path) == sizeof(struct epic_front), "same length");
_Static_assert(offsetof(struct epic_outbound, end_key) == 0, "either leg starts with K_SD");
_Static_assert(offsetof(struct epic_inbound, end_key) == 0, "either leg starts with K_SD");

struct epic_path *pv_epic_end_input(struct pv_batch *batch, size_t i)
{
	struct epic_end_input *input = &((struct epic_state *)batch->state)->end_input[i];
	const struct epic_front *front = (const struct epic_front *)batch->packet[i]->data;
	const size_t hops = front->common.hops, len = epic_header_len(2, hops);
	pv_be16 header_len;

	/* Padding the input here spares the AES kernel a pass over partial blocks. */
	memset((uint8_t *)input + (len - 1) / PV_BLOCK_LEN * PV_BLOCK_LEN, 0, PV_BLOCK_LEN);
	pv_put16(&header_len, (uint16_t)len);
	pv_block_set(&input->lengths,
		     pv_vector_of(EPIC_LABEL_END_PROOF | pv_load(&header_len, 2) << 8 |
					  pv_load(&front->common.payload_len, 2) << 24,
				  0));
	pv_block_set(&input->packet, pv_stamped_block(front));
	pv_copy_short(input->path, front + 1, epic_path_len(2, hops));
	return (struct epic_path *)input->path;
}

void pv_epic_end_proofs(struct pv_worker *worker, struct pv_batch *batch)
{
	struct pv_span headers[PV_BURST], payloads[PV_BURST];
	struct epic_state *state = batch->state;

	PV_FOR_EACH_BIT(i, pv_first_bits(batch->n) & ~batch->live)
		headers[i] = payloads[i] = (struct pv_span){ 0 };
	PV_FOR_EACH_BIT(i, batch->live) {
		const struct pv_packet *packet = batch->packet[i];
		size_t header_len = packet->session->header_len;

		state->key[i] = *(const struct pv_block *)batch->leg[i];
		state->end_proof[i] = (struct pv_block){ 0 };
		headers[i] = (struct pv_span){ (const uint8_t *)&state->end_input[i],
					       PV_ROUND_UP(header_len, PV_BLOCK_LEN) };
		payloads[i] =
			(struct pv_span){ packet->data + header_len, packet->len - header_len };
		/* The AES kernel prefetches as it goes, but would stall on the first lines. */
		pv_prefetch(payloads[i].data, PAYLOAD_START_LEN);
	}
	pv_aes_expand(worker->aes, state->key, &state->end_keys, batch->n);
	pv_aes_absorb(worker->aes, &state->end_keys, headers, state->end_proof, batch->n);
	pv_aes_absorb(worker->aes, &state->end_keys, payloads, state->end_proof, batch->n);
}
