/* SPDX-License-Identifier: BSD-3-Clause */
/* Keys that are good for one leg of one session, after OPT's DRKey. Only set-up derives them. */
#pragma once

#include "core/params.h"

/* Returns the MAC, under @secret, of a block with @label and 15 zeros and then @session_id. */
struct pv_block pv_session_key(struct pv_aes *aes, const struct pv_block *secret, uint8_t label,
			       const struct pv_block *session_id);

/*
 * Returns pv_session_key() under the node's epoch key for @purpose. The node derives the SessionID
 * itself, so it may give the key to the ends that the leg names.
 */
struct pv_block pv_own_session_key(const struct pv_node *node, struct pv_aes *aes,
				   const struct pv_leg *leg, unsigned int purpose, uint8_t label);

/*
 * Returns the result of pv_identity_agree() for the node and @other. The node's key cache owns it,
 * because X25519 is slow. Returns NULL if @other is no valid key or memory runs out.
 */
const struct pv_block *pv_agreed_key(const struct pv_node *node, const struct pv_public_key *other,
				     const char *purpose);
