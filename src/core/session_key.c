/* SPDX-License-Identifier: BSD-3-Clause */
/* Derives session keys, and caches the keys that a node agrees with other nodes. */
#include <stdio.h>

#include "core/epoch.h"
#include "core/node.h"
#include "core/session_key.h"
#include "util/memory.h"

struct pv_block pv_session_key(struct pv_aes *aes, const struct pv_block *secret, uint8_t label,
			       const struct pv_block *session_id)
{
	const struct pv_block input[] = { { { label } }, *session_id };

	return pv_aes_mac_one(aes, secret, input, sizeof(input));
}

struct pv_block pv_own_session_key(const struct pv_node *node, struct pv_aes *aes,
				   const struct pv_leg *leg, unsigned int purpose, uint8_t label)
{
	const struct pv_block session_id = pv_leg_session_id(leg);
	struct pv_block secret = pv_epoch_key(aes, &node->identity.root, leg->params->protocol->id,
					      purpose, leg->epoch);
	const struct pv_block key = pv_session_key(aes, &secret, label, &session_id);

	sodium_memzero(&secret, sizeof(secret));
	return key;
}

/* The name of an agreed key in the key cache. */
struct agreement {
	struct pv_public_key other;
	char purpose[32];
};

static void *agree(const struct pv_node *node, const void *name, size_t name_len)
{
	const struct agreement *agreement = name;
	struct pv_block *key = pv_secret_new(sizeof(*key));

	(void)name_len;
	if (key == NULL ||
	    pv_identity_agree(&node->identity, &agreement->other, agreement->purpose, key))
		return key;
	pv_secret_free(key);
	return NULL;
}

const struct pv_block *pv_agreed_key(const struct pv_node *node, const struct pv_public_key *other,
				     const char *purpose)
{
	static const struct pv_key_cache_kind kind = { .make = agree, .free = pv_secret_free };
	struct agreement agreement = { .other = *other };

	snprintf(agreement.purpose, sizeof(agreement.purpose), "%s", purpose);
	return pv_key_cache_get(node->key_cache, node, &kind, &agreement, sizeof(agreement));
}
