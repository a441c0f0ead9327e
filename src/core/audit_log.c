/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes and reads an audit log's records without locks, and replaces a file that it has lost. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

#include "core/audit_file.h"
#include "core/audit_log.h"
#include "util/guarded_map.h"

_Static_assert(sizeof(struct pv_audit_record) == PV_AUDIT_RECORD_LEN, "file format");

struct pv_audit_log {
	struct pv_audit_heading *heading;
	struct pv_audit_record *records;
	uint64_t capacity; /* as it was when the file was mapped */
	struct pv_guarded_map *map;
	bool made_file;

	/* Only a log that writes to a file has the rest, which the lock of the list protects. */
	char *name;
	struct pv_audit_file file;
	struct pv_error trouble; /* what was last reported of the file, or "" */
	LIST_ENTRY(pv_audit_log) link;
};

static LIST_HEAD(, pv_audit_log) written_logs = LIST_HEAD_INITIALIZER(written_logs);
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

/* Maps the log in @fd, or anonymous memory if @fd is negative. Returns NULL on failure. */
static struct pv_audit_log *map(int fd, bool writing, uint64_t capacity, struct pv_error *error)
{
	struct pv_audit_log *log = calloc(1, sizeof(*log));

	if (log != NULL)
		log->map = pv_guarded_map_new(fd, pv_audit_file_len(capacity), writing);
	if (log == NULL || log->map == NULL) {
		pv_error_set(error, "no memory for the audit log; lower audit_records");
		free(log);
		return NULL;
	}
	log->heading = pv_guarded_map_start(log->map);
	log->records = (void *)(log->heading + 1);
	log->capacity = capacity;
	return log;
}

struct pv_audit_log *pv_audit_log_open(const char *name, uint64_t capacity, struct pv_error *error)
{
	struct pv_audit_file file;
	struct pv_audit_log *log;

	if (name == NULL)
		return map(-1, true, capacity, error);
	if (pv_audit_file_open(&file, name, PV_AUDIT_WRITE, capacity, error) < 0)
		return NULL;
	log = map(file.fd, true, file.capacity, error);
	if (log == NULL || (log->name = strdup(name)) == NULL) {
		if (log != NULL)
			(void)pv_fail_memory(error);
		pv_audit_log_close(log);
		close(file.fd);
		if (file.made)
			unlink(name);
		return NULL;
	}
	log->file = file;
	log->made_file = file.made;
	pthread_mutex_lock(&list_lock);
	LIST_INSERT_HEAD(&written_logs, log, link);
	pthread_mutex_unlock(&list_lock);
	return log;
}

struct pv_audit_log *pv_audit_log_read(const char *name, struct pv_error *error)
{
	struct pv_audit_file file;
	struct pv_audit_log *log;

	if (pv_audit_file_open(&file, name, PV_AUDIT_READ, 0, error) < 0)
		return NULL;
	log = map(file.fd, false, file.capacity, error);
	close(file.fd);
	return log;
}

bool pv_audit_log_is_detached(const struct pv_audit_log *log)
{
	return pv_guarded_map_is_detached(log->map);
}

void pv_audit_log_undo_open(const struct pv_audit_log *log, const char *file)
{
	if (log == NULL || !log->made_file || pv_audit_log_last(log) != 0)
		return;
	pthread_mutex_lock(&list_lock);
	unlink(file);
	log->name[0] = '\0'; /* so that nobody makes the file again */
	pthread_mutex_unlock(&list_lock);
}

/* Returns the serial field of the slot that the record with @serial belongs in. */
static uint64_t *serial_of(const struct pv_audit_log *log, uint64_t serial)
{
	return (uint64_t *)&log->records[(serial - 1) % log->capacity].serial;
}

/* Takes @count serials for the caller's records. Returns the one before the first of them. */
PV_INLINE uint64_t reserve(struct pv_audit_log *log, uint64_t count)
{
	uint64_t last = __atomic_load_n(&log->heading->last, __ATOMIC_RELAXED);

	while (!__atomic_compare_exchange_n(&log->heading->last, &last,
					    htobe64(be64toh(last) + count), false, __ATOMIC_RELAXED,
					    __ATOMIC_RELAXED))
		;
	return be64toh(last);
}

void pv_audit_log_add(struct pv_audit_log *log, const struct pv_batch *batch)
{
	uint64_t serial = reserve(log, (uint64_t)__builtin_popcount(batch->live));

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

/* Appends to @log the records that went to @memory while it was detached, and unmaps that. */
static void take_over(struct pv_audit_log *log, struct pv_audit_heading *memory)
{
	const struct pv_audit_log kept = { .heading = memory,
					   .records = (void *)(memory + 1),
					   .capacity = log->capacity };
	const uint64_t last = pv_audit_log_last(&kept), base = reserve(log, last);
	struct pv_audit_record record;

	for (uint64_t serial = pv_audit_log_overwritten(&kept) + 1; serial <= last; serial++) {
		uint64_t *mark = serial_of(log, base + serial);

		if (!pv_audit_log_get(&kept, serial, &record) ||
		    base + serial <= pv_audit_log_overwritten(log))
			continue;
		__atomic_store_n(mark, 0, __ATOMIC_RELAXED);
		__atomic_thread_fence(__ATOMIC_RELEASE);
		memcpy(mark + 1, (const uint8_t *)&record + sizeof(*mark),
		       sizeof(record) - sizeof(*mark));
		__atomic_store_n(mark, htobe64(base + serial), __ATOMIC_RELEASE);
	}
	munmap(memory, pv_audit_file_len(log->capacity));
}

/* Returns what has happened to the file of @log, or NULL if nothing. Detaches a damaged file. */
static const char *find_loss(struct pv_audit_log *log)
{
	struct stat info;

	if (!pv_audit_file_is_whole(&log->file)) {
		pv_guarded_map_detach(log->map);
		return "truncated or overwritten";
	}
	if (pv_audit_log_is_detached(log))
		return "cut off by its disk";
	if (stat(log->name, &info) < 0 || info.st_dev != log->file.info.st_dev ||
	    info.st_ino != log->file.info.st_ino)
		return "moved or deleted";
	return NULL;
}

/* Makes @log write to the file that has its name now, which it creates or extends as needed. */
static int resume(struct pv_audit_log *log, struct pv_error *error)
{
	struct pv_audit_file file;
	void *memory;

	if (pv_audit_file_open(&file, log->name, PV_AUDIT_RESUME, log->capacity, error) < 0)
		return -EIO;
	if (!pv_guarded_map_attach(log->map, file.fd, &memory)) {
		close(file.fd);
		return pv_fail(error, ENOMEM, "%s: cannot map it; restart the node", log->name);
	}
	close(log->file.fd);
	log->file = file;
	if (memory != NULL)
		take_over(log, memory);
	return 0;
}

/* Mends @log if it has lost its file. Returns whether @news then has something not yet reported. */
static bool tend(struct pv_audit_log *log, struct pv_error *news)
{
	const char *loss = log->name[0] != '\0' ? find_loss(log) : NULL;

	if (loss == NULL)
		return false;
	if (resume(log, news) == 0) {
		log->trouble.message[0] = '\0';
		pv_error_set(news,
			     "%s: the audit log was %s; records go to a file of that name again",
			     log->name, loss);
		return true;
	}
	pv_error_prefix(news, "the audit log was %s, and new records %s until this is mended", loss,
			pv_audit_log_is_detached(log) ? "are only in memory"
						      : "go to the old file");
	if (strcmp(news->message, log->trouble.message) == 0)
		return false;
	log->trouble = *news;
	return true;
}

void pv_audit_logs_tend(void (*report)(const char *news))
{
	struct pv_audit_log *log;
	struct pv_error news;

	pthread_mutex_lock(&list_lock);
	for (log = LIST_FIRST(&written_logs); log != NULL; log = LIST_NEXT(log, link))
		if (tend(log, &news))
			report(news.message);
	pthread_mutex_unlock(&list_lock);
}

void pv_audit_log_close(struct pv_audit_log *log)
{
	struct pv_error news;

	if (log == NULL)
		return;
	if (log->name != NULL) {
		pthread_mutex_lock(&list_lock);
		LIST_REMOVE(log, link);
		pthread_mutex_unlock(&list_lock);
		if (pv_audit_log_is_detached(log))
			tend(log, &news); /* the last chance to save the records in memory */
		close(log->file.fd);
		free(log->name);
	}
	pv_guarded_map_free(log->map);
	free(log);
}
