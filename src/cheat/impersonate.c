/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Computes a router's part of a proof in the router's place, from the secrets that the router
 * grants to a source. ICING, atomos-sas and the second PVF of opt-ext are missing, because no grant
 * helps to forge them.
 */
#include "cheat/internal.h"
#include "protocols/epic/wire.h"
#include "protocols/opt/wire.h"
#include "protocols/symphony/wire.h"

/* Returns whether the name of the path's protocol begins with @family. */
static bool is_of_family(const struct pv_cheat *cheat, const char *family)
{
	return strncmp(cheat->params.protocol->name, family, strlen(family)) == 0;
}

/*
 * Returns the part of @hop's grant that is meant for the sender: as it was overheard, or as the
 * node makes it if it cheats. The part is empty if it is unknown. A part that it makes is kept in
 * cheat->known.
 */
static const struct pv_grant_part *secrets_of(struct pv_cheat *cheat, unsigned int hop)
{
	struct pv_grant *known = &cheat->known.hop[hop];
	struct pv_grant own = { 0 };
	struct pv_error error;
	struct pv_leg leg;

	if (known->part[PV_FOR_SENDER].len == 0 && cheat->corrupt[hop] != NULL) {
		const struct pv_node *node = cheat->nodes[hop];
		const struct pv_grantor grantor = { node, NULL, node->aes, UINT64_MAX };

		pv_leg_init(&leg, &cheat->params, false, cheat->epoch);
		if (cheat->params.protocol->setup.grant(
			    &grantor, &leg, hop, &known[1].part[PV_FOR_ALL], &own, &error) == 0)
			known->part[PV_FOR_SENDER] = own.part[PV_FOR_SENDER];
	}
	return &known->part[PV_FOR_SENDER];
}

/* Returns the CBC-MAC of @blocks blocks of @input, under a @key of any alignment. */
static struct pv_block mac(const struct pv_cheat *cheat, const void *key,
			   const struct pv_block *input, size_t blocks)
{
	struct pv_block aligned;

	memcpy(&aligned, key, sizeof(aligned));
	return pv_aes_mac_one(pv_cheat_any_node(cheat)->aes, &aligned, input,
			      blocks * sizeof(*input));
}

/* Computes EPIC's C_i for @hop, from level 2 up. Returns false if the grant or packet is short. */
static bool epic_proof_of(struct pv_cheat *cheat, unsigned int hop, struct pv_cheat_packet *packet,
			  struct pv_block *c)
{
	const struct pv_grant_part *secrets = secrets_of(cheat, hop);
	struct pv_block input[3];

	if (secrets->len < 2 * sizeof(*input) ||
	    packet->len < epic_header_len(2, cheat->params.hops))
		return false;
	epic_source_block(&input[0], 2, &epic_path_of(packet->bytes, 2)->src);
	memcpy(&input[1], secrets->bytes, sizeof(*input));
	pv_block_set(&input[2], pv_stamped_block(packet->bytes));
	*c = mac(cheat, secrets->bytes + sizeof(*input), input, PV_COUNT(input));
	return true;
}

/* Returns the EPIC hop field of @hop in @packet, in the layout of level 2 and up. */
static struct epic_hop *epic_field(struct pv_cheat_packet *packet, unsigned int hop)
{
	return epic_hop_of(epic_path_of(packet->bytes, 2), 2, hop);
}

/* Applies EPIC level 4's @mask of @hop to the proofs that lie 1, 2, 4 ... hops later. */
static void epic_unmask(const struct pv_cheat *cheat, unsigned int hop,
			struct pv_cheat_packet *packet, uint32_t mask)
{
	for (unsigned int distance = 1; hop + distance <= cheat->params.hops; distance *= 2)
		epic_proof_xor(epic_field(packet, hop + distance), mask);
}

/*
 * Marks @packet as EPIC's router @hop would: replaces its proof and, at level 4, takes its mask off
 * later proofs. It does nothing below level 3, or without the router's secrets.
 */
static void act_in_epic(struct pv_cheat *cheat, unsigned int hop, struct pv_cheat_packet *packet)
{
	const unsigned int level = cheat->params.protocol->variant;
	struct pv_block c;

	if (level < 3 || !epic_proof_of(cheat, hop, packet, &c))
		return;
	epic_proof_set(epic_field(packet, hop), epic_piece(&c, 2));
	if (level == 4)
		epic_unmask(cheat, hop, packet, epic_piece(&c, 3));
}

/* A router knows what its own proof should be, so the difference is the skipped router's mask. */
void pv_cheat_unmask(struct pv_cheat *cheat, unsigned int hop, struct pv_cheat_burst *burst)
{
	struct pv_block c;

	if (!is_of_family(cheat, "epic-l4") || cheat->skipped == 0)
		return;
	PV_FOR_EACH_PACKET(packet, burst)
		if (epic_proof_of(cheat, hop, packet, &c))
			epic_unmask(cheat, cheat->skipped, packet,
				    epic_proof(epic_field(packet, hop)) ^ epic_piece(&c, 1));
}

/* Advances OPT's PVF as router @hop would. It does nothing without that router's key. */
static void act_in_opt(struct pv_cheat *cheat, unsigned int hop, struct pv_cheat_packet *packet)
{
	const bool traced = !opt_has_opvs(cheat->params.protocol->variant);
	const struct pv_cheat_field pvf = pv_cheat_find(cheat, packet, "pvf", PV_NO_HOP);
	const struct pv_grant_part *key = secrets_of(cheat, hop);
	struct pv_block input[3];
	pv_be16 egress;

	if (key->len == 0 || pvf.len == 0)
		return;
	pv_put16(&egress, cheat->params.hop[hop].egress);
	pv_block_set(&input[0], opt_step_lead(traced, pv_load(&egress, 2), packet->bytes));
	memcpy(&input[1], ((const struct opt_front *)packet->bytes)->data_hash, sizeof(*input));
	memcpy(&input[1 + traced], pvf.bytes, sizeof(*input));
	input[0] = mac(cheat, key->bytes, input, 2 + traced);
	memcpy(pvf.bytes, input, sizeof(*input));
}

/* Removes from Symphony's @epsilon the layer of encryption of the router that has @key. */
static void remove_layer(const struct pv_cheat *cheat, const void *key,
			 struct pv_cheat_field epsilon)
{
	const struct pv_block label = { { SYMPHONY_LABEL_LAYER_KEY } };
	struct pv_aes *aes = pv_cheat_any_node(cheat)->aes;
	struct pv_block layer_key = mac(cheat, key, &label, 1);
	struct pv_block column[PV_AES_LANES] = { 0 };
	struct pv_aes_key inverse;

	pv_aes_expand_inverse(aes, &layer_key, &inverse);
	memcpy(column, epsilon.bytes, epsilon.len);
	pv_aes_decrypt(aes, &inverse, column, column, 1);
	memcpy(epsilon.bytes, column, epsilon.len);
}

/*
 * Does Symphony's step of router @hop. Consecutive @packets carry consecutive shares of
 * sigma; in symphony-pr each packet carries the whole of it.
 */
static void act_in_symphony(struct pv_cheat *cheat, unsigned int hop,
			    struct pv_cheat_packet *packets, unsigned int n)
{
	const struct pv_grant_part *key = secrets_of(cheat, hop);
	struct pv_block input[2] = { { { SYMPHONY_LABEL_STEP } } };
	struct pv_cheat_field shares[PV_BURST];
	size_t len = 0, first = 0;

	for (size_t i = 0; key->len != 0 && i < n; i++) {
		remove_layer(cheat, key->bytes,
			     pv_cheat_find(cheat, &packets[i], "epsilon", PV_NO_HOP));
		shares[i] = pv_cheat_find(cheat, &packets[i], "sigma", PV_NO_HOP);
		if (len + shares[i].len > sizeof(input[1]))
			return;
		memcpy(input[1].bytes + len, shares[i].bytes, shares[i].len);
		len += shares[i].len;
		if (len < sizeof(input[1]))
			continue;
		input[1] = mac(cheat, key->bytes, input, PV_COUNT(input));
		for (size_t at = 0; first <= i; at += shares[first++].len)
			memcpy(shares[first].bytes, input[1].bytes + at, shares[first].len);
		len = 0;
	}
}

void pv_cheat_impersonate_each(struct pv_cheat *cheat, unsigned int hop,
			       struct pv_cheat_packet *packets, unsigned int n)
{
	if (pv_cheat_any_node(cheat) == NULL)
		return;
	if (is_of_family(cheat, "symphony"))
		act_in_symphony(cheat, hop, packets, n);
	for (struct pv_cheat_packet *packet = packets; packet < packets + n; packet++) {
		if (is_of_family(cheat, "epic"))
			act_in_epic(cheat, hop, packet);
		else if (is_of_family(cheat, "opt"))
			act_in_opt(cheat, hop, packet);
		else if (strcmp(cheat->params.protocol->name, "atomos") == 0)
			pv_cheat_forge_atomos(cheat, hop, packet);
	}
}
