/* SPDX-License-Identifier: BSD-3-Clause */
/* Records the messages of live nodes, changes them, and sends them as a dishonest node would. */
#include <stdlib.h>

#include "inband/probe.h"
#include "tests/fuzz/control_forger.h"

#define MAX_RECORDINGS 8
#define MAX_LEN 4096

/* The offsets of the digest in a charter, and of the hop in the answer of a measurement. */
#define DIGEST_AT 20
#define ANSWERER_AT 19

struct text {
	size_t len;
	uint8_t bytes[MAX_LEN];
};

/* A copy of a message that a node has sent. */
struct recording {
	unsigned int to;
	uint16_t interface;
	struct text text;
};

struct sim *sim;
unsigned int n_recordings, allowance;
bool forged;
static struct recording recordings[MAX_RECORDINGS];

static struct pv_span span_of(const struct text *text)
{
	return (struct pv_span){ text->bytes, text->len };
}

static void set_text(struct text *text, struct pv_span bytes)
{
	text->len = PV_MIN(bytes.len, sizeof(text->bytes));
	memmove(text->bytes, bytes.data, text->len);
}

static void edit_text(struct pv_span *input, struct text *text)
{
	text->len = take_edit(input, text->bytes, text->len, sizeof(text->bytes));
}

static const struct pv_identity *identity_of(unsigned int hop)
{
	return &sim->at[hop % (sim->lab.hops + 1)].live.node->identity;
}

/* Returns the plain text of the request in a probe, or an empty span if there is none. */
static struct pv_span unseal_request(const struct sim_frame *frame, struct text *plain)
{
	const struct pv_packet packet = { .data = (uint8_t *)frame->bytes,
					  .len = (uint32_t)frame->len };
	const struct pv_identity *reader = identity_of(sim->lab.hops);
	const struct pv_probe *probe = pv_packet_probe(&packet);
	size_t len;

	plain->len = 0;
	if (probe == NULL || probe->type != PV_PROBE_REQUEST || frame->to != sim->lab.hops)
		return span_of(plain);
	len = pv_packet_payload_len(&packet) - sizeof(*probe);
	if (crypto_box_seal_open(plain->bytes, (const uint8_t *)(probe + 1), len,
				 reader->public_key.exchange, reader->exchange) == 0)
		plain->len = len - crypto_box_SEALBYTES;
	return span_of(plain);
}

bool control_tap(struct sim *tapped, const struct sim_frame *frame)
{
	struct recording *next = &recordings[n_recordings % MAX_RECORDINGS];
	struct pv_span message;
	struct text plain;

	(void)tapped;
	if (frame->flow == UINT16_MAX)
		return true; /* from post_packet() */
	message = sim_frame_message(frame);
	if (message.len == 0)
		message = unseal_request(frame, &plain);
	if (message.len == 0)
		return true;
	next->to = frame->to;
	next->interface = frame->interface;
	set_text(&next->text, message);
	n_recordings++;
	if (allowance == 0)
		return false;
	allowance--;
	return true;
}

static const struct sim_node *sender_of(const struct recording *message)
{
	const unsigned int from =
		message->interface == PV_LAB_WEST ? message->to - 1 : message->to + 1;

	return from <= sim->lab.hops ? &sim->at[from] : NULL;
}

static void post_packet(const struct recording *message, const struct text *packet)
{
	struct sim_frame **place = sim->last;

	sim_post(sim, message->to, message->interface, packet->bytes, packet->len);
	(*place)->flow = UINT16_MAX;
}

static void finish_piece(const struct recording *message, struct text *packet)
{
	const struct sim_node *from = sender_of(message);

	pv_piece_finish((struct pv_piece *)packet->bytes, packet->len - sizeof(struct pv_piece),
			from->live.node, from->live.config->self->id,
			pv_snapshot_link(&from->live.node->state,
					 PV_LAB_WEST + PV_LAB_EAST - message->interface),
			sim->now_ns);
}

static void cut_piece(const struct recording *message, uint64_t id, unsigned int index,
		      unsigned int count, struct text *packet)
{
	const size_t each = PV_MIN((message->text.len + count - 1) / count,
				   sizeof(packet->bytes) - sizeof(struct pv_piece));
	struct pv_piece piece = { .index = (uint8_t)index, .count = (uint8_t)count };
	struct pv_span rest = span_of(&message->text), payload;

	take_bytes(&rest, index * each);
	payload = take_bytes(&rest, each);
	pv_put64(&piece.message, id);
	pv_put16(&piece.message_len, (uint16_t)message->text.len);
	memcpy(mempcpy(packet->bytes, &piece, sizeof(piece)), payload.data, payload.len);
	packet->len = sizeof(piece) + payload.len;
	finish_piece(message, packet);
}

static void post(struct pv_span *input, struct recording *message)
{
	const unsigned int count = take8(input) % 8 + 1U;
	const uint8_t route = take8(input);
	struct text packet;
	uint64_t id;

	if (route >= 128) {
		message->to = route / 2 % (sim->lab.hops + 1);
		message->interface = route % 2 != 0 ? PV_LAB_EAST : PV_LAB_WEST;
	}
	pv_random(&id, sizeof(id));
	for (unsigned int i = 0; sender_of(message) != NULL && i < count; i++) {
		cut_piece(message, id, (i + route) % count, count, &packet);
		post_packet(message, &packet);
	}
}

static void post_piece(struct pv_span *input, const struct recording *message)
{
	const unsigned int count = take8(input) % PV_MAX_PIECES + 1U, index = take8(input) % count;
	const bool authentic = take8(input) % 4 != 0;
	struct text packet;

	if (sender_of(message) == NULL)
		return;
	cut_piece(message, 1, index, count, &packet);
	edit_text(input, &packet);
	if (authentic && packet.len >= sizeof(struct pv_piece))
		finish_piece(message, &packet);
	if (packet.len >= sizeof(struct pv_header))
		post_packet(message, &packet);
}

void control_give_probe(uint8_t choice, struct pv_span payload)
{
	const struct sim_node *sim_node = &sim->at[choice % 2 != 0 ? sim->lab.hops : 0];
	uint8_t *copy = fuzz_copy(payload, 0, 0);

	sim_punt_probe(sim, sim_node->hop, choice / 2 < 4 ? choice / 2U : PV_NO_SESSION,
		       (struct pv_span){ copy, payload.len });
	free(copy);
}

static void post_sealed(const struct recording *message)
{
	uint8_t payload[sizeof(struct pv_probe) + crypto_box_SEALBYTES + MAX_LEN] = {
		PV_PROBE_REQUEST
	};

	require(crypto_box_seal(payload + sizeof(struct pv_probe), message->text.bytes,
				message->text.len,
				identity_of(sim->lab.hops)->public_key.exchange) == 0);
	control_give_probe(UINT8_MAX, (struct pv_span){ payload, sizeof(payload) - MAX_LEN +
									 message->text.len });
}

/* A message that is being forged. */
struct forgery {
	enum pv_step step;
	struct text charter_text;
	struct text body;
	struct pv_charter charter;
};

/* Reads as much of the charter as can be read. */
static int read_charter(struct forgery *forgery)
{
	memset(&forgery->charter, 0, sizeof(forgery->charter));
	if (!pv_charter_peek(&forgery->charter, span_of(&forgery->charter_text)))
		return -EINVAL;
	return pv_charter_read(&forgery->charter, &sim->at[0].live.config->network, &fuzz_error);
}

/* Makes anew the signature that ends the @len @bytes. A lab's ids are its hops from 1 on. */
static void sign_again(uint8_t *bytes, size_t len, uint32_t id, const char *purpose,
		       const struct pv_digest *context)
{
	struct pv_writer out = { bytes, len, len - crypto_sign_BYTES, false };

	if (len >= crypto_sign_BYTES)
		pv_sign(&out, identity_of(id - 1), purpose, context, pv_written_since(&out, 0));
}

static uint32_t id_at(const struct pv_charter *charter, unsigned int distance)
{
	const unsigned int hop = pv_charter_distance(charter, distance);

	return hop <= charter->path.hops && charter->path.node[hop] != NULL
		       ? charter->path.node[hop]->id
		       : 1;
}

static void sign_charter(struct forgery *forgery)
{
	struct text *text = &forgery->charter_text;

	if (read_charter(forgery) == -ESTALE)
		memcpy(text->bytes + DIGEST_AT, &forgery->charter.digest, sizeof(struct pv_digest));
	sign_again(text->bytes, text->len, id_at(&forgery->charter, 0), "pathval 1 charter", NULL);
	read_charter(forgery);
}

/* Makes anew the signatures of the body, which starts at offset @body_at of the whole @message. */
static void sign_body(const struct forgery *forgery, struct text *message, size_t body_at)
{
	const struct pv_charter *charter = &forgery->charter;
	const bool request = forgery->step == PV_STEP_REQUEST;
	struct pv_reader in = { { message->bytes + body_at, message->len - body_at }, false };

	if (forgery->step == PV_STEP_REFUSAL) {
		sign_again(message->bytes + body_at, message->len - body_at,
			   (uint32_t)pv_read_number(&in, 4),
			   pv_message_purpose(charter->version, PV_STEP_REFUSAL), &charter->hash);
		return;
	}
	for (unsigned int i = 0; body_at >= crypto_sign_BYTES && i <= sim->lab.hops; i++) {
		const uint32_t id = id_at(charter, request ? i : pv_charter_reach(charter) - i);
		struct pv_writer out = { message->bytes, message->len, 0, false };
		const size_t start = message->len - in.left.len;

		for (unsigned int field = 0; field < 3; field++)
			pv_read_field(&in);
		out.len = message->len - in.left.len;
		pv_read_bytes(&in, crypto_sign_BYTES);
		if (in.failed)
			return;
		pv_message_sign_entry(&out, charter, forgery->step, start, identity_of(id - 1));
	}
}

/* Edits the secrets of the message's first entry. */
static void edit_secrets(struct pv_span *input, struct forgery *forgery)
{
	const struct pv_charter *charter = &forgery->charter;
	const struct pv_identity *reader = identity_of(
		id_at(charter, forgery->step == PV_STEP_REQUEST ? charter->path.hops : 0) - 1);
	struct pv_reader in = { span_of(&forgery->body), false };
	const struct pv_span forward = pv_read_field(&in), reverse = pv_read_field(&in);
	const struct pv_span sealed = pv_read_field(&in);
	struct text plain = { .len = sealed.len - crypto_box_SEALBYTES }, body;
	struct pv_writer out = { body.bytes, sizeof(body.bytes), 0, false };
	uint8_t *room;

	if (crypto_box_seal_open(plain.bytes, sealed.data, sealed.len, reader->public_key.exchange,
				 reader->exchange) < 0)
		return;
	edit_text(input, &plain);
	pv_write_field(&out, forward.data, forward.len);
	pv_write_field(&out, reverse.data, reverse.len);
	pv_write_number(&out, plain.len + crypto_box_SEALBYTES, 2);
	room = pv_write_room(&out, plain.len + crypto_box_SEALBYTES);
	if (room != NULL)
		require(crypto_box_seal(room, plain.bytes, plain.len,
					reader->public_key.exchange) == 0);
	pv_write_bytes(&out, in.left.data, in.left.len);
	set_text(&forgery->body, pv_written_since(&out, 0));
}

static void refuse(struct pv_span *input, struct recording *message, struct forgery *forgery)
{
	struct pv_writer out = { forgery->body.bytes, sizeof(forgery->body.bytes), 0, false };
	const struct sim_node *from = sender_of(message);

	pv_write_number(&out, take8(input) + 1U, 4);
	pv_write_number(&out, take8(input), 1);
	pv_write_field(&out, "no reason", strlen("no reason"));
	memset(pv_write_room(&out, crypto_sign_BYTES), 0, crypto_sign_BYTES);
	forgery->body.len = out.len;
	if (forgery->step == PV_STEP_REQUEST && from != NULL) {
		message->to = from->hop;
		message->interface = PV_LAB_WEST + PV_LAB_EAST - message->interface;
	}
	forgery->step = PV_STEP_REFUSAL;
}

static void forge(struct pv_span *input, struct recording *message, enum order order)
{
	struct pv_writer out = { message->text.bytes, sizeof(message->text.bytes), 0, false };
	struct pv_message parts;
	struct forgery forgery;

	if (!pv_message_split(&parts, span_of(&message->text)))
		return;
	forged = true;
	forgery.step = parts.step;
	set_text(&forgery.charter_text, parts.charter.bytes);
	set_text(&forgery.body, parts.body);
	if (order == CHARTER)
		edit_text(input, &forgery.charter_text);
	sign_charter(&forgery);
	if (order == ENTRIES)
		edit_text(input, &forgery.body);
	else if (order == SECRETS)
		edit_secrets(input, &forgery);
	else if (order == REFUSE)
		refuse(input, message, &forgery);
	pv_message_begin(&out, forgery.step, span_of(&forgery.charter_text));
	pv_write_bytes(&out, forgery.body.bytes, forgery.body.len);
	message->text.len = out.len;
	if (!out.failed)
		sign_body(&forgery, &message->text, out.len - forgery.body.len);
}

/* Edits a question or an answer of a measurement, and signs it anew for the node that it names. */
static void forge_counts(struct pv_span *input, struct recording *message)
{
	struct text *text = &message->text, probe = { .bytes = { PV_PROBE_MESSAGE } };

	edit_text(input, text);
	if (text->len <= ANSWERER_AT || text->len > MAX_LEN - sizeof(struct pv_probe))
		return;
	if (text->bytes[0] == PV_LOCATE_QUESTION)
		sign_again(text->bytes, text->len, 1, "pathval 1 locate question", NULL);
	else
		sign_again(text->bytes, text->len, text->bytes[ANSWERER_AT] + 1U,
			   "pathval 1 locate answer", &sim->at[0].live.agent->paths.of[0].digest);
	memcpy(probe.bytes + sizeof(struct pv_probe), text->bytes, text->len);
	probe.len = sizeof(struct pv_probe) + text->len;
	if (take8(input) % 2 != 0)
		control_give_probe(text->bytes[0] == PV_LOCATE_QUESTION, span_of(&probe));
}

void control_tamper(struct pv_span *input, enum order order)
{
	struct recording *message =
		&recordings[(n_recordings - 1 -
			     take8(input) % PV_MIN(n_recordings, MAX_RECORDINGS)) %
			    MAX_RECORDINGS];

	if (order == POST)
		post(input, message);
	else if (order == PIECE)
		post_piece(input, message);
	else if (order == SEAL)
		post_sealed(message);
	else if (order == MESSAGE)
		edit_text(input, &message->text);
	else if (order == COUNTS)
		forge_counts(input, message);
	else
		forge(input, message, order);
}
