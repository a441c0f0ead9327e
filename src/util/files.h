/* SPDX-License-Identifier: BSD-3-Clause */
/* Files that a caller of the library has in memory, and which stand in for those on disk. */
#pragma once

#include "util/file.h"

struct pv_files {
	const struct pv_file *of;
	size_t count;
};

#define PV_NO_FILES ((struct pv_files){ NULL, 0 })

/* Returns the first of @files that is called @path, or NULL. */
const struct pv_file *pv_files_find(struct pv_files files, const char *path);

/* Works like pv_file_read(), but copies the file from @files if it is among them. */
PV_MUST_CHECK int pv_files_read(struct pv_files files, const char *path, unsigned int flags,
				char **text, size_t *len, struct pv_error *error);
