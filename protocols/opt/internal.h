/* SPDX-License-Identifier: BSD-3-Clause */
/* What the files of this folder share. */
#pragma once

#include "core/payload_check.h"
#include "core/worker.h"
#include "protocols/opt/wire.h"

/* The purposes of a node's epoch keys: SV_i, and in opt-ext SV_iS and SV_iD. */
enum {
	OPT_KEY_SHARED,
	OPT_KEY_RECEIVER,
};

enum {
	OPT_OPTION_PAYLOAD_CHECK,
	OPT_OPTION_OV_BYTES,	/* in opt-origin */
	OPT_OPTION_BINDING = 1, /* in opt-ext */
};

/* What either end keeps for a leg. */
struct opt_leg {
	struct pv_block session_id;
	size_t tag_len;
	pv_be32 receiver;
	/* Hops 1 to n. The last key is K_D. The others are K_i, or in opt-ext this end's own. */
	struct opt_leg_hop {
		struct pv_block key;
		uint16_t ingress;
		pv_be16 egress;
	} hop[];
};

PV_INLINE size_t opt_leg_len(size_t hops)
{
	return sizeof(struct opt_leg) + hops * sizeof(struct opt_leg_hop);
}

/* A worker's scratch space. The columns go by index in the batch. */
struct opt_state {
	PV_COLUMN(key, PV_BURST);
	PV_COLUMN(lead, PV_BURST);
	PV_COLUMN(stamped, PV_BURST);
	PV_COLUMN(data_hash, PV_BURST);
	PV_COLUMN(data_hash_tail, PV_BURST);
	PV_COLUMN(pvf, PV_BURST);
	PV_COLUMN(tag, PV_BURST);
	PV_COLUMN(step_lead, PV_BURST);
	struct pv_aes_keys keys; /* the key column, expanded */

	/* At a router. The first three are for opt-ext's second PVF. */
	PV_COLUMN(receiver_key, PV_BURST);
	PV_COLUMN(receiver_lead, PV_BURST);
	PV_COLUMN(receiver_pvf, PV_BURST);
	const struct opt_entry *entry[PV_BURST];
	struct pv_block key_prefix[PV_EPOCH_KEYS];
	uint64_t key_prefix_epoch; /* one more than theirs */

	struct pv_payload_check *payload_check;
};

PV_INLINE enum opt_variant opt_batch_form(const struct pv_batch *batch)
{
	return opt_form(batch->protocol->variant, batch->flags);
}

PV_INLINE size_t opt_configured_tag_len(const struct pv_protocol *protocol,
					const struct pv_options *values)
{
	if (protocol->variant == OPT_ORIGIN)
		return pv_option_value(protocol->options, values, OPT_OPTION_OV_BYTES);
	return opt_tag_len(protocol->variant, 0);
}

void pv_opt_dissect(const struct pv_protocol *protocol, struct pv_fields *fields);
int pv_opt_grant(const struct pv_grantor *grantor, const struct pv_leg *leg, unsigned int hop,
		 const struct pv_grant_part *downstream, struct pv_grant *grant,
		 struct pv_error *error);
int pv_opt_open(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
		const struct pv_grant *grants, void **state, struct pv_leg_key *key);
enum pv_finding pv_opt_audit(const struct pv_node *node, const void *opened, size_t hops,
			     const uint8_t *evidence);

void pv_opt_originate(struct pv_worker *worker, struct pv_batch *batch);
void pv_opt_feedback(struct pv_worker *worker, struct pv_batch *batch);
void pv_opt_check_at_router(struct pv_worker *worker, struct pv_batch *batch);
void pv_opt_update(struct pv_worker *worker, struct pv_batch *batch);
void pv_opt_check_at_end(struct pv_worker *worker, struct pv_batch *batch);
void pv_opt_accept(struct pv_worker *worker, struct pv_batch *batch);

/* The MACs, over the first @n of the columns and under state->keys. */
void pv_opt_tags(struct pv_aes *aes, struct opt_state *state, enum opt_variant variant,
		 unsigned int n);
void pv_opt_advance_pvfs(struct pv_aes *aes, struct opt_state *state, enum opt_variant variant,
			 bool traced, const struct pv_block *leads, const struct pv_block *pvfs,
			 struct pv_block *next, unsigned int n);

/* At the ends, where the live packets have legs: expands each one's K_D. */
void pv_opt_load_end_keys(struct pv_aes *aes, const struct pv_batch *batch);

/* The last hop's tag into the tag column, and PVF_0 into the pvf column. Both need K_D loaded. */
void pv_opt_end_tags(struct pv_aes *aes, const struct pv_batch *batch, bool sending);
void pv_opt_first_pvfs(struct pv_aes *aes, const struct pv_batch *batch);

/*
 * Does the work of every router in turn, with the keys of the legs. It takes the pvf column through
 * all their steps, as @traced says. If @write_tags, it writes each router's tag into the packets.
 */
void pv_opt_emulate_routers(struct pv_aes *aes, const struct pv_batch *batch, bool traced,
			    bool write_tags);

/* The checks that need no key, and the columns that every MAC takes. */
PV_INLINE enum pv_verdict opt_gather(enum opt_variant variant, struct pv_batch *batch,
				     struct pv_window window, size_t i, size_t *tag_len)
{
	struct pv_packet *packet = batch->packet[i];
	const struct opt_front *front = (const struct opt_front *)packet->data;
	struct opt_state *state = batch->state;
	enum pv_verdict verdict;

	if (variant == OPT_ORIGIN && PV_UNLIKELY(packet->len < opt_front_len(variant)))
		return PV_DROP_TRUNCATED;
	*tag_len = opt_tag_len(variant, variant == OPT_ORIGIN ? front->ov_len : 0);
	if (!pv_packet_fit(packet, opt_header_len(variant, *tag_len, front->common.hops)))
		return PV_DROP_TRUNCATED;
	verdict = pv_batch_check_time(batch, window, i, &front->stamp);
	if (verdict != PV_FORWARD)
		return verdict;
	pv_block_set(&state->stamped[i], pv_stamped_block(front));
	pv_block_set(&state->data_hash[i], pv_vector_load(front->data_hash));
	if (variant == OPT_EXT_FULL)
		pv_block_set(&state->data_hash_tail[i], pv_vector_load(front->data_hash_tail));
	if (variant != OPT_ORIGIN)
		pv_block_set(&state->pvf[i], pv_vector_load(front->pvf));
	return PV_FORWARD;
}
