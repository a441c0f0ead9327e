/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Computes the hash and the MACs of Algorithm 1 for all groups of a batch. The paper's h is five
 * blocks here: the lead, the stamped block, the SessionID and two of DataHash.
 */
#include "protocols/symphony/internal.h"

#define H_BLOCKS 5

void pv_symphony_load_header(struct symphony_state *state, size_t g,
			     const struct symphony_front *front, unsigned int former,
			     const pv_be64 *stamp)
{
	/* Leave out the payload length, which differs between packets and which DataHash covers. */
	const uint64_t common =
		pv_load(front, offsetof(struct pv_header, payload_len)) & PV_HEADER_FIXED;

	pv_block_set(&state->lead[g], pv_vector_of(SYMPHONY_LABEL_PROOF | former << 8 |
							   (unsigned int)front->group_size << 16 |
							   pv_load(&front->group_tag, 4) << 32,
						   0));
	pv_block_set(&state->stamped[g], pv_vector_of(common, pv_load(stamp, 8)));
	pv_block_set(&state->session_id[g], pv_vector_load(front->session_id));
}

/* A hash of hashes fixes the boundaries between payloads, and lets them be hashed in parallel. */
void pv_symphony_hash_groups(const struct pv_snapshot *snapshot, const struct symphony_state *state,
			     uint32_t which, struct pv_digest *hashes)
{
	struct pv_sha_message messages[PV_BURST];

	PV_FOR_EACH_BIT(g, which) {
		const struct symphony_group *group = &state->groups[g];

		messages[g] = (struct pv_sha_message){
			.body = { (const uint8_t *)&state->digests[group->first],
				  group->size * sizeof(struct pv_digest) },
		};
	}
	snapshot->sha->hash(messages, hashes, which);
}

void pv_symphony_first_sigmas(struct pv_aes *aes, struct symphony_state *state)
{
	const struct pv_block *message[] = { state->sigma, state->stamped, state->session_id,
					     state->data_hash[0], state->data_hash[1] };

	for (size_t g = 0; g < state->n_groups; g++) {
		state->sigma[g] = state->lead[g];
		state->sigma[g].bytes[0] = SYMPHONY_LABEL_FIRST_SIGMA;
	}
	pv_aes_mac_with(aes, &state->keys, message, H_BLOCKS, state->sigma, state->n_groups);
}

void pv_symphony_proofs(struct pv_aes *aes, struct symphony_state *state, unsigned int n)
{
	const struct pv_block *message[] = { state->lead,	  state->stamped,
					     state->session_id,	  state->data_hash[0],
					     state->data_hash[1], state->sigma };

	pv_aes_mac_with(aes, &state->keys, message, H_BLOCKS + 1, state->proof, n);
}

void pv_symphony_next_sigmas(struct pv_aes *aes, struct symphony_state *state, unsigned int n)
{
	const struct pv_block *message[] = { state->step_lead, state->sigma };

	pv_aes_mac_with(aes, &state->keys, message, PV_COUNT(message), state->next_sigma, n);
}
