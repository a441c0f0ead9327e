/* SPDX-License-Identifier: BSD-3-Clause */
/* Converts between sessions and their JSON records, and reads and writes session files. */
#include "provision/session_file.h"
#include "config/options.h"
#include "protocols/list.h"
#include "util/memory.h"

static const struct pv_json_format format = { "pathval-sessions", 1, "session file",
					      "remove it and run pvctl provision" };
static const char *const directions[] = { "forward", "reverse" };

/* A file as pathval writes it is its head, the records with commas between them, and TAIL. */
#define HEAD_SIZE (80 + PV_NAME_SIZE)
#define TAIL "]}"

/* No character of a node's name needs an escape. */
static const char *head_of(char head[HEAD_SIZE], const struct pv_config *config)
{
	snprintf(head, HEAD_SIZE,
		 "{\"format\":\"%s\",\"version\":%d,\"node\":\"%s\",\"sessions\":[", format.name,
		 format.version, config->self->name);
	return head;
}

/* Parses a file that is laid out in another way, or says what is wrong with it. */
static int parse_whole(struct pv_session_reader *reader, struct pv_error *error)
{
	const struct pv_config *config = reader->config;
	const struct pv_span text = { (const uint8_t *)reader->text, reader->len };
	const char *file = config->session_file, *node;
	json_t *root, *list;
	int ret = pv_json_parse(file, text, &format, &root, error);

	if (ret < 0)
		return ret;
	if (json_unpack(root, "{s:s, s:o}", "node", &node, "sessions", &list) < 0 ||
	    !json_is_array(list))
		ret = pv_fail(error, EINVAL, "%s: it is damaged; %s", file, format.cure);
	else if (strcmp(node, config->self->name) != 0)
		ret = pv_fail(error, EINVAL, "%s: it belongs to %s; give %s a file of its own",
			      file, node, config->self->name);
	else
		reader->all = json_incref(list);
	pv_json_free(root);
	return ret;
}

/* Parses the next record alone, or finds the end. Returns false if the text has neither there. */
static bool parse_next(struct pv_session_reader *reader)
{
	const size_t left = reader->len - reader->at, comma = reader->count != 0;
	const char *next = reader->text + reader->at;
	json_error_t where;

	if (left == strlen(TAIL "\n") && memcmp(next, TAIL "\n", left) == 0)
		return true;
	if (left == 0 || (comma && *next != ','))
		return false;
	reader->record = json_loadb(next + comma, left - comma,
				    JSON_REJECT_DUPLICATES | JSON_DISABLE_EOF_CHECK, &where);
	if (reader->record != NULL)
		reader->at += comma + (size_t)where.position;
	return reader->record != NULL;
}

int pv_session_reader_next(struct pv_session_reader *reader, struct pv_error *error)
{
	pv_json_free(reader->record);
	reader->record = NULL;
	if (reader->all == NULL && (reader->at == 0 || !parse_next(reader))) {
		const int ret = parse_whole(reader, error);

		if (ret < 0)
			return ret;
	}
	if (reader->all != NULL)
		reader->record = json_incref(json_array_get(reader->all, reader->count));
	reader->count++;
	return 0;
}

int pv_session_reader_open(struct pv_session_reader *reader, const struct pv_config *config,
			   struct pv_error *error)
{
	char head[HEAD_SIZE], *text;
	const size_t head_len = strlen(head_of(head, config));
	size_t len;
	const int ret = pv_files_read(config->files, config->session_file, PV_FILE_SECRET, &text,
				      &len, error);

	*reader = (struct pv_session_reader){ .config = config };
	if (ret < 0)
		return ret;
	reader->text = text;
	reader->len = len;
	if (len >= head_len && memcmp(text, head, head_len) == 0)
		reader->at = head_len;
	return pv_session_reader_next(reader, error);
}

void pv_session_reader_close(struct pv_session_reader *reader)
{
	pv_json_free(reader->record);
	pv_json_free(reader->all);
	pv_secret_free(reader->text);
}

int pv_session_file_add(struct pv_json_text *text, const struct pv_config *config,
			const json_t *record, struct pv_error *error)
{
	char head[HEAD_SIZE];

	pv_json_text_add(text, text->len == 0 ? head_of(head, config) : ",");
	pv_json_text_dump(text, record);
	return pv_json_text_check(text, config->session_file, error);
}

int pv_session_file_stage(struct pv_output *output, const struct pv_config *config,
			  struct pv_json_text *text, struct pv_error *error)
{
	char head[HEAD_SIZE];

	if (text->len == 0)
		pv_json_text_add(text, head_of(head, config));
	pv_json_text_add(text, TAIL);
	return pv_json_stage(output, config->session_file, text, 0, error);
}

json_t *pv_session_record_new(const struct pv_path *path, const struct pv_params *params)
{
	const struct pv_protocol *protocol = path->protocol;
	struct pv_digest digest = pv_params_digest(params);
	json_t *nodes = json_array(), *blocks = json_array(), *options = json_object(), *record;
	char text[PV_OPTION_TEXT_SIZE];
	int ret = 0;

	for (unsigned int i = 0; i <= path->hops; i++) {
		ret |= json_array_append_new(nodes, json_string(path->node[i]->name));
		if (protocol->has_tags)
			ret |= json_array_append_new(blocks, json_integer(path->block[i]));
	}
	for (unsigned int i = 0; i < protocol->n_options; i++)
		if ((protocol->options[i].scopes & PV_SCOPE_PATH) &&
		    pv_option_is_written(protocol->options, &path->options, i))
			ret |= json_object_set_new(
				options, protocol->options[i].name,
				json_string(pv_options_text(text, &path->options, protocol, i)));
	record =
		json_pack("{s:s, s:s, s:o, s:o, s:o, s:o, s:n, s:[], s:[]}", "name", path->name,
			  "protocol", protocol->name, "options", options, "nodes", nodes,
			  "tag_blocks", blocks, "digest", pv_json_hex(digest.bytes, sizeof(digest)),
			  "first_epoch", directions[0], directions[1]);
	if (ret == 0 && (!path->backup || json_object_set_new(record, "backup", json_true()) == 0))
		return record;
	json_decref(record);
	return NULL;
}

int pv_session_record_add(json_t *record, const struct pv_leg *leg, const struct pv_grants *grants)
{
	json_t *hops = json_array();
	int ret = 0;

	if (json_is_null(json_object_get(record, "first_epoch")))
		ret = json_object_set_new(record, "first_epoch",
					  json_integer((json_int_t)leg->epoch));
	for (unsigned int hop = 0; hop <= leg->params->hops; hop++) {
		const struct pv_grant_part *part = grants->hop[hop].part;
		json_t *parts = json_array();

		for (size_t i = 0; i < PV_AUDIENCES; i++)
			ret |= json_array_append_new(parts,
						     pv_json_hex(part[i].bytes, part[i].len));
		ret |= json_array_append_new(hops, parts);
	}
	ret |= json_array_append_new(json_object_get(record, directions[leg->reverse]), hops);
	return ret == 0 ? 0 : -ENOMEM;
}

void pv_session_record_forget_keys(json_t *record)
{
	for (size_t i = 0; i < PV_COUNT(directions); i++) {
		json_t *legs = json_incref(json_object_get(record, directions[i]));

		json_object_del(record, directions[i]);
		pv_json_free(legs);
	}
}

const char *pv_session_record_source(const json_t *record)
{
	return json_string_value(json_array_get(json_object_get(record, "nodes"), 0));
}

bool pv_session_record_is_revoked(const json_t *record, const struct pv_network *network)
{
	const json_t *name;
	size_t hop;

	json_array_foreach(json_object_get(record, "nodes"), hop, name) {
		const struct pv_net_node *node =
			json_is_string(name)
				? pv_network_node_with_name(network, json_string_value(name))
				: NULL;

		if (node != NULL && node->revoked)
			return true;
	}
	return false;
}

const char *pv_session_record_destination(const json_t *record)
{
	const json_t *nodes = json_object_get(record, "nodes");

	return json_string_value(json_array_get(nodes, json_array_size(nodes) - 1));
}

static int damaged(struct pv_error *error)
{
	return pv_fail(error, EINVAL, "a session is damaged");
}

/* Returns the string in @json, or "" if it is not a string. */
static const char *text_of(const json_t *json)
{
	return json_is_string(json) ? json_string_value(json) : "";
}

int pv_session_record_path(json_t *record, const struct pv_network *network, struct pv_path *path,
			   struct pv_params *params, struct pv_error *error)
{
	json_t *options, *nodes, *stored, *value;
	const char *name, *protocol, *key;
	struct pv_digest digest, wanted;
	size_t len;

	*path = (struct pv_path){ .backup = json_is_true(json_object_get(record, "backup")) };
	if (json_unpack(record, "{s:s, s:s, s:o, s:o, s:o}", "name", &name, "protocol", &protocol,
			"options", &options, "nodes", &nodes, "digest", &stored) < 0 ||
	    json_array_size(nodes) < 2 || pv_parse_name(name, path->name, error) < 0 ||
	    !pv_json_unhex(stored, digest.bytes, sizeof(digest), &len) || len != sizeof(digest))
		return damaged(error);
	path->protocol = pv_protocol_find(protocol, error);
	if (path->protocol == NULL)
		return -EINVAL;
	json_object_foreach(options, key, value)
		if (pv_options_set(&path->options, path->protocol, PV_SCOPE_PATH, key,
				   text_of(value), error) < 0)
			return -EINVAL;
	if (pv_network_node(text_of(json_array_get(nodes, 0)), network, &path->node[0], error) < 0)
		return -EINVAL;
	for (size_t i = 1; i < json_array_size(nodes); i++)
		if (pv_path_extend(text_of(json_array_get(nodes, i)), network, path, error) < 0)
			return -EINVAL;
	for (size_t i = 0; path->protocol->has_tags && i <= path->hops; i++)
		path->block[i] = (uint16_t)json_integer_value(
			json_array_get(json_object_get(record, "tag_blocks"), i));
	if (pv_path_params(path, network, params, error) < 0)
		return -EINVAL;

	wanted = pv_params_digest(params);
	if (memcmp(&digest, &wanted, sizeof(digest)) != 0)
		return pv_fail(error, ESTALE,
			       "the path '%s' of %s was set up with other keys, ids, interfaces or "
			       "times than %s has",
			       path->name, path->node[0]->name, network->file);
	return 0;
}

/* Reads the grants of one leg. Returns false if any part is missing or malformed. */
static bool read_grants(const json_t *json, unsigned int hops, struct pv_grants *grants)
{
	bool whole = json_array_size(json) == hops + 1;

	for (unsigned int hop = 0; whole && hop <= hops; hop++) {
		for (size_t i = 0; whole && i < PV_AUDIENCES; i++) {
			struct pv_grant_part *part = &grants->hop[hop].part[i];

			whole = pv_json_unhex(json_array_get(json_array_get(json, hop), i),
					      part->bytes, sizeof(part->bytes), &part->len);
		}
	}
	return whole;
}

int pv_session_record_open(json_t *record, const struct pv_path *path,
			   const struct pv_params *params, unsigned int hop, struct pv_node *node,
			   struct pv_error *error)
{
	struct pv_epoch_range epochs;
	struct pv_session *session;
	struct pv_grants grants;
	json_int_t first;
	json_t *legs[2];
	int ret = 0;

	if (json_is_null(json_object_get(record, "first_epoch")))
		return pv_fail(
			error, ENOKEY,
			"the path '%s' of %s has no keys, since one of its nodes was revoked",
			path->name, path->node[0]->name);
	if (json_unpack(record, "{s:I, s:o, s:o}", "first_epoch", &first, directions[0], &legs[0],
			directions[1], &legs[1]) < 0 ||
	    (uint64_t)first > UINT32_MAX * PV_NS_PER_S / params->timing.epoch_ns ||
	    json_array_size(legs[0]) == 0)
		return damaged(error);
	epochs = (struct pv_epoch_range){ (uint64_t)first, (uint32_t)json_array_size(legs[0]) };
	session = pv_path_session(path, params, node, hop, epochs, error);
	if (session == NULL)
		return -ENOMEM;

	for (uint32_t i = 0; ret == 0 && i < 2 * epochs.count; i++) {
		struct pv_leg leg;

		pv_leg_init(&leg, params, i % 2, epochs.first + i / 2);
		if (read_grants(json_array_get(legs[i % 2], i / 2), params->hops, &grants))
			ret = pv_session_open_leg(node, session, &leg, grants.hop, error);
		else
			ret = damaged(error);
	}
	sodium_memzero(&grants, sizeof(grants));
	if (ret == 0)
		return pv_node_add_session(node, session, error);
	pv_session_free(session);
	return ret;
}
