/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads and writes JSON files that hold keys, and wipes the copies of those keys in memory. */
#include "provision/secret_json.h"
#include "util/memory.h"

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

int pv_json_read(struct pv_files files, const char *file, const struct pv_json_format *format,
		 json_t **root, struct pv_error *error)
{
	const char *name;
	json_error_t where;
	int version;
	size_t len;
	char *text;
	int ret = pv_files_read(files, file, PV_FILE_SECRET, &text, &len, error);

	if (ret < 0)
		return ret;
	*root = json_loadb(text, len, JSON_REJECT_DUPLICATES, &where);
	pv_secret_free(text);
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

int pv_json_stage(struct pv_output *output, const char *file, const struct pv_json_format *format,
		  json_t *fields, unsigned int file_flags, struct pv_error *error)
{
	json_t *root = json_pack("{s:s, s:i}", "format", format->name, "version", format->version);
	char stream_buffer[BUFSIZ];
	int ret;

	*output = (struct pv_output){ 0 };
	if (json_object_update(root, fields) < 0)
		ret = pv_fail_memory(error);
	else if (json_dumpb(root, NULL, 0, JSON_COMPACT) >= PV_FILE_MAX_LEN)
		ret = pv_fail(error, EFBIG, "%s: it would pass the limit of %zu MB; lower --epochs",
			      file, PV_FILE_MAX_LEN >> 20);
	else
		ret = pv_output_open(output, file, PV_FILE_SECRET | file_flags, error);
	if (ret == 0) {
		bool whole;

		setvbuf(output->stream, stream_buffer, _IOFBF, sizeof(stream_buffer));
		whole = json_dumpf(root, output->stream, JSON_COMPACT) == 0;
		fputc('\n', output->stream);
		ret = pv_output_finish(output, error);
		if (ret == 0 && !whole)
			ret = pv_fail_memory(error);
		sodium_memzero(stream_buffer, sizeof(stream_buffer));
	}
	if (ret < 0)
		pv_output_discard(output);
	json_decref(root);
	return ret;
}

int pv_json_write(const char *file, const struct pv_json_format *format, json_t *fields,
		  unsigned int file_flags, struct pv_error *error)
{
	struct pv_output output;
	const int ret = pv_json_stage(&output, file, format, fields, file_flags, error);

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
