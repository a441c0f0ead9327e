/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Fuzzes set-up and measurements among live nodes of all three roles. An input picks a lab and then
 * gives orders. The orders run the lab, hold its messages back, change them, and send them as a
 * dishonest node would: with the link's MAC, and with new signatures and seals.
 */
#include <unistd.h>

#include "inband/probe.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/support/sim.h"

#define MAX_RECORDINGS 8
#define MAX_LEN 4096
#define MAX_ORDERS 48

/* These are offsets in a charter. */
#define DIGEST_AT 20
#define NAME_AT 54

/* And this is one in the answer of a measurement. */
#define ANSWERER_AT 19

static const struct plan {
	const char *protocol;
	unsigned int hops;
	const char *settings[2];
} plans[] = {
	{ "epic-l0", 2, { NULL } },
	{ "epic-l4", 3, { "mode=hard" } },
	{ "opt-ext", 2, { NULL } },
	{ "opt-ext", 2, { "binding=full" } },
	{ "opt-origin", 2, { "ov_bytes=4" } },
	{ "opt-retro", 3, { NULL } },
	{ "icing", 2, { "key_cache=1024" } },
	{ "symphony-pr", 2, { "reassembly_packets=64", "group_size=2" } },
	{ "atomos", 2, { "group_bits=500" } },
	{ "atomos-sas", 1, { NULL } },
};

enum order {
	RUN,	 /* ticks */
	ALLOW,	 /* how many more messages arrive */
	WAIT,	 /* step */
	SEND,	 /* end */
	FETCH,	 /* end and epoch: the keys for an audit */
	LOCATE,	 /* the source measures its path, or reads the result */
	PROBE,	 /* end and session, length, payload */
	POST,	 /* this and the rest: which message, from the last; then pieces, route */
	PIECE,	 /* pieces, index, whether the MAC fits, edit */
	SEAL,	 /* it goes to the destination in a probe */
	MESSAGE, /* edit */
	CHARTER, /* edit */
	ENTRIES, /* edit */
	SECRETS, /* edit */
	REFUSE,	 /* node, cause; it becomes a refusal, and turns back */
	COUNTS,	 /* edit, and whether it goes in a probe; for a message of a measurement */
	ORDERS,
};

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

static struct sim towns[PV_COUNT(plans)], *sim;
static struct recording recordings[MAX_RECORDINGS];
static unsigned int n_recordings, allowance;
static bool forged; /* something has been signed for a node */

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

static bool tap(struct sim *tapped, const struct sim_frame *frame)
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

/* Gives an agent a probe as a worker would: on the session that @choice picks, or on none. */
static void give_probe(uint8_t choice, struct pv_span payload)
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
	give_probe(UINT8_MAX,
		   (struct pv_span){ payload, sizeof(payload) - MAX_LEN + message->text.len });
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
		give_probe(text->bytes[0] == PV_LOCATE_QUESTION, span_of(&probe));
}

static void locate(void)
{
	struct pv_locator *locator = sim->at[0].live.locator;
	json_t *report = NULL;
	uint64_t serial;

	if (pv_locator_result(locator, locator->serial, &report, &fuzz_error) == 0)
		require(json_is_array(json_object_get(report, "suspects")));
	json_decref(report);
	(void)!pv_locator_start(locator, "main", 1, sim->now_ns, &serial, &fuzz_error);
}

static void fetch_keys(uint8_t choice)
{
	const struct sim_node *sim_node = &sim->at[choice % 2 != 0 ? sim->lab.hops : 0];
	const struct pv_network *network = &sim_node->live.config->network;
	struct pv_path path = sim->at[0].live.config->remotes[0].path;

	for (unsigned int hop = 0; hop <= path.hops; hop++)
		path.node[hop] = pv_network_node_with_id(network, hop + 1);
	if (pv_agent_fetch_keys(sim_node->live.agent, &path,
				pv_epoch_at(&network->timing, sim->now_ns) - choice / 2,
				sim->now_ns, &fuzz_error) == 0)
		require(sim_node->live.agent->exchange.fetch.answer_len <= PV_MESSAGE_MAX_LEN);
}

static void tamper(struct pv_span *input, enum order order)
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

static void obey(struct pv_span *input)
{
	const enum order order = take8(input) % ORDERS;

	if (order == RUN) {
		sim_run(sim, (take8(input) % 8 + 1U) * SIM_TICK_NS);
	} else if (order == ALLOW) {
		allowance = take8(input);
	} else if (order == WAIT) {
		const int64_t step_ns = take_step_ns(input);

		/* In another epoch each node would search for new primes. */
		if (!sim->lab.protocol->slow || llabs(step_ns) < (int64_t)SECONDS(200))
			sim->now_ns += (uint64_t)step_ns;
	} else if (order == SEND) {
		sim_send(sim, take8(input) % 2 != 0 ? sim->lab.hops : 0, 1);
	} else if (order == FETCH) {
		fetch_keys(take8(input));
	} else if (order == LOCATE) {
		locate();
	} else if (order == PROBE) {
		const uint8_t choice = take8(input);

		give_probe(choice, take_bytes(input, take8(input)));
	} else if (n_recordings != 0) {
		tamper(input, order);
	}
}

static void check_node(const struct sim_node *sim_node)
{
	const struct pv_session *session;

	for (const char *at = sim_node->log; *at != '\0'; at++)
		require(*at == '\n' || (*at >= ' ' && *at <= '~'));
	require(sim_node->delivered == sim_node->unwrapped);
	require(sim_sessions(sim, sim_node->hop) <=
		sim_node->live.node->state.settings.max_sessions);
	/* Without a node's signature, nobody gets a session that the source has not asked for. */
	PV_FOR_EACH_SESSION(session, &sim_node->live.node->state)
		require(forged || (strcmp(session->name, "main") == 0 && session->source_id == 1 &&
				   session->protocol == sim->lab.protocol));
}

static void remove_towns(void)
{
	for (size_t i = 0; i < PV_COUNT(towns); i++)
		if (towns[i].lab.protocol != NULL)
			rig_remove_folder(towns[i].folder);
}

/*
 * Starts the lab @index. Its files and primes outlast an input, since each node finds the same
 * primes every time.
 */
static void start_sim(size_t index)
{
	static struct pv_key_cache *memos[PV_COUNT(plans)][PV_MAX_HOPS + 1];
	const struct plan *plan = &plans[index];

	if (sim == NULL)
		atexit(remove_towns);
	sim = &towns[index];
	if (sim->lab.protocol == NULL) {
		fuzz_rewind_random(1);
		require(sim_plan(sim, plan->protocol, plan->hops, 4000, "replay_rate=1000",
				 "confirm_store=64", "audit_records=64", plan->settings[0],
				 plan->settings[1]));
		sim_allow_fallback(sim);
		fuzz_rewind_random(0);
	}
	sim->now_ns = RIG_START_NS;
	sim->tap = tap;
	sim_start(sim);
	for (unsigned int hop = 0; sim->lab.protocol->slow && hop <= plan->hops; hop++) {
		struct pv_node *node = sim->at[hop].live.node;

		if (memos[index][hop] == NULL)
			memos[index][hop] = pv_key_cache_new();
		pv_key_cache_free(node->key_cache);
		node->key_cache = pv_key_cache_share(memos[index][hop]);
	}
}

static void remove_audit_files(void)
{
	static const char *const names[] = { "src.audit", "src.audit.paths", "dst.audit",
					     "dst.audit.paths" };
	char file[PATH_MAX];

	for (size_t i = 0; i < PV_COUNT(names); i++) {
		snprintf(file, sizeof(file), "%s/%s", sim->folder, names[i]);
		unlink(file);
	}
}

static void run(const char *name, struct pv_span input)
{
	(void)name;
	start_sim(take8(&input) % PV_COUNT(plans));
	n_recordings = 0;
	allowance = take8(&input);
	forged = false;
	sim_run(sim, SIM_TICK_NS);
	for (unsigned int i = 0; i < MAX_ORDERS && input.len != 0; i++)
		obey(&input);
	allowance = UINT8_MAX;
	sim_run(sim, SIM_TICK_NS);
	sim_send(sim, 0, 1);
	sim_run(sim, SIM_TICK_NS);
	for (unsigned int hop = 0; hop <= sim->lab.hops; hop++)
		check_node(&sim->at[hop]);
	sim_stop(sim);
	if (sim->lab.protocol->retroactive)
		remove_audit_files();
}

#define PAUSE WAIT, 19, RUN, 0
#define COUNT PAUSE, LOCATE, RUN, 3, WAIT, 20, SEND, 0, SEND, 1, RUN, 7, WAIT, 20, PAUSE, RUN, 1
#define RENAME(bits) CHARTER, 0, FLIP(NAME_AT, bits), POST, 0, 0, 0

static void seed(const char *name)
{
	(void)name;
	for (uint8_t i = 0; i < (uint8_t)PV_COUNT(plans); i++) {
		const uint8_t hops = (uint8_t)plans[i].hops;

		FUZZ_SEED(i, 0, CHARTER, 0, FLIP(NAME_AT, 2), POST, 0, 2, 0, SEAL, 0);
		FUZZ_SEED(i, hops - 1, SECRETS, 0, FLIP(3, 1), POST, 0, 0, 0);
		FUZZ_SEED(i, 2 * hops - 1, ENTRIES, 0, FLIP(3, 1), POST, 0, 0, 0, SEND, 1);
		FUZZ_SEED(i, hops - 1, REFUSE, 0, hops, 0, PIECE, 0, 0, 0, 1, FLIP(16, 1), WAIT,
			  19);
	}
	/* A whole measurement; one with a forged count; and forged questions. */
	FUZZ_SEED(2, 255, COUNT, PAUSE, RUN, 1, LOCATE);
	FUZZ_SEED(2, 255, COUNT, ALLOW, 4, PAUSE, COUNTS, 0, FLIP(35, 8), 0, POST, 0, 0, 0, RUN, 1,
		  LOCATE);
	FUZZ_SEED(0, 255, PAUSE, LOCATE, RUN, 0, ALLOW, 0, RUN, 0, COUNTS, 0, FLIP(40, 1), 1, POST,
		  0, 0, 0);
	/* Silence; a backup that takes the traffic; more paths than one source may have. */
	FUZZ_SEED(0, 1, PAUSE, PAUSE, PAUSE, PAUSE, PAUSE, PAUSE, PAUSE);
	FUZZ_SEED(0, 0, CHARTER, 0, FLIP(17, 1), ALLOW, 255, RENAME(1), RUN, 7, PROBE, 1, 9,
		  PV_PROBE_QUESTION, 0, 0, 0, 0, 0x0d, 0x6e, 0x40, 0x79);
	FUZZ_SEED(6, 0, ALLOW, 255, RENAME(1), RENAME(2), RENAME(4), RENAME(8), RENAME(2), RUN, 0,
		  WAIT, 25, RUN, 0, WAIT, 30, RUN, 0);
	FUZZ_SEED(4, 255, WAIT, 18, RUN, 1, FETCH, 0, RUN, 0, FETCH, 0, FETCH, 99, RUN, 0, FETCH,
		  99);
	FUZZ_SEED(4, 255, PROBE, 0, 9, PV_PROBE_GRANT, 0, 0, 0, 0, 0, 0, 0x55, 0xf1, PROBE, 1, 9,
		  PV_PROBE_QUESTION, 0, 0, 0, 0, 0, 0, 0, 1);
}

const struct fuzz_target fuzz_control = { seed, run };
