/* SPDX-License-Identifier: BSD-3-Clause */
/* The sender: Figure 6. */
#include "internal.h"

void pv_icing_hash(const struct pv_node *node, const struct pv_batch *batch)
{
	struct icing_state *state = batch->state;
	struct pv_sha_message messages[PV_BURST];
	struct icing_suffix suffixes[PV_BURST];

	PV_FOR_EACH_BIT(i, batch->live)
		messages[i] = icing_message(&suffixes[i], batch->packet[i]->data,
					    batch->packet[i]->len, &state->path_hash[i]);
	node->sha->hash(messages, state->hash, batch->live);
	PV_FOR_EACH_BIT(i, batch->live) {
		icing_input_set(&state->own[i], state->hash[i].bytes);
		icing_input_set(&state->original[i],
				batch->kind == PV_KIND_ERROR
					? icing_report_of(batch->packet[i]->data)->hash
					: state->hash[i].bytes);
	}
}

/* Three lanes for each hop: A_j, the hardener and PoP_{0,j}. */
#define LANES_PER_HOP 3

/* Lines 4 to 12 for the packets from @first up to @end, which together fit the lanes. */
static void write_verifiers(struct pv_worker *worker, const struct pv_batch *batch, size_t first,
			    size_t end)
{
	struct icing_state *state = batch->state;
	struct icing_lanes *lanes = &state->lanes;
	const struct pv_block *out = lanes->out;
	size_t count = 0;

	for (size_t i = first; i < end; i++) {
		const struct icing_leg *leg = batch->leg[i];
		const struct icing_input input = state->own[i];

		for (const struct icing_leg_hop *hop = leg->hop, *last = hop + leg->hops;
		     hop < last; hop++) {
			icing_lane_add(lanes, &count, &hop->consent, ICING_INDEX_PATH, &input);
			icing_lane_add(lanes, &count, &hop->consent, ICING_INDEX_HARDENER, &input);
			icing_lane_add(lanes, &count, &hop->pop_key, 0, &input);
		}
	}
	icing_lanes_run(worker->aes, lanes, count);
	for (size_t i = first; i < end; i++) {
		const struct icing_leg *leg = batch->leg[i];
		struct icing_verifier *verifier = icing_verifier_of(batch->packet[i]->data, 1);

		for (size_t h = 0, hops = leg->hops; h < hops;
		     h++, verifier++, out += LANES_PER_HOP) {
			pv_vector proofs = pv_vector_load(&out[0]) ^ pv_vector_load(&out[2]);

			verifier->expire = leg->hop[h].expire;
			/* The last four bytes land on the hardener, which comes next. */
			memcpy((uint8_t *)verifier + offsetof(struct icing_verifier, proofs),
			       &proofs, sizeof(proofs));
			memcpy(verifier->hardener, out[1].bytes + ICING_PROOFS_LEN,
			       sizeof(verifier->hardener));
		}
	}
}

void pv_icing_originate(struct pv_worker *worker, struct pv_batch *batch)
{
	/* So many packets at a time keep the lanes in the first-level cache on common paths. */
	const size_t step = 8;

	_Static_assert(8 * LANES_PER_HOP * PV_MAX_HOPS <= ICING_LANES, "they fit");
	for (size_t i = 0; i < batch->n; i++) {
		const struct icing_leg *leg = batch->leg[i];
		uint8_t *packet = (uint8_t *)pv_batch_push_header(batch, i);

		pv_put64(&((struct icing_front *)packet)->stamp, pv_stamper_next(&worker->stamper));
		memcpy(icing_path_of(packet), icing_leg_path(leg), icing_path_len(leg->hops));
		((struct icing_state *)batch->state)->path_hash[i] = leg->path_hash;
	}
	pv_icing_hash(worker->node, batch);
	for (size_t first = 0; first < batch->n; first += step)
		write_verifiers(worker, batch, first, PV_MIN(first + step, batch->n));
}
