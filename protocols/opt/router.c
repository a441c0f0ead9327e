/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * OPT's router: Algorithm 1, lines 15 to 24. It keeps no state for a session, and derives its key
 * from each packet's SessionID.
 */
#include "protocols/opt/internal.h"

/*
 * Computes the CBC-MAC of the first input block of a session key, for each purpose. That block is
 * the same for every SessionID, so this is needed only when the epoch changes.
 */
static void prepare_key_prefixes(struct pv_aes *aes, const struct pv_batch *batch)
{
	struct opt_state *state = batch->state;

	for (size_t purpose = 0; purpose < PV_EPOCH_KEYS; purpose++) {
		struct pv_block column[PV_AES_LANES] = { { { OPT_LABEL_KEY } } };

		pv_aes_prf(aes, &batch->keys[purpose], column, column, 1);
		state->key_prefix[purpose] = column[0];
	}
	state->key_prefix_epoch = batch->epoch + 1;
}

/*
 * Finishes the session keys in @column, and expands them into state->keys. On entry, each block is
 * the packet's SessionID XOR the CBC-MAC of the first input block.
 */
static void derive_keys(struct pv_aes *aes, const struct pv_batch *batch, unsigned int purpose,
			struct pv_block *column)
{
	pv_aes_prf(aes, &batch->keys[purpose], column, column, batch->n);
	pv_aes_expand(aes, column, &((struct opt_state *)batch->state)->keys, batch->n);
}

/*
 * Prepares K_Di of OPT_EXT_FULL for derive_keys(). Its first input block names the receiver, so it
 * has no common prefix and is encrypted here for each packet.
 */
static void start_full_keys(struct pv_aes *aes, const struct pv_batch *batch)
{
	struct pv_block *column = ((struct opt_state *)batch->state)->receiver_key;

	pv_aes_prf(aes, &batch->keys[OPT_KEY_RECEIVER], column, column, batch->n);
	PV_FOR_EACH_BIT(i, batch->live) {
		const struct opt_front *front = (const struct opt_front *)batch->packet[i]->data;

		pv_block_set(&column[i],
			     pv_vector_load(&column[i]) ^ pv_vector_load(front->session_id));
	}
}

/* Fills the columns for packet @i's keys and PVF steps, while its header is in the cache. */
PV_INLINE void gather_inputs(enum opt_variant variant, struct opt_state *state, size_t i,
			     const struct opt_front *front, uint16_t ingress, uint64_t egress)
{
	const pv_vector session_id = pv_vector_load(front->session_id);

	pv_block_set(&state->key[i],
		     session_id ^ pv_vector_load(&state->key_prefix[OPT_KEY_SHARED]));
	if (variant != OPT_ORIGIN)
		pv_block_set(&state->step_lead[i],
			     opt_step_lead(!opt_has_opvs(variant), egress, front));
	if (variant == OPT_EXT) {
		pv_block_set(&state->receiver_key[i],
			     session_id ^ pv_vector_load(&state->key_prefix[OPT_KEY_RECEIVER]));
		pv_block_set(&state->receiver_lead[i], opt_step_lead(true, egress, front));
	} else if (variant == OPT_EXT_FULL) {
		pv_block_set(&state->receiver_key[i], opt_full_key_lead(&front->receiver));
		pv_block_set(&state->receiver_lead[i], opt_full_step_lead(ingress, egress));
	}
	if (opt_has_pvf_d(variant))
		pv_block_set(&state->receiver_pvf[i], pv_vector_load(front->pvf_d));
}

/*
 * Runs a router's checks that need no key on packet @i, and fills the packet's columns. Returns
 * PV_FORWARD or a drop reason.
 */
PV_INLINE enum pv_verdict gather(enum opt_variant variant, const struct pv_snapshot *snapshot,
				 struct pv_batch *batch, struct pv_window window,
				 size_t min_tag_len, size_t i)
{
	const struct pv_packet *packet = batch->packet[i];
	const struct opt_front *front = (const struct opt_front *)packet->data;
	struct opt_state *state = batch->state;
	const struct opt_entry *entry;
	size_t tag_len;
	enum pv_verdict verdict = opt_gather(variant, batch, window, i, &tag_len);

	if (verdict != PV_FORWARD)
		return verdict;
	/* The packet states its own OV length, so without a minimum a forger would choose it. */
	if (variant == OPT_ORIGIN && PV_UNLIKELY(tag_len < min_tag_len || tag_len > OPT_FIELD_LEN))
		return PV_DROP_BAD_PROOF;
	entry = (const struct opt_entry *)(packet->data +
					   opt_entry_offset(variant, tag_len, front->common.hop));
	if (PV_UNLIKELY(pv_get16(&entry->egress) == packet->interface))
		return PV_DROP_REFUSED;
	state->entry[i] = entry;
	gather_inputs(variant, state, i, front, packet->interface, pv_load(&entry->egress, 2));
	if (opt_routers_verify(variant))
		pv_block_set(&state->lead[i],
			     opt_tag_lead(variant, tag_len, packet->interface,
					  pv_load(&entry->egress, 2), &front->receiver));
	else if (!pv_snapshot_may_relay(snapshot, batch->protocol, packet->interface,
					pv_get16(&entry->egress)))
		return PV_DROP_REFUSED;
	return PV_FORWARD;
}

/*
 * Compares the router's tag in packet @i with the computed one, in constant time. Loading 16 bytes
 * is safe even for a short OV, because the receiver's tag follows it.
 */
PV_INLINE bool tag_is_wrong(enum opt_variant variant, const struct pv_batch *batch, size_t i)
{
	static const uint8_t masks[2 * OPT_FIELD_LEN] = { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff,
							  0xff, 0xff, 0xff, 0xff, 0xff, 0xff,
							  0xff, 0xff, 0xff, 0xff };
	const struct opt_front *front = (const struct opt_front *)batch->packet[i]->data;
	const struct opt_state *state = batch->state;
	pv_vector diff;

	if (variant != OPT_ORIGIN)
		return pv_tags_differ(state->entry[i]->tag, state->tag[i].bytes) != 0;
	diff = pv_vector_load(state->entry[i]->tag) ^ pv_vector_load(&state->tag[i]);
	diff &= pv_vector_load(masks + OPT_FIELD_LEN - front->ov_len);
	return (diff[0] | diff[1]) != 0;
}

/*
 * Prefetches the PVFs and this router's entry, which lie on up to three more cache lines. A
 * prefetch past a packet's end is harmless.
 */
PV_INLINE void prefetch_own_fields(enum opt_variant variant, const uint8_t *packet)
{
	size_t hop = ((const struct pv_header *)packet)->hop;
	const uint8_t *entry =
		packet + opt_entry_offset(variant, opt_tag_len(variant, OPT_FIELD_LEN), hop);

	__builtin_prefetch(packet + opt_front_len(variant) - 1);
	__builtin_prefetch(entry);
	if (opt_routers_verify(variant))
		__builtin_prefetch(entry + OPT_FIELD_LEN + 1);
}

/*
 * Validates a batch of one header layout: derives the keys, then checks tags and payloads. It drops
 * the packets that fail, and sets the identities for the replay filter. Where routers verify
 * nothing, it stops after deriving the keys.
 */
PV_INLINE void check(enum opt_variant variant, struct pv_worker *worker, struct pv_batch *batch)
{
	const struct pv_snapshot *snapshot = worker->snapshot;
	const struct pv_window window = pv_window_at(&snapshot->settings.timing, batch->now_ns);
	const size_t min_tag_len =
		opt_configured_tag_len(batch->protocol, &snapshot->options[batch->protocol->id]);
	struct opt_state *state = batch->state;

	if (batch->keys != NULL && state->key_prefix_epoch != batch->epoch + 1)
		prepare_key_prefixes(worker->aes, batch);
	for (size_t i = 0, n = batch->n; i < n; i++)
		prefetch_own_fields(variant, batch->packet[i]->data);
	for (size_t i = 0, n = batch->n; i < n; i++)
		pv_batch_require(batch, i,
				 gather(variant, snapshot, batch, window, min_tag_len, i));
	if (batch->live == 0)
		return;
	derive_keys(worker->aes, batch, OPT_KEY_SHARED, state->key);
	if (!opt_routers_verify(variant))
		return;

	pv_opt_tags(worker->aes, state, variant, batch->n);
	PV_FOR_EACH_BIT(i, batch->live) {
		if (PV_UNLIKELY(tag_is_wrong(variant, batch, i)))
			pv_batch_decide(batch, i, PV_DROP_BAD_PROOF);
		batch->identity[i] = pv_load(state->tag[i].bytes + 8, 8);
	}
	pv_payload_check_run(state->payload_check, snapshot, batch,
			     pv_payload_check_choose(state->payload_check, batch),
			     offsetof(struct opt_front, data_hash),
			     offsetof(struct opt_front, data_hash_tail));
}

void pv_opt_check_at_router(struct pv_worker *worker, struct pv_batch *batch)
{
	/* The compiler makes a copy for each layout. */
	switch (opt_batch_form(batch)) {
	case OPT_FULL:
		check(OPT_FULL, worker, batch);
		break;
	case OPT_EXT:
		check(OPT_EXT, worker, batch);
		break;
	case OPT_EXT_FULL:
		check(OPT_EXT_FULL, worker, batch);
		break;
	case OPT_ORIGIN:
		check(OPT_ORIGIN, worker, batch);
		break;
	case OPT_TRACE:
		check(OPT_TRACE, worker, batch);
		break;
	case OPT_RETRO:
		check(OPT_RETRO, worker, batch);
		break;
	}
}

void pv_opt_update(struct pv_worker *worker, struct pv_batch *batch)
{
	const enum opt_variant variant = opt_batch_form(batch);
	struct opt_state *state = batch->state;

	if (batch->live == 0)
		return;
	if (variant != OPT_ORIGIN)
		pv_opt_advance_pvfs(worker->aes, state, variant, !opt_has_opvs(variant),
				    state->step_lead, state->pvf, state->pvf, batch->n);
	if (variant == OPT_EXT_FULL)
		start_full_keys(worker->aes, batch);
	if (opt_has_pvf_d(variant)) {
		derive_keys(worker->aes, batch, OPT_KEY_RECEIVER, state->receiver_key);
		pv_opt_advance_pvfs(worker->aes, state, variant, true, state->receiver_lead,
				    state->receiver_pvf, state->receiver_pvf, batch->n);
	}
	PV_FOR_EACH_BIT(i, batch->live) {
		struct pv_packet *packet = batch->packet[i];
		struct opt_front *front = (struct opt_front *)packet->data;

		packet->interface = pv_get16(&state->entry[i]->egress);
		packet->verdict = PV_FORWARD;
		front->common.hop++;
		if (variant != OPT_ORIGIN)
			memcpy(front->pvf, &state->pvf[i], OPT_FIELD_LEN);
		if (opt_has_pvf_d(variant))
			memcpy(front->pvf_d, &state->receiver_pvf[i], OPT_FIELD_LEN);
	}
}
