/* SPDX-License-Identifier: BSD-3-Clause */
/* Names, locks, continues and expires the files of a node's records. */
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "evidence/journal.h"
#include "util/file.h"
#include "util/memory.h"

#define DAY_MS UINT64_C(86400000)

/* A file is called NODE-KEY-SERIAL-DAY.jsonl, after the start of the key and its first record. */
#define KEY_LEN 16
#define SERIAL_LEN 10
#define DAY_LEN 10
#define DAY_ON_LEN (DAY_LEN + sizeof(PV_JOURNAL_SUFFIX) - 1)
#define KEY_ON_LEN (KEY_LEN + 1 + SERIAL_LEN + 1 + DAY_ON_LEN)

struct pv_journal {
	struct pv_identity identity;
	char *folder;
	char key[KEY_LEN + 1];
	int folder_fd;
	bool resumed;		    /* the folder has been searched for the last record */
	char file[NAME_MAX + 1];    /* the one that has the last record, or "" */
	struct pv_record_head next; /* the node, the place in the chain, and a gap to be stated */
	uint64_t expired_day;	    /* when expire() has last run */
};

/* The names of a journal's files, the oldest first. */
struct listing {
	struct dirent **entries;
	int count;
};

static int fail_at(const char *folder, const char *file, int code, struct pv_error *error)
{
	return pv_fail(error, code, "%s/%s: %s%s", folder, file, strerror(code),
		       pv_file_cure(code));
}

/* Returns the last @len characters of @name, or all of a shorter name. */
static const char *end_of(const char *name, size_t len)
{
	return name + strlen(name) - PV_MIN(len, strlen(name));
}

static int by_serial(const struct dirent **a, const struct dirent **b)
{
	return strcmp(end_of((*a)->d_name, KEY_ON_LEN), end_of((*b)->d_name, KEY_ON_LEN));
}

static int list_files(const struct pv_journal *journal, struct listing *listing)
{
	const int n = scandirat(journal->folder_fd, ".", &listing->entries, NULL, by_serial);

	listing->count = 0;
	if (n < 0) {
		listing->entries = NULL;
		return -errno;
	}
	for (int i = 0; i < n; i++) {
		const char *name = listing->entries[i]->d_name;

		if (strlen(name) > KEY_ON_LEN &&
		    strncmp(end_of(name, KEY_ON_LEN), journal->key, KEY_LEN) == 0 &&
		    strcmp(end_of(name, DAY_ON_LEN) + DAY_LEN, PV_JOURNAL_SUFFIX) == 0)
			listing->entries[listing->count++] = listing->entries[i];
		else
			free(listing->entries[i]);
	}
	return 0;
}

static void clear_listing(struct listing *listing)
{
	for (int i = 0; i < listing->count; i++)
		free(listing->entries[i]);
	free(listing->entries);
}

/* What is at the end of a file. */
struct ending {
	struct pv_record_head head; /* of the last record that the node has signed, or zeros */
	char link[PV_DIGEST_TEXT_SIZE];
	off_t len;	 /* of the file without a torn last line */
	bool open_ended; /* its last line is a whole record, but has no line feed */
};

/*
 * Reads the lines of @in from the offset @start on. The next record vouches for all before it, so
 * it must never follow a line that someone else has written.
 */
static int scan(const struct pv_journal *journal, FILE *in, off_t start, struct ending *ending)
{
	struct pv_record record;
	char *text = NULL;
	size_t room = 0;
	int ret = fseeko(in, start, SEEK_SET) == 0 ? 0 : -errno;

	ending->len = start;
	for (ssize_t len; ret == 0 && (len = getline(&text, &room, in)) > 0;) {
		const struct pv_span line = { (const uint8_t *)text, strcspn(text, "\r\n") };
		const int status = pv_record_read(&record, line);
		const bool own =
			status == 0 && pv_record_is_signed(&record, &journal->identity.public_key);

		if (own && record.head.serial >= ending->head.serial) {
			ending->head = record.head;
			pv_record_link(ending->link, line);
		}
		ending->open_ended = own && text[len - 1] != '\n';
		ending->len += own || text[len - 1] == '\n' ? len : 0;
		ret = status == -ENOTSUP ? status : 0;
	}
	free(text);
	return ret == 0 && !feof(in) ? -EIO : ret;
}

/* Reads the end of the file @name, and ever more of it until that has one of the node's records. */
static int read_ending(const struct pv_journal *journal, const char *name, struct ending *ending)
{
	const int fd = openat(journal->folder_fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	FILE *in = fd >= 0 ? fdopen(fd, "r") : NULL;
	off_t start = in != NULL ? lseek(fd, 0, SEEK_END) : -1;
	const off_t len = start;
	int ret = start >= 0 ? 0 : -errno;

	*ending = (struct ending){ .len = 0 };
	for (off_t tried = 4096; ret == 0 && start != 0 && ending->head.serial == 0; tried *= 4) {
		start = PV_MAX(len - tried, 0);
		ret = scan(journal, in, start, ending);
	}
	if (in != NULL)
		fclose(in);
	else if (fd >= 0)
		close(fd);
	return ret;
}

/* Finds the node's last record, so that the next one follows it. */
static int resume(struct pv_journal *journal, struct pv_error *error)
{
	struct ending ending = { .len = 0 };
	struct listing listing;
	const char *name = "";
	int ret = list_files(journal, &listing);

	for (int i = listing.count; ret == 0 && ending.head.serial == 0 && i-- > 0;) {
		name = listing.entries[i]->d_name;
		ret = read_ending(journal, name, &ending);
	}
	if (ret == -ENOTSUP) {
		pv_error_set(error, "%s/%s: a later release has written it; upgrade pathval",
			     journal->folder, name);
	} else if (ret < 0) {
		fail_at(journal->folder, name, -ret, error);
	} else if (ending.head.serial != 0) {
		snprintf(journal->file, sizeof(journal->file), "%s", name);
		memcpy(journal->next.previous, ending.link, sizeof(ending.link));
		journal->next.chain = ending.head.chain;
		journal->next.serial = ending.head.serial + 1;
		journal->next.expired = ending.head.expired;
		journal->next.gap = ending.head.last ? PV_GAP_STOPPED : PV_GAP_KILLED;
	}
	clear_listing(&listing);
	journal->resumed = ret == 0;
	return ret;
}

/*
 * Locks the byte of the folder that the node's key names, so that other nodes can share the folder
 * and another run cannot. A folder takes only read locks, so it then looks for a second one.
 */
static int lock_folder(const struct pv_journal *journal)
{
	struct flock lock = { .l_type = F_RDLCK,
			      .l_start =
				      (off_t)(pv_load(journal->identity.public_key.sign, 8) >> 2),
			      .l_len = 1 };

	if (fcntl(journal->folder_fd, F_OFD_SETLK, &lock) < 0)
		return -errno;
	lock.l_type = F_WRLCK;
	if (fcntl(journal->folder_fd, F_OFD_GETLK, &lock) < 0)
		return -errno;
	return lock.l_type == F_UNLCK ? 0 : -EBUSY;
}

static void release(struct pv_journal *journal)
{
	if (journal->folder_fd >= 0)
		close(journal->folder_fd);
	journal->folder_fd = -1;
}

/* Opens and locks the folder. It does so again if someone has moved or removed that. */
static int acquire(struct pv_journal *journal, struct pv_error *error)
{
	struct stat held, present;
	int ret;

	if (journal->resumed && journal->folder_fd >= 0 && fstat(journal->folder_fd, &held) == 0 &&
	    stat(journal->folder, &present) == 0 && held.st_ino == present.st_ino &&
	    held.st_dev == present.st_dev)
		return 0;
	release(journal);
	ret = pv_make_folders(journal->folder, error);
	if (ret < 0)
		return ret;
	journal->folder_fd = open(journal->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (journal->folder_fd < 0) {
		fail_at(journal->folder, "", errno, error);
		return -EIO;
	}
	ret = lock_folder(journal);
	if (ret == 0)
		return journal->resumed ? 0 : resume(journal, error);
	release(journal);
	if (ret == -EBUSY)
		return pv_fail(
			error, EBUSY,
			"%s: another run of %s is writing there; stop it, or name another folder",
			journal->folder, journal->next.node);
	return pv_fail(error, EIO, "%s: cannot lock it: %s", journal->folder, strerror(-ret));
}

int pv_journal_check(const struct pv_config *config, struct pv_error *error)
{
	char folder[PATH_MAX], *slash;
	struct stat status;
	int code = 0;

	/* The node makes the folders that are missing, within the first that is not. */
	snprintf(folder, sizeof(folder), "%s", config->evidence.folder);
	while (stat(folder, &status) < 0 && (code = errno) == ENOENT && strcmp(folder, ".") != 0) {
		code = 0;
		slash = strrchr(folder, '/');
		if (slash == NULL)
			strcpy(folder, ".");
		else
			slash[slash == folder] = '\0';
	}
	if (code == 0 && !S_ISDIR(status.st_mode))
		code = ENOTDIR;
	if (code == 0 && eaccess(folder, W_OK | X_OK) < 0)
		code = errno;
	return code == 0 ? 0
			 : pv_fail(error, code,
				   "%s: evidence: %s: %s; name a folder that the node can write to",
				   config->file, folder, strerror(code));
}

struct pv_journal *pv_journal_open(const struct pv_config *config,
				   const struct pv_identity *identity, struct pv_error *error)
{
	struct pv_journal *journal;
	int ret;

	if (pv_journal_check(config, error) < 0)
		return NULL;
	journal = pv_secret_new(sizeof(*journal));
	if (journal == NULL) {
		(void)pv_fail_memory(error);
		return NULL;
	}
	journal->identity = *identity;
	journal->folder = strdup(config->evidence.folder);
	journal->folder_fd = -1;
	journal->next = (struct pv_record_head){ .id = config->self->id,
						 .serial = 1,
						 .gap = PV_GAP_STARTED };
	memcpy(journal->next.node, config->self->name, PV_NAME_SIZE);
	pv_format_public_key(journal->next.key, &identity->public_key);
	sodium_bin2hex(journal->key, sizeof(journal->key), identity->public_key.sign, KEY_LEN / 2);
	ret = journal->folder != NULL ? acquire(journal, error) : pv_fail_memory(error);
	if (ret == 0 || ret == -ENOSPC || ret == -EDQUOT)
		return journal;
	pv_error_prefix(error, "%s: evidence", config->file);
	pv_journal_close(journal);
	return NULL;
}

void pv_journal_close(struct pv_journal *journal)
{
	if (journal == NULL)
		return;
	release(journal);
	free(journal->folder);
	pv_secret_free(journal);
}

/* Compares the day in the name of a file with the day of @time_ms. */
static int compare_days(const char *name, uint64_t time_ms)
{
	char time[PV_TIME_TEXT_SIZE];

	return strncmp(end_of(name, DAY_ON_LEN), pv_format_time(time, time_ms * PV_NS_PER_MS),
		       DAY_LEN);
}

/*
 * Lists the files, and returns how many of the oldest have expired by @head, which it tells so. A
 * file stays until @days later days have files too, so that a wrong clock cannot empty the folder.
 */
static int find_expired(const struct pv_journal *journal, struct listing *listing,
			struct pv_record_head *head, unsigned int days)
{
	const uint64_t oldest_ms = pv_time_before(head->from_ms, days * DAY_MS);
	struct ending ending;
	int n, expired = 0;

	if (list_files(journal, listing) < 0)
		return 0;
	/* The file of @head's day may not be there yet. */
	n = listing->count;
	while (n > 0 && compare_days(listing->entries[n - 1]->d_name, head->from_ms) == 0)
		n--;
	for (unsigned int later = 0; n > 0 && later < days; n--)
		later += n == 1 || strcmp(end_of(listing->entries[n - 1]->d_name, DAY_ON_LEN),
					  end_of(listing->entries[n - 2]->d_name, DAY_ON_LEN)) != 0;
	for (; expired < n; expired++) {
		if (read_ending(journal, listing->entries[expired]->d_name, &ending) < 0 ||
		    ending.head.to_ms > oldest_ms)
			break;
		if (ending.head.chain == head->chain)
			head->expired = PV_MAX(head->expired, ending.head.serial);
	}
	return expired;
}

/* Makes the file @name, which is open as @fd, end with a whole line. Returns its length. */
static off_t mend(const struct pv_journal *journal, const char *name, int fd)
{
	const off_t len = lseek(fd, 0, SEEK_END);
	struct ending ending;
	char last = '\n';

	if (len < 0 || (len > 0 && pread(fd, &last, 1, len - 1) != 1))
		return -1;
	if (last == '\n')
		return len;
	errno = -read_ending(journal, name, &ending);
	if (errno != 0)
		return -1;
	if (ending.open_ended)
		return write(fd, "\n", 1) == 1 ? len + 1 : -1;
	return ftruncate(fd, ending.len) == 0 ? ending.len : -1;
}

/* Appends all of @line to the file @name, or nothing. Returns 0 or a negative errno. */
static int write_line(const struct pv_journal *journal, const char *name, const char *line,
		      size_t len)
{
	const int fd = openat(journal->folder_fd, name,
			      O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
	const off_t start = fd >= 0 ? mend(journal, name, fd) : -1;
	int ret = start >= 0 ? 0 : -errno;

	for (ssize_t written; ret == 0 && len != 0; line += written, len -= (size_t)written) {
		written = write(fd, line, len);
		if (written <= 0) {
			ret = written < 0 ? -errno : -EIO;
			break;
		}
	}
	if (ret == 0 && fdatasync(fd) < 0)
		ret = -errno;
	if (ret == 0 && start == 0)
		fsync(journal->folder_fd); /* not every file system can, and the record is there */
	if (ret < 0 && start >= 0)
		(void)!(start == 0 ? unlinkat(journal->folder_fd, name, 0) : ftruncate(fd, start));
	if (fd >= 0)
		close(fd);
	return ret;
}

/* Writes the record @head into the file of its day, and moves the chain on. */
static int write_record(struct pv_journal *journal, const struct pv_record_head *head,
			const struct pv_record_counts *counts, struct pv_error *error)
{
	char name[sizeof(journal->file)], time[PV_TIME_TEXT_SIZE];
	size_t len;
	char *line = pv_record_write(head, counts, &journal->identity, &len);
	int ret;

	if (line == NULL)
		return pv_fail_memory(error);
	memcpy(name, journal->file, sizeof(name));
	if (compare_days(name, head->from_ms) != 0 ||
	    faccessat(journal->folder_fd, name, F_OK, 0) < 0)
		snprintf(name, sizeof(name), "%s-%s-%0*" PRIu64 "-%.*s" PV_JOURNAL_SUFFIX,
			 head->node, journal->key, SERIAL_LEN, head->serial, DAY_LEN,
			 pv_format_time(time, head->from_ms * PV_NS_PER_MS));
	ret = write_line(journal, name, line, len);
	if (ret == 0) {
		memcpy(journal->file, name, sizeof(name));
		journal->next = *head;
		journal->next.serial++;
		journal->next.gap = PV_GAP_NONE;
		pv_record_link(journal->next.previous,
			       (struct pv_span){ (const uint8_t *)line, len - 1 });
	}
	free(line);
	return ret == 0 ? 0 : fail_at(journal->folder, name, -ret, error);
}

int pv_journal_append(struct pv_journal *journal, const struct pv_record_head *given,
		      const struct pv_record_counts *counts, struct pv_error *error)
{
	int ret = acquire(journal, error), expired = 0;
	struct pv_record_head head = journal->next;
	struct listing listing = { NULL, 0 };

	head.chain = head.serial == 1 ? given->from_ms : head.chain;
	head.from_ms = given->from_ms;
	head.to_ms = given->to_ms;
	head.gap = head.gap != PV_GAP_NONE ? head.gap : given->gap;
	head.last = given->last;
	head.late = given->late;
	head.uncounted = given->uncounted;
	pv_format_digest(head.network_digest, &counts->generation->network_digest);
	pv_format_digest(head.policy_digest, &counts->generation->policy_digest);
	if (ret == 0 && journal->expired_day != head.from_ms / DAY_MS)
		expired =
			find_expired(journal, &listing, &head, counts->generation->retention_days);
	if (ret == 0)
		ret = write_record(journal, &head, counts, error);
	/* Files go once a record says so, or to make room for the record that will say so. */
	for (int i = 0; (ret == 0 || ret == -ENOSPC || ret == -EDQUOT) && i < expired; i++) {
		unlinkat(journal->folder_fd, listing.entries[i]->d_name, 0);
		journal->next.expired = head.expired;
	}
	clear_listing(&listing);
	if (ret == 0)
		journal->expired_day = head.from_ms / DAY_MS;
	else if (journal->next.gap == PV_GAP_NONE)
		journal->next.gap = PV_GAP_WRITE_FAILED;
	return ret;
}
