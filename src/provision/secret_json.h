/* SPDX-License-Identifier: BSD-3-Clause */
/* JSON files that hold keys. Each names its format and version. */
#pragma once

#include <jansson.h>

#include "core/params.h"
#include "util/cursor.h"
#include "util/files.h"

struct pv_json_format {
	const char *name;
	int version;
	const char *noun; /* what users call such a file */
	const char *cure; /* what the user should do about a damaged file */
};

/*
 * Reads @file from @files or from disk, where only its owner may be able to read, and checks its
 * format and version. Returns 0, -ENOENT if there is no such file, or another negative errno. No
 * message quotes the contents. The caller frees @root with pv_json_free().
 */
PV_MUST_CHECK int pv_json_read(struct pv_files files, const char *file,
			       const struct pv_json_format *format, json_t **root,
			       struct pv_error *error);

/* Works like pv_json_read(), on the @text of @file. */
PV_MUST_CHECK int pv_json_parse(const char *file, struct pv_span text,
				const struct pv_json_format *format, json_t **root,
				struct pv_error *error);

/*
 * Writes the name and version of @format and then @fields, to a file for its owner alone. NULL for
 * @fields is reported as a lack of memory. The caller keeps its reference to @fields.
 */
PV_MUST_CHECK int pv_json_write(const char *file, const struct pv_json_format *format,
				json_t *fields, unsigned int file_flags, struct pv_error *error);

/* The text of a file that is being put together. It takes far less memory than a tree would. */
struct pv_json_text {
	struct pv_json_chunk *first, *last;
	size_t len;
	bool failed; /* memory has run out */
};

/* Appends @string to @text, which begins as all zeros. */
void pv_json_text_add(struct pv_json_text *text, const char *string);

/* Appends @json in compact form. NULL counts as a lack of memory. */
void pv_json_text_dump(struct pv_json_text *text, const json_t *json);

/* Fails if memory has run out for @text, or if it is too long for @file to be read again. */
PV_MUST_CHECK int pv_json_text_check(const struct pv_json_text *text, const char *file,
				     struct pv_error *error);

/* Wipes and frees the contents of @text. */
void pv_json_text_clear(struct pv_json_text *text);

/*
 * Writes @text and a newline to a file for its owner alone, but does not yet put the file in place.
 * Returns 0, after which the caller commits or discards @output, or a negative errno.
 */
PV_MUST_CHECK int pv_json_stage(struct pv_output *output, const char *file,
				const struct pv_json_text *text, unsigned int file_flags,
				struct pv_error *error);

/* Wipes the strings that only this tree holds, and drops a reference to it. */
void pv_json_free(json_t *json);

/* Returns a new JSON string of up to PV_GRANT_PART_MAX @bytes in hex, or NULL. */
json_t *pv_json_hex(const void *bytes, size_t len);

/* Decodes a JSON string of hex into @bytes and @len. Returns false if it is wrong or too long. */
PV_MUST_CHECK bool pv_json_unhex(const json_t *json, void *bytes, size_t max_len, size_t *len);
