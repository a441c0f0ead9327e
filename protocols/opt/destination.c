/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * OPT's receiver, which checks its own tag, the PVF and the payload: Algorithm 1, lines 25 to 36.
 */
#include "protocols/opt/internal.h"

/* Returns the fixed start of packet @i's header. It does not check the packet's length. */
static const struct opt_front *front_of(const struct pv_batch *batch, size_t i)
{
	return (const struct opt_front *)batch->packet[i]->data;
}

/* Returns whether the header of packet @i has the flags, lengths and route of its session. */
static bool matches_session(enum opt_variant variant, const struct pv_batch *batch, size_t i,
			    size_t tag_len)
{
	const struct pv_packet *packet = batch->packet[i];
	const struct opt_leg *leg = batch->leg[i];
	const size_t hops = packet->session->hops;
	uint64_t diff = 0;

	if (batch->flags != packet->session->flags || front_of(batch, i)->common.hops != hops ||
	    tag_len != leg->tag_len)
		return false;
	if (variant == OPT_EXT_FULL)
		diff = pv_get32(&front_of(batch, i)->receiver) ^ pv_get32(&leg->receiver);
	for (size_t h = 0; h + 1 < hops; h++)
		diff |= pv_load(packet->data + opt_entry_offset(variant, tag_len, h + 1), 2) ^
			pv_load(&leg->hop[h].egress, 2);
	return diff == 0;
}

/*
 * Finds the session of each packet, and drops those that have none or do not match theirs. It works
 * in stages, so that the cache misses of the packets overlap. It first runs opt_gather() on each
 * packet, which checks the length and the stamp and fills the columns.
 */
static void find_sessions(const struct pv_snapshot *snapshot, struct pv_batch *batch)
{
	const struct pv_window window = pv_window_at(&snapshot->settings.timing, batch->now_ns);
	const enum opt_variant variant = opt_batch_form(batch);
	size_t tag_len[PV_BURST];

	for (size_t i = 0; i < batch->n; i++) {
		const enum pv_verdict verdict = opt_gather(variant, batch, window, i, &tag_len[i]);

		if (verdict == PV_FORWARD)
			pv_packet_prefetch_header(batch->packet[i]);
		else
			pv_batch_decide(batch, i, verdict);
	}
	pv_session_table_find_all(&snapshot->inbound, batch,
				  offsetof(struct opt_front, session_id));
	PV_FOR_EACH_BIT(i, batch->live)
		pv_prefetch(batch->leg[i], opt_leg_len(front_of(batch, i)->common.hops));
	PV_FOR_EACH_BIT(i, batch->live) {
		if (!matches_session(variant, batch, i, tag_len[i]))
			pv_batch_decide(batch, i, PV_DROP_BAD_PATH);
	}
}

/*
 * Gives @verdict to each live packet whose field at @offset differs from its block in @column. An
 * @offset of 0 means the header's last field. The block also supplies the packet's identity for the
 * replay filter.
 */
static void compare_field(struct pv_batch *batch, const struct pv_block *column, size_t offset,
			  enum pv_verdict verdict)
{
	PV_FOR_EACH_BIT(i, batch->live) {
		const struct pv_packet *packet = batch->packet[i];
		size_t at = offset != 0 ? offset : packet->session->header_len - OPT_FIELD_LEN;

		if (pv_tags_differ(packet->data + at, column[i].bytes))
			pv_batch_decide(batch, i, verdict);
		batch->identity[i] = pv_load(column[i].bytes + 8, 8);
	}
}

void pv_opt_check_at_end(struct pv_worker *worker, struct pv_batch *batch)
{
	const enum opt_variant variant = opt_batch_form(batch);
	struct opt_state *state = batch->state;

	find_sessions(worker->snapshot, batch);
	if (batch->live == 0)
		return;
	pv_opt_load_end_keys(worker->aes, batch);
	if (variant != OPT_TRACE) {
		pv_opt_end_tags(worker->aes, batch, false);
		compare_field(batch, state->tag, 0, PV_DROP_BAD_PROOF);
	}
	/* In opt-ext the receiver has the keys of the second PVF, which the sender cannot make. */
	if (variant != OPT_ORIGIN && variant != OPT_RETRO) {
		pv_opt_first_pvfs(worker->aes, batch);
		pv_opt_emulate_routers(worker->aes, batch, variant != OPT_FULL, false);
		compare_field(batch, state->pvf,
			      opt_has_pvf_d(variant) ? offsetof(struct opt_front, pvf_d)
						     : offsetof(struct opt_front, pvf),
			      PV_DROP_BAD_END_PROOF);
	}
	pv_payload_check_run(state->payload_check, worker->snapshot, batch, batch->live,
			     offsetof(struct opt_front, data_hash),
			     offsetof(struct opt_front, data_hash_tail));
}

void pv_opt_accept(struct pv_worker *worker, struct pv_batch *batch)
{
	if (batch->protocol->retroactive)
		pv_audit_log_add(worker->snapshot->audit_log, batch);
	PV_FOR_EACH_BIT(i, batch->live) {
		struct pv_packet *packet = batch->packet[i];
		uint8_t *proof =
			packet->session->receipt_len != 0
				? pv_confirm_sender_add(worker->confirm_sender, batch, i, 0)
				: NULL;

		if (proof != NULL)
			memcpy(proof, front_of(batch, i)->pvf, OPT_FIELD_LEN);
		pv_packet_deliver(packet);
	}
}
