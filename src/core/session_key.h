/* SPDX-License-Identifier: BSD-3-Clause */
/* Keys that are good for one leg of one session, after OPT's DRKey. All of it is slow path. */
#pragma once

#include "core/params.h"

/* MAC(@secret, @label and 15 zeros || @session_id) */
struct pv_block pv_session_key(struct pv_aes *aes, const struct pv_block *secret, uint8_t label,
			       const struct pv_block *session_id);

/*
 * The same under the node's epoch key for @purpose. The node works out the SessionID by itself,
 * so it may give the key to the ends that the leg names.
 */
struct pv_block pv_own_session_key(const struct pv_node *node, struct pv_aes *aes,
				   const struct pv_leg *leg, unsigned int purpose, uint8_t label);

/*
 * The result of pv_identity_agree() for the node and @other, which the node remembers because
 * X25519 is slow. Returns NULL if @other is no valid key or memory runs out.
 */
const struct pv_block *pv_agreed_key(const struct pv_node *node, const struct pv_public_key *other,
				     const char *purpose);
