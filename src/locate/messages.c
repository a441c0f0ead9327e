/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes, reads and signs the questions and answers of a measurement. */
#include "locate/messages.h"
#include "core/label.h"
#include "core/session_key.h"

#define QUESTION_PURPOSE "pathval 1 locate question"
#define ANSWER_PURPOSE "pathval 1 locate answer"
#define VERSION 1
#define FLAG_NEXT_IS_SILENT 0x01U

/* Counts have 48 bits, so that no sum of them overflows whatever a node claims. */
#define COUNT_LEN 6

static void write_head(struct pv_writer *out, enum pv_locate_type type, enum pv_locate_round round,
		       const struct pv_block *id)
{
	pv_write_number(out, type, 1);
	pv_write_number(out, VERSION, 1);
	pv_write_number(out, round, 1);
	pv_write_bytes(out, id, sizeof(*id));
}

static void read_into(struct pv_reader *in, void *to, size_t len)
{
	const struct pv_span bytes = pv_read_bytes(in, len);

	memcpy(to, bytes.data, bytes.len);
}

static bool read_head(struct pv_reader *in, enum pv_locate_type type, enum pv_locate_round *round,
		      struct pv_block *id)
{
	if (in->left.len > PV_LOCATE_MAX_LEN || pv_read_number(in, 1) != type ||
	    pv_read_number(in, 1) != VERSION)
		return false;
	*round = (enum pv_locate_round)pv_read_number(in, 1);
	read_into(in, id, sizeof(*id));
	return !in->failed && *round < PV_ROUNDS;
}

void pv_locate_write_question(struct pv_writer *out, const struct pv_locate_question *question,
			      const struct pv_digest *digest, const struct pv_identity *identity)
{
	write_head(out, PV_LOCATE_QUESTION, question->round, &question->id);
	pv_write_number(out, question->wanted, 8);
	if (question->round == PV_ROUND_START) {
		for (size_t reverse = 0; reverse < 2; reverse++) {
			pv_write_number(out, question->windows[reverse].from_ns, 8);
			pv_write_number(out, question->windows[reverse].until_ns, 8);
		}
		pv_write_number(out, question->lead_ms, 2);
		pv_write_number(out, question->slack_ms, 2);
		pv_write_field(out, question->keys,
			       (question->charter.path.hops + 1) * sizeof(*question->keys));
	}
	/* With the question's signature in the place of its own, the charter sets nothing up. */
	pv_charter_write(out, &question->charter, digest, identity);
	if (out->failed)
		return;
	out->len -= crypto_sign_BYTES;
	pv_sign(out, identity, QUESTION_PURPOSE, NULL, pv_written_since(out, 0));
}

/* Reads the fields of PV_ROUND_START. Returns the length of the keys, or 0 if a field is wrong. */
static size_t read_start(struct pv_reader *in, struct pv_locate_question *question)
{
	struct pv_span keys;

	for (struct pv_locate_window *at = question->windows; at < question->windows + 2; at++) {
		at->from_ns = pv_read_number(in, 8);
		at->until_ns = pv_read_number(in, 8);
		if (at->until_ns < at->from_ns ||
		    at->until_ns - at->from_ns > PV_LOCATE_MAX_SECONDS * PV_NS_PER_S)
			return 0;
	}
	question->lead_ms = (uint32_t)pv_read_number(in, 2);
	question->slack_ms = (uint32_t)pv_read_number(in, 2);
	keys = pv_read_field(in);
	if (question->lead_ms > PV_LOCATE_MAX_LEAD_MS ||
	    question->slack_ms > PV_LOCATE_MAX_SLACK_MS || keys.len > sizeof(question->keys))
		return 0;
	memcpy(question->keys, keys.data, keys.len);
	return keys.len;
}

bool pv_locate_read_question(struct pv_locate_question *question, struct pv_span bytes,
			     const struct pv_network *network)
{
	struct pv_charter *charter = &question->charter;
	struct pv_reader in = { bytes, false };
	struct pv_error error;
	size_t keys_len = 0;

	if (!read_head(&in, PV_LOCATE_QUESTION, &question->round, &question->id))
		return false;
	question->wanted = pv_read_number(&in, 8);
	if (question->round == PV_ROUND_START)
		keys_len = read_start(&in, question);
	if (in.failed || !pv_charter_peek(charter, in.left) ||
	    pv_charter_read(charter, network, &error) < 0)
		return false;
	return charter->purpose == PV_FOR_SESSION && charter->epoch == 0 &&
	       question->wanted >> charter->path.hops >> 1 == 0 &&
	       (question->round != PV_ROUND_START ||
		keys_len == (charter->path.hops + 1) * sizeof(*question->keys));
}

bool pv_locate_verify_question(const struct pv_locate_question *question, struct pv_span bytes)
{
	return pv_verify(&question->charter.path.node[0]->key, QUESTION_PURPOSE, NULL, bytes);
}

static void write_side(struct pv_writer *out, const struct pv_census_side *side)
{
	pv_write_number(out, side->packets, COUNT_LEN);
	pv_write_bytes(out, &side->payloads, sizeof(side->payloads));
	pv_write_bytes(out, &side->wholes, sizeof(side->wholes));
}

static void read_side(struct pv_reader *in, struct pv_census_side *side)
{
	side->packets = pv_read_number(in, COUNT_LEN);
	read_into(in, &side->payloads, sizeof(side->payloads));
	read_into(in, &side->wholes, sizeof(side->wholes));
}

static void write_counts(struct pv_writer *out, const struct pv_census_counts *counts)
{
	write_side(out, &counts->in);
	write_side(out, &counts->out);
	pv_write_number(out, counts->guessed, COUNT_LEN);
	pv_write_number(out, counts->unsure, COUNT_LEN);
	pv_write_number(out, counts->timed, COUNT_LEN);
	pv_write_number(out, (uint64_t)counts->age_sum_us, 8);
	pv_write_number(out, (uint64_t)counts->least_age_us, 8);
	for (size_t verdict = PV_DROP_FIRST; verdict < PV_CENSUS_REASONS; verdict++) {
		if (counts->drops[verdict] != 0) {
			pv_write_number(out, verdict, 1);
			pv_write_number(out, counts->drops[verdict], COUNT_LEN);
		}
	}
	pv_write_number(out, 0, 1);
}

static bool read_counts(struct pv_reader *in, struct pv_census_counts *counts)
{
	read_side(in, &counts->in);
	read_side(in, &counts->out);
	counts->guessed = pv_read_number(in, COUNT_LEN);
	counts->unsure = pv_read_number(in, COUNT_LEN);
	counts->timed = pv_read_number(in, COUNT_LEN);
	counts->age_sum_us = (int64_t)pv_read_number(in, 8);
	counts->least_age_us = (int64_t)pv_read_number(in, 8);
	for (uint64_t verdict, least = PV_DROP_FIRST; (verdict = pv_read_number(in, 1)) != 0;
	     least = verdict + 1) {
		if (verdict < least || verdict >= PV_CENSUS_REASONS)
			return false;
		counts->drops[verdict] = pv_read_number(in, COUNT_LEN);
	}
	return true;
}

static bool has_counts(const struct pv_locate_answer *answer)
{
	return answer->round == PV_ROUND_REPORT && answer->status == PV_LOCATE_OK;
}

void pv_locate_write_answer(struct pv_writer *out, const struct pv_locate_answer *answer,
			    const struct pv_digest *digest, const struct pv_identity *identity)
{
	write_head(out, PV_LOCATE_ANSWER, answer->round, &answer->id);
	pv_write_number(out, answer->hop, 1);
	pv_write_number(out, answer->status, 1);
	pv_write_number(out, answer->next_is_silent ? FLAG_NEXT_IS_SILENT : 0, 1);
	pv_write_number(out, answer->clock_ns, 8);
	for (size_t reverse = 0; has_counts(answer) && reverse < 2; reverse++)
		write_counts(out, &answer->counts[reverse]);
	pv_sign(out, identity, ANSWER_PURPOSE, digest, pv_written_since(out, 0));
}

bool pv_locate_read_answer(struct pv_locate_answer *answer, struct pv_span bytes)
{
	struct pv_reader in = { bytes, false };
	uint64_t flags;

	memset(answer, 0, sizeof(*answer));
	if (!read_head(&in, PV_LOCATE_ANSWER, &answer->round, &answer->id))
		return false;
	answer->hop = (unsigned int)pv_read_number(&in, 1);
	answer->status = (enum pv_locate_status)pv_read_number(&in, 1);
	flags = pv_read_number(&in, 1);
	answer->next_is_silent = flags & FLAG_NEXT_IS_SILENT;
	answer->clock_ns = pv_read_number(&in, 8);
	for (size_t reverse = 0; has_counts(answer) && reverse < 2; reverse++)
		if (!read_counts(&in, &answer->counts[reverse]))
			return false;
	pv_read_bytes(&in, crypto_sign_BYTES);
	return pv_reader_is_done(&in) && answer->hop <= PV_MAX_HOPS &&
	       answer->status < PV_LOCATE_STATUSES && flags <= FLAG_NEXT_IS_SILENT;
}

bool pv_locate_verify_answer(struct pv_span bytes, const struct pv_digest *digest,
			     const struct pv_public_key *key)
{
	return pv_verify(key, ANSWER_PURPOSE, digest, bytes);
}

bool pv_locate_pad_key(struct pv_block *key, const struct pv_block *id, const struct pv_node *node,
		       const struct pv_public_key *other)
{
	const struct pv_block *agreed = pv_agreed_key(node, other, "pathval 1 locate");
	struct pv_block pad;

	if (agreed == NULL)
		return false;
	pad = pv_session_key(node->aes, agreed, PV_LABEL_SKETCH_PAD, id);
	pv_block_set(key, pv_vector_load(key) ^ pv_vector_load(&pad));
	sodium_memzero(&pad, sizeof(pad));
	return true;
}
