/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads whole files, and writes files by way of a temporary file that is then moved into place. */
#include <fcntl.h>
#include <limits.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/file.h"
#include "util/memory.h"

const char *pv_file_cure(int code)
{
	if (code == ENOSPC || code == EDQUOT)
		return "; make room on its disk";
	if (code == EFBIG)
		return "; raise the limit on the size of files (ulimit -f)";
	return code == EROFS ? "; choose a place that can be written" : "";
}

/* Reports errno as the reason why @path cannot be read or written, and returns it negated. */
static int fail_errno(struct pv_error *error, const char *path, const char *verb)
{
	int code = errno > 0 ? errno : EIO;

	return pv_fail(error, code, "%s: cannot %s it: %s%s", path, verb, strerror(code),
		       pv_file_cure(code));
}

int pv_file_check_len(const char *path, unsigned int flags, size_t len, struct pv_error *error)
{
	const size_t max_len = flags & PV_FILE_TYPED ? PV_TYPED_FILE_MAX_LEN : PV_FILE_MAX_LEN;

	if (len <= max_len)
		return 0;
	return pv_fail(error, EFBIG, "%s: it is larger than the limit of %zu MB", path,
		       max_len >> 20);
}

/* Does the work of pv_file_read() on the descriptor @fd, which it leaves open. */
static int read_open_file(int fd, const char *path, unsigned int flags, char **text, size_t *len,
			  struct pv_error *error)
{
	struct stat info;
	ssize_t got = 1;

	if (fstat(fd, &info) < 0)
		return fail_errno(error, path, "read");
	if (!S_ISREG(info.st_mode))
		return pv_fail(error, EINVAL, "%s: this is not a regular file", path);
	if ((flags & PV_FILE_SECRET) && (info.st_mode & (S_IRWXG | S_IRWXO)))
		return pv_fail(error, EACCES,
			       "%s: it holds secrets, but its permissions (%03o) are open to "
			       "others; run: chmod 600 %s",
			       path, info.st_mode & 0777, path);
	if (pv_file_check_len(path, flags, (size_t)info.st_size, error) < 0)
		return -EFBIG;
	*text = pv_secret_new((size_t)info.st_size + 1);
	if (*text == NULL)
		return pv_fail_memory(error);
	for (*len = 0; got > 0 && *len < (size_t)info.st_size; *len += (size_t)got) {
		got = read(fd, *text + *len, (size_t)info.st_size - *len);
		if (got < 0) {
			pv_secret_free(*text);
			return fail_errno(error, path, "read");
		}
	}
	return 0;
}

int pv_file_read(const char *path, unsigned int flags, char **text, size_t *len,
		 struct pv_error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), ret;

	if (fd < 0)
		return fail_errno(error, path, "read");
	ret = read_open_file(fd, path, flags, text, len, error);
	close(fd);
	return ret;
}

static bool same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Runs stat() on the folder that holds @path. Returns false on failure. */
static bool stat_folder(const char *path, struct stat *info)
{
	char *folder = pv_file_beside(path, ".");
	bool found = folder != NULL && stat(folder, info) == 0;

	free(folder);
	return found;
}

bool pv_file_same(const char *a, const char *b)
{
	struct stat first, second;

	if (stat(a, &first) == 0 && stat(b, &second) == 0)
		return S_ISREG(first.st_mode) && same_inode(&first, &second);
	return strcmp(a, "-") != 0 && strcmp(basename(a), basename(b)) == 0 &&
	       stat_folder(a, &first) && stat_folder(b, &second) && same_inode(&first, &second);
}

/* Returns STDOUT_FILENO or STDERR_FILENO if @path is another name for that stream, or else -1. */
static int standard_stream(const char *path)
{
	struct stat info, stream;

	if (strcmp(path, "-") == 0)
		return STDOUT_FILENO;
	for (int fd = STDOUT_FILENO; stat(path, &info) == 0 && fd <= STDERR_FILENO; fd++)
		if (fstat(fd, &stream) == 0 && same_inode(&info, &stream))
			return fd;
	return -1;
}

bool pv_file_is_stdout(const char *path)
{
	return path != NULL && standard_stream(path) == STDOUT_FILENO;
}

char *pv_file_beside(const char *file, const char *path)
{
	const char *slash = strrchr(file, '/');
	int folder_len = slash == NULL || path[0] == '/' ? 0 : (int)(slash - file) + 1;
	char *joined;

	return asprintf(&joined, "%.*s%s", folder_len, file, path) < 0 ? NULL : joined;
}

/* Returns true if @path begins like a key file. An unreadable file may be a key, so it counts. */
static bool may_be_key(const char *path)
{
	char start[2 * sizeof(PV_KEY_FILE_MAGIC)] = "";
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool key;

	if (fd < 0)
		return true;
	key = read(fd, start, sizeof(start) - 1) < 0 ||
	      strncmp(pv_text_after_bom(start), PV_KEY_FILE_MAGIC, strlen(PV_KEY_FILE_MAGIC)) == 0;
	close(fd);
	return key;
}

/* Creates a file with a random name beside output->path. Returns its descriptor, or -1. */
static int open_temporary(struct pv_output *output)
{
	mode_t mode = (output->flags & PV_FILE_SECRET) ? 0600 : 0666;
	uint32_t suffix;

	randombytes_buf(&suffix, sizeof(suffix));
	if (asprintf(&output->temporary, "%s.%08x.tmp", output->path, suffix) < 0) {
		output->temporary = NULL;
		return -1;
	}
	return open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

int pv_output_open(struct pv_output *output, const char *path, unsigned int flags,
		   struct pv_error *error)
{
	int stream = flags == 0 ? standard_stream(path) : -1;
	struct stat info;
	bool exists = stream < 0 && stat(path, &info) == 0;
	bool regular = exists && S_ISREG(info.st_mode);
	int fd, ret;

	*output = (struct pv_output){ .flags = flags };
	if (exists && (flags & PV_FILE_NEW))
		return pv_fail(error, EEXIST, "%s: it exists already; choose another name", path);
	if (regular && may_be_key(path))
		return pv_fail(error, EEXIST,
			       "%s: it is a key, or unreadable, so it is not overwritten; choose "
			       "another name",
			       path);

	/* Replace what a symbolic link points to, not the link. */
	output->path = regular ? realpath(path, NULL) : strdup(path);
	if (output->path == NULL)
		return fail_errno(error, path, "write");
	if (stream >= 0)
		fd = fcntl(stream, F_DUPFD_CLOEXEC, 0);
	else if (exists && !regular)
		fd = open(path, O_WRONLY | O_CLOEXEC);
	else
		fd = open_temporary(output);
	if (fd >= 0)
		output->stream = fdopen(fd, "w");
	if (output->stream != NULL)
		return 0;

	ret = fail_errno(error, path, "write");
	if (fd >= 0)
		close(fd);
	pv_output_discard(output);
	return ret;
}

int pv_output_finish(struct pv_output *output, struct pv_error *error)
{
	FILE *stream = output->stream;
	int ret = 0;

	if (stream == NULL)
		return 0;
	if (fflush(stream) != 0 || ferror(stream) ||
	    (output->temporary != NULL && fsync(fileno(stream)) < 0))
		ret = fail_errno(error, output->path, "write");
	output->stream = NULL;
	if (fclose(stream) != 0 && ret == 0)
		ret = fail_errno(error, output->path, "write");
	return ret;
}

static int exchange_names(const struct pv_output *output)
{
	return renameat2(AT_FDCWD, output->temporary, AT_FDCWD, output->path, RENAME_EXCHANGE);
}

/*
 * Gives a finished temporary file its final name, and notes in output->undo how to take that back.
 * If @keep_old, the file that it replaces gets the temporary name. Returns 0, or -1 with errno.
 */
static int put_in_place(struct pv_output *output, bool keep_old)
{
	struct stat info;

	if (output->temporary == NULL)
		return 0;
	output->undo = lstat(output->path, &info) < 0 ? PV_UNDO_REMOVE : PV_UNDO_IMPOSSIBLE;
	/* Unlike rename(), link() fails if the file has appeared in the meantime. */
	if (output->flags & PV_FILE_NEW)
		return link(output->temporary, output->path);
	if (keep_old && output->undo != PV_UNDO_REMOVE && S_ISREG(info.st_mode) &&
	    exchange_names(output) == 0) {
		output->undo = PV_UNDO_EXCHANGE;
		return 0;
	}
	return rename(output->temporary, output->path); /* NFS, for one, cannot exchange names */
}

/* Takes back put_in_place() for @count outputs, and appends the outcome to the message. */
static void take_back(const struct pv_output *outputs, size_t count, struct pv_error *error)
{
	bool all = true;

	for (const struct pv_output *output = outputs; output < outputs + count; output++) {
		if (output->temporary == NULL ||
		    (output->undo == PV_UNDO_REMOVE && unlink(output->path) == 0) ||
		    (output->undo == PV_UNDO_EXCHANGE && exchange_names(output) == 0))
			continue;
		pv_error_append(error, "%s %s", all ? "; these are replaced already:" : ",",
				output->path);
		all = false;
	}
	if (all)
		pv_error_append(error, "; no file has changed");
}

/* Writes the folder of @path to its disk if it can, so that a new name survives a power cut. */
static void sync_folder(const char *path)
{
	char *folder = pv_file_beside(path, ".");
	const int fd = folder != NULL ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
	free(folder);
}

int pv_outputs_commit(struct pv_output *outputs, size_t count, struct pv_error *error)
{
	size_t placed = 0;
	int ret = 0;

	for (size_t i = 0; ret == 0 && i < count; i++)
		ret = pv_output_finish(&outputs[i], error);
	while (ret == 0 && placed < count) {
		if (put_in_place(&outputs[placed], placed + 1 < count) == 0)
			placed++;
		else
			ret = fail_errno(error, outputs[placed].path, "write");
	}
	if (ret < 0 && count > 1)
		take_back(outputs, placed, error);
	for (size_t i = 0; i < count; i++) {
		if (ret == 0 && outputs[i].temporary != NULL)
			sync_folder(outputs[i].path);
		pv_output_discard(&outputs[i]);
	}
	return ret;
}

int pv_output_commit(struct pv_output *output, struct pv_error *error)
{
	return pv_outputs_commit(output, 1, error);
}

void pv_output_discard(struct pv_output *output)
{
	if (output->stream != NULL)
		fclose(output->stream);
	if (output->temporary != NULL)
		unlink(output->temporary);
	free(output->temporary);
	free(output->path);
	*output = (struct pv_output){ 0 };
}

int pv_make_folders(const char *folder, struct pv_error *error)
{
	char path[PATH_MAX];
	size_t len = strlen(folder);
	int code;

	if (len == 0 || len >= sizeof(path))
		return pv_fail(error, EINVAL, "'%s' cannot name a folder", folder);
	for (size_t end = 1; end <= len; end++) {
		if (folder[end] != '/' && folder[end] != '\0')
			continue;
		snprintf(path, sizeof(path), "%.*s", (int)end, folder);
		code = mkdir(path, 0777) < 0 ? errno : 0;
		if (code != 0 && code != EEXIST)
			return pv_fail(error, code, "%s: cannot make the folder: %s%s", path,
				       strerror(code), pv_file_cure(code));
	}
	return 0;
}
