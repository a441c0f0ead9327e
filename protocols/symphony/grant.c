/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Symphony's session set-up: Algorithm 1's Initialization, in which each node grants the sender a
 * key, and the pairwise keys of §VI-K.
 */
#include "core/session_key.h"
#include "protocols/symphony/internal.h"
#include "util/memory.h"

/* Derives K_i, the key that this node shares with the sender of @leg. */
static struct pv_block own_key(const struct pv_node *node, struct pv_aes *aes,
			       const struct pv_leg *leg)
{
	return pv_own_session_key(node, aes, leg, SYMPHONY_KEY_SESSIONS, SYMPHONY_LABEL_KEY);
}

/* Derives from K_i the key that encrypts node i's layer of epsilon. */
static struct pv_block layer_key(struct pv_aes *aes, const struct pv_block *key)
{
	const struct pv_block input = { { SYMPHONY_LABEL_LAYER_KEY } };

	return pv_aes_mac_one(aes, key, &input, sizeof(input));
}

int pv_symphony_grant(const struct pv_grantor *grantor, const struct pv_leg *leg, unsigned int hop,
		      const struct pv_grant_part *downstream, struct pv_grant *grant,
		      struct pv_error *error)
{
	struct pv_block key;

	(void)downstream;
	(void)error;
	if (hop == 0)
		return 0;
	key = own_key(grantor->node, grantor->aes, leg);
	pv_grant_add(grant, PV_FOR_SENDER, &key, sizeof(key));
	sodium_memzero(&key, sizeof(key));
	return 0;
}

/* Copies every node's granted key into the sender's leg. Returns 0 or -EINVAL. */
static int open_at_sender(const struct pv_node *node, const struct pv_grant *grants,
			  enum symphony_variant variant, struct symphony_leg *out)
{
	for (unsigned int i = 1; i <= out->at.hops; i++) {
		const struct pv_grant_part *part = &grants[i].part[PV_FOR_SENDER];

		if (part->len != sizeof(struct pv_block))
			return -EINVAL;
		memcpy(&out->with[i].key, part->bytes, part->len);
		if (variant == SYMPHONY_PR)
			out->with[i].layer_key = layer_key(node->aes, &out->with[i].key);
	}
	return 0;
}

/*
 * Derives the key that this node shares with each other node after the sender. A router that
 * regroups makes its proofs with these keys. Returns 0 or -EINVAL.
 */
static int add_pairwise_keys(const struct pv_node *node, const struct pv_leg *leg,
			     struct symphony_leg *out)
{
	for (unsigned int i = 1; i <= out->at.hops; i++) {
		const struct pv_block *agreed;

		if (i == out->at.hop)
			continue;
		agreed = pv_agreed_key(node, leg->hop[i].key, "pathval 1 symphony-pr");
		if (agreed == NULL)
			return -EINVAL;
		out->with[i].key =
			pv_session_key(node->aes, agreed, SYMPHONY_LABEL_KEY, &out->session_id);
	}
	return 0;
}

int pv_symphony_open(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
		     const struct pv_grant *grants, void **state, struct pv_leg_key *key)
{
	const enum symphony_variant variant = leg->params->protocol->variant;
	const size_t n_keys = hop == 0 || variant == SYMPHONY_PR ? leg->params->hops + 1 : 1;
	struct symphony_leg *out = pv_secret_new(sizeof(*out) + n_keys * sizeof(out->with[0]));
	struct pv_block layer;

	*state = out;
	if (out == NULL)
		return -ENOMEM;
	out->session_id = pv_leg_session_id(leg);
	out->at = pv_hop_position_of(leg, hop);
	out->flags = leg->epoch & PV_EPOCH_MASK;
	out->group_size = (uint8_t)symphony_group_size(leg->params);
	if (hop == 0)
		return open_at_sender(node, grants, variant, out);

	memcpy(key, &out->session_id, sizeof(*key));
	out->with[0].key = own_key(node, node->aes, leg);
	if (variant == SYMPHONY_PLAIN)
		return 0;
	layer = layer_key(node->aes, &out->with[0].key);
	pv_aes_expand_inverse(node->aes, &layer, &out->unwrap);
	sodium_memzero(&layer, sizeof(layer));
	return add_pairwise_keys(node, leg, out);
}
