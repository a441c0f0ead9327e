/* SPDX-License-Identifier: BSD-3-Clause */
#include "proof.h"
#include "parse.h"

/* What dissectors call a hop's own proof, and one that serves all hops. */
static const char *const own_names[] = { "v", "proof", "proofs", "opv", "ov" };
static const char *const shared_names[] = { "pvf", "sigma", "s" };

struct found {
	struct pv_span own;
	struct pv_span shared;
};

static void look_at(const struct pv_fields *fields, const char *name, enum pv_field_form form,
		    struct pv_span value)
{
	struct found *found = fields->context;

	if (form != PV_FIELD_BYTES)
		return;
	if (fields->hop == fields->common->hop &&
	    pv_find_word(name, own_names, PV_COUNT(own_names)) >= 0)
		found->own = value;
	if (fields->hop == PV_NO_HOP &&
	    pv_find_word(name, shared_names, PV_COUNT(shared_names)) >= 0)
		found->shared = value;
}

void bench_proof_break(const struct pv_protocol *protocol, struct pv_packet *packet)
{
	struct found found = { 0 };
	struct pv_fields fields = {
		.common = (const struct pv_header *)packet->data,
		.left = { packet->data + sizeof(struct pv_header),
			  packet->len - sizeof(struct pv_header) },
		.hop = PV_NO_HOP,
		.show = look_at,
		.context = &found,
	};
	struct pv_span proof;

	protocol->dissect(protocol, &fields);
	proof = found.own.len != 0 ? found.own : found.shared;
	if (proof.len != 0)
		packet->data[proof.data + proof.len - 1 - packet->data] ^= 1;
}
