/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * EPIC's receiver (Algorithm 3), which is both the paper's last hop A_ℓ and its host H_D. The
 * checks here follow those of hop.c.
 */
#include "protocols/epic/internal.h"

/*
 * Returns whether the packet's hop fields are those of its session. Each hop authenticator vouches
 * only for the hops after it, so only the receiver can check that the whole path is the one granted
 * to this source.
 */
static bool follows_granted_path(const struct pv_packet *packet, unsigned int level,
				 const struct epic_inbound *leg)
{
	const uint8_t *hop = (uint8_t *)epic_hop_of(epic_path_of(packet->data, level), level, 1);
	const size_t hops = ((const struct pv_header *)packet->data)->hops;
	uint64_t diff = 0;

	if (hops != packet->session->hops)
		return false;
	/* A hop field has more than eight bytes. The shift leaves those of its hop information. */
	for (size_t h = 0; h < hops; h++, hop += epic_hop_len(level))
		diff |= pv_load(hop, 8) ^ leg->hop[h];
	return diff << 8 * (8 - sizeof(struct epic_hop_info)) == 0;
}

/* Finds each live packet's session by SRC and DEST, and drops it unless it has that path. */
static void find_sessions(const struct pv_snapshot *snapshot, struct pv_batch *batch)
{
	const unsigned int level = batch->protocol->variant;

	PV_FOR_EACH_BIT(i, batch->live)
		pv_packet_prefetch_header(batch->packet[i]);
	pv_session_table_find_all(&snapshot->inbound, batch, epic_front_len(level));
	PV_FOR_EACH_BIT(i, batch->live) {
		if (!follows_granted_path(batch->packet[i], level, batch->leg[i]))
			pv_batch_decide(batch, i, PV_DROP_BAD_PATH);
	}
}

void pv_epic_check_end(struct pv_worker *worker, struct pv_batch *batch)
{
	const unsigned int level = batch->protocol->variant;
	struct epic_state *state = batch->state;

	state->failed = 0;
	find_sessions(worker->snapshot, batch);
	if (level < 2 || batch->live == 0)
		return;

	PV_FOR_EACH_BIT(i, batch->live) {
		struct epic_path *path = pv_epic_end_input(batch, i);
		struct epic_hop *own = epic_hop_of(path, 2, batch->packet[i]->session->hops);

		if (level >= 3)
			epic_proof_set(own, epic_piece(&state->c[i], 2));
	}
	pv_epic_end_proofs(worker, batch);
	PV_FOR_EACH_BIT(i, batch->live) {
		const struct epic_front *front = (const struct epic_front *)batch->packet[i]->data;

		if (pv_tags_differ(front->end_proof, state->end_proof[i].bytes)) {
			pv_batch_decide(batch, i, PV_DROP_BAD_END_PROOF);
			state->failed |= UINT32_C(1) << i;
		}
	}
}

/* Queues a receipt that tells the sender which proofs arrived in packet @i: line 7. */
static void add_receipt(struct pv_worker *worker, struct pv_batch *batch, size_t i, uint8_t flags)
{
	struct epic_state *state = batch->state;
	struct epic_path *path = (struct epic_path *)state->end_input[i].path;
	uint8_t *proof = pv_confirm_sender_add(worker->confirm_sender, batch, i, flags);
	size_t hops = batch->packet[i]->session->hops;

	if (proof == NULL)
		return;
	/* Each proof but the last is copied with one byte more, which the next one overwrites. */
	for (size_t h = 1; h < hops; h++, proof += EPIC_PROOF_LEN)
		memcpy(proof, epic_hop_of(path, 3, h)->tags + EPIC_SEGMENT_LEN, EPIC_PROOF_LEN + 1);
	pv_store(proof, epic_proof(epic_hop_of(path, 3, hops)), EPIC_PROOF_LEN);
}

void pv_epic_accept(struct pv_worker *worker, struct pv_batch *batch)
{
	const bool confirms = batch->protocol->variant >= 3;
	const struct epic_state *state = batch->state;

	PV_FOR_EACH_BIT(i, batch->live) {
		if (confirms)
			add_receipt(worker, batch, i, 0);
		pv_packet_deliver(batch->packet[i]);
	}
	/* Soft mode reports a failure too, but cannot deliver it: the payload may be at fault. */
	PV_FOR_EACH_BIT(i, confirms ? state->failed : 0) {
		if (pv_option_value(batch->protocol->options, &batch->packet[i]->session->options,
				    EPIC_OPTION_MODE) == EPIC_MODE_SOFT)
			add_receipt(worker, batch, i, PV_RECEIPT_FAILED);
	}
}
