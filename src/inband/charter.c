/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes, parses and signs charters. */
#include <stdio.h>

#include "inband/charter.h"
#include "protocols/list.h"

/* NULL except in a simulation. */
static struct pv_set_cache *valid_signatures;

#define PURPOSE "pathval 1 charter"
#define FLAG_BACKUP 0x01

/* The high bits of the flags hold the version less 1. Release 0.1 refuses any that is set. */
#define VERSION_SHIFT 4

#define OTHER_NETWORK "; give all nodes the same network file"

static struct pv_digest digest_to_sign(const char *purpose, const struct pv_digest *context,
				       struct pv_span bytes)
{
	crypto_hash_sha256_state state;
	struct pv_digest digest;

	crypto_hash_sha256_init(&state);
	crypto_hash_sha256_update(&state, (const uint8_t *)purpose, strlen(purpose));
	if (context != NULL)
		crypto_hash_sha256_update(&state, context->bytes, sizeof(*context));
	crypto_hash_sha256_update(&state, bytes.data, bytes.len);
	crypto_hash_sha256_final(&state, digest.bytes);
	return digest;
}

void pv_share_signatures(struct pv_set_cache *cache)
{
	valid_signatures = cache;
}

/* Returns the name in valid_signatures of the @signature of @digest under @key. */
static struct pv_cache_name name_of(const struct pv_public_key *key, const struct pv_digest *digest,
				    const uint8_t *signature)
{
	struct pv_cache_name name;
	crypto_generichash_state state;

	crypto_generichash_init(&state, digest->bytes, sizeof(*digest), sizeof(name));
	crypto_generichash_update(&state, key->sign, sizeof(key->sign));
	crypto_generichash_update(&state, signature, crypto_sign_BYTES);
	crypto_generichash_final(&state, name.bytes, sizeof(name));
	return name;
}

void pv_sign(struct pv_writer *out, const struct pv_identity *identity, const char *purpose,
	     const struct pv_digest *context, struct pv_span bytes)
{
	const struct pv_digest digest = digest_to_sign(purpose, context, bytes);
	uint8_t *signature = pv_write_room(out, crypto_sign_BYTES);

	if (signature == NULL)
		return;
	crypto_sign_detached(signature, NULL, digest.bytes, sizeof(digest), identity->sign);
	if (valid_signatures != NULL) {
		const struct pv_cache_name name =
			name_of(&identity->public_key, &digest, signature);

		pv_set_cache_put(valid_signatures, &name, &(struct pv_block){ 0 });
	}
}

bool pv_verify(const struct pv_public_key *key, const char *purpose,
	       const struct pv_digest *context, struct pv_span signed_bytes)
{
	struct pv_digest digest;

	if (signed_bytes.len < crypto_sign_BYTES)
		return false;
	signed_bytes.len -= crypto_sign_BYTES;
	digest = digest_to_sign(purpose, context, signed_bytes);
	if (valid_signatures != NULL) {
		const struct pv_cache_name name =
			name_of(key, &digest, signed_bytes.data + signed_bytes.len);

		if (pv_set_cache_get(valid_signatures, &name, &(struct pv_block){ 0 }))
			return true;
	}
	return crypto_sign_verify_detached(signed_bytes.data + signed_bytes.len, digest.bytes,
					   sizeof(digest), key->sign) == 0;
}

/* Returns whether the path sets @option to another value than its default. */
static bool is_changed(const struct pv_path *path, unsigned int option)
{
	return path->options.deltas[option] != 0 &&
	       (path->protocol->options[option].scopes & PV_SCOPE_PATH);
}

static void write_options(struct pv_writer *out, const struct pv_path *path)
{
	const struct pv_protocol *protocol = path->protocol;
	unsigned int count = 0;

	for (unsigned int i = 0; i < protocol->n_options; i++)
		count += is_changed(path, i);
	pv_write_number(out, count, 1);
	for (unsigned int i = 0; i < protocol->n_options; i++) {
		if (is_changed(path, i)) {
			pv_write_number(out, i, 1);
			pv_write_number(out, pv_option_value(protocol->options, &path->options, i),
					4);
		}
	}
}

static unsigned int flags_of(const struct pv_charter *charter)
{
	return (charter->version - 1) << VERSION_SHIFT | (charter->path.backup ? FLAG_BACKUP : 0);
}

void pv_charter_write(struct pv_writer *out, const struct pv_charter *charter,
		      const struct pv_digest *digest, const struct pv_identity *identity)
{
	const struct pv_path *path = &charter->path;
	const size_t start = out->len;

	pv_write_number(out, charter->time_ns, 8);
	pv_write_number(out, charter->epoch, 8);
	pv_write_number(out, charter->purpose, 1);
	pv_write_number(out, flags_of(charter), 1);
	pv_write_number(out, path->protocol->id, 1);
	pv_write_number(out, path->hops, 1);
	pv_write_bytes(out, digest, sizeof(*digest));
	pv_write_field(out, path->name, strlen(path->name));
	for (unsigned int hop = 0; hop <= path->hops; hop++)
		pv_write_number(out, path->node[hop]->id, 4);
	for (unsigned int hop = 0; path->protocol->has_tags && hop <= path->hops; hop++)
		pv_write_number(out, path->block[hop], 2);
	write_options(out, path);
	pv_sign(out, identity, PURPOSE, NULL, pv_written_since(out, start));
}

bool pv_charter_peek(struct pv_charter *charter, struct pv_span bytes)
{
	struct pv_reader in = { bytes, false };
	unsigned int flags;

	charter->bytes = bytes;
	charter->time_ns = pv_read_number(&in, 8);
	pv_read_bytes(&in, 8 + 1); /* the epoch and the purpose */
	flags = (unsigned int)pv_read_number(&in, 1);
	charter->version = PV_MIN(1 + (flags >> VERSION_SHIFT), PV_SETUP_VERSION);
	crypto_hash_sha256(charter->hash.bytes, bytes.data, bytes.len);
	return !in.failed && bytes.len <= PV_CHARTER_MAX_LEN;
}

static int unreadable(struct pv_error *error)
{
	return pv_fail(error, EINVAL,
		       "it cannot read the request; see whether its release is older");
}

/* Returns whether @value is in the range of @option. */
static bool is_value(const struct pv_option *option, uint64_t value)
{
	return option->words != NULL ? value < pv_count_words(option->words)
				     : value >= option->min && value <= option->max;
}

static bool read_options(struct pv_reader *in, struct pv_path *path)
{
	const struct pv_protocol *protocol = path->protocol;

	for (uint64_t left = pv_read_number(in, 1); left > 0; left--) {
		const uint64_t i = pv_read_number(in, 1), value = pv_read_number(in, 4);

		if (i >= protocol->n_options || !(protocol->options[i].scopes & PV_SCOPE_PATH) ||
		    !is_value(&protocol->options[i], value))
			return false;
		path->options.deltas[i] = (uint32_t)value ^ protocol->options[i].preset;
	}
	return true;
}

static int read_nodes(struct pv_reader *in, const struct pv_network *network, unsigned int hops,
		      struct pv_path *path, struct pv_error *error)
{
	for (unsigned int hop = 0; hop <= hops; hop++) {
		const uint32_t id = (uint32_t)pv_read_number(in, 4);
		const struct pv_net_node *node = pv_network_node_with_id(network, id);

		if (in->failed)
			return unreadable(error);
		if (node == NULL)
			return pv_fail(error, ENOENT,
				       "it knows no node with the id %u" OTHER_NETWORK, id);
		if (hop == 0)
			path->node[0] = node;
		else if (pv_path_extend(node->name, network, path, error) < 0)
			return pv_fail(error, ENOENT,
				       "it knows no way from %s on to %s" OTHER_NETWORK,
				       path->node[hop - 1]->name, node->name);
	}
	for (unsigned int hop = 0; path->protocol->has_tags && hop <= hops; hop++)
		path->block[hop] = (uint16_t)pv_read_number(in, 2);
	return 0;
}

static bool read_name(struct pv_reader *in, char name[PV_NAME_SIZE], struct pv_error *error)
{
	const struct pv_span bytes = pv_read_field(in);
	char text[PV_NAME_SIZE];

	snprintf(text, sizeof(text), "%.*s", (int)bytes.len, (const char *)bytes.data);
	return strlen(text) == bytes.len && pv_parse_name(text, name, error) == 0;
}

int pv_charter_read(struct pv_charter *charter, const struct pv_network *network,
		    struct pv_error *error)
{
	struct pv_reader in = { charter->bytes, false };
	struct pv_path *path = &charter->path;
	uint64_t purpose, flags, hops;
	struct pv_span digest;
	int ret;

	charter->time_ns = pv_read_number(&in, 8);
	charter->epoch = pv_read_number(&in, 8);
	purpose = pv_read_number(&in, 1);
	flags = pv_read_number(&in, 1);
	*path = (struct pv_path){ .protocol = pv_protocol_with_id(pv_read_number(&in, 1)),
				  .backup = flags & FLAG_BACKUP };
	hops = pv_read_number(&in, 1);
	digest = pv_read_bytes(&in, sizeof(charter->digest));
	if (purpose >= PV_PURPOSES || flags != flags_of(charter) || path->protocol == NULL ||
	    hops - 1 >= PV_MAX_HOPS || !read_name(&in, path->name, error))
		return unreadable(error);
	charter->purpose = (enum pv_purpose)purpose;
	ret = read_nodes(&in, network, (unsigned int)hops, path, error);
	if (ret < 0)
		return ret;
	if (!read_options(&in, path) || in.failed || in.left.len != crypto_sign_BYTES)
		return unreadable(error);
	if (pv_path_params(path, network, &charter->params, error) < 0)
		return -EMSGSIZE;
	charter->digest = pv_params_digest(&charter->params);
	if (memcmp(digest.data, &charter->digest, sizeof(charter->digest)) != 0)
		return pv_fail(error, ESTALE,
			       "it has other keys, interfaces or times for the path" OTHER_NETWORK);
	return 0;
}

bool pv_charter_verify(const struct pv_charter *charter)
{
	return pv_verify(&charter->path.node[pv_charter_asker(charter)]->key, PURPOSE, NULL,
			 charter->bytes);
}
