/* SPDX-License-Identifier: BSD-3-Clause */
/* The state that a Symphony node keeps for a leg: one direction of a session in one epoch. */
#pragma once

#include "core/hop_position.h"

struct symphony_leg {
	struct pv_block session_id;
	struct pv_hop_position at;
	uint8_t flags;
	uint8_t group_size;
	struct pv_aes_key unwrap; /* in symphony-pr: takes off this node's layer of epsilon */
	/*
	 * The keys shared with other nodes, indexed by the other node's hop. In plain symphony the
	 * sender has one for every node, and any other node has only with[0].
	 */
	struct {
		struct pv_block key;
		struct pv_block layer_key; /* only at the sender */
	} with[];
};
