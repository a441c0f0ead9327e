/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * OPT's session set-up, in which each node grants its key for the session to the ends: DRKey
 * (§4.1), Extended-DRKey (§4.2) and Retroactive-DRKey (§4.3).
 */
#include "core/session_key.h"
#include "protocols/opt/internal.h"
#include "util/memory.h"

/*
 * Derives the key of node @hop for @leg from its epoch key of @purpose, and grants it to @audience.
 *
 * A router takes any packet under the key of its SessionID, whatever the egress. So a node that is
 * also a router derives its key as a receiver differently, or every sender to it could cross it.
 */
static void grant_key(const struct pv_grantor *grantor, const struct pv_leg *leg, unsigned int hop,
		      unsigned int purpose, enum pv_audience audience, struct pv_grant *grant)
{
	const bool apart = hop == leg->params->hops && grantor->node->state.settings.transit;
	struct pv_block key = pv_own_session_key(grantor->node, grantor->aes, leg, purpose,
						 apart ? OPT_LABEL_END_KEY : OPT_LABEL_KEY);

	pv_grant_add(grant, audience, &key, sizeof(key));
	sodium_memzero(&key, sizeof(key));
}

/* Grants the receiver K_Di of OPT_EXT_FULL, whose input includes the receiver's id. */
static void grant_full_key(const struct pv_grantor *grantor, const struct pv_leg *leg,
			   struct pv_grant *grant)
{
	struct pv_block key = pv_epoch_key(grantor->aes, &grantor->node->identity.root,
					   leg->params->protocol->id, OPT_KEY_RECEIVER, leg->epoch);
	struct pv_block input[2] = { [1] = pv_leg_session_id(leg) };
	pv_be32 receiver;

	pv_put32(&receiver, leg->hop[leg->params->hops].node);
	pv_block_set(&input[0], opt_full_key_lead(&receiver));
	key = pv_aes_mac_one(grantor->aes, &key, input, sizeof(input));
	pv_grant_add(grant, PV_FOR_RECEIVER, &key, sizeof(key));
	sodium_memzero(&key, sizeof(key));
}

int pv_opt_grant(const struct pv_grantor *grantor, const struct pv_leg *leg, unsigned int hop,
		 const struct pv_grant_part *downstream, struct pv_grant *grant,
		 struct pv_error *error)
{
	const struct pv_protocol *protocol = leg->params->protocol;
	const enum opt_variant variant = opt_form(protocol->variant, pv_params_flags(leg->params));
	const bool router = hop != leg->params->hops;
	size_t tag_len = opt_configured_tag_len(protocol, &leg->params->options);
	size_t min_tag_len =
		opt_configured_tag_len(protocol, &grantor->node->state.options[protocol->id]);

	(void)downstream;
	if (pv_binding_check(grantor->node, leg->params, error) < 0)
		return -EPERM;
	if (hop == 0 || (variant == OPT_RETRO && !router))
		return 0;
	if (router && tag_len < min_tag_len)
		return pv_fail(error, EPERM,
			       "options: it takes OVs of %zu bytes or more, and the path has %zu; "
			       "change ov_bytes here or there",
			       min_tag_len, tag_len);
	grant_key(grantor, leg, hop, OPT_KEY_SHARED, PV_FOR_SENDER, grant);
	/* In opt-origin the receiver has no use for the routers' keys. */
	if (router && variant == OPT_EXT_FULL)
		grant_full_key(grantor, leg, grant);
	else if (router && variant == OPT_EXT)
		grant_key(grantor, leg, hop, OPT_KEY_RECEIVER, PV_FOR_RECEIVER, grant);
	else if (!router || variant != OPT_ORIGIN)
		grant_key(grantor, leg, hop, OPT_KEY_SHARED, PV_FOR_RECEIVER, grant);
	return 0;
}

/*
 * Derives K_D of opt-retro from the two ends' long-term keys, with no message between them. Returns
 * false if the other end's public key is invalid.
 */
static bool agree_on_key(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
			 struct pv_block *key)
{
	const struct pv_block session_id = pv_leg_session_id(leg);
	const struct pv_public_key *other = leg->hop[leg->params->hops - hop].key;

	if (!pv_identity_agree(&node->identity, other, "pathval 1 opt-retro", key))
		return false;
	*key = pv_session_key(node->aes, key, OPT_LABEL_KEY, &session_id);
	return true;
}

int pv_opt_open(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
		const struct pv_grant *grants, void **state, struct pv_leg_key *key)
{
	const enum opt_variant variant = leg->params->protocol->variant;
	const unsigned int hops = leg->params->hops;
	struct opt_leg *out = pv_secret_new(opt_leg_len(hops));

	*state = out;
	if (out == NULL)
		return -ENOMEM;
	out->session_id = pv_leg_session_id(leg);
	out->tag_len = opt_configured_tag_len(leg->params->protocol, &leg->params->options);
	pv_put32(&out->receiver, leg->hop[hops].node);
	for (unsigned int i = 1; i <= hops; i++) {
		const struct pv_grant_part *part =
			&grants[i].part[hop == 0 ? PV_FOR_SENDER : PV_FOR_RECEIVER];
		bool optional =
			variant == OPT_RETRO || (variant == OPT_ORIGIN && hop != 0 && i < hops);

		if (part->len != sizeof(struct pv_block) && !(optional && part->len == 0))
			return -EINVAL;
		memcpy(&out->hop[i - 1].key, part->bytes, part->len);
		out->hop[i - 1].ingress = leg->hop[i].ingress;
		pv_put16(&out->hop[i - 1].egress, leg->hop[i].egress);
	}
	if (variant == OPT_RETRO && !agree_on_key(node, leg, hop, &out->hop[hops - 1].key))
		return -EINVAL;
	if (hop != 0)
		memcpy(key, &out->session_id, sizeof(*key));
	return 0;
}
