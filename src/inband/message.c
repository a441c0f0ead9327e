/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes and verifies the entries and the refusals in the messages of set-up. */
#include "inband/message.h"

/* From version 2 on, a sealed text starts with this label, since a sealed box names no author. */
struct entry_label {
	struct pv_digest charter;
	uint8_t step;
	uint8_t hop;
};

#define MAX_SECRETS_LEN (sizeof(struct entry_label) + 2 * (2 + (size_t)PV_GRANT_PART_MAX))

/* The most blocks that are compared between grants. EPIC seals four for each hop. */
#define MAX_SECRET_BLOCKS (8 * (PV_MAX_HOPS + 1))

const char *pv_message_purpose(unsigned int version, enum pv_step step)
{
	static const char *const purposes[PV_SETUP_VERSION][PV_STEP_REFUSAL] = {
		{ "pathval 1 request", "pathval 1 answer", "pathval 1 refusal" },
		{ "pathval 2 request", "pathval 2 answer", "pathval 2 refusal" },
	};

	return purposes[version - 1][step - PV_STEP_REQUEST];
}

bool pv_message_split(struct pv_message *message, struct pv_span bytes)
{
	struct pv_reader in = { bytes, false };
	const uint64_t step = pv_read_number(&in, 1);
	const struct pv_span charter = pv_read_field(&in);

	message->step = (enum pv_step)step;
	message->bytes = bytes;
	message->body = in.left;
	return step >= PV_STEP_REQUEST && step <= PV_STEP_REFUSAL &&
	       pv_charter_peek(&message->charter, charter);
}

void pv_message_begin(struct pv_writer *out, enum pv_step step, struct pv_span charter)
{
	pv_write_number(out, step, 1);
	pv_write_field(out, charter.data, charter.len);
}

/* Returns the hop index of the end that the secrets in a message are sealed to. */
static unsigned int reader_of(const struct pv_charter *charter, enum pv_step step)
{
	return step == PV_STEP_REQUEST ? charter->path.hops : pv_charter_asker(charter);
}

/* In the place of the end that reads a part: every node may read it. */
#define EVERYONE UINT32_MAX

/* Returns the part of a grant that is meant for @reader, who is an end or EVERYONE. */
static enum pv_audience audience_of(unsigned int reader, bool reverse)
{
	if (reader == EVERYONE)
		return PV_FOR_ALL;
	return (reader == 0) != reverse ? PV_FOR_SENDER : PV_FOR_RECEIVER;
}

/* Writes the parts of node @hop's two grants that are meant for @reader. */
static void write_parts(struct pv_writer *out, const struct pv_charter *charter, unsigned int hop,
			const struct pv_duplex_grants *grants, unsigned int reader)
{
	for (size_t reverse = 0; reverse < 2; reverse++) {
		const unsigned int at = pv_place_of(charter, hop, reverse);
		const struct pv_grant_part *part =
			&grants->of[reverse].hop[at].part[audience_of(reader, reverse)];

		pv_write_field(out, part->bytes, part->len);
	}
}

static void read_parts(struct pv_reader *in, const struct pv_charter *charter, unsigned int hop,
		       struct pv_duplex_grants *grants, unsigned int reader)
{
	for (size_t reverse = 0; reverse < 2; reverse++) {
		struct pv_grant *grant =
			&grants->of[reverse].hop[pv_place_of(charter, hop, reverse)];
		const struct pv_span bytes = pv_read_field(in);

		in->failed |= bytes.len > PV_GRANT_PART_MAX;
		if (!in->failed)
			pv_grant_add(grant, audience_of(reader, reverse), bytes.data, bytes.len);
	}
}

/* Fills in @label, and returns how many of its bytes the charter's version has. */
static size_t make_label(struct entry_label *label, const struct pv_charter *charter,
			 enum pv_step step, unsigned int hop)
{
	*label = (struct entry_label){ charter->hash, (uint8_t)step, (uint8_t)hop };
	return charter->version >= 2 ? sizeof(*label) : 0;
}

/*
 * Returns the signed bytes of the entry from @start to @end. From version 2 on they begin with
 * the signature before the entry, which is that of the previous entry or of the charter. So every
 * later node sees the entries that the author of this one saw.
 */
static struct pv_span signed_part(const struct pv_charter *charter, const uint8_t *start,
				  const uint8_t *end)
{
	if (charter->version >= 2)
		start -= crypto_sign_BYTES;
	return (struct pv_span){ start, (size_t)(end - start) };
}

void pv_message_sign_entry(struct pv_writer *out, const struct pv_charter *charter,
			   enum pv_step step, size_t start, const struct pv_identity *identity)
{
	if (!out->failed)
		pv_sign(out, identity, pv_message_purpose(charter->version, step), &charter->hash,
			signed_part(charter, out->start + start, out->start + out->len));
}

void pv_message_add_entry(struct pv_writer *out, const struct pv_charter *charter,
			  enum pv_step step, unsigned int hop,
			  const struct pv_duplex_grants *grants, const struct pv_identity *identity)
{
	const unsigned int reader = reader_of(charter, step);
	uint8_t plain[MAX_SECRETS_LEN], *sealed;
	struct pv_writer secrets = { plain, sizeof(plain), 0, false };
	const size_t start = out->len;
	struct entry_label label;

	pv_write_bytes(&secrets, &label, make_label(&label, charter, step, hop));
	write_parts(out, charter, hop, grants, EVERYONE);
	write_parts(&secrets, charter, hop, grants, reader);
	pv_write_number(out, secrets.len + crypto_box_SEALBYTES, 2);
	sealed = pv_write_room(out, secrets.len + crypto_box_SEALBYTES);
	out->failed = secrets.failed || sealed == NULL ||
		      crypto_box_seal(sealed, plain, secrets.len,
				      charter->path.node[reader]->key.exchange) < 0;
	sodium_memzero(plain, sizeof(plain));
	pv_message_sign_entry(out, charter, step, start, identity);
}

/* Opens the sealed box in node @hop's entry, checks its label, and adds the secrets to @grants. */
static bool unseal(const struct pv_message *message, unsigned int hop, struct pv_span sealed,
		   const struct pv_identity *identity, struct pv_duplex_grants *grants)
{
	const unsigned int reader = reader_of(&message->charter, message->step);
	uint8_t plain[MAX_SECRETS_LEN];
	struct pv_reader in = { { plain, sealed.len - crypto_box_SEALBYTES }, false };
	struct entry_label label;
	const size_t label_len = make_label(&label, &message->charter, message->step, hop);

	if (in.left.len > sizeof(plain) ||
	    crypto_box_seal_open(plain, sealed.data, sealed.len, identity->public_key.exchange,
				 identity->exchange) < 0)
		return false;
	pv_read_bytes(&in, label_len);
	in.failed = in.failed || memcmp(plain, &label, label_len) != 0;
	read_parts(&in, &message->charter, hop, grants, reader);
	sodium_memzero(plain, sizeof(plain));
	return pv_reader_is_done(&in);
}

static bool read_entry(struct pv_reader *in, const struct pv_message *message, unsigned int hop,
		       const struct pv_identity *identity, struct pv_duplex_grants *grants)
{
	const struct pv_charter *charter = &message->charter;
	const uint8_t *start = in->left.data;
	struct pv_span sealed;

	read_parts(in, charter, hop, grants, EVERYONE);
	sealed = pv_read_field(in);
	pv_read_bytes(in, crypto_sign_BYTES);
	return !in->failed &&
	       pv_verify(&charter->path.node[hop]->key,
			 pv_message_purpose(charter->version, message->step), &charter->hash,
			 signed_part(charter, start, in->left.data)) &&
	       (identity == NULL || unseal(message, hop, sealed, identity, grants));
}

/*
 * Returns whether two nodes have granted the same key. In version 1 that is the only sign that a
 * router has put the sealed box of another node into its own entry.
 */
static bool has_copied_secret(const struct pv_charter *charter,
			      const struct pv_duplex_grants *grants)
{
	const uint8_t *blocks[MAX_SECRET_BLOCKS];
	size_t count = 0;

	for (unsigned int hop = 0; hop <= charter->path.hops; hop++) {
		const size_t of_others = count;

		for (size_t i = 0; i < 4; i++) {
			const unsigned int place = pv_place_of(charter, hop, i % 2);
			const struct pv_grant_part *part =
				&grants->of[i % 2].hop[place].part[PV_FOR_SENDER + i / 2];

			for (size_t at = 0; at + PV_BLOCK_LEN <= part->len; at += PV_BLOCK_LEN) {
				if (count == PV_COUNT(blocks))
					return true;
				blocks[count++] = part->bytes + at;
			}
		}
		for (size_t own = of_others; own < count; own++)
			for (size_t other = 0; other < of_others; other++)
				if (pv_tags_differ(blocks[own], blocks[other]) == 0)
					return true;
	}
	return false;
}

bool pv_message_read_entries(const struct pv_message *message, unsigned int hop,
			     const struct pv_identity *identity, struct pv_duplex_grants *grants)
{
	const struct pv_charter *charter = &message->charter;
	const unsigned int distance = pv_charter_distance(charter, hop);
	struct pv_reader in = { message->body, false };
	bool good = true;

	for (size_t reverse = 0; reverse < 2; reverse++)
		memset(grants->of[reverse].hop, 0,
		       (charter->path.hops + 1) * sizeof(grants->of[reverse].hop[0]));
	if (message->step == PV_STEP_ANSWER) {
		for (unsigned int at = pv_charter_reach(charter); good && at > distance; at--)
			good = read_entry(&in, message, pv_charter_distance(charter, at), identity,
					  grants);
	} else if (!charter->path.protocol->retroactive) {
		for (unsigned int at = 0; good && at < distance; at++)
			good = read_entry(&in, message, at, identity, grants);
	}
	return good && pv_reader_is_done(&in) &&
	       (charter->version >= 2 || !has_copied_secret(charter, grants));
}

void pv_message_write_refusal(struct pv_writer *out, const struct pv_charter *charter, uint32_t id,
			      enum pv_cause cause, const char *reason,
			      const struct pv_identity *identity)
{
	size_t start;

	pv_message_begin(out, PV_STEP_REFUSAL, charter->bytes);
	start = out->len;
	pv_write_number(out, id, 4);
	pv_write_number(out, cause, 1);
	pv_write_field(out, reason, strnlen(reason, PV_REASON_SIZE - 1));
	pv_sign(out, identity, pv_message_purpose(charter->version, PV_STEP_REFUSAL),
		&charter->hash, pv_written_since(out, start));
}

bool pv_message_read_refusal(const struct pv_message *message, unsigned int hop,
			     struct pv_refusal *refusal)
{
	const struct pv_charter *charter = &message->charter;
	const struct pv_path *path = &charter->path;
	struct pv_reader in = { message->body, false };
	const uint64_t id = pv_read_number(&in, 4), cause = pv_read_number(&in, 1);
	const struct pv_span reason = pv_read_field(&in);
	const uint8_t *text = reason.data;

	/* A cause from a later release is still a refusal. */
	*refusal = (struct pv_refusal){ .cause = cause <= PV_CAUSE_EPOCH ? (enum pv_cause)cause
									 : PV_CAUSE_REFUSED };
	while (refusal->hop <= path->hops && path->node[refusal->hop]->id != id)
		refusal->hop++;
	if (in.failed || in.left.len != crypto_sign_BYTES || reason.len >= PV_REASON_SIZE ||
	    refusal->hop > path->hops ||
	    pv_charter_distance(charter, refusal->hop) <= pv_charter_distance(charter, hop))
		return false;
	/* The reason goes into a log and onto a terminal, so keep only printable ASCII. */
	for (size_t i = 0; i < reason.len; i++)
		refusal->reason[i] = (char)(text[i] >= ' ' && text[i] <= '~' ? text[i] : '?');
	/*
	 * A node signs in the charter's version, or in the latest that it has if that is earlier.
	 */
	refusal->version = charter->version;
	while (refusal->version != 0 &&
	       !pv_verify(&path->node[refusal->hop]->key,
			  pv_message_purpose(refusal->version, PV_STEP_REFUSAL), &charter->hash,
			  message->body))
		refusal->version--;
	return refusal->version != 0;
}
