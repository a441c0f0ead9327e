/* SPDX-License-Identifier: BSD-3-Clause */
/* The state and functions that OPT's files share. wire.h explains the terms. */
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
	/*
	 * Hops 1 to n. The last key is K_D, and the others are the routers' K_i. In opt-ext a
	 * router gives each end a different key.
	 */
	struct opt_leg_hop {
		struct pv_block key;
		uint16_t ingress;
		pv_be16 egress;
	} hop[];
};

/* Returns the size in bytes of a struct opt_leg for a path of @hops. */
PV_INLINE size_t opt_leg_len(size_t hops)
{
	return sizeof(struct opt_leg) + hops * sizeof(struct opt_leg_hop);
}

/* A worker's scratch space. Each column has a block for each packet of the batch. */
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

	/* Only routers use these. The three columns are for opt-ext's second PVF. */
	PV_COLUMN(receiver_key, PV_BURST);
	PV_COLUMN(receiver_lead, PV_BURST);
	PV_COLUMN(receiver_pvf, PV_BURST);
	const struct opt_entry *entry[PV_BURST];
	struct pv_block key_prefix[PV_EPOCH_KEYS];
	uint64_t key_prefix_epoch; /* the epoch of key_prefix plus one, or 0 before the first */

	struct pv_payload_check *payload_check;
};

/* Returns the header layout that all packets of @batch have. */
PV_INLINE enum opt_variant opt_batch_form(const struct pv_batch *batch)
{
	return opt_form(batch->protocol->variant, batch->flags);
}

/* Returns the length of a router's tag under the option @values of a path or of a node. */
PV_INLINE size_t opt_configured_tag_len(const struct pv_protocol *protocol,
					const struct pv_options *values)
{
	if (protocol->variant == OPT_ORIGIN)
		return pv_option_value(protocol->options, values, OPT_OPTION_OV_BYTES);
	return opt_tag_len(protocol->variant, 0);
}

/* Implements format.dissect. */
void pv_opt_dissect(const struct pv_protocol *protocol, struct pv_fields *fields);

/* Implements format.read_packet_id. */
bool pv_opt_read_packet_id(const struct pv_protocol *protocol, struct pv_span packet,
			   struct pv_packet_id *id);

/*
 * Grants the node's keys to the ends, unless its options rule out the path. Implements setup.grant.
 */
int pv_opt_grant(const struct pv_grantor *grantor, const struct pv_leg *leg, unsigned int hop,
		 const struct pv_grant_part *downstream, struct pv_grant *grant,
		 struct pv_error *error);

/* Builds an end's struct opt_leg from the granted keys. Implements setup.open. */
int pv_opt_open(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
		const struct pv_grant *grants, void **state, struct pv_leg_key *key);

/* Recomputes the PVF of a logged packet (Eq. 3), and compares it. Implements setup.audit. */
enum pv_finding pv_opt_audit(const struct pv_node *node, const void *opened, size_t hops,
			     const uint8_t *evidence);

/*
 * Writes the header of each packet at the sender, and stores the PVF that a confirmation must show.
 * Implements packet.originate.
 */
void pv_opt_originate(struct pv_worker *worker, struct pv_batch *batch);

/*
 * Compares confirmed PVFs with the stored ones: PathTrace for the source, Eq. 4. One PVF stands for
 * all hops, so a mismatch blames none of them. Implements packet.feedback.
 */
void pv_opt_feedback(struct pv_worker *worker, struct pv_batch *batch);

/* Validates a batch at a router. It leaves the expanded keys in the state for pv_opt_update(). */
void pv_opt_check_at_router(struct pv_worker *worker, struct pv_batch *batch);

/*
 * Advances the PVFs of the live packets at a router, and forwards the packets. Implements
 * packet.update.
 */
void pv_opt_update(struct pv_worker *worker, struct pv_batch *batch);

/* Validates a batch at the receiver: each packet's session, last tag, PVF and payload. */
void pv_opt_check_at_end(struct pv_worker *worker, struct pv_batch *batch);

/*
 * Delivers the live packets, and logs them for audits or queues receipts if the variant has those.
 * Implements packet.accept.
 */
void pv_opt_accept(struct pv_worker *worker, struct pv_batch *batch);

/*
 * Computes the OPVs or OVs of the first @n packets into the tag column, under state->keys:
 * Algorithm 1, lines 8, 11, 17 and 29, or §5.1.
 */
void pv_opt_tags(struct pv_aes *aes, struct opt_state *state, enum opt_variant variant,
		 unsigned int n);

/*
 * Takes the first @n @pvfs through one router's step into @next, under state->keys: Algorithm 1,
 * lines 7 and 19. A @traced step also covers the DataHash (Eq. 2).
 */
void pv_opt_advance_pvfs(struct pv_aes *aes, struct opt_state *state, enum opt_variant variant,
			 bool traced, const struct pv_block *leads, const struct pv_block *pvfs,
			 struct pv_block *next, unsigned int n);

/* Expands the K_D of each live packet into state->keys. Only the ends have the legs for this. */
void pv_opt_load_end_keys(struct pv_aes *aes, const struct pv_batch *batch);

/* Computes the receiver's tag of each live packet into the tag column. K_D must be loaded. */
void pv_opt_end_tags(struct pv_aes *aes, const struct pv_batch *batch, bool sending);

/* Computes PVF_0 into the pvf column: Algorithm 1, line 4, or Eq. 1. K_D must be loaded. */
void pv_opt_first_pvfs(struct pv_aes *aes, const struct pv_batch *batch);

/*
 * Repeats at an end what each router of the path computes, with the keys in the packets' legs. It
 * takes the pvf column through all the routers' steps, @traced or not. With @write_tags, it also
 * writes each router's tag into the packets. It overwrites state->keys and the tag column.
 */
void pv_opt_emulate_routers(struct pv_aes *aes, const struct pv_batch *batch, bool traced,
			    bool write_tags);

/*
 * Runs the checks that need no key on packet @i, sets @tag_len, and copies the fields that the MACs
 * cover into their columns. Returns PV_FORWARD or a drop reason.
 */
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
