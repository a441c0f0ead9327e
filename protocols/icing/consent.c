/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * ICING's proofs of consent (PoCs) and the tree of tag keys behind them (§3.3). A node stores no
 * PoC: it derives the key of a packet's tag from its epoch key, and computes the PoC again.
 */
#include "protocols/icing/internal.h"

uint64_t pv_icing_expire_unit_ns(const struct pv_timing *timing)
{
	return PV_ROUND_UP(pv_epoch_last_use_ns(timing, 0), UINT16_MAX) / UINT16_MAX;
}

/* Returns a mask with bit n set if the first n bits of @tag are a revoked prefix. */
static uint64_t revoked_lengths(const struct pv_snapshot *snapshot, uint32_t tag)
{
	uint64_t lengths = 0;

	for (size_t i = 0; i < snapshot->n_revocations; i++)
		if (pv_tag_prefix_covers(snapshot->revocations[i].prefix,
					 (struct pv_tag_prefix){ tag, PV_TAG_BITS }))
			lengths |= UINT64_C(1) << snapshot->revocations[i].prefix.len;
	return lengths;
}

/*
 * XORs a mask into @key, the key of @prefix, if exactly that prefix is revoked. Delegates who hold
 * the key of a shorter prefix cannot make the mask. Because the mask modifies the key instead of
 * replacing it, a later revocation of a shorter prefix still changes the result.
 */
static void apply_revocation(const struct pv_snapshot *snapshot, struct pv_aes *aes, uint64_t epoch,
			     struct pv_tag_prefix prefix, struct pv_block *key)
{
	for (size_t i = 0; i < snapshot->n_revocations; i++) {
		const struct pv_revocation *entry = &snapshot->revocations[i];
		struct pv_block input, mask;

		if (entry->prefix.len != prefix.len || entry->prefix.tag != prefix.tag)
			continue;
		pv_block_set(&input, icing_tag_step(ICING_LABEL_MASK, prefix.tag, prefix.len,
						    entry->generation));
		mask = pv_epoch_key(aes, &snapshot->root_key, ICING_PROTOCOL_ID, ICING_KEY_OVERRIDE,
				    epoch);
		mask = pv_aes_mac_one(aes, &mask, &input, sizeof(input));
		pv_block_set(key, pv_vector_load(key) ^ pv_vector_load(&mask));
		sodium_memzero(&mask, sizeof(mask));
	}
}

void pv_icing_delegate(const struct pv_grantor *grantor, uint64_t epoch,
		       struct pv_tag_prefix prefix, struct pv_block *key)
{
	const struct pv_node *node = grantor->node;
	unsigned int len = node != NULL ? 0 : grantor->delegation->prefix.len + 1;

	*key = node != NULL ? pv_epoch_key(grantor->aes, &node->identity.root, ICING_PROTOCOL_ID,
					   ICING_KEY_MASTER, epoch)
			    : grantor->delegation->keys[epoch - grantor->delegation->first_epoch];
	for (; len <= prefix.len; len++) {
		const struct pv_tag_prefix step = { prefix.tag & pv_tag_mask(len), len };
		struct pv_block input;

		pv_block_set(&input, icing_tag_step(ICING_LABEL_TAG, step.tag, len, 0));
		*key = pv_aes_mac_one(grantor->aes, key, &input, sizeof(input));
		if (node != NULL)
			apply_revocation(&node->state, grantor->aes, epoch, step, key);
	}
}

/* Returns the tag that the path of packet @i gives this node. */
static uint32_t own_tag(const struct pv_batch *batch, size_t i)
{
	uint8_t *packet = batch->packet[i]->data;

	return pv_get32(&icing_path_of(packet)[((const struct pv_header *)packet)->hop].tag);
}

/* Returns the name under which the tag key of packet @i is cached: the epoch and the tag. */
static struct pv_cache_name cache_name(const struct pv_batch *batch, size_t i)
{
	return icing_cache_name(batch->epoch << 32 | own_tag(batch, i));
}

void pv_icing_prefetch_tag_keys(const struct pv_batch *batch)
{
	const struct icing_state *state = batch->state;

	PV_FOR_EACH_BIT(i, batch->live) {
		struct pv_cache_name name = cache_name(batch, i);
		pv_set_cache_prefetch(&state->tag_keys, &name);
	}
}

/*
 * Runs GET-TAG-KEY for the packets in state->new_tags, into the tag_key column. All of them descend
 * the tree together, one level for each AES call.
 */
static void derive_tag_keys(struct pv_worker *worker, struct pv_batch *batch)
{
	struct icing_state *state = batch->state;
	struct icing_lanes *lanes = &state->lanes;
	const struct pv_block *message[] = { lanes->first };
	uint64_t revoked[PV_BURST], any_revoked = 0;
	pv_vector whole[PV_BURST]; /* masking this gives the input of each level */
	uint32_t tags[PV_BURST];
	unsigned int count = 0;

	PV_FOR_EACH_BIT(i, state->new_tags) {
		tags[count] = own_tag(batch, i);
		whole[count] = icing_tag_step(ICING_LABEL_TAG, tags[count], UINT8_MAX, 0);
		revoked[count] = revoked_lengths(worker->snapshot, tags[count]);
		any_revoked |= revoked[count++];
	}
	for (unsigned int len = 0; len <= PV_TAG_BITS; len++) {
		const pv_vector mask = icing_tag_step(ICING_LABEL_TAG, pv_tag_mask(len), len, 0);

		for (unsigned int l = 0; l < count; l++)
			pv_block_set(&lanes->first[l], whole[l] & mask);
		if (len == 0)
			pv_aes_prf(worker->aes, &batch->keys[ICING_KEY_MASTER], lanes->first,
				   lanes->key, count);
		else
			pv_aes_mac(worker->aes, lanes->key, message, 1, lanes->key, count);
		if ((any_revoked >> len & 1) == 0)
			continue;
		for (unsigned int l = 0; l < count; l++)
			if (revoked[l] >> len & 1)
				apply_revocation(
					worker->snapshot, worker->aes, batch->epoch,
					(struct pv_tag_prefix){ tags[l] & pv_tag_mask(len), len },
					&lanes->key[l]);
	}
	batch->counters[ICING_TAG_KEYS_MADE] += count;
	count = 0;
	PV_FOR_EACH_BIT(i, state->new_tags)
		state->tag_key[i] = lanes->key[count++];
}

void pv_icing_derive_consent(struct pv_worker *worker, struct pv_batch *batch)
{
	struct icing_state *state = batch->state;
	struct icing_lanes *lanes = &state->lanes;
	const struct pv_block *message[] = { state->consent, lanes->first, lanes->second };

	state->new_tags = 0;
	PV_FOR_EACH_BIT(i, batch->live) {
		struct pv_cache_name name = cache_name(batch, i);

		if (!pv_set_cache_get(&state->tag_keys, &name, &state->tag_key[i]))
			state->new_tags |= UINT32_C(1) << i;
	}
	if (state->new_tags != 0)
		derive_tag_keys(worker, batch);
	PV_FOR_EACH_BIT(i, batch->live) {
		uint8_t *packet = batch->packet[i]->data;
		const struct icing_verifier *own =
			icing_verifier_of(packet, ((const struct pv_header *)packet)->hop);

		pv_block_set(&state->consent[i],
			     icing_consent_lead(ICING_PROTOCOL_ID, &own->expire));
		pv_block_set(&lanes->first[i], pv_vector_load(state->path_hash[i].bytes));
		pv_block_set(&lanes->second[i],
			     pv_vector_load(state->path_hash[i].bytes + PV_BLOCK_LEN));
	}
	pv_aes_mac(worker->aes, state->tag_key, message, PV_COUNT(message), state->consent,
		   batch->n);
}

void pv_icing_cache_tag_keys(struct pv_batch *batch)
{
	struct icing_state *state = batch->state;

	PV_FOR_EACH_BIT(i, batch->live & state->new_tags) {
		struct pv_cache_name name = cache_name(batch, i);

		batch->counters[ICING_TAG_KEYS_EVICTED] +=
			pv_set_cache_put(&state->tag_keys, &name, &state->tag_key[i]);
	}
}
