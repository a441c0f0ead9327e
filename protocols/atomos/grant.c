/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Atomos's session set-up, which is Algorithm 1's key exchange. Each node that adds to the proof
 * grants its public key, signed, and each later node verifies those signatures.
 */
#include "protocols/atomos/internal.h"

#define PURPOSE "pathval 1 public key"

/* What a node's Ed25519 key signs. */
struct announcement {
	char purpose[sizeof(PURPOSE) - 1];
	uint8_t protocol;
	pv_be64 epoch;
	uint8_t key[ATOMOS_MAX_LEN];
};

_Static_assert(ATOMOS_MAX_LEN + crypto_sign_BYTES <= PV_GRANT_PART_MAX, "a grant has room");

/* Fills @out with the message that vouches for @key in this epoch, and returns its length. */
static size_t write_announcement(struct announcement *out, const struct pv_leg *leg,
				 const uint8_t *key, size_t key_len)
{
	memcpy(out->purpose, PURPOSE, sizeof(out->purpose));
	out->protocol = leg->params->protocol->id;
	pv_put64(&out->epoch, leg->epoch);
	memcpy(out->key, key, key_len);
	return offsetof(struct announcement, key) + key_len;
}

int pv_atomos_grant(const struct pv_grantor *grantor, const struct pv_leg *leg, unsigned int hop,
		    const struct pv_grant_part *downstream, struct pv_grant *grant,
		    struct pv_error *error)
{
	const struct atomos_scheme *scheme = atomos_scheme_of(leg->params->protocol);
	const unsigned int size = atomos_size(leg->params->protocol, &leg->params->options);
	const size_t key_len = scheme->key_len(size);
	uint8_t key[ATOMOS_MAX_LEN], signature[crypto_sign_BYTES];
	struct announcement announcement;

	(void)downstream;
	if (pv_binding_check(grantor->node, leg->params, error) < 0)
		return -EPERM;
	if (hop == leg->params->hops)
		return 0;
	if (scheme->public_key(grantor->node, leg, size, key) < 0)
		return pv_fail_memory(error);
	crypto_sign_detached(signature, NULL, (const uint8_t *)&announcement,
			     write_announcement(&announcement, leg, key, key_len),
			     grantor->node->identity.sign);
	pv_grant_add(grant, PV_FOR_ALL, key, key_len);
	pv_grant_add(grant, PV_FOR_ALL, signature, sizeof(signature));
	return 0;
}

int pv_atomos_open(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
		   const struct pv_grant *grants, void **state, struct pv_leg_key *key)
{
	const struct atomos_scheme *scheme = atomos_scheme_of(leg->params->protocol);
	const struct atomos_leg common = {
		.session_id = pv_leg_session_id(leg),
		.size = atomos_size(leg->params->protocol, &leg->params->options),
		.at = pv_hop_position_of(leg, hop),
	};
	const size_t key_len = scheme->key_len(common.size);
	const uint8_t *keys[PV_MAX_HOPS];

	for (unsigned int j = 0; j < hop; j++) {
		const struct pv_grant_part *part = &grants[j].part[PV_FOR_ALL];
		struct announcement announcement;

		keys[j] = part->bytes;
		if (part->len != key_len + crypto_sign_BYTES ||
		    crypto_sign_verify_detached(
			    keys[j] + key_len, (const uint8_t *)&announcement,
			    write_announcement(&announcement, leg, keys[j], key_len),
			    leg->hop[j].key->sign) != 0)
			return -EINVAL;
	}
	if (hop != 0)
		memcpy(key, &common.session_id, sizeof(*key));
	return scheme->open(node, leg, &common, keys, state);
}
