/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the proof in a packet of any protocol, from the field names that its dissector gives. */
#include "apps/common/forgery.h"
#include "util/parse.h"

/* What dissectors call a hop's own proof, and one that serves all hops. */
static const char *const own_names[] = { "v", "proof", "proofs", "opv", "ov" };
static const char *const shared_names[] = { "pvf", "sigma", "s" };

/* A higher rank means that a field is more likely to be the proof. */
enum rank {
	ANY_FIELD,
	OWN_FIELD,
	SHARED_PROOF,
	OWN_PROOF
};

struct found {
	struct pv_span field;
	enum rank rank;
};

/* Ranks the field @name, which the dissector is at, as the proof that the next node checks. */
static enum rank rank_of(const struct pv_fields *fields, const char *name)
{
	const bool own = fields->hop == fields->common->hop;

	if (own && pv_find_word(name, own_names, PV_COUNT(own_names)) >= 0)
		return OWN_PROOF;
	if (fields->hop == PV_NO_HOP &&
	    pv_find_word(name, shared_names, PV_COUNT(shared_names)) >= 0)
		return SHARED_PROOF;
	return own ? OWN_FIELD : ANY_FIELD;
}

/*
 * Keeps the field with the highest rank. Among equals the last wins, since proofs follow what they
 * cover.
 */
static void consider_field(const struct pv_fields *fields, const char *name,
			   enum pv_field_form form, struct pv_span value)
{
	struct found *found = fields->context;
	const enum rank rank = rank_of(fields, name);

	if (form == PV_FIELD_BYTES && value.len != 0 && rank >= found->rank)
		*found = (struct found){ value, rank };
}

void pv_break_proof(const struct pv_protocol *protocol, struct pv_packet *packet)
{
	struct found found = { 0 };
	struct pv_fields fields = {
		.common = (const struct pv_header *)packet->data,
		.left = { packet->data + sizeof(struct pv_header),
			  packet->len - sizeof(struct pv_header) },
		.hop = PV_NO_HOP,
		.show = consider_field,
		.context = &found,
	};

	protocol->format.dissect(protocol, &fields);
	/* Atomos would catch a wrong last bit without any arithmetic, so this flips the next. */
	if (found.field.len != 0)
		packet->data[found.field.data + found.field.len - 1 - packet->data] ^= 2;
}
