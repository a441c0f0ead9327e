/* SPDX-License-Identifier: BSD-3-Clause */
/* Tag keys (§3.3) and proofs of consent (§3.1): for set-up, and again for each packet. */
#include "internal.h"
#include "region.h"

uint64_t pv_icing_expire_unit_ns(const struct pv_timing *timing)
{
	return PV_ROUND_UP(pv_epoch_last_use_ns(timing, 0), UINT16_MAX) / UINT16_MAX;
}

/* A bit for each length at which a prefix of @tag is revoked. */
static uint64_t revoked_lengths(const struct pv_node *node, uint32_t tag)
{
	uint64_t lengths = 0;

	for (size_t i = 0; i < node->n_revocations; i++)
		if (pv_tag_prefix_covers(node->revocations[i].prefix,
					 (struct pv_tag_prefix){ tag, PV_TAG_BITS }))
			lengths |= UINT64_C(1) << node->revocations[i].prefix.len;
	return lengths;
}

/*
 * A revoked prefix has a mask XORed into its key. Holders of the keys above cannot make the mask,
 * and a later revocation further up still changes the key.
 */
static void override(const struct pv_node *node, struct pv_aes *aes, uint64_t epoch,
		     struct pv_tag_prefix prefix, struct pv_block *key)
{
	for (size_t i = 0; i < node->n_revocations; i++) {
		const struct pv_revocation *entry = &node->revocations[i];
		struct pv_block input, mask;

		if (entry->prefix.len != prefix.len || entry->prefix.tag != prefix.tag)
			continue;
		pv_block_set(&input, icing_tag_step(ICING_LABEL_MASK, prefix.tag, prefix.len,
						    entry->generation));
		mask = pv_epoch_key(aes, &node->identity.root, pv_icing.id, ICING_KEY_OVERRIDE,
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

	*key = node != NULL ? pv_epoch_key(grantor->aes, &node->identity.root, pv_icing.id,
					   ICING_KEY_MASTER, epoch)
			    : grantor->delegation->keys[epoch - grantor->delegation->first_epoch];
	for (; len <= prefix.len; len++) {
		const struct pv_tag_prefix step = { prefix.tag & pv_tag_mask(len), len };
		struct pv_block input;

		pv_block_set(&input, icing_tag_step(ICING_LABEL_TAG, step.tag, len, 0));
		*key = pv_aes_mac_one(grantor->aes, key, &input, sizeof(input));
		if (node != NULL)
			override(node, grantor->aes, epoch, step, key);
	}
}

/* The sender's tag is the session's number, which keeps its sessions over one route apart. */
static void write_path(struct icing_node *path, struct pv_digest *hash, const struct pv_leg *leg)
{
	for (size_t i = 0; i <= leg->terms->hops; i++) {
		path[i].id = pv_icing_id_of(leg->hop[i].key);
		pv_put32(&path[i].tag, i == 0 ? leg->terms->number : pv_hop_tag(&leg->hop[i]));
	}
	crypto_hash_sha256(hash->bytes, (const uint8_t *)path, icing_path_len(leg->terms->hops));
}

int pv_icing_grant(const struct pv_grantor *grantor, const struct pv_leg *leg, unsigned int hop,
		   const struct pv_grant_part *downstream, struct pv_grant *grant,
		   struct pv_error *error)
{
	const struct pv_timing *timing = &leg->terms->timing;
	const struct pv_tag_prefix tag = { pv_hop_tag(&leg->hop[hop]), PV_TAG_BITS };
	uint64_t expire = pv_time_before(grantor->until_ns, leg->epoch * timing->epoch_ns) /
			  pv_icing_expire_unit_ns(timing);
	struct {
		struct pv_block lead;
		struct pv_digest path_hash;
	} input;
	struct icing_node path[PV_MAX_HOPS + 1];
	struct pv_block key;
	pv_be16 field;

	(void)downstream;
	if (hop == 0)
		return 0;
	if (grantor->node == NULL && !pv_tag_prefix_covers(grantor->delegation->prefix, tag))
		return pv_fail(
			error, EPERM,
			"the tag 0x%08x is outside the delegated 0x%08x/%u; give the path one "
			"from there under 'tags'",
			tag.tag, grantor->delegation->prefix.tag, grantor->delegation->prefix.len);
	pv_put16(&field, (uint16_t)PV_MIN(expire, UINT16_MAX));
	pv_block_set(&input.lead, icing_consent_lead(pv_icing.id, &field));
	write_path(path, &input.path_hash, leg);
	pv_icing_delegate(grantor, leg->epoch, tag, &key);
	key = pv_aes_mac_one(grantor->aes, &key, &input, sizeof(input));

	pv_grant_add(grant, PV_FOR_ALL, &field, sizeof(field));
	pv_grant_add(grant, PV_FOR_SENDER, &key, sizeof(key));
	sodium_memzero(&key, sizeof(key));
	return 0;
}

/* An end finds a leg by the session's number, its own role and the other end's ID. */
static struct pv_leg_key key_of(const struct icing_node *path, size_t hops, bool sender)
{
	struct pv_leg_key key = { { [4] = sender } };

	memcpy(key.bytes, &path[0].tag, sizeof(path[0].tag));
	memcpy(key.bytes + 5, &path[sender ? hops : 0].id, sizeof(key) - 5);
	return key;
}

int pv_icing_open(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
		  const struct pv_grant *grants, void **state, struct pv_leg_key *key)
{
	const size_t hops = leg->terms->hops;
	struct icing_leg *out =
		pv_secret_new(sizeof(*out) + hops * sizeof(out->hop[0]) + icing_path_len(hops));

	*state = out;
	if (out == NULL)
		return -ENOMEM;
	out->hops = hops;
	write_path((struct icing_node *)(out->hop + hops), &out->path_hash, leg);
	*key = key_of(icing_leg_path(out), hops, hop == 0);
	for (size_t i = 1; hop == 0 && i <= hops; i++) {
		const struct pv_grant_part *part = grants[i].part;
		struct icing_leg_hop *to = &out->hop[i - 1];

		if (part[PV_FOR_ALL].len != sizeof(to->expire) ||
		    part[PV_FOR_SENDER].len != sizeof(to->consent))
			return -EINVAL;
		memcpy(&to->expire, part[PV_FOR_ALL].bytes, sizeof(to->expire));
		memcpy(&to->consent, part[PV_FOR_SENDER].bytes, sizeof(to->consent));
		to->pop_key = pv_icing_pop_key(&node->identity, leg->hop[i].key);
	}
	return 0;
}

bool pv_icing_find_leg(const struct pv_node *node, struct pv_batch *batch, size_t i, bool sender)
{
	uint8_t *packet = batch->packet[i]->data;
	const struct icing_node *path = icing_path_of(packet);
	size_t hops = ((const struct pv_header *)packet)->hops;
	struct pv_leg_key key = key_of(path, hops, sender);

	return pv_session_table_find(&node->inbound, &key, batch, i) &&
	       batch->packet[i]->session->hops == hops &&
	       memcmp(path, icing_leg_path(batch->leg[i]), icing_path_len(hops)) == 0;
}

static uint32_t own_tag(const struct pv_batch *batch, size_t i)
{
	uint8_t *packet = batch->packet[i]->data;

	return pv_get32(&icing_path_of(packet)[((const struct pv_header *)packet)->hop].tag);
}

static struct icing_id cache_name(const struct pv_batch *batch, size_t i)
{
	return icing_cache_name(batch->epoch << 32 | own_tag(batch, i));
}

void pv_icing_prefetch_tag_keys(const struct pv_batch *batch)
{
	const struct icing_state *state = batch->state;

	PV_FOR_EACH_BIT(i, batch->live) {
		struct icing_id name = cache_name(batch, i);
		icing_cache_prefetch(&state->tag_keys, &name);
	}
}

/* GET-TAG-KEY for the packets in new_tags, all walking down the tree side by side. */
static void descend(struct pv_worker *worker, struct pv_batch *batch)
{
	struct icing_state *state = batch->state;
	struct icing_lanes *lanes = &state->lanes;
	const struct pv_block *message[] = { lanes->first };
	uint64_t revoked[PV_BURST];
	uint32_t tags[PV_BURST];
	unsigned int count = 0;

	PV_FOR_EACH_BIT(i, state->new_tags) {
		tags[count] = own_tag(batch, i);
		revoked[count] = revoked_lengths(worker->node, tags[count]);
		count++;
	}
	for (unsigned int len = 0; len <= PV_TAG_BITS; len++) {
		for (unsigned int l = 0; l < count; l++)
			pv_block_set(&lanes->first[l],
				     icing_tag_step(ICING_LABEL_TAG, tags[l] & pv_tag_mask(len),
						    len, 0));
		if (len == 0)
			pv_aes_prf(worker->aes, &batch->keys[ICING_KEY_MASTER], lanes->first,
				   lanes->key, count);
		else
			pv_aes_mac(worker->aes, lanes->key, message, 1, lanes->key, count);
		for (unsigned int l = 0; l < count; l++)
			if (revoked[l] >> len & 1)
				override(worker->node, worker->aes, batch->epoch,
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
		struct icing_id name = cache_name(batch, i);

		if (!icing_cache_get(&state->tag_keys, &name, &state->tag_key[i]))
			state->new_tags |= UINT32_C(1) << i;
	}
	if (state->new_tags != 0)
		descend(worker, batch);
	PV_FOR_EACH_BIT(i, batch->live) {
		uint8_t *packet = batch->packet[i]->data;
		const struct icing_verifier *own =
			icing_verifier_of(packet, ((const struct pv_header *)packet)->hop);

		pv_block_set(&state->consent[i], icing_consent_lead(pv_icing.id, &own->expire));
		pv_block_set(&lanes->first[i], pv_vector_load(state->path_hash[i].bytes));
		pv_block_set(&lanes->second[i],
			     pv_vector_load(state->path_hash[i].bytes + PV_BLOCK_LEN));
	}
	pv_aes_mac(worker->aes, state->tag_key, message, PV_COUNT(message), state->consent,
		   batch->n);
}

void pv_icing_keep_tag_keys(struct pv_batch *batch)
{
	struct icing_state *state = batch->state;

	PV_FOR_EACH_BIT(i, batch->live & state->new_tags) {
		struct icing_id name = cache_name(batch, i);

		batch->counters[ICING_TAG_KEYS_EVICTED] +=
			pv_icing_cache_put(&state->tag_keys, &name, &state->tag_key[i]);
	}
}
