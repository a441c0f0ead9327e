/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens and closes audit logs, and gives a log a file again when it has lost its own. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

#include "core/audit_file.h"
#include "core/audit_log.h"
#include "util/guarded_map.h"

struct mapped_log {
	struct pv_audit_log ring; /* first, so that the pointer which callers have leads here */
	struct pv_guarded_map *map;
	bool made_file;

	/* Only a log that writes to a file has the rest, which the lock of the list protects. */
	char *name;
	struct pv_audit_file file;
	struct pv_error trouble; /* what was last reported of the file, or "" */
	LIST_ENTRY(mapped_log) link;
};

static LIST_HEAD(, mapped_log) written_logs = LIST_HEAD_INITIALIZER(written_logs);
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

/* Maps the log in @fd, or anonymous memory if @fd is negative. Returns NULL on failure. */
static struct mapped_log *map(int fd, bool writing, uint64_t capacity, struct pv_error *error)
{
	struct mapped_log *log = calloc(1, sizeof(*log));

	if (log != NULL)
		log->map = pv_guarded_map_new(fd, pv_audit_file_len(capacity), writing);
	if (log == NULL || log->map == NULL) {
		pv_error_set(error, "no memory for the audit log; lower audit_records");
		free(log);
		return NULL;
	}
	log->ring.heading = pv_guarded_map_start(log->map);
	log->ring.records = (void *)(log->ring.heading + 1);
	log->ring.capacity = capacity;
	return log;
}

struct pv_audit_log *pv_audit_log_open(const char *name, uint64_t capacity, struct pv_error *error)
{
	struct pv_audit_file file;
	struct mapped_log *log;

	if (name == NULL)
		return (struct pv_audit_log *)map(-1, true, capacity, error);
	if (pv_audit_file_open(&file, name, PV_AUDIT_WRITE, capacity, error) < 0)
		return NULL;
	log = map(file.fd, true, file.capacity, error);
	if (log == NULL || (log->name = strdup(name)) == NULL) {
		if (log != NULL)
			(void)pv_fail_memory(error);
		pv_audit_log_close((struct pv_audit_log *)log);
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
	return &log->ring;
}

struct pv_audit_log *pv_audit_log_read(const char *name, struct pv_error *error)
{
	struct pv_audit_file file;
	struct mapped_log *log;

	if (pv_audit_file_open(&file, name, PV_AUDIT_READ, 0, error) < 0)
		return NULL;
	log = map(file.fd, false, file.capacity, error);
	close(file.fd);
	return (struct pv_audit_log *)log;
}

bool pv_audit_log_is_detached(const struct pv_audit_log *log)
{
	return pv_guarded_map_is_detached(((const struct mapped_log *)log)->map);
}

void pv_audit_log_undo_open(const struct pv_audit_log *ring, const char *file)
{
	const struct mapped_log *log = (const struct mapped_log *)ring;

	if (log == NULL || !log->made_file || pv_audit_log_last(ring) != 0)
		return;
	pthread_mutex_lock(&list_lock);
	unlink(file);
	log->name[0] = '\0'; /* so that nobody makes the file again */
	pthread_mutex_unlock(&list_lock);
}

/* Returns what has happened to the file of @log, or NULL if nothing. Detaches a damaged file. */
static const char *find_loss(struct mapped_log *log)
{
	struct stat info;

	if (!pv_audit_file_is_whole(&log->file)) {
		pv_guarded_map_detach(log->map);
		return "truncated or overwritten";
	}
	if (pv_guarded_map_is_detached(log->map))
		return "cut off by its disk";
	if (stat(log->name, &info) < 0 || info.st_dev != log->file.info.st_dev ||
	    info.st_ino != log->file.info.st_ino)
		return "moved or deleted";
	return NULL;
}

/* Makes @log write to the file that has its name now, which it creates or extends as needed. */
static int resume(struct mapped_log *log, struct pv_error *error)
{
	struct pv_audit_file file;
	void *memory;

	if (pv_audit_file_open(&file, log->name, PV_AUDIT_RESUME, log->ring.capacity, error) < 0)
		return -EIO;
	if (!pv_guarded_map_attach(log->map, file.fd, &memory)) {
		close(file.fd);
		return pv_fail(error, ENOMEM, "%s: cannot map it; restart the node", log->name);
	}
	close(log->file.fd);
	log->file = file;
	if (memory != NULL) { /* it has the records from while the log was detached */
		const struct pv_audit_log kept = { memory,
						   (void *)((struct pv_audit_heading *)memory + 1),
						   log->ring.capacity };

		pv_audit_log_append(&log->ring, &kept);
		munmap(memory, pv_audit_file_len(kept.capacity));
	}
	return 0;
}

/*
 * Mends @log if it has lost its file. Returns whether @message then has something not yet reported.
 */
static bool reopen_if_lost(struct mapped_log *log, struct pv_error *message)
{
	const char *loss = log->name[0] != '\0' ? find_loss(log) : NULL;

	if (loss == NULL)
		return false;
	if (resume(log, message) == 0) {
		log->trouble.message[0] = '\0';
		pv_error_set(message,
			     "%s: the audit log was %s; records go to a file of that name again",
			     log->name, loss);
		return true;
	}
	pv_error_prefix(
		message, "the audit log was %s, and new records %s until this is mended", loss,
		pv_guarded_map_is_detached(log->map) ? "are only in memory" : "go to the old file");
	if (strcmp(message->message, log->trouble.message) == 0)
		return false;
	log->trouble = *message;
	return true;
}

void pv_audit_logs_reopen(void (*report)(const char *message))
{
	struct mapped_log *log;
	struct pv_error message;

	pthread_mutex_lock(&list_lock);
	for (log = LIST_FIRST(&written_logs); log != NULL; log = LIST_NEXT(log, link))
		if (reopen_if_lost(log, &message))
			report(message.message);
	pthread_mutex_unlock(&list_lock);
}

void pv_audit_log_close(struct pv_audit_log *ring)
{
	struct mapped_log *log = (struct mapped_log *)ring;
	struct pv_error message;

	if (log == NULL)
		return;
	if (log->name != NULL) {
		pthread_mutex_lock(&list_lock);
		LIST_REMOVE(log, link);
		pthread_mutex_unlock(&list_lock);
		/* This is the last chance to save the records in memory. */
		if (pv_guarded_map_is_detached(log->map))
			reopen_if_lost(log, &message);
		close(log->file.fd);
		free(log->name);
	}
	pv_guarded_map_free(log->map);
	free(log);
}
