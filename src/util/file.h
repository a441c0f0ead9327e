/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads whole files, and writes files so that they appear complete or not at all. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "util/error.h"

/* The first word of a key file. pv_output_open() never overwrites a file that begins with it. */
#define PV_KEY_FILE_MAGIC "pathval-secret-key"

#define PV_FILE_MAX_LEN ((size_t)256 << 20)
#define PV_TYPED_FILE_MAX_LEN ((size_t)64 << 20)

enum pv_file_flags {
	PV_FILE_SECRET = 1 << 0, /* only its owner may have access */
	PV_FILE_NEW = 1 << 1,	 /* when writing: it must not exist yet */
	PV_FILE_TYPED = 1 << 2,	 /* when reading: typed by hand, so the lower limit applies */
};

/*
 * Reads the regular file @path into a new buffer, with a NUL after its @len bytes. Returns 0 or a
 * negative errno. The caller frees @text with pv_secret_free().
 */
PV_MUST_CHECK int pv_file_read(const char *path, unsigned int flags, char **text, size_t *len,
			       struct pv_error *error);

/* Fails with -EFBIG if @len bytes are too many for a file that is read with @flags. */
PV_MUST_CHECK int pv_file_check_len(const char *path, unsigned int flags, size_t len,
				    struct pv_error *error);

/* Returns @text without the UTF-8 byte-order mark that some editors put in front. */
static inline const char *pv_text_after_bom(const char *text)
{
	static const char mark[] = "\xef\xbb\xbf";

	return strncmp(text, mark, strlen(mark)) == 0 ? text + strlen(mark) : text;
}

/* Returns true if @a and @b name the same regular file, which need not exist yet. */
bool pv_file_same(const char *a, const char *b);

/* Returns true if @path, which may be NULL, is "-" or another name for standard output. */
bool pv_file_is_stdout(const char *path);

/* Resolves @path relative to the folder of @file. Returns a string to free, or NULL. */
char *pv_file_beside(const char *file, const char *path);

/* Creates @folder and its missing parents. Returns 0 or a negative errno. */
PV_MUST_CHECK int pv_make_folders(const char *folder, struct pv_error *error);

/* Returns the cure for a write that failed with errno @code, after "; ", or "" if it has none. */
const char *pv_file_cure(int code);

/* A file that is being written. The caller writes to stream. */
struct pv_output {
	FILE *stream;
	char *path;
	char *temporary; /* NULL for standard output ("-"), a pipe or a device */
	unsigned int flags;
	enum {
		PV_UNDO_IMPOSSIBLE,
		PV_UNDO_REMOVE,
		PV_UNDO_EXCHANGE
	} undo; /* used by the commit */
};

/*
 * Opens @path for writing. A regular file changes only at the commit. Returns 0, after which the
 * caller commits or discards @output, or a negative errno.
 */
PV_MUST_CHECK int pv_output_open(struct pv_output *output, const char *path, unsigned int flags,
				 struct pv_error *error);

/*
 * Writes @output to its disk and closes its stream, but does not yet put the file in place. Returns
 * 0 or a negative errno. Either way the caller still commits or discards @output.
 */
PV_MUST_CHECK int pv_output_finish(struct pv_output *output, struct pv_error *error);

/*
 * Puts all @count files in place or none, and closes them even on failure. An output of all zeros
 * is skipped. If the file system cannot take a replacement back, the message names that file.
 */
PV_MUST_CHECK int pv_outputs_commit(struct pv_output *outputs, size_t count,
				    struct pv_error *error);

/* Puts the file in place, and closes @output even on failure. Returns 0 or a negative errno. */
PV_MUST_CHECK int pv_output_commit(struct pv_output *output, struct pv_error *error);

/* Closes @output and removes its temporary file. Does nothing if @output is closed or all zeros. */
void pv_output_discard(struct pv_output *output);
