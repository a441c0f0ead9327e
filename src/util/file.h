/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads whole files, and writes files so that they appear complete or not at all. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "util/error.h"

/* How a key file begins. Nothing is ever written over one. */
#define PV_KEY_FILE_MAGIC "pathval-secret-key"

#define PV_FILE_MAX_LEN ((size_t)256 << 20)
#define PV_TYPED_FILE_MAX_LEN ((size_t)64 << 20)

enum pv_file_flags {
	PV_FILE_SECRET = 1 << 0, /* for its owner alone */
	PV_FILE_NEW = 1 << 1,	 /* when writing: it must not exist yet */
	PV_FILE_TYPED = 1 << 2,	 /* when reading: it is configuration, with the lower limit */
};

/* Sets @text to the contents and a NUL. Free it with pv_secret_free(). */
PV_MUST_CHECK int pv_file_read(const char *path, unsigned int flags, char **text, size_t *len,
			       struct pv_error *error);

/* Skips the byte-order mark that some editors add. */
static inline const char *pv_text_after_mark(const char *text)
{
	static const char mark[] = "\xef\xbb\xbf";

	return strncmp(text, mark, strlen(mark)) == 0 ? text + strlen(mark) : text;
}

/* Whether both name one regular file, which need not exist yet. */
bool pv_file_same(const char *a, const char *b);

/* Whether @path, which may be NULL, is "-" or another name for standard output. */
bool pv_file_is_stdout(const char *path);

/* @path as seen from the folder of @file. The caller frees it. */
char *pv_file_beside(const char *file, const char *path);

struct pv_output {
	FILE *stream;
	char *path;
	char *temporary; /* NULL for standard output ("-"), a pipe or a device */
	unsigned int flags;
};

PV_MUST_CHECK int pv_output_open(struct pv_output *output, const char *path, unsigned int flags,
				 struct pv_error *error);

/* Puts the file in place, and closes @output whatever happens. */
PV_MUST_CHECK int pv_output_commit(struct pv_output *output, struct pv_error *error);

/* Leaves no trace. It does nothing to an output that is closed or all zeros. */
void pv_output_discard(struct pv_output *output);
