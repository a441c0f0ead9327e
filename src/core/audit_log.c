/* SPDX-License-Identifier: BSD-3-Clause */
/* Maps the audit log's file, and writes and reads its records without locks. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/audit_log.h"

#define FORMAT_VERSION 1

/* No node gets this far, and from here no count of records wraps around. */
#define MAX_SERIAL INT64_MAX

static const char magic[16] = "pathval-audit";

struct heading {
	char magic[sizeof(magic)];
	pv_be64 version;
	pv_be64 capacity;
	uint64_t last; /* big-endian */
	uint8_t zeros[24];
};

_Static_assert(sizeof(struct heading) == 64, "file format");
_Static_assert(sizeof(struct pv_audit_record) == 96, "file format");

struct pv_audit_log {
	struct heading *heading;
	struct pv_audit_record *records;
	uint64_t capacity; /* as it was when the file was mapped */
	bool made_file;
};

static size_t file_len(uint64_t capacity)
{
	return sizeof(struct heading) + capacity * sizeof(struct pv_audit_record);
}

static int fail_errno(const char *file, struct pv_error *error)
{
	return pv_fail(error, EIO, "%s: cannot use it as an audit log: %s", file, strerror(errno));
}

/*
 * Checks the log in @fd, or starts one in an empty file, and sets @capacity to the file's. The
 * heading of a new log is written first, so a start that is cut short leaves either nothing or a
 * log that the next start completes.
 */
static int prepare(int fd, const char *file, bool writing, uint64_t *capacity,
		   struct pv_error *error)
{
	struct heading heading = { .last = 0 };
	struct stat info;

	memcpy(heading.magic, magic, sizeof(magic));
	pv_put64(&heading.version, FORMAT_VERSION);
	pv_put64(&heading.capacity, *capacity);
	if (flock(fd, writing ? LOCK_EX : LOCK_SH) < 0 || fstat(fd, &info) < 0)
		return fail_errno(file, error);
	if (writing && S_ISREG(info.st_mode) && info.st_size == 0 &&
	    pwrite(fd, &heading, sizeof(heading), 0) != sizeof(heading))
		return fail_errno(file, error);
	if (pread(fd, &heading, sizeof(heading), 0) != sizeof(heading) ||
	    memcmp(heading.magic, magic, sizeof(magic)) != 0)
		return pv_fail(error, EINVAL, "%s: this is not an audit log; name another file",
			       file);
	if (pv_get64(&heading.version) != FORMAT_VERSION)
		return pv_fail(error, EINVAL, "%s: this release reads version %d; upgrade pathval",
			       file, FORMAT_VERSION);
	*capacity = pv_get64(&heading.capacity);
	if (*capacity < PV_BURST || *capacity > UINT32_MAX || be64toh(heading.last) > MAX_SERIAL ||
	    ((size_t)info.st_size < file_len(*capacity) && (!writing || heading.last != 0)))
		return pv_fail(error, EINVAL,
			       "%s: the audit log is damaged or cut short; move it away", file);
	/* A full disk must show now. Later it would be a SIGBUS in a worker. */
	errno = writing ? posix_fallocate(fd, 0, (off_t)file_len(*capacity)) : 0;
	return errno != 0 || flock(fd, LOCK_UN) < 0 ? fail_errno(file, error) : 0;
}

/* Maps the log in @fd, or anonymous memory if @fd is negative. */
static struct pv_audit_log *map(int fd, bool writing, uint64_t capacity, struct pv_error *error)
{
	struct pv_audit_log *log = malloc(sizeof(*log));
	/* NOLINTNEXTLINE(clang-analyzer-unix.StdCLibraryFunctions): the length has the heading */
	void *memory = mmap(NULL, file_len(capacity), PROT_READ | (writing ? PROT_WRITE : 0),
			    MAP_SHARED | MAP_POPULATE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	if (log == NULL || memory == MAP_FAILED) {
		pv_error_set(error, "no memory for the audit log; lower audit_records");
		if (memory != MAP_FAILED)
			munmap(memory, file_len(capacity));
		free(log);
		return NULL;
	}
	*log = (struct pv_audit_log){ .heading = memory,
				      .records = (void *)((struct heading *)memory + 1),
				      .capacity = capacity };
	return log;
}

static struct pv_audit_log *open_file(const char *file, bool writing, uint64_t capacity,
				      struct pv_error *error)
{
	const int flags = (writing ? O_RDWR | O_CREAT : O_RDONLY) | O_CLOEXEC | O_NONBLOCK;
	int fd = writing ? open(file, flags | O_EXCL, 0600) : -1;
	const bool made_file = fd >= 0;
	struct pv_audit_log *log = NULL;

	if (!made_file)
		fd = open(file, flags, 0600);
	if (fd < 0) {
		fail_errno(file, error);
		return NULL;
	}
	if (prepare(fd, file, writing, &capacity, error) == 0)
		log = map(fd, writing, capacity, error);
	close(fd);
	if (log != NULL)
		log->made_file = made_file;
	else if (made_file)
		unlink(file);
	return log;
}

struct pv_audit_log *pv_audit_log_open(const char *file, uint64_t capacity, struct pv_error *error)
{
	return file != NULL ? open_file(file, true, capacity, error)
			    : map(-1, true, capacity, error);
}

struct pv_audit_log *pv_audit_log_read(const char *file, struct pv_error *error)
{
	return open_file(file, false, 0, error);
}

void pv_audit_log_close(struct pv_audit_log *log)
{
	if (log != NULL)
		munmap(log->heading, file_len(log->capacity));
	free(log);
}

void pv_audit_log_undo_open(const struct pv_audit_log *log, const char *file)
{
	if (log != NULL && log->made_file && pv_audit_log_last(log) == 0)
		unlink(file);
}

/* Returns the serial field of the slot that the record with @serial belongs in. */
static uint64_t *serial_of(const struct pv_audit_log *log, uint64_t serial)
{
	return (uint64_t *)&log->records[(serial - 1) % log->capacity].serial;
}

void pv_audit_log_add(struct pv_audit_log *log, const struct pv_batch *batch)
{
	const uint64_t count = (uint64_t)__builtin_popcount(batch->live);
	uint64_t last = __atomic_load_n(&log->heading->last, __ATOMIC_RELAXED), serial;

	while (!__atomic_compare_exchange_n(&log->heading->last, &last,
					    htobe64(be64toh(last) + count), false, __ATOMIC_RELAXED,
					    __ATOMIC_RELAXED))
		;
	serial = be64toh(last);
	PV_FOR_EACH_BIT(i, batch->live) {
		const struct pv_session *session = batch->packet[i]->session;
		uint64_t *mark = serial_of(log, ++serial);
		struct pv_audit_record *record = (struct pv_audit_record *)mark;

		/*
		 * If this worker has stalled for a lap of the ring, a later record has the place.
		 */
		if (PV_UNLIKELY(be64toh(__atomic_load_n(mark, __ATOMIC_RELAXED)) > serial) &&
		    serial <= pv_audit_log_overwritten(log))
			continue;
		/* A reader has a whole record if its serial is the same before and after. */
		__atomic_store_n(mark, 0, __ATOMIC_RELAXED);
		__atomic_thread_fence(__ATOMIC_RELEASE);
		pv_put64(&record->epoch, batch->epoch);
		pv_put32(&record->source, session->source_id);
		pv_put32(&record->number, session->number);
		record->reverse = session->hop == 0;
		memcpy(record->evidence, batch->packet[i]->data, sizeof(record->evidence));
		__atomic_store_n(mark, htobe64(serial), __ATOMIC_RELEASE);
	}
}

uint64_t pv_audit_log_last(const struct pv_audit_log *log)
{
	return be64toh(__atomic_load_n(&log->heading->last, __ATOMIC_RELAXED));
}

uint64_t pv_audit_log_overwritten(const struct pv_audit_log *log)
{
	uint64_t last = pv_audit_log_last(log);

	return last - PV_MIN(last, log->capacity);
}

bool pv_audit_log_get(const struct pv_audit_log *log, uint64_t serial,
		      struct pv_audit_record *record)
{
	const uint64_t *mark = serial_of(log, serial);

	if (__atomic_load_n(mark, __ATOMIC_ACQUIRE) != htobe64(serial))
		return false;
	memcpy(record, mark, sizeof(*record));
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return __atomic_load_n(mark, __ATOMIC_RELAXED) == htobe64(serial);
}
