/* SPDX-License-Identifier: BSD-3-Clause */
#include "protocol.h"

void pv_leg_init(struct pv_leg *leg, const struct pv_terms *terms, bool reverse, uint64_t epoch)
{
	leg->terms = terms;
	leg->epoch = epoch;
	leg->reverse = reverse;
	for (unsigned int i = 0; i <= terms->hops; i++) {
		const struct pv_hop *hop = &terms->hop[reverse ? terms->hops - i : i];

		leg->hop[i] = *hop;
		if (reverse) {
			leg->hop[i].ingress = hop->egress;
			leg->hop[i].egress = hop->ingress;
		}
	}
}

static void hash_number(crypto_hash_sha256_state *state, uint64_t number)
{
	pv_be64 field;

	pv_put64(&field, number);
	crypto_hash_sha256_update(state, field.bytes, sizeof(field));
}

struct pv_digest pv_terms_digest(const struct pv_terms *terms)
{
	const struct pv_protocol *protocol = terms->protocol;
	crypto_hash_sha256_state state;
	struct pv_digest digest;

	crypto_hash_sha256_init(&state);
	hash_number(&state, protocol->id);
	hash_number(&state, terms->number);
	hash_number(&state, terms->timing.epoch_ns);
	hash_number(&state, terms->timing.lifetime_ns);
	hash_number(&state, terms->timing.skew_ns);
	hash_number(&state, terms->hops);
	for (const struct pv_hop *hop = terms->hop; hop <= terms->hop + terms->hops; hop++) {
		hash_number(&state, hop->node);
		hash_number(&state, hop->ingress);
		hash_number(&state, hop->egress);
		if (protocol->delegate != NULL)
			hash_number(&state, hop->block);
		crypto_hash_sha256_update(&state, (const uint8_t *)hop->key, sizeof(*hop->key));
	}
	/* Defaults are left out, so that a new option does not change the digest of old terms. */
	for (unsigned int i = 0; i < protocol->n_options; i++) {
		if (terms->options.changes[i] != 0 &&
		    (protocol->options[i].scopes & PV_SCOPE_PATH)) {
			hash_number(&state, i);
			hash_number(&state, pv_option_value(protocol->options, &terms->options, i));
		}
	}
	crypto_hash_sha256_final(&state, digest.bytes);
	return digest;
}

struct pv_block pv_leg_session_id(const struct pv_leg *leg)
{
	struct pv_digest digest = pv_terms_digest(leg->terms);
	crypto_hash_sha256_state state;
	struct pv_block id;

	crypto_hash_sha256_init(&state);
	crypto_hash_sha256_update(&state, digest.bytes, sizeof(digest));
	hash_number(&state, leg->epoch);
	hash_number(&state, leg->reverse);
	crypto_hash_sha256_final(&state, digest.bytes);
	memcpy(&id, &digest, sizeof(id));
	return id;
}
