/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads and writes JSON files that hold keys, and wipes the copies of those keys in memory. */
#include "provision/secret_json.h"
#include "util/memory.h"

#define CHUNK_LEN ((size_t)32 << 10)

struct pv_json_chunk {
	struct pv_json_chunk *next;
	char bytes[CHUNK_LEN];
};

/* Zeroes the strings in @json that nothing else holds a reference to. */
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

void pv_json_free(json_t *json)
{
	wipe(json);
	json_decref(json);
}

int pv_json_parse(const char *file, struct pv_span text, const struct pv_json_format *format,
		  json_t **root, struct pv_error *error)
{
	const char *name;
	json_error_t where;
	int version, ret = 0;

	*root = json_loadb((const char *)text.data, text.len, JSON_REJECT_DUPLICATES, &where);
	/* Not jansson's own message, which quotes the file and so its keys. */
	if (*root == NULL)
		return pv_fail(error, EINVAL, "%s:%d: this is not a whole %s; name another, or %s",
			       file, where.line, format->noun, format->cure);
	if (json_unpack(*root, "{s:s, s:i}", "format", &name, "version", &version) < 0 ||
	    strcmp(name, format->name) != 0)
		ret = pv_fail(error, EINVAL, "%s: this is not a %s; name another", file,
			      format->noun);
	else if (version != format->version)
		ret = pv_fail(
			error, EINVAL,
			"%s: it has version %d, and this release reads version %d; upgrade pathval",
			file, version, format->version);
	if (ret < 0)
		pv_json_free(*root);
	return ret;
}

int pv_json_read(struct pv_files files, const char *file, const struct pv_json_format *format,
		 json_t **root, struct pv_error *error)
{
	size_t len;
	char *text;
	int ret = pv_files_read(files, file, PV_FILE_SECRET, &text, &len, error);

	if (ret < 0)
		return ret;
	ret = pv_json_parse(file, (struct pv_span){ (const uint8_t *)text, len }, format, root,
			    error);
	pv_secret_free(text);
	return ret;
}

/* Appends @len @bytes to a struct pv_json_text. It serves as jansson's callback too. */
static int append(const char *bytes, size_t len, void *context)
{
	struct pv_json_text *text = context;

	for (size_t part; len != 0 && !text->failed; bytes += part, len -= part) {
		const size_t used = text->len % CHUNK_LEN;

		if (used == 0) {
			struct pv_json_chunk *chunk = pv_secret_new(sizeof(*chunk));

			text->failed = chunk == NULL;
			if (text->failed)
				break;
			*(text->last != NULL ? &text->last->next : &text->first) = chunk;
			text->last = chunk;
		}
		part = PV_MIN(len, CHUNK_LEN - used);
		memcpy(text->last->bytes + used, bytes, part);
		text->len += part;
	}
	return text->failed ? -1 : 0;
}

void pv_json_text_add(struct pv_json_text *text, const char *string)
{
	append(string, strlen(string), text);
}

void pv_json_text_dump(struct pv_json_text *text, const json_t *json)
{
	if (json_dump_callback(json, append, text, JSON_COMPACT) < 0)
		text->failed = true;
}

void pv_json_text_clear(struct pv_json_text *text)
{
	while (text->first != NULL) {
		struct pv_json_chunk *chunk = text->first;

		text->first = chunk->next;
		pv_secret_free(chunk);
	}
	*text = (struct pv_json_text){ 0 };
}

int pv_json_text_check(const struct pv_json_text *text, const char *file, struct pv_error *error)
{
	if (text->failed)
		return pv_fail_memory(error);
	if (text->len >= PV_FILE_MAX_LEN)
		return pv_fail(error, EFBIG,
			       "%s: it would pass the limit of %zu MB; lower --epochs", file,
			       PV_FILE_MAX_LEN >> 20);
	return 0;
}

int pv_json_stage(struct pv_output *output, const char *file, const struct pv_json_text *text,
		  unsigned int file_flags, struct pv_error *error)
{
	char stream_buffer[BUFSIZ];
	size_t left = text->len;
	int ret = pv_json_text_check(text, file, error);

	*output = (struct pv_output){ 0 };
	if (ret == 0)
		ret = pv_output_open(output, file, PV_FILE_SECRET | file_flags, error);
	if (ret == 0) {
		setvbuf(output->stream, stream_buffer, _IOFBF, sizeof(stream_buffer));
		for (const struct pv_json_chunk *chunk = text->first; chunk != NULL;
		     chunk = chunk->next, left -= CHUNK_LEN)
			fwrite(chunk->bytes, 1, PV_MIN(left, CHUNK_LEN), output->stream);
		fputc('\n', output->stream);
		ret = pv_output_finish(output, error);
		sodium_memzero(stream_buffer, sizeof(stream_buffer));
	}
	if (ret < 0)
		pv_output_discard(output);
	return ret;
}

int pv_json_write(const char *file, const struct pv_json_format *format, json_t *fields,
		  unsigned int file_flags, struct pv_error *error)
{
	json_t *root = json_pack("{s:s, s:i}", "format", format->name, "version", format->version);
	struct pv_json_text text = { 0 };
	struct pv_output output;
	int ret;

	pv_json_text_dump(&text, json_object_update(root, fields) == 0 ? root : NULL);
	json_decref(root);
	ret = pv_json_stage(&output, file, &text, file_flags, error);
	pv_json_text_clear(&text);
	return ret < 0 ? ret : pv_output_commit(&output, error);
}

json_t *pv_json_hex(const void *bytes, size_t len)
{
	char text[2 * PV_GRANT_PART_MAX + 1];
	json_t *json = json_string(sodium_bin2hex(text, sizeof(text), bytes, len));

	sodium_memzero(text, sizeof(text));
	return json;
}

bool pv_json_unhex(const json_t *json, void *bytes, size_t max_len, size_t *len)
{
	return json_is_string(json) &&
	       sodium_hex2bin(bytes, max_len, json_string_value(json), json_string_length(json),
			      NULL, len, NULL) == 0;
}
