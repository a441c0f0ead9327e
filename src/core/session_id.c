/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Hashes a session's parameters into its digest, and a leg into its SessionID. Every grant needs
 * these hashes, so they use pv_sha_one(), which is several times faster than libsodium's SHA-256.
 */
#include "core/protocol.h"

/* An input of SHA-256, with room for the parameters of the longest path with every option set. */
struct text {
	uint8_t bytes[(6 + 2 * PV_MAX_OPTIONS) * sizeof(pv_be64) +
		      (PV_MAX_HOPS + 1) * (4 * sizeof(pv_be64) + sizeof(struct pv_public_key))];
	size_t len;
};

static void add_bytes(struct text *text, const void *bytes, size_t len)
{
	memcpy(text->bytes + text->len, bytes, len);
	text->len += len;
}

static void add_number(struct text *text, uint64_t number)
{
	pv_be64 field;

	pv_put64(&field, number);
	add_bytes(text, &field, sizeof(field));
}

struct pv_digest pv_params_digest(const struct pv_params *params)
{
	const struct pv_protocol *protocol = params->protocol;
	struct text text = { .len = 0 };

	add_number(&text, protocol->id);
	add_number(&text, params->number);
	add_number(&text, params->timing.epoch_ns);
	add_number(&text, params->timing.lifetime_ns);
	add_number(&text, params->timing.skew_ns);
	add_number(&text, params->hops);
	for (const struct pv_hop *hop = params->hop; hop <= params->hop + params->hops; hop++) {
		add_number(&text, hop->node);
		add_number(&text, hop->ingress);
		add_number(&text, hop->egress);
		if (protocol->has_tags)
			add_number(&text, hop->block);
		add_bytes(&text, hop->key, sizeof(*hop->key));
	}
	/* Defaults are left out, so that adding an option changes no existing digest. */
	for (unsigned int i = 0; i < protocol->n_options; i++) {
		if (params->options.deltas[i] != 0 &&
		    (protocol->options[i].scopes & PV_SCOPE_PATH)) {
			add_number(&text, i);
			add_number(&text, pv_option_value(protocol->options, &params->options, i));
		}
	}
	return pv_sha_one((struct pv_span){ text.bytes, text.len });
}

struct pv_block pv_leg_session_id(const struct pv_leg *leg)
{
	struct pv_digest digest = pv_params_digest(leg->params);
	struct text text = { .len = 0 };
	struct pv_block id;

	add_bytes(&text, digest.bytes, sizeof(digest));
	add_number(&text, leg->epoch);
	add_number(&text, leg->reverse);
	digest = pv_sha_one((struct pv_span){ text.bytes, text.len });
	memcpy(&id, &digest, sizeof(id));
	return id;
}

struct pv_leg_id pv_leg_id_by_session(const struct pv_leg *leg)
{
	return pv_leg_id_of(pv_leg_session_id(leg).bytes);
}
