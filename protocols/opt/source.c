/* SPDX-License-Identifier: BSD-3-Clause */
/* OPT's sender, which computes every node's tag in advance: Algorithm 1, lines 1 to 14. */
#include "protocols/opt/internal.h"

/* Returns the fixed start of packet @i's header, once that header has been pushed. */
static struct opt_front *front_of(const struct pv_batch *batch, size_t i)
{
	return (struct opt_front *)batch->packet[i]->data;
}

/* Pushes each header, writes its fixed fields except the PVFs, and fills their columns. */
static void write_fronts(struct pv_worker *worker, struct pv_batch *batch)
{
	struct opt_state *state = batch->state;
	struct pv_digest digests[PV_BURST];

	for (size_t i = 0; i < batch->n; i++) {
		const struct opt_leg *leg = batch->leg[i];
		struct opt_front *front = (struct opt_front *)pv_batch_push_header(batch, i);

		pv_prefetch(leg, opt_leg_len(front->common.hops));
		batch->stamp[i] = pv_stamper_next(&worker->stamper);
		pv_put64(&front->stamp, batch->stamp[i]);
		memcpy(front->session_id, &leg->session_id, OPT_FIELD_LEN);
		if (batch->protocol->variant == OPT_ORIGIN)
			front->ov_len = (uint8_t)leg->tag_len;
	}
	pv_hash_payloads(worker->snapshot, batch, batch->live, digests);
	for (size_t i = 0; i < batch->n; i++) {
		memcpy(front_of(batch, i)->data_hash, &digests[i], OPT_FIELD_LEN);
		memcpy(&state->data_hash[i], &digests[i], OPT_FIELD_LEN);
		pv_block_set(&state->stamped[i], pv_stamped_block(front_of(batch, i)));
	}
	for (size_t i = 0; opt_batch_form(batch) == OPT_EXT_FULL && i < batch->n; i++) {
		const uint8_t *tail = digests[i].bytes + OPT_FIELD_LEN;

		memcpy(front_of(batch, i)->data_hash_tail, tail, OPT_FIELD_LEN);
		memcpy(&state->data_hash_tail[i], tail, OPT_FIELD_LEN);
		front_of(batch, i)->receiver = ((const struct opt_leg *)batch->leg[i])->receiver;
	}
}

/* Writes each router's egress into packet @i, and the receiver's tag from the tag column. */
static void write_route(enum opt_variant variant, const struct pv_batch *batch, size_t i)
{
	const struct opt_state *state = batch->state;
	const struct opt_leg *leg = batch->leg[i];
	uint8_t *entry = batch->packet[i]->data + opt_front_len(variant);
	const size_t entry_len = sizeof(struct opt_entry) + leg->tag_len;

	for (size_t h = 0, hops = batch->packet[i]->session->hops; h + 1 < hops;
	     h++, entry += entry_len)
		((struct opt_entry *)entry)->egress = leg->hop[h].egress;
	if (variant != OPT_TRACE)
		memcpy(entry, &state->tag[i], OPT_FIELD_LEN);
}

void pv_opt_originate(struct pv_worker *worker, struct pv_batch *batch)
{
	const enum opt_variant variant = opt_batch_form(batch);
	const bool confirmed =
		batch->protocol->format.receipt_len != NULL && batch->kind == PV_KIND_DATA;
	struct opt_state *state = batch->state;

	write_fronts(worker, batch);
	if (variant != OPT_ORIGIN) {
		pv_opt_load_end_keys(worker->aes, batch);
		pv_opt_first_pvfs(worker->aes, batch);
		for (size_t i = 0; i < batch->n; i++) {
			memcpy(front_of(batch, i)->pvf, &state->pvf[i], OPT_FIELD_LEN);
			if (opt_has_pvf_d(variant))
				memcpy(front_of(batch, i)->pvf_d, &state->pvf[i], OPT_FIELD_LEN);
		}
	}
	if (opt_routers_verify(variant) || confirmed)
		pv_opt_emulate_routers(worker->aes, batch, variant == OPT_TRACE,
				       opt_routers_verify(variant));
	if (variant != OPT_TRACE) {
		pv_opt_load_end_keys(worker->aes, batch);
		pv_opt_end_tags(worker->aes, batch, true);
	}
	for (size_t i = 0; i < batch->n; i++) {
		write_route(variant, batch, i);
		if (confirmed)
			memcpy(pv_confirm_store_add(worker->confirm_store,
						    batch->packet[i]->session, batch->stamp[i]),
			       &state->pvf[i], OPT_FIELD_LEN);
	}
}

void pv_opt_feedback(struct pv_worker *worker, struct pv_batch *batch)
{
	pv_confirm_store_match_batch(worker->confirm_store, batch, 0);
}
