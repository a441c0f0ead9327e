/* SPDX-License-Identifier: BSD-3-Clause */
#include "path.h"
#include "session.h"

int pv_path_extend(const char *name, const struct pv_network *network, struct pv_path *path,
		   struct pv_error *error)
{
	const struct pv_net_node *node;

	if (pv_network_node(name, network, &node, error) < 0)
		return -ENOENT;
	if (path->hops == PV_MAX_HOPS)
		return pv_fail(error, E2BIG, "a path has at most %d hops; take a shorter one",
			       PV_MAX_HOPS);
	for (unsigned int i = 0; i <= path->hops; i++)
		if (path->node[i] == node)
			return pv_fail(error, ELOOP, "%s is on the path twice; remove the loop",
				       name);
	if (pv_network_link(network, path->node[path->hops], node, error) == NULL)
		return -ENOENT;
	path->node[++path->hops] = node;
	return 0;
}

uint32_t pv_path_number(const struct pv_path *path)
{
	struct pv_digest digest;
	uint32_t number;

	crypto_hash_sha256(digest.bytes, (const uint8_t *)path->name, strlen(path->name));
	number = pv_get32((const pv_be32 *)digest.bytes);
	return PV_MAX(number, 1);
}

int pv_path_terms(const struct pv_path *path, const struct pv_network *network,
		  struct pv_terms *terms, struct pv_error *error)
{
	*terms = (struct pv_terms){
		.protocol = path->protocol,
		.options = path->options,
		.timing = network->timing,
		.number = pv_path_number(path),
		.mtu = PV_MAX_LINK_MTU,
		.hops = path->hops,
	};
	for (unsigned int i = 0; i <= path->hops; i++) {
		terms->hop[i].key = &path->node[i]->key;
		terms->hop[i].node = path->node[i]->id;
	}
	for (unsigned int i = 0; i < path->hops; i++) {
		const struct pv_net_node *from = path->node[i], *to = path->node[i + 1];
		const struct pv_net_link *out = pv_network_link(network, from, to, error);
		const struct pv_net_link *in = pv_network_link(network, to, from, error);

		if (out == NULL || in == NULL)
			return -ENOENT;
		terms->hop[i].egress = out->interface;
		terms->hop[i + 1].ingress = in->interface;
		terms->mtu = PV_MIN(terms->mtu, (unsigned int)out->mtu - PV_LINK_OVERHEAD);
	}
	return pv_terms_check(terms, error);
}

static void hash_number(crypto_hash_sha256_state *state, uint64_t number)
{
	pv_be64 field;

	pv_put64(&field, number);
	crypto_hash_sha256_update(state, field.bytes, sizeof(field));
}

struct pv_digest pv_terms_digest(const struct pv_terms *terms)
{
	crypto_hash_sha256_state state;
	struct pv_digest digest;

	crypto_hash_sha256_init(&state);
	hash_number(&state, terms->protocol->id);
	hash_number(&state, terms->number);
	hash_number(&state, terms->timing.epoch_ns);
	hash_number(&state, terms->timing.lifetime_ns);
	hash_number(&state, terms->timing.skew_ns);
	hash_number(&state, terms->hops);
	for (const struct pv_hop *hop = terms->hop; hop <= terms->hop + terms->hops; hop++) {
		hash_number(&state, hop->node);
		hash_number(&state, hop->ingress);
		hash_number(&state, hop->egress);
		crypto_hash_sha256_update(&state, (const uint8_t *)hop->key, sizeof(*hop->key));
	}
	/* Defaults are left out, so that a new option does not change the digest of old terms. */
	for (unsigned int i = 0; i < terms->protocol->n_options; i++) {
		if (terms->options.value[i] != 0) {
			hash_number(&state, i);
			hash_number(&state, terms->options.value[i]);
		}
	}
	crypto_hash_sha256_final(&state, digest.bytes);
	return digest;
}
