/* SPDX-License-Identifier: BSD-3-Clause */
#include "session_file.h"
#include "file.h"
#include "list.h"
#include "region.h"

#define FORMAT_NAME "pathval-sessions"
#define FORMAT_VERSION 1

static const char *const directions[] = { "forward", "reverse" };

/* NOLINTNEXTLINE(misc-no-recursion): jansson bounds the depth of what it parses */
static void wipe(json_t *json)
{
	const char *key;
	json_t *value;
	size_t index;

	if (json == NULL || json->refcount != 1)
		return; /* its other holder will wipe it */
	if (json_is_string(json))
		sodium_memzero((char *)json_string_value(json), json_string_length(json));
	json_array_foreach(json, index, value)
		wipe(value);
	json_object_foreach(json, key, value)
		wipe(value);
}

void pv_session_json_free(json_t *json)
{
	wipe(json);
	json_decref(json);
}

static int check_heading(json_t *root, const struct pv_config *config, json_t **sessions,
			 struct pv_error *error)
{
	const char *format, *node;
	int version;

	if (json_unpack(root, "{s:s, s:i}", "format", &format, "version", &version) < 0 ||
	    strcmp(format, FORMAT_NAME) != 0)
		return pv_fail(error, EINVAL, "this is not a session file; name another");
	if (version != FORMAT_VERSION)
		return pv_fail(
			error, EINVAL,
			"it has version %d, and this release reads version %d; upgrade pathval",
			version, FORMAT_VERSION);
	if (json_unpack(root, "{s:s, s:o}", "node", &node, "sessions", sessions) < 0 ||
	    !json_is_array(*sessions))
		return pv_fail(error, EINVAL, "it is damaged; remove it and run pvctl provision");
	if (strcmp(node, config->self->name) != 0)
		return pv_fail(error, EINVAL, "it belongs to %s; give %s a file of its own", node,
			       config->self->name);
	json_incref(*sessions);
	return 0;
}

int pv_session_file_read(const struct pv_config *config, json_t **sessions, struct pv_error *error)
{
	json_error_t where;
	json_t *root;
	size_t len;
	char *text;
	int ret = pv_file_read(config->session_file, PV_FILE_SECRET, &text, &len, error);

	if (ret < 0)
		return ret;
	root = json_loadb(text, len, JSON_REJECT_DUPLICATES, &where);
	pv_secret_free(text);
	/* Not jansson's own message, which quotes the file and so its keys. */
	if (root == NULL)
		return pv_fail(
			error, EINVAL,
			"%s:%d: this is not a whole session file; name another, or remove it "
			"and run pvctl provision",
			config->session_file, where.line);
	ret = check_heading(root, config, sessions, error);
	pv_session_json_free(root);
	return ret < 0 ? pv_fail_in(error, ret, "%s", config->session_file) : 0;
}

int pv_session_file_write(const struct pv_config *config, json_t *sessions, struct pv_error *error)
{
	json_t *root = json_pack("{s:s, s:i, s:s, s:O}", "format", FORMAT_NAME, "version",
				 FORMAT_VERSION, "node", config->self->name, "sessions", sessions);
	char stream_buffer[BUFSIZ];
	struct pv_output output;
	int ret;

	if (root == NULL)
		return pv_fail_memory(error);
	if (json_dumpb(root, NULL, 0, JSON_COMPACT) >= PV_FILE_MAX_LEN)
		ret = pv_fail(error, EFBIG, "%s: it would pass the limit of %zu MB; lower --epochs",
			      config->session_file, PV_FILE_MAX_LEN >> 20);
	else
		ret = pv_output_open(&output, config->session_file, PV_FILE_SECRET, error);
	if (ret == 0) {
		setvbuf(output.stream, stream_buffer, _IOFBF, sizeof(stream_buffer));
		json_dumpf(root, output.stream, JSON_COMPACT); /* the commit sees a failure */
		fputc('\n', output.stream);
		ret = pv_output_commit(&output, error);
		sodium_memzero(stream_buffer, sizeof(stream_buffer));
	}
	json_decref(root);
	return ret;
}

static json_t *to_hex(const uint8_t *bytes, size_t len)
{
	char text[2 * PV_GRANT_PART_MAX + 1];
	json_t *json = json_string(sodium_bin2hex(text, sizeof(text), bytes, len));

	sodium_memzero(text, sizeof(text));
	return json;
}

static bool from_hex(const json_t *json, uint8_t *bytes, size_t max_len, size_t *len)
{
	return json_is_string(json) &&
	       sodium_hex2bin(bytes, max_len, json_string_value(json), json_string_length(json),
			      NULL, len, NULL) == 0;
}

json_t *pv_session_record_new(const struct pv_path *path, const struct pv_terms *terms,
			      uint64_t first_epoch)
{
	const struct pv_protocol *protocol = path->protocol;
	struct pv_digest digest = pv_terms_digest(terms);
	json_t *nodes = json_array(), *options = json_object(), *record;
	int ret = 0;

	for (unsigned int i = 0; i <= path->hops; i++)
		ret |= json_array_append_new(nodes, json_string(path->node[i]->name));
	for (unsigned int i = 0; i < protocol->n_options; i++)
		ret |= json_object_set_new(
			options, protocol->options[i].name,
			json_string(protocol->options[i].words[path->options.value[i]]));
	record = json_pack("{s:s, s:s, s:o, s:o, s:o, s:I, s:[], s:[]}", "name", path->name,
			   "protocol", protocol->name, "options", options, "nodes", nodes, "digest",
			   to_hex(digest.bytes, sizeof(digest)), "first_epoch",
			   (json_int_t)first_epoch, directions[0], directions[1]);
	if (ret == 0)
		return record;
	json_decref(record);
	return NULL;
}

int pv_session_record_add(json_t *record, const struct pv_leg *leg, const struct pv_grants *grants)
{
	json_t *hops = json_array();
	int ret = 0;

	for (unsigned int hop = 0; hop <= leg->terms->hops; hop++) {
		const struct pv_grant_part *part = grants->hop[hop].part;
		json_t *parts = json_array();

		for (size_t i = 0; i < PV_AUDIENCES; i++)
			ret |= json_array_append_new(parts, to_hex(part[i].bytes, part[i].len));
		ret |= json_array_append_new(hops, parts);
	}
	ret |= json_array_append_new(json_object_get(record, directions[leg->reverse]), hops);
	return ret == 0 ? 0 : -ENOMEM;
}

const char *pv_session_record_source(const json_t *record)
{
	return json_string_value(json_array_get(json_object_get(record, "nodes"), 0));
}

static int damaged(struct pv_error *error)
{
	return pv_fail(error, EINVAL, "a session is damaged");
}

static const char *text_of(const json_t *json)
{
	return json_is_string(json) ? json_string_value(json) : "";
}

int pv_session_record_path(json_t *record, const struct pv_network *network, struct pv_path *path,
			   struct pv_terms *terms, struct pv_error *error)
{
	json_t *options, *nodes, *stored, *value;
	const char *name, *protocol, *key;
	struct pv_digest digest, wanted;
	size_t len;

	*path = (struct pv_path){ 0 };
	if (json_unpack(record, "{s:s, s:s, s:o, s:o, s:o}", "name", &name, "protocol", &protocol,
			"options", &options, "nodes", &nodes, "digest", &stored) < 0 ||
	    json_array_size(nodes) < 2 || pv_parse_name(name, path->name, error) < 0 ||
	    !from_hex(stored, digest.bytes, sizeof(digest), &len) || len != sizeof(digest))
		return damaged(error);
	path->protocol = pv_protocol_find(protocol, error);
	if (path->protocol == NULL)
		return -EINVAL;
	json_object_foreach(options, key, value)
		if (pv_options_set(&path->options, path->protocol, key, text_of(value), error) < 0)
			return -EINVAL;
	if (pv_network_node(text_of(json_array_get(nodes, 0)), network, &path->node[0], error) < 0)
		return -EINVAL;
	for (size_t i = 1; i < json_array_size(nodes); i++)
		if (pv_path_extend(text_of(json_array_get(nodes, i)), network, path, error) < 0)
			return -EINVAL;
	if (pv_path_terms(path, network, terms, error) < 0)
		return -EINVAL;

	wanted = pv_terms_digest(terms);
	if (memcmp(&digest, &wanted, sizeof(digest)) != 0)
		return pv_fail(error, ESTALE,
			       "the path '%s' of %s was set up with other keys, ids, interfaces or "
			       "times than %s has",
			       path->name, path->node[0]->name, network->file);
	return 0;
}

static bool read_grants(const json_t *json, unsigned int hops, struct pv_grants *grants)
{
	bool whole = json_array_size(json) == hops + 1;

	for (unsigned int hop = 0; whole && hop <= hops; hop++) {
		for (size_t i = 0; whole && i < PV_AUDIENCES; i++) {
			struct pv_grant_part *part = &grants->hop[hop].part[i];

			whole = from_hex(json_array_get(json_array_get(json, hop), i), part->bytes,
					 sizeof(part->bytes), &part->len);
		}
	}
	return whole;
}

int pv_session_record_open(json_t *record, const struct pv_path *path, const struct pv_terms *terms,
			   bool opened_here, struct pv_node *node, struct pv_error *error)
{
	struct pv_epoch_range epochs;
	struct pv_session *session;
	struct pv_grants grants;
	json_int_t first;
	json_t *legs[2];
	int ret = 0;

	if (json_unpack(record, "{s:I, s:o, s:o}", "first_epoch", &first, directions[0], &legs[0],
			directions[1], &legs[1]) < 0 ||
	    (uint64_t)first > UINT32_MAX * PV_NS_PER_S / terms->timing.epoch_ns ||
	    json_array_size(legs[0]) == 0)
		return damaged(error);
	epochs = (struct pv_epoch_range){ (uint64_t)first, (uint32_t)json_array_size(legs[0]) };
	session = pv_session_new(node, terms, opened_here, epochs, error);
	if (session == NULL)
		return -ENOMEM;
	memcpy(session->name, path->name, sizeof(session->name));
	memcpy(session->source, path->node[0]->name, sizeof(session->source));

	for (uint32_t i = 0; ret == 0 && i < 2 * epochs.count; i++) {
		struct pv_leg leg;

		pv_leg_init(&leg, terms, i % 2, epochs.first + i / 2);
		if (read_grants(json_array_get(legs[i % 2], i / 2), terms->hops, &grants))
			ret = pv_session_open_leg(node, session, &leg, grants.hop, error);
		else
			ret = damaged(error);
	}
	sodium_memzero(&grants, sizeof(grants));
	return ret;
}
