/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a file from memory if it is there, and otherwise from disk. */
#include "util/files.h"
#include "util/memory.h"

const struct pv_file *pv_files_find(struct pv_files files, const char *path)
{
	for (size_t i = 0; i < files.count; i++)
		if (strcmp(files.of[i].name, path) == 0)
			return &files.of[i];
	return NULL;
}

int pv_files_read(struct pv_files files, const char *path, unsigned int flags, char **text,
		  size_t *len, struct pv_error *error)
{
	const struct pv_file *file = pv_files_find(files, path);

	if (file == NULL)
		return pv_file_read(path, flags, text, len, error);
	if (pv_file_check_len(path, flags, file->len, error) < 0)
		return -EFBIG;
	*text = pv_secret_new(file->len + 1);
	if (*text == NULL)
		return pv_fail_memory(error);
	if (file->len != 0)
		memcpy(*text, file->data, file->len);
	*len = file->len;
	return 0;
}
