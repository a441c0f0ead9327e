/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Computes OPT's MACs for a whole batch at a time. The ends also use them to repeat the work of
 * every router on a path.
 */
#include "protocols/opt/internal.h"

/* Computes OPVs or steps of PVF^D in OPT_EXT_FULL. The two differ only in their @leads. */
static void full_macs(struct pv_aes *aes, struct opt_state *state, const struct pv_block *leads,
		      const struct pv_block *pvfs, struct pv_block *out, unsigned int n)
{
	const struct pv_block *message[] = { leads, state->stamped, state->data_hash,
					     state->data_hash_tail, pvfs };

	pv_aes_mac_with(aes, &state->keys, message, PV_COUNT(message), out, n);
}

void pv_opt_tags(struct pv_aes *aes, struct opt_state *state, enum opt_variant variant,
		 unsigned int n)
{
	const struct pv_block *message[] = { state->lead, state->stamped, state->data_hash,
					     state->pvf };

	if (variant == OPT_EXT_FULL)
		full_macs(aes, state, state->lead, state->pvf, state->tag, n);
	else
		pv_aes_mac_with(aes, &state->keys, message, opt_has_opvs(variant) ? 4 : 3,
				state->tag, n);
}

void pv_opt_advance_pvfs(struct pv_aes *aes, struct opt_state *state, enum opt_variant variant,
			 bool traced, const struct pv_block *leads, const struct pv_block *pvfs,
			 struct pv_block *next, unsigned int n)
{
	const struct pv_block *message[] = { leads, traced ? state->data_hash : pvfs, pvfs };

	if (traced && variant == OPT_EXT_FULL)
		full_macs(aes, state, leads, pvfs, next, n);
	else
		pv_aes_mac_with(aes, &state->keys, message, traced ? 3 : 2, next, n);
}

/* Returns the receiver's entry, which holds K_D, in the leg of packet @i. */
static const struct opt_leg_hop *last_hop(const struct pv_batch *batch, size_t i)
{
	return &((const struct opt_leg *)batch->leg[i])->hop[batch->packet[i]->session->hops - 1];
}

void pv_opt_load_end_keys(struct pv_aes *aes, const struct pv_batch *batch)
{
	struct opt_state *state = batch->state;

	PV_FOR_EACH_BIT(i, batch->live)
		state->key[i] = last_hop(batch, i)->key;
	pv_aes_expand(aes, state->key, &state->keys, batch->n);
}

void pv_opt_end_tags(struct pv_aes *aes, const struct pv_batch *batch, bool sending)
{
	const enum opt_variant variant = opt_batch_form(batch);
	struct opt_state *state = batch->state;

	/* The receiver uses the link that the packet really came by, not the path's. */
	PV_FOR_EACH_BIT(i, batch->live) {
		const struct opt_leg *leg = batch->leg[i];
		uint16_t ingress =
			sending ? last_hop(batch, i)->ingress : batch->packet[i]->interface;

		pv_block_set(&state->lead[i],
			     opt_tag_lead(variant, OPT_FIELD_LEN, ingress, 0, &leg->receiver));
	}
	pv_opt_tags(aes, state, variant, batch->n);
}

void pv_opt_first_pvfs(struct pv_aes *aes, const struct pv_batch *batch)
{
	struct opt_state *state = batch->state;
	const struct pv_block *message[] = { state->lead, state->stamped, state->data_hash };

	for (size_t i = 0; i < batch->n; i++)
		pv_block_set(&state->lead[i], opt_lead(OPT_LABEL_FIRST_PVF, 0, 0, 0, 0));
	pv_aes_mac_with(aes, &state->keys, message, PV_COUNT(message), state->pvf, batch->n);
}

/* How far pv_opt_emulate_routers() has come along the path of one packet. */
struct path_cursor {
	const struct opt_leg_hop *hop; /* the next router */
	const struct opt_leg_hop *end;
	uint8_t *entry;
	size_t tag_len;
	const pv_be32 *receiver;
};

/*
 * Loads the next router's key and leads for each packet in @active. Returns the packets whose paths
 * have such a router. It advances their cursors.
 */
PV_INLINE uint32_t load_routers(enum opt_variant variant, struct opt_state *state,
				struct path_cursor *cursors, uint32_t active, bool traced,
				bool with_tags)
{
	PV_FOR_EACH_BIT(i, active) {
		const struct opt_leg_hop *hop = cursors[i].hop++;
		uint64_t egress = pv_load(&hop->egress, 2);

		if (hop == cursors[i].end) {
			active &= ~(UINT32_C(1) << i);
			continue;
		}
		state->key[i] = hop->key;
		pv_block_set(&state->step_lead[i],
			     traced && variant == OPT_EXT_FULL
				     ? opt_full_step_lead(hop->ingress, egress)
				     : opt_step_lead(traced, egress, &state->stamped[i]));
		if (with_tags)
			pv_block_set(&state->lead[i],
				     opt_tag_lead(variant, cursors[i].tag_len, hop->ingress, egress,
						  cursors[i].receiver));
	}
	return active;
}

/*
 * Writes the tag column into each packet's next entry. It always writes 16 bytes, so a short OV
 * spills into the fields after it, which are written later.
 */
PV_INLINE void write_entries(const struct opt_state *state, struct path_cursor *cursors,
			     uint32_t active)
{
	PV_FOR_EACH_BIT(i, active) {
		struct opt_entry *entry = (struct opt_entry *)cursors[i].entry;

		memcpy(entry->tag, &state->tag[i], OPT_FIELD_LEN);
		cursors[i].entry = entry->tag + cursors[i].tag_len;
	}
}

void pv_opt_emulate_routers(struct pv_aes *aes, const struct pv_batch *batch, bool traced,
			    bool write_tags)
{
	const enum opt_variant variant = opt_batch_form(batch);
	struct opt_state *state = batch->state;
	struct path_cursor cursors[PV_BURST];
	uint32_t active = batch->live;

	PV_FOR_EACH_BIT(i, active) {
		const struct opt_leg *leg = batch->leg[i];

		cursors[i] = (struct path_cursor){ leg->hop, last_hop(batch, i),
						   batch->packet[i]->data + opt_front_len(variant),
						   leg->tag_len, &leg->receiver };
	}
	while ((active = load_routers(variant, state, cursors, active, traced, write_tags)) != 0) {
		/* The packets whose paths have ended keep their last PVF. */
		const bool all = active == batch->live;

		pv_aes_expand(aes, state->key, &state->keys, batch->n);
		if (write_tags) {
			pv_opt_tags(aes, state, variant, batch->n);
			write_entries(state, cursors, active);
		}
		if (variant == OPT_ORIGIN)
			continue;
		pv_opt_advance_pvfs(aes, state, variant, traced, state->step_lead, state->pvf,
				    all ? state->pvf : state->tag, batch->n);
		PV_FOR_EACH_BIT(i, all ? 0 : active)
			state->pvf[i] = state->tag[i];
	}
}
