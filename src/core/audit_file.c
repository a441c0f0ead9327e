/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks and creates the file of an audit log. docs/reference/opt.md has the format. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/audit_file.h"
#include "core/protocol.h"
#include "util/file.h"

#define FORMAT_VERSION 1

/* No node gets this far, and from here no count of records wraps around. */
#define MAX_SERIAL INT64_MAX

#define STAT_BLOCK_LEN 512

static const char magic[16] = "pathval-audit";

/* Reports the errno @code as the reason why @name cannot be used, with a cure. Returns -EIO. */
static int fail_with(int code, const char *name, struct pv_error *error)
{
	const char *cure = pv_file_cure(code);

	if (code == ENOENT)
		cure = "; check its name, and that its folder exists";
	return pv_fail(error, EIO, "%s: cannot use it as an audit log: %s%s%s", name,
		       strerror(code), cure,
		       code == ENOSPC || code == EFBIG ? ", or lower audit_records" : "");
}

static bool is_empty(const struct pv_audit_file *file)
{
	return S_ISREG(file->info.st_mode) && file->info.st_size == 0;
}

/* Checks the heading and the length of a file that is not new, and sets file->capacity. */
static int read_heading(struct pv_audit_file *file, const char *name, enum pv_audit_access access,
			struct pv_error *error)
{
	const uint64_t wanted = file->capacity;
	struct pv_audit_heading heading;
	bool may_be_short;

	if (pread(file->fd, &heading, sizeof(heading), 0) != sizeof(heading) ||
	    memcmp(heading.magic, magic, sizeof(magic)) != 0)
		return pv_fail(error, EINVAL, "%s: this is not an audit log; %s", name,
			       access == PV_AUDIT_RESUME ? "move it away" : "name another file");
	if (pv_get64(&heading.version) != FORMAT_VERSION)
		return pv_fail(error, EINVAL, "%s: this release reads version %d; upgrade pathval",
			       name, FORMAT_VERSION);
	file->capacity = pv_get64(&heading.capacity);
	if (access == PV_AUDIT_RESUME && file->capacity != wanted)
		return pv_fail(error, EINVAL,
			       "%s: it is a log of another size; move it away, or restart the node",
			       name);
	may_be_short = access == PV_AUDIT_RESUME || (access == PV_AUDIT_WRITE && heading.last == 0);
	if (file->capacity < PV_BURST || file->capacity > UINT32_MAX ||
	    be64toh(heading.last) > MAX_SERIAL ||
	    ((size_t)file->info.st_size < pv_audit_file_len(file->capacity) && !may_be_short))
		return pv_fail(error, EINVAL,
			       "%s: the audit log is damaged or cut short; move it away", name);
	return 0;
}

/* Returns whether @file would have to grow past the process's limit, which raises SIGXFSZ. */
static bool passes_size_limit(const struct pv_audit_file *file)
{
	const size_t len = pv_audit_file_len(file->capacity);
	struct rlimit limit;

	return (size_t)file->info.st_size < len && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
	       len > limit.rlim_cur;
}

/*
 * Gives an empty file its heading, and any file all its space, so that a full disk shows now.
 * The heading comes first, so a start that is cut short leaves a log that the next start completes.
 * Returns 0 or an errno.
 */
static int allocate(const struct pv_audit_file *file)
{
	struct pv_audit_heading heading = { .last = 0 };
	int code;

	if (passes_size_limit(file))
		return EFBIG;
	memcpy(heading.magic, magic, sizeof(magic));
	pv_put64(&heading.version, FORMAT_VERSION);
	pv_put64(&heading.capacity, file->capacity);
	errno = ENOSPC; /* for a short write */
	if (is_empty(file) && pwrite(file->fd, &heading, sizeof(heading), 0) != sizeof(heading))
		code = errno;
	else
		code = posix_fallocate(file->fd, 0, (off_t)pv_audit_file_len(file->capacity));
	if (code != 0 && is_empty(file))
		(void)!ftruncate(file->fd, 0);
	return code;
}

/* Checks or starts the log in the open @file. The lock keeps other processes from doing so too. */
static int prepare(struct pv_audit_file *file, const char *name, enum pv_audit_access access,
		   struct pv_error *error)
{
	const bool writing = access != PV_AUDIT_READ;
	const int wait = access == PV_AUDIT_RESUME ? LOCK_NB : 0;
	int code;

	if (flock(file->fd, (writing ? LOCK_EX : LOCK_SH) | wait) < 0 ||
	    fstat(file->fd, &file->info) < 0)
		return fail_with(errno, name, error);
	if (!(writing && is_empty(file)) && read_heading(file, name, access, error) < 0)
		return -EINVAL;
	code = writing ? allocate(file) : 0;
	flock(file->fd, LOCK_UN);
	return code != 0 ? fail_with(code, name, error) : 0;
}

int pv_audit_file_open(struct pv_audit_file *file, const char *name, enum pv_audit_access access,
		       uint64_t capacity, struct pv_error *error)
{
	const bool writing = access != PV_AUDIT_READ;
	const int flags = (writing ? O_RDWR | O_CREAT : O_RDONLY) | O_CLOEXEC | O_NONBLOCK;
	int ret;

	*file = (struct pv_audit_file){ .fd = writing ? open(name, flags | O_EXCL, 0600) : -1,
					.capacity = capacity };
	file->made = file->fd >= 0;
	if (!file->made)
		file->fd = open(name, flags, 0600);
	if (file->fd < 0)
		return fail_with(errno, name, error);
	ret = prepare(file, name, access, error);
	if (ret == 0)
		return 0;
	close(file->fd);
	if (file->made)
		unlink(name);
	return ret;
}

bool pv_audit_file_is_whole(const struct pv_audit_file *file)
{
	struct pv_audit_heading heading;
	struct stat info;

	return fstat(file->fd, &info) == 0 &&
	       (size_t)info.st_size >= pv_audit_file_len(file->capacity) &&
	       pread(file->fd, &heading, sizeof(heading), 0) == sizeof(heading) &&
	       memcmp(heading.magic, magic, sizeof(magic)) == 0 &&
	       pv_get64(&heading.capacity) == file->capacity;
}

/* Returns the errno with which allocate() would fail for @file on the disk of @path, or 0. */
static int check_space(const struct pv_audit_file *file, const char *path)
{
	const uint64_t used = (uint64_t)file->info.st_blocks * STAT_BLOCK_LEN;
	struct statvfs disk;

	if (passes_size_limit(file))
		return EFBIG;
	/* A file system without a limit reports no blocks. */
	if (statvfs(path, &disk) < 0 || disk.f_blocks == 0)
		return 0;
	return used + (geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize <
			       pv_audit_file_len(file->capacity)
		       ? ENOSPC
		       : 0;
}

int pv_audit_file_check(const char *name, uint64_t capacity, struct pv_error *error)
{
	struct pv_audit_file file = { .fd = open(name, O_RDWR | O_CLOEXEC | O_NONBLOCK),
				      .capacity = capacity };
	int code = errno, ret = 0;

	if (file.fd >= 0) {
		code = fstat(file.fd, &file.info) < 0 ? errno : 0;
		if (code == 0 && !is_empty(&file))
			ret = read_heading(&file, name, PV_AUDIT_WRITE, error);
		if (code == 0 && ret == 0)
			code = check_space(&file, name);
		close(file.fd);
	} else if (code == ENOENT) {
		char *folder = pv_file_beside(name, ".");

		if (folder == NULL)
			return pv_fail_memory(error);
		code = eaccess(folder, W_OK | X_OK) < 0 ? errno : check_space(&file, folder);
		free(folder);
	}
	return code != 0 ? fail_with(code, name, error) : ret;
}
