/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes, signs and reads the line of a record. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "config/options.h"
#include "evidence/record.h"

#define OPENING "{\"format\":\"pathval-evidence\",\"version\":"
#define BEFORE_COUNTS ",\"counts\":["
#define BEFORE_SIGNATURE ",\"signature\":\""
#define SIGNATURE_TEXT_LEN (2 * (size_t)crypto_sign_BYTES)
#define TAIL_LEN (sizeof(BEFORE_SIGNATURE "\"}") - 1 + SIGNATURE_TEXT_LEN)
#define PURPOSE "pathval 1 evidence"

/* The latest time that a stamp can have, with a day to spare. */
#define MAX_TIME_MS ((UINT32_MAX + UINT64_C(86400)) * 1000)

const char *const pv_gap_names[PV_GAPS] = { "",	      "started",      "stopped",
					    "killed", "write_failed", "clock_step",
					    "overrun" };
const char *const pv_direction_names[3] = { "", "forward", "reverse" };

/* Set-up signs 32 bytes, and Atomos a text with another purpose, so neither is such a message. */
struct message {
	char purpose[sizeof(PURPOSE) - 1];
	struct pv_digest digest;
};

static struct message message_of(struct pv_span body)
{
	struct message message = { .digest = pv_sha_one(body) };

	memcpy(message.purpose, PURPOSE, sizeof(message.purpose));
	return message;
}

/* Writes the field @key after @separator, with null for an empty @text. */
static void write_text(FILE *out, char separator, const char *key, const char *text)
{
	if (text[0] != '\0')
		fprintf(out, "%c\"%s\":\"%s\"", separator, key, text);
	else
		fprintf(out, "%c\"%s\":null", separator, key);
}

static void write_path(FILE *out, const struct pv_tally_path *path,
		       const struct pv_generation *generation)
{
	const struct pv_protocol *protocol = path->protocol;
	char text[PV_OPTION_TEXT_SIZE];
	const char *separator = "";

	if (protocol == NULL) {
		fputs("null", out);
		return;
	}
	fprintf(out, "{\"name\":\"%s\",\"protocol\":\"%s\",\"options\":{", path->name,
		protocol->name);
	for (unsigned int i = 0; i < protocol->n_options; i++) {
		if (!(protocol->options[i].scopes & PV_SCOPE_PATH))
			continue;
		fprintf(out, "%s\"%s\":\"%s\"", separator, protocol->options[i].name,
			pv_options_text(text, &path->options, protocol, i));
		separator = ",";
	}
	fputs("},\"nodes\":[", out);
	for (unsigned int hop = 0; hop <= path->hops; hop++) {
		/* A protocol may have held a packet over a reload that has removed a node. */
		const struct pv_generation_node *node =
			pv_generation_node(generation, path->nodes[hop]);
		const bool service = node != NULL && node->service && hop != 0 && hop != path->hops;

		fprintf(out, "%s{\"name\":\"%s\",\"id\":%" PRIu32 ",\"service\":%s}",
			hop != 0 ? "," : "", node != NULL ? node->name : "unknown",
			path->nodes[hop], service ? "true" : "false");
	}
	fputs("]}", out);
}

static void write_range(FILE *out, const char *key, uint32_t number,
			const struct pv_generation *generation)
{
	char text[PV_RANGE_TEXT_SIZE] = "";

	if (number != 0) {
		const struct pv_range range = pv_ranges_at(&generation->ranges, number - 1);

		pv_format_range(text, &range);
	}
	write_text(out, ',', key, text);
}

static void write_count(FILE *out, const struct pv_tally_row *row,
			const struct pv_generation *generation)
{
	static const char *const outcomes[PV_OUTCOMES] = { "sent", "validated", "refused" };
	char leg[PV_LEG_TEXT_SIZE] = "";

	if (!pv_leg_id_equal(row->key.leg, (struct pv_leg_id){ { 0, 0 } }))
		sodium_bin2hex(leg, sizeof(leg), (const uint8_t *)&row->key.leg,
			       sizeof(row->key.leg));
	write_text(out, '{', "direction", pv_direction_names[row->key.direction]);
	write_text(out, ',', "leg", leg);
	write_range(out, "from", row->key.from, generation);
	write_range(out, "to", row->key.to, generation);
	for (size_t i = 0; i < PV_OUTCOMES; i++)
		fprintf(out, ",\"%s\":[%" PRIu64 ",%" PRIu64 "]", outcomes[i],
			row->volumes[i].packets, row->volumes[i].bytes);
	fputc('}', out);
}

static int by_key(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct pv_tally_key));
}

/* Writes the counts path by path. Rows that differ only in their intervals become one count. */
static void write_paths(FILE *out, const struct pv_record_counts *counts)
{
	struct pv_tally_row *end = counts->rows + counts->n_rows;
	const struct pv_tally_row *former = NULL;

	for (struct pv_tally_row *row = counts->rows; row < end; row++)
		row->key.interval = 0;
	qsort(counts->rows, counts->n_rows, sizeof(*end), by_key);
	for (struct pv_tally_row *row = counts->rows; row < end; row++) {
		if (row + 1 < end && by_key(row, row + 1) == 0) {
			for (size_t i = 0; i < PV_OUTCOMES; i++)
				pv_volume_add(&row[1].volumes[i], row->volumes[i]);
			continue;
		}
		if (former != NULL &&
		    memcmp(former->key.path, row->key.path, sizeof(row->key.path)) == 0) {
			fputc(',', out);
		} else {
			fputs(former != NULL ? "]},{\"path\":" : "{\"path\":", out);
			write_path(out, &row->path, counts->generation);
			fputs(BEFORE_COUNTS, out);
		}
		write_count(out, row, counts->generation);
		former = row;
	}
	fputs(former != NULL ? "]}" : "", out);
}

void pv_record_sign(FILE *out, struct pv_span body, const struct pv_identity *identity)
{
	const struct message message = message_of(body);
	uint8_t signature[crypto_sign_BYTES];
	char text[SIGNATURE_TEXT_LEN + 1];

	crypto_sign_detached(signature, NULL, (const uint8_t *)&message, sizeof(message),
			     identity->sign);
	fprintf(out, BEFORE_SIGNATURE "%s\"}\n",
		sodium_bin2hex(text, sizeof(text), signature, sizeof(signature)));
}

char *pv_record_write(const struct pv_record_head *head, const struct pv_record_counts *counts,
		      const struct pv_identity *identity, size_t *len)
{
	char *line = NULL;
	FILE *out = open_memstream(&line, len);
	bool failed;

	if (out == NULL)
		return NULL;
	fprintf(out,
		OPENING "%d,\"node\":\"%s\",\"id\":%" PRIu64 ",\"key\":\"%s\",\"chain\":%" PRIu64
			",\"serial\":%" PRIu64,
		PV_RECORD_VERSION, head->node, head->id, head->key, head->chain, head->serial);
	write_text(out, ',', "previous", head->previous);
	fprintf(out, ",\"expired\":%" PRIu64 ",\"from_ms\":%" PRIu64 ",\"to_ms\":%" PRIu64,
		head->expired, head->from_ms, head->to_ms);
	write_text(out, ',', "gap", pv_gap_names[head->gap]);
	fprintf(out,
		",\"last\":%s,\"network_digest\":\"%s\",\"policy_digest\":\"%s\",\"late\":%" PRIu64
		",\"uncounted\":%" PRIu64 ",\"paths\":[",
		head->last ? "true" : "false", head->network_digest, head->policy_digest,
		head->late, head->uncounted);
	write_paths(out, counts);
	fputc(']', out);
	failed = fflush(out) != 0;
	if (!failed)
		pv_record_sign(out, (struct pv_span){ (const uint8_t *)line, *len }, identity);
	failed |= ferror(out) != 0;
	if (fclose(out) == 0 && !failed)
		return line;
	free(line);
	return NULL;
}

PV_INLINE void skip(struct pv_span *in, size_t len)
{
	in->data += len;
	in->len -= len;
}

/* Each of these takes something from the front of @in, and returns whether that was there. */
PV_INLINE bool take(struct pv_span *in, const char *literal)
{
	const size_t len = strlen(literal);

	if (in->len < len || memcmp(in->data, literal, len) != 0)
		return false;
	skip(in, len);
	return true;
}

/* A number has at most 18 digits, so that it fits JSON's integers. */
static bool take_number(struct pv_span *in, uint64_t *number)
{
	size_t len = 0;

	for (*number = 0; len < PV_MIN(in->len, 18) && (unsigned int)in->data[len] - '0' <= 9;
	     len++)
		*number = *number * 10 + (in->data[len] - '0');
	skip(in, len);
	return len != 0;
}

/* Takes a string without escapes, or null, which leaves @text empty. */
static bool take_span(struct pv_span *in, struct pv_span *text)
{
	const uint8_t *end;

	*text = (struct pv_span){ in->data, 0 };
	if (!take(in, "\""))
		return take(in, "null");
	end = memchr(in->data, '"', in->len);
	if (end == NULL)
		return false;
	*text = (struct pv_span){ in->data, (size_t)(end - in->data) };
	skip(in, text->len + 1);
	return true;
}

static bool take_text(struct pv_span *in, char *text, size_t size)
{
	struct pv_span span;

	if (!take_span(in, &span) || span.len >= size)
		return false;
	memcpy(text, span.data, span.len);
	text[span.len] = '\0';
	return true;
}

/* Takes one of @n @words, and sets @index. */
static bool take_word(struct pv_span *in, const char *const *words, unsigned int n,
		      unsigned int *index)
{
	char word[16];

	if (!take_text(in, word, sizeof(word)))
		return false;
	for (*index = 0; *index < n; ++*index)
		if (strcmp(word, words[*index]) == 0)
			return true;
	return false;
}

static bool take_volume(struct pv_span *in, struct pv_volume *volume)
{
	return take(in, "[") && take_number(in, &volume->packets) && take(in, ",") &&
	       take_number(in, &volume->bytes) && take(in, "]");
}

#define KEY(name) take(in, ",\"" #name "\":")
#define NUMBER(name) (KEY(name) && take_number(in, &head->name))
#define TEXT(name) (KEY(name) && take_text(in, head->name, sizeof(head->name)))

static bool take_head(struct pv_span *in, struct pv_record_head *head)
{
	unsigned int gap;

	if (!(TEXT(node) && NUMBER(id) && TEXT(key) && NUMBER(chain) && NUMBER(serial) &&
	      TEXT(previous) && NUMBER(expired) && NUMBER(from_ms) && NUMBER(to_ms) && KEY(gap) &&
	      take_word(in, pv_gap_names, PV_GAPS, &gap) && KEY(last)))
		return false;
	head->gap = gap;
	head->last = take(in, "true");
	return (head->last || take(in, "false")) && TEXT(network_digest) && TEXT(policy_digest) &&
	       NUMBER(late) && NUMBER(uncounted) && KEY(paths) && take(in, "[");
}

int pv_record_read(struct pv_record *record, struct pv_span line)
{
	const struct pv_record_head *head = &record->head;
	struct pv_span in = line, tail;
	struct pv_error ignored;
	char name[PV_NAME_SIZE];
	uint64_t version;

	if (!take(&in, OPENING) || !take_number(&in, &version) || version == 0)
		return -EINVAL;
	if (version > PV_RECORD_VERSION)
		return -ENOTSUP;
	if (!take_head(&in, &record->head) || in.len <= TAIL_LEN)
		return -EINVAL;
	record->paths = (struct pv_span){ in.data, in.len - TAIL_LEN - 1 };
	record->line = line;
	tail = in;
	skip(&tail, record->paths.len);
	if (!take(&tail, "]" BEFORE_SIGNATURE))
		return -EINVAL;
	skip(&tail, SIGNATURE_TEXT_LEN);
	return take(&tail, "\"}") && pv_parse_name(head->node, name, &ignored) == 0 &&
			       head->serial != 0 && head->from_ms <= head->to_ms &&
			       head->to_ms <= MAX_TIME_MS
		       ? 0
		       : -EINVAL;
}

bool pv_record_is_torn(struct pv_span line)
{
	const uint8_t *tail;

	while (line.len != 0 && line.data[line.len - 1] == 0)
		line.len--;
	tail = memmem(line.data, line.len, BEFORE_SIGNATURE, strlen(BEFORE_SIGNATURE));
	return memcmp(line.data, OPENING, PV_MIN(line.len, strlen(OPENING))) == 0 &&
	       (tail == NULL || (size_t)(line.data + line.len - tail) < TAIL_LEN);
}

bool pv_record_is_signed(const struct pv_record *record, const struct pv_public_key *key)
{
	const struct pv_span body = { record->line.data, record->line.len - TAIL_LEN };
	const char *text = (const char *)body.data + body.len + strlen(BEFORE_SIGNATURE);
	const struct message message = message_of(body);
	uint8_t signature[crypto_sign_BYTES];

	/* Capitals would make another line of the same record, and so another link to it. */
	return strspn(text, "0123456789abcdef") == SIGNATURE_TEXT_LEN &&
	       sodium_hex2bin(signature, sizeof(signature), text, SIGNATURE_TEXT_LEN, NULL, NULL,
			      NULL) == 0 &&
	       crypto_sign_verify_detached(signature, (const uint8_t *)&message, sizeof(message),
					   key->sign) == 0;
}

void pv_record_link(char previous[PV_DIGEST_TEXT_SIZE], struct pv_span line)
{
	const struct pv_digest digest = pv_sha_one(line);

	pv_format_digest(previous, &digest);
}

/* Takes a path, up to its first count. */
static bool take_path(struct pv_span *in, struct pv_span *path)
{
	const uint8_t *end;

	if (!take(in, "{\"path\":"))
		return false;
	*path = (struct pv_span){ in->data, 0 };
	if (!take(in, "null")) {
		end = memmem(in->data, in->len, BEFORE_COUNTS, strlen(BEFORE_COUNTS));
		if (end == NULL || end == in->data)
			return false;
		path->len = (size_t)(end - in->data);
		skip(in, path->len);
	}
	return take(in, BEFORE_COUNTS);
}

int pv_record_next_count(struct pv_span *in, struct pv_record_count *count)
{
	const bool first = count->path.data == NULL;
	unsigned int direction;

	count->opens_path = first || take(in, "]}");
	if (count->opens_path && in->len == 0)
		return 0;
	if ((!first && !take(in, ",")) || (count->opens_path && !take_path(in, &count->path)) ||
	    !take(in, "{\"direction\":") ||
	    !take_word(in, pv_direction_names, PV_COUNT(pv_direction_names), &direction))
		return -EINVAL;
	count->direction = direction;
	return (direction == PV_DIRECTION_UNKNOWN) == (count->path.len == 0) && KEY(leg) &&
			       take_text(in, count->leg, sizeof(count->leg)) && KEY(from) &&
			       take_span(in, &count->from) && KEY(to) &&
			       take_span(in, &count->to) && KEY(sent) &&
			       take_volume(in, &count->volumes[PV_OUTCOME_SENT]) &&
			       KEY(validated) &&
			       take_volume(in, &count->volumes[PV_OUTCOME_VALIDATED]) &&
			       KEY(refused) &&
			       take_volume(in, &count->volumes[PV_OUTCOME_REFUSED]) && take(in, "}")
		       ? 1
		       : -EINVAL;
}
