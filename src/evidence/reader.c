/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads files in blocks of lines. It verifies each block backward, and then hands it on forward. */
#include <fts.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "evidence/journal.h"
#include "evidence/reader.h"
#include "util/array.h"
#include "util/file.h"

#define BLOCK_LINES 1024
#define BLOCK_LEN ((size_t)2 << 20)
#define HEAD_LEN 1024 /* holds the start of a record up to its serial */

struct pv_chain_reader_file {
	char *path;
	dev_t device;
	ino_t inode;
	uint64_t chain; /* as its first line claims, which decides only the order of reading */
	uint64_t serial;
};

/* Records that a chain lacks before a place. */
struct pv_chain_reader_hole {
	const struct pv_chain *chain;
	struct pv_place place;
	uint64_t first;
	uint64_t last;
};

struct line {
	struct pv_span text;
	struct pv_record record;
	char link[PV_DIGEST_TEXT_SIZE];
	const struct pv_net_node *signer;
	bool readable;
	bool authentic;
	bool torn;
};

/* The reading of one file. */
struct pass {
	struct pv_chain_reader *reader;
	struct pv_place place;
	struct pv_chain *chain; /* of its first authentic record */
	struct line *lines;
	size_t n_lines;
	char *buffer;
	size_t room;
	/* The last key that was looked up. */
	char key[PV_PUBLIC_KEY_TEXT_SIZE];
	uint64_t id;
	const struct pv_net_node *signer;
};

static int fail_at(const char *path, int code, struct pv_error *error)
{
	return pv_fail(error, code, "%s: cannot read it: %s", path, strerror(code));
}

/* Returns the number after @key in @text, or 0. */
static uint64_t number_after(const char *text, const char *key)
{
	const char *at = strstr(text, key);

	return at != NULL ? strtoull(at + strlen(key), NULL, 10) : 0;
}

static int add_file(struct pv_chain_reader *reader, const FTSENT *entry, struct pv_error *error)
{
	FILE *in = fopen(entry->fts_path, "re");
	char head[HEAD_LEN + 1] = "", *path;

	/* A node may remove a file that has expired at any time. */
	if (in == NULL)
		return errno == ENOENT ? 0 : fail_at(entry->fts_path, errno, error);
	(void)!fread(head, 1, HEAD_LEN, in);
	fclose(in);
	path = strdup(entry->fts_path);
	if (path == NULL || !PV_ARRAY_APPEND(reader->files, reader->n_files)) {
		free(path);
		return pv_fail_memory(error);
	}
	reader->files[reader->n_files - 1] = (struct pv_chain_reader_file){
		path, entry->fts_statp->st_dev, entry->fts_statp->st_ino,
		number_after(head, "\"chain\":"), number_after(head, "\"serial\":")
	};
	return 0;
}

int pv_chain_reader_add(struct pv_chain_reader *reader, const char *path, struct pv_error *error)
{
	char *const paths[] = { (char *)path, NULL };
	FTS *walk = fts_open(paths, FTS_LOGICAL | FTS_NOCHDIR, NULL);
	int ret = walk != NULL ? 0 : fail_at(path, errno, error);

	for (const FTSENT *entry; ret == 0 && (entry = fts_read(walk)) != NULL;) {
		const char *suffix = strrchr(entry->fts_name, '.');

		if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
		    entry->fts_info == FTS_NS)
			ret = fail_at(entry->fts_path, entry->fts_errno, error);
		else if (entry->fts_info == FTS_F &&
			 (entry->fts_level == FTS_ROOTLEVEL ||
			  (suffix != NULL && strcmp(suffix, PV_JOURNAL_SUFFIX) == 0 &&
			   entry->fts_name[0] != '.')))
			ret = add_file(reader, entry, error);
	}
	if (walk != NULL)
		fts_close(walk);
	return ret;
}

#define complain(reader, kind, place, ...)                                         \
	do {                                                                       \
		struct pv_error text_;                                             \
                                                                                   \
		pv_error_set(&text_, __VA_ARGS__);                                 \
		(reader)->complain((reader)->context, kind, place, text_.message); \
	} while (0)

/* Returns the entry that has both the key and the id of @head. A record never vouches for those. */
static const struct pv_net_node *signer_of(struct pass *pass, const struct pv_record_head *head)
{
	const struct pv_chain_reader *reader = pass->reader;
	struct pv_public_key key;
	struct pv_error ignored;

	if (pass->id == head->id && strcmp(pass->key, head->key) == 0)
		return pass->signer;
	memcpy(pass->key, head->key, sizeof(pass->key));
	pass->id = head->id;
	pass->signer = NULL;
	if (pv_parse_public_key(head->key, &key, &ignored) < 0)
		return NULL;
	for (size_t i = 0; i < reader->n_networks; i++) {
		const struct pv_net_node *node =
			pv_network_node_with_key(&reader->networks[i], &key);

		if (node != NULL && node->id == head->id && (pass->signer == NULL || node->revoked))
			pass->signer = node;
	}
	return pass->signer;
}

/* Finds out which lines of the block are authentic. Returns 0, or -ENOTSUP for a later version. */
static int verify(struct pass *pass)
{
	const struct line *after = NULL; /* the authentic line that follows */

	for (size_t i = pass->n_lines; i-- > 0;) {
		struct line *line = &pass->lines[i];
		const int ret = pv_record_read(&line->record, line->text);

		if (ret == -ENOTSUP)
			return ret;
		line->readable = ret == 0;
		line->signer = line->readable ? signer_of(pass, &line->record.head) : NULL;
		line->authentic = false;
		if (line->signer == NULL)
			continue;
		pv_record_link(line->link, line->text);
		line->authentic = (after != NULL && after->signer == line->signer &&
				   strcmp(after->record.head.previous, line->link) == 0) ||
				  pv_record_is_signed(&line->record, &line->signer->key);
		after = line->authentic ? line : after;
	}
	return 0;
}

static bool is_of(const struct pv_chain *chain, const struct pv_record_head *head)
{
	return chain->began_ms == head->chain && strcmp(chain->key, head->key) == 0;
}

/* Returns the chain that @line is of, or NULL if memory runs out. */
static struct pv_chain *chain_of(struct pass *pass, const struct line *line)
{
	const struct pv_record_head *head = &line->record.head;
	struct pv_chain_reader *reader = pass->reader;
	struct pv_chain *chain = reader->chains;

	while (chain != NULL && !is_of(chain, head))
		chain = chain->next;
	if (chain != NULL || (chain = malloc(sizeof(*chain))) == NULL)
		return chain;
	*chain = (struct pv_chain){ .next = reader->chains,
				    .index = reader->n_chains++,
				    .signer = line->signer,
				    .began_ms = head->chain };
	memcpy(chain->key, head->key, sizeof(chain->key));
	reader->chains = chain;
	return chain;
}

/* Notes that records are missing before the one with @head. Returns 0 or -ENOMEM. */
static int note_hole(struct pass *pass, const struct pv_record_head *head)
{
	struct pv_chain_reader *reader = pass->reader;

	if (!PV_ARRAY_APPEND(reader->holes, reader->n_holes))
		return -ENOMEM;
	reader->holes[reader->n_holes - 1] =
		(struct pv_chain_reader_hole){ pass->chain, pass->place,
					       pass->chain->head.serial + 1, head->serial - 1 };
	return 0;
}

/* Only the node's own word, in a later record, tells its retention from someone's deletion. */
static void judge_hole(const struct pv_chain_reader *reader,
		       const struct pv_chain_reader_hole *hole)
{
	const uint64_t first = PV_MAX(hole->first, hole->chain->head.expired + 1);

	if (first == hole->last)
		complain(reader, "missing", hole->place,
			 "record %" PRIu64 " of %s should come before this line", first,
			 hole->chain->signer->name);
	else if (first < hole->last)
		complain(reader, "missing", hole->place,
			 "records %" PRIu64 " to %" PRIu64 " of %s should come before this line",
			 first, hole->last, hole->chain->signer->name);
}

/* Checks the place of an authentic @line in its chain, and hands it on if it comes later. */
static int follow(struct pass *pass, const struct line *line)
{
	const struct pv_record_head *head = &line->record.head;
	const struct pv_chain_reader *reader = pass->reader;
	struct pv_chain *chain = pass->chain;
	bool follows;
	int ret;

	if (chain == NULL && (chain = pass->chain = chain_of(pass, line)) == NULL)
		return -ENOMEM;
	if (!is_of(chain, head)) {
		complain(reader, "foreign", pass->place,
			 "this record of %s is of another chain than the file's first",
			 line->signer->name);
		return 0;
	}
	if (head->serial <= chain->head.serial) {
		complain(reader, "out_of_order", pass->place,
			 "record %" PRIu64 " of %s comes after record %" PRIu64
			 ", so it is a copy or has been moved",
			 head->serial, chain->signer->name, chain->head.serial);
		return 0;
	}
	follows = chain->head.serial != 0 && strcmp(head->previous, chain->link) == 0;
	if (head->serial != chain->head.serial + 1 && head->from_ms > reader->from_ms &&
	    note_hole(pass, head) < 0)
		return -ENOMEM;
	if (head->serial == chain->head.serial + 1 && head->serial != 1 && !follows)
		complain(reader, "forked", pass->place,
			 "%s has signed two records with the serial %" PRIu64
			 ", and this one follows the other",
			 chain->signer->name, chain->head.serial);
	ret = reader->take(reader->context, chain, &line->record, follows, pass->place);
	chain->head = *head;
	memcpy(chain->link, line->link, sizeof(chain->link));
	return ret;
}

static int read_block(struct pass *pass)
{
	const struct pv_chain_reader *reader = pass->reader;
	int ret = verify(pass);

	for (const struct line *line = pass->lines; ret == 0 && line < pass->lines + pass->n_lines;
	     line++) {
		pass->place.line++;
		if (line->authentic)
			ret = follow(pass, line);
		else if (line->signer != NULL)
			complain(reader, "edited", pass->place, "%s has not signed this record",
				 line->signer->name);
		else if (line->readable)
			complain(
				reader, "unknown_key", pass->place,
				"no node has the key and the id of this record of %s; if its key "
				"has been replaced, add the network file of that time with another "
				"--network",
				line->record.head.node);
		else if (line->torn)
			complain(reader, "torn", pass->place, "the last line is incomplete");
		else if (line->text.len != 0)
			complain(reader, "malformed", pass->place, "this line is no record");
	}
	return ret;
}

/* Lists the lines at the start of the buffer's @len bytes. Returns how many bytes they take. */
static size_t split(struct pass *pass, size_t len, bool at_end)
{
	const char *at = pass->buffer, *end = at + len;

	for (pass->n_lines = 0; pass->n_lines < BLOCK_LINES && at < end;) {
		const char *feed = memchr(at, '\n', (size_t)(end - at));
		const char *stop = feed != NULL ? feed : end;
		struct line *line = &pass->lines[pass->n_lines];

		if (feed == NULL && !at_end)
			break;
		/* A copy may have been through a program for Windows. */
		if (pass->place.line + pass->n_lines++ == 0)
			at = pv_text_after_bom(at);
		line->text =
			(struct pv_span){ (const uint8_t *)at,
					  (size_t)(stop - at) - (stop > at && stop[-1] == '\r') };
		line->torn = feed == NULL && pv_record_is_torn(line->text);
		at = feed != NULL ? feed + 1 : end;
	}
	return (size_t)(at - pass->buffer);
}

static int read_lines(struct pass *pass, FILE *in)
{
	size_t len = 0, used;
	int ret = 0;

	do {
		if (len == pass->room) {
			char *larger =
				len < PV_RECORD_MAX_LEN ? realloc(pass->buffer, 2 * len + 1) : NULL;

			if (larger == NULL)
				return len < PV_RECORD_MAX_LEN ? -ENOMEM : -EFBIG;
			pass->buffer = larger;
			pass->room *= 2;
		}
		if (!feof(in))
			len += fread(pass->buffer + len, 1, pass->room - len, in);
		if (ferror(in))
			return -EIO;
		pass->buffer[len] = '\0';
		used = split(pass, len, feof(in));
		ret = read_block(pass);
		len -= used;
		memmove(pass->buffer, pass->buffer + used, len);
	} while (ret == 0 && (len != 0 || !feof(in)));
	return ret;
}

static int read_file(struct pass *pass, const char *path, struct pv_error *error)
{
	FILE *in = fopen(path, "re");
	int ret;

	if (in == NULL)
		return fail_at(path, errno, error);
	pass->place = (struct pv_place){ path, 0 };
	pass->chain = NULL;
	ret = read_lines(pass, in);
	fclose(in);
	if (ret == -ENOTSUP)
		return pv_fail(error, ENOTSUP,
			       "%s: it has a record of a later version; upgrade pathval", path);
	return ret < 0 ? fail_at(path, -ret, error) : 0;
}

static int by_first_record(const void *first, const void *second)
{
	const struct pv_chain_reader_file *a = first, *b = second;
	const uint64_t x[] = { a->chain, a->serial, a->device, a->inode };
	const uint64_t y[] = { b->chain, b->serial, b->device, b->inode };

	for (size_t i = 0; i < PV_COUNT(x); i++)
		if (x[i] != y[i])
			return x[i] < y[i] ? -1 : 1;
	return 0;
}

int pv_chain_reader_run(struct pv_chain_reader *reader, struct pv_error *error)
{
	struct pass pass = { .reader = reader,
			     .lines = malloc(BLOCK_LINES * sizeof(*pass.lines)),
			     .buffer = malloc(BLOCK_LEN + 1),
			     .room = BLOCK_LEN };
	int ret = pass.lines != NULL && pass.buffer != NULL ? 0 : pv_fail_memory(error);

	if (reader->n_files != 0)
		qsort(reader->files, reader->n_files, sizeof(*reader->files), by_first_record);
	/* One file may have been reached twice, as through a folder and its parent. */
	for (size_t i = 0; ret == 0 && i < reader->n_files; i++)
		if (i == 0 || by_first_record(&reader->files[i - 1], &reader->files[i]) != 0)
			ret = read_file(&pass, reader->files[i].path, error);
	for (size_t i = 0; ret == 0 && i < reader->n_holes; i++)
		judge_hole(reader, &reader->holes[i]);
	free(pass.lines);
	free(pass.buffer);
	return ret;
}

void pv_chain_reader_clear(struct pv_chain_reader *reader)
{
	for (struct pv_chain *next; reader->chains != NULL; reader->chains = next) {
		next = reader->chains->next;
		free(reader->chains);
	}
	for (size_t i = 0; i < reader->n_files; i++)
		free(reader->files[i].path);
	free(reader->files);
	free(reader->holes);
}
