/* SPDX-License-Identifier: BSD-3-Clause */
#include "session_key.h"
#include "epoch.h"
#include "node.h"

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
	struct pv_block secret = pv_epoch_key(aes, &node->identity.root, leg->terms->protocol->id,
					      purpose, leg->epoch);
	const struct pv_block key = pv_session_key(aes, &secret, label, &session_id);

	sodium_memzero(&secret, sizeof(secret));
	return key;
}
