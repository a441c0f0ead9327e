/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests in-band set-up against attackers who listen, repeat, alter, forge and flood. */
#include <stdlib.h>

#include "inband/probe.h"
#include "tests/unit/support/sim.h"

static struct sim sim;

/*
 * The last whole message of each step that reached each node, and all bytes of all control packets.
 */
static struct {
	struct wire message[PV_STEP_REFUSAL + 1][4];
	struct wire packet; /* the last with a request for the first router */
	uint8_t all[1 << 16];
	size_t len;
	bool deaf[PV_STEP_REFUSAL + 1][4]; /* those that are only heard, and do not arrive */
} heard;

static bool listen(struct sim *in, const struct sim_frame *frame)
{
	const struct pv_span message = sim_frame_message(frame);
	struct wire *copy;

	(void)in;
	if (message.len == 0 || message.data[0] > PV_STEP_REFUSAL)
		return true;
	copy = &heard.message[message.data[0]][frame->to];
	memcpy(copy->bytes, message.data, copy->len = message.len);
	if (message.data[0] == PV_STEP_REQUEST && frame->to == 1)
		memcpy(heard.packet.bytes, frame->bytes, heard.packet.len = frame->len);
	if (heard.len + frame->len <= sizeof(heard.all))
		heard.len = (size_t)((uint8_t *)mempcpy(heard.all + heard.len, frame->bytes,
							frame->len) -
				     heard.all);
	return !heard.deaf[message.data[0]][frame->to];
}

static void start_listening(void)
{
	memset(&heard, 0, sizeof(heard));
	sim.tap = listen;
	sim_start(&sim);
}

static void post(unsigned int to, const struct wire *message)
{
	sim_post_message(&sim, to, message->bytes[0] == PV_STEP_REQUEST ? PV_LAB_WEST : PV_LAB_EAST,
			 (struct pv_span){ message->bytes, message->len });
}

/* A request that the source has really signed, for its path under another name. */
static struct wire signed_request(enum pv_purpose purpose, const char *name, uint64_t epochs_ahead)
{
	const struct sim_node *source = &sim.at[0];
	struct pv_charter charter = {
		.version = purpose == PV_FOR_SESSION && sim.lab.protocol->retroactive
				   ? 1
				   : PV_SETUP_VERSION,
		.purpose = purpose,
		.time_ns = sim.now_ns,
		.epoch = sim.now_ns / source->live.node->state.settings.timing.epoch_ns +
			 epochs_ahead,
		.path = source->live.config->remotes[0].path
	};
	static struct pv_duplex_grants no_grants;
	uint8_t bytes[PV_CHARTER_MAX_LEN];
	struct pv_writer inner = { bytes, sizeof(bytes), 0, false };
	struct wire message;
	struct pv_writer out = { message.bytes, sizeof(message.bytes), 0, false };
	struct pv_error error;

	snprintf(charter.path.name, sizeof(charter.path.name), "%s", name);
	assert_int_equal(pv_path_params(&charter.path, &source->live.config->network,
					&charter.params, &error),
			 0);
	charter.digest = pv_params_digest(&charter.params);
	pv_charter_write(&inner, &charter, &charter.digest, &source->live.node->identity);
	assert_true(pv_charter_peek(&charter, pv_written_since(&inner, 0)));
	pv_message_begin(&out, PV_STEP_REQUEST, charter.bytes);
	if (!charter.path.protocol->retroactive)
		pv_message_add_entry(&out, &charter, PV_STEP_REQUEST, 0, &no_grants,
				     &source->live.node->identity);
	message.len = out.len;
	return message;
}

static struct wire request_for(const char *name, uint64_t epochs_ahead)
{
	return signed_request(PV_FOR_SESSION, name, epochs_ahead);
}

static void no_secret_of_a_grant_is_on_the_wire(void **state)
{
	static const char *const protocols[] = { "epic-l3", "opt-ext", "icing", "symphony" };
	static struct pv_grants grants;

	(void)state;
	for (size_t i = 0; i < 2 * PV_COUNT(protocols); i++) {
		struct pv_grantor grantors[4];
		unsigned int refuser, secrets = 0;
		struct pv_params params;
		struct pv_error error;
		struct pv_leg leg;

		assert_true(sim_plan(&sim, protocols[i / 2], 3, 9000));
		start_listening();
		sim_await(&sim, SECONDS(2));
		for (unsigned int hop = 0; hop <= 3; hop++)
			grantors[hop] =
				(struct pv_grantor){ sim.at[hop].live.node, NULL,
						     sim.at[hop].live.node->aes, UINT64_MAX };
		assert_int_equal(pv_path_params(&sim.at[0].live.config->remotes[0].path,
						&sim.at[0].live.config->network, &params, &error),
				 0);
		pv_leg_init(&leg, &params, i % 2, sim.now_ns / params.timing.epoch_ns);
		assert_int_equal(pv_grants_make(&grants, grantors, &leg, &refuser, &error), 0);
		for (size_t at = 0; at < 8; at++) {
			const struct pv_grant_part *part =
				&grants.hop[at / 2].part[PV_FOR_SENDER + at % 2];

			for (size_t key = 0; key < part->len; key += PV_BLOCK_LEN, secrets++)
				assert_null(memmem(heard.all, heard.len, part->bytes + key,
						   PV_BLOCK_LEN));
		}
		assert_true(secrets >= 3 && heard.len > 2000);
		sim_down(&sim);
	}
}

static void a_replayed_request_gains_nothing(void **state)
{
	struct wire request, packet;
	uint64_t replayed;

	(void)state;
	assert_true(sim_plan(&sim, "symphony", 2, 1500));
	start_listening();
	sim_await(&sim, SECONDS(2));
	request = heard.message[PV_STEP_REQUEST][1];
	packet = heard.packet;
	for (int i = 0; i < 1000; i++) {
		sim_post(&sim, 1, PV_LAB_WEST, packet.bytes, packet.len);
		post(1, &request);
		if (i % 25 == 24) /* within the rate that the worker allows a link */
			sim_run(&sim, SIM_TICK_NS);
	}
	assert_in_range(sim_counters(&sim, 1)->replayed, 1000, 2000);

	/* Of a flood, the worker passes only one burst on to the agent. */
	replayed = sim_counters(&sim, 1)->replayed;
	for (int i = 0; i < 1000; i++)
		post(1, &request);
	sim_run(&sim, SIM_TICK_NS);
	assert_in_range(sim_counters(&sim, 1)->replayed - replayed, 200, 255);
	assert_int_equal(sim_counters(&sim, 1)->limited, 0);
	assert_int_equal(sim_counters(&sim, 1)->granted, 2);

	/* Nor at a node that has forgotten it, once it is old. */
	sim_run(&sim, SECONDS(31));
	sim_restart(&sim, 1);
	post(1, &request);
	sim_run(&sim, SIM_TICK_NS);
	assert_int_equal(sim_counters(&sim, 1)->replayed, 1);
	assert_int_equal(sim_sessions(&sim, 1), 0);
	sim_down(&sim);
}

static void a_late_request_does_not_undo_a_newer_one(void **state)
{
	struct wire late;

	(void)state;
	assert_true(sim_plan(&sim, "epic-l3", 1, 1500));
	start_listening();
	sim_await(&sim, SECONDS(2));
	late = request_for("main", 0);
	sim_edit(&sim, 0, "mode: soft", "mode: hard");
	sim_reload(&sim, 0);
	sim_await(&sim, SECONDS(1));
	post(1, &late);
	sim_run(&sim, SIM_TICK_NS);
	assert_int_equal(sim_counters(&sim, 1)->replayed, 1);
	assert_memory_equal(&sim.at[1].live.workers->routes[0].session->digest,
			    &sim_report(&sim, 0).session->digest, sizeof(struct pv_digest));
	sim_down(&sim);
}

/* The neighbor has the link's key, so these get as far as the signatures. */
static void a_neighbor_can_change_no_byte_of_a_message(void **state)
{
	static const struct {
		enum pv_step step;
		unsigned int to;
	} cases[] = { { PV_STEP_REQUEST, 1 },
		      { PV_STEP_REQUEST, 2 },
		      { PV_STEP_ANSWER, 1 },
		      { PV_STEP_ANSWER, 0 },
		      { PV_STEP_REFUSAL, 0 } };

	(void)state;
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		const unsigned int to = cases[i].to;
		const bool refusal = cases[i].step == PV_STEP_REFUSAL;
		struct wire real, wrong;
		uint64_t granted;

		assert_true(sim_plan(&sim, "icing", 2, 1500, "setup_rate=10000"));
		if (refusal)
			sim_edit(&sim, 2, "sources: [src]", "sources: [r1]");
		start_listening();
		heard.deaf[cases[i].step][to] = true;
		sim_run(&sim, SIM_TICK_NS);
		real = heard.message[cases[i].step][to];
		granted = sim_counters(&sim, to)->granted;
		sim.tap = NULL;
		assert_in_range(real.len, 200, 1000);
		for (size_t at = 0; at <= 2 * real.len; at++) {
			wrong = real;
			if (at < real.len)
				wrong.bytes[at] ^= 1 << at % 8;
			else
				wrong.len = at == 2 * real.len ? real.len + 1
							       : at - real.len + (at == real.len);
			sim_post_message(&sim, to,
					 cases[i].step == PV_STEP_REQUEST ? PV_LAB_WEST
									  : PV_LAB_EAST,
					 (struct pv_span){ wrong.bytes, wrong.len });
		}
		sim_run(&sim, SIM_TICK_NS);
		assert_int_equal(sim_counters(&sim, to)->granted, granted);
		assert_int_equal(sim_counters(&sim, to)->limited, 0);
		assert_null(sim_report(&sim, 0).trouble);

		post(to, &real);
		sim_run(&sim, SIM_TICK_NS);
		assert_true(refusal ? sim_report(&sim, 0).trouble != NULL
				    : sim_report(&sim, 0).session != NULL);
		sim_down(&sim);
	}
}

/* It has no entries, so nothing but the charter's signature vouches for it. */
static void a_request_for_an_audit_needs_its_signature(void **state)
{
	struct wire request, forged;

	(void)state;
	sim_up(&sim, "opt-retro", 2);
	forged = request = signed_request(PV_FOR_SOURCES_AUDIT, "main", 0);
	forged.bytes[forged.len - crypto_sign_BYTES] ^= 1;
	post(1, &forged);
	sim_run(&sim, SIM_TICK_NS);
	assert_int_equal(sim_counters(&sim, 1)->invalid, 1);
	assert_int_equal(sim_counters(&sim, 1)->granted, 0);
	post(1, &request);
	sim_run(&sim, SIM_TICK_NS);
	assert_int_equal(sim_counters(&sim, 1)->invalid, 1);
	assert_int_equal(sim_counters(&sim, 1)->granted, 1);
	sim_down(&sim);
}

static void a_request_must_come_by_its_own_link(void **state)
{
	struct wire request;

	(void)state;
	sim_up(&sim, "opt", 2);
	request = request_for("other", 0);
	sim_post_message(&sim, 1, PV_LAB_EAST, (struct pv_span){ request.bytes, request.len });
	post(2, &request); /* without the router's entry */
	sim_run(&sim, SIM_TICK_NS);
	assert_int_equal(sim_counters(&sim, 1)->invalid, 1);
	assert_int_equal(sim_counters(&sim, 2)->invalid, 1);
	assert_int_equal(sim_sessions(&sim, 2), 1);
	sim_down(&sim);
}

static void nobody_gets_keys_ahead_of_time(void **state)
{
	struct wire request;

	(void)state;
	sim_up(&sim, "opt", 2);
	request = request_for("main", 1);
	post(1, &request);
	sim_run(&sim, SIM_TICK_NS);
	assert_contains(sim.at[1].log, "it grants no keys that far ahead");
	sim_down(&sim);

	/* Those of opt-retro would let the source mark packets in the router's name. */
	sim_up(&sim, "opt-retro", 2);
	request = request_for("main", 0);
	post(1, &request);
	sim_run(&sim, SIM_TICK_NS);
	assert_int_equal(sim_counters(&sim, 1)->invalid, 1);
	assert_int_equal(sim_counters(&sim, 1)->granted, 0);
	sim_down(&sim);
}

static enum pv_verdict check_piece(unsigned int hop, uint16_t interface, const struct wire *wire)
{
	struct pv_packet packet = rig_exact_copy(wire->bytes, wire->len, 0, 0);
	struct pv_worker *worker = sim.at[hop].live.workers->worker;
	enum pv_verdict verdict;

	packet.interface = interface;
	pv_worker_receive(worker, &packet, 1, sim.now_ns);
	verdict = packet.verdict;
	if (verdict == PV_CONTROL)
		verdict = pv_piece_check(worker->snapshot, worker->aes, &packet, sim.now_ns);
	if (verdict == PV_FORWARD &&
	    !pv_piece_has_its_payload((const struct pv_piece *)packet.data))
		verdict = PV_DROP_BAD_PAYLOAD;
	free(packet.buffer);
	return verdict;
}

static void only_the_neighbor_can_make_a_control_packet(void **state)
{
	struct wire wrong;

	(void)state;
	assert_true(sim_plan(&sim, "opt", 2, 1500));
	start_listening();
	sim_run(&sim, SIM_TICK_NS);
	assert_verdict(check_piece(1, PV_LAB_WEST, &heard.packet), PV_FORWARD);
	for (size_t at = 0; at < heard.packet.len; at++) {
		wrong = heard.packet;
		wrong.bytes[at] ^= 1;
		assert_true(check_piece(1, PV_LAB_WEST, &wrong) >= PV_DROP_FIRST);
		wrong = heard.packet;
		wrong.len = at;
		assert_true(check_piece(1, PV_LAB_WEST, &wrong) >= PV_DROP_FIRST);
	}
	assert_verdict(check_piece(1, PV_LAB_EAST, &heard.packet), PV_DROP_BAD_PROOF);
	assert_verdict(check_piece(0, PV_LAB_EAST, &heard.packet), PV_DROP_BAD_PROOF);
	sim.now_ns += SECONDS(4);
	assert_verdict(check_piece(1, PV_LAB_WEST, &heard.packet), PV_DROP_TOO_OLD);
	sim_down(&sim);
}

static void flood(unsigned int count, bool forged)
{
	static unsigned int serial;

	for (unsigned int i = 0; i < count; i++) {
		char name[PV_NAME_SIZE];
		struct wire request;

		snprintf(name, sizeof(name), "flood%u", serial++);
		request = request_for(name, 0);
		request.bytes[request.len - 1] ^= forged;
		post(1, &request);
	}
	sim_run(&sim, SIM_TICK_NS);
}

static void limits_come_before_signatures(void **state)
{
	(void)state;
	sim_up(&sim, "epic-l1", 2, "setup_rate=40");
	flood(100, true);
	assert_int_equal(sim_counters(&sim, 1)->invalid, 40);
	assert_int_equal(sim_counters(&sim, 1)->limited, 60);

	/* The forgeries have cost their supposed source nothing, and it has a quarter of a link. */
	sim_run(&sim, SECONDS(1));
	flood(30, false);
	assert_int_equal(sim_counters(&sim, 1)->limited, 60 + 20);
	assert_int_equal(sim_counters(&sim, 2)->granted + sim_counters(&sim, 2)->refused, 1 + 10);
	assert_true(sim_carries(&sim));
	sim_down(&sim);
}

static void strangers_cannot_keep_a_private_session_from_its_renewal(void **state)
{
	uint8_t junk[sizeof(struct pv_probe) + 200] = { PV_PROBE_REQUEST };
	uint64_t seed = 1;

	(void)state;
	sim_up(&sim, "opt-retro", 2, "epoch_length=1s", "setup_rate=40");
	for (int tick = 0; tick < 1000; tick++) {
		rig_fill(&seed, junk + 1, sizeof(junk) - 1);
		sim_punt_probe(&sim, 2, PV_NO_SESSION, (struct pv_span){ junk, sizeof(junk) });
		sim_run(&sim, SIM_TICK_NS);
	}
	assert_in_range(sim_counters(&sim, 2)->invalid, 400, 440);
	assert_true(sim_carries(&sim));
	sim_down(&sim);
}

static void a_source_gets_no_tags_but_its_own(void **state)
{
	struct wire request;

	(void)state;
	sim_up(&sim, "icing", 2);
	sim.at[0].live.config->remotes[0].path.block[1]++;
	request = request_for("other", 0);
	post(1, &request);
	sim_run(&sim, SIM_TICK_NS);
	assert_contains(sim.at[1].log, "a source gets only its own");
	sim_down(&sim);
}

static void one_source_cannot_fill_a_node(void **state)
{
	(void)state;
	sim_up(&sim, "symphony", 2);
	flood(10, false);
	assert_int_equal(sim_sessions(&sim, 1), 16 / 4);
	assert_contains(sim.at[1].log, "max_sessions");
	assert_true(sim_carries(&sim));
	sim_down(&sim);
}

static void a_router_forgets_a_session_that_is_never_answered(void **state)
{
	(void)state;
	assert_true(sim_plan(&sim, "symphony", 2, 1500));
	start_listening();
	sim_await(&sim, SECONDS(2));
	heard.deaf[PV_STEP_ANSWER][1] = true;
	flood(2, false);
	assert_int_equal(sim_sessions(&sim, 1), 3);
	sim_run(&sim, SECONDS(32));
	assert_int_equal(sim_sessions(&sim, 1), 1);
	sim_down(&sim);
}

static void a_refusal_cannot_write_to_the_terminal(void **state)
{
	struct wire request, refusal;
	struct pv_writer out = { refusal.bytes, sizeof(refusal.bytes), 0, false };
	struct pv_message message;

	(void)state;
	assert_true(sim_plan(&sim, "opt", 1, 1500));
	start_listening();
	heard.deaf[PV_STEP_REQUEST][1] = true;
	sim_run(&sim, SIM_TICK_NS);
	request = heard.message[PV_STEP_REQUEST][1];
	assert_true(pv_message_split(&message, (struct pv_span){ request.bytes, request.len }));
	pv_message_write_refusal(&out, &message.charter, 2, PV_CAUSE_REFUSED, "\033[2J\n%s\xff",
				 &sim.at[1].live.node->identity);
	refusal.len = out.len;
	post(0, &refusal);
	sim_run(&sim, SIM_TICK_NS);
	assert_string_equal(sim_report(&sim, 0).trouble, "dst refuses: ?[2J?%s?");
	sim_down(&sim);
}

static void shared_signatures_let_no_forgery_pass(void **state)
{
	uint8_t bytes[4 + crypto_sign_BYTES];
	struct pv_writer out = { bytes, sizeof(bytes), 0, false };
	const struct pv_span whole = { bytes, sizeof(bytes) };
	struct pv_identity signer, other;
	struct pv_set_cache cache;

	(void)state;
	pv_identity_generate(&signer);
	pv_identity_generate(&other);
	assert_int_equal(pv_set_cache_init(&cache, 16), 0);
	pv_share_signatures(&cache);
	pv_write_bytes(&out, "text", 4);
	pv_sign(&out, &signer, "one", NULL, pv_written_since(&out, 0));
	assert_true(pv_verify(&signer.public_key, "one", NULL, whole));
	assert_false(pv_verify(&signer.public_key, "another", NULL, whole));
	assert_false(pv_verify(&other.public_key, "one", NULL, whole));
	for (size_t i = 0; i < sizeof(bytes); i++) {
		bytes[i] ^= 1;
		assert_false(pv_verify(&signer.public_key, "one", NULL, whole));
		bytes[i] ^= 1;
	}
	pv_share_signatures(NULL);
	pv_set_cache_clear(&cache);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_secret_of_a_grant_is_on_the_wire),
		cmocka_unit_test(a_replayed_request_gains_nothing),
		cmocka_unit_test(a_late_request_does_not_undo_a_newer_one),
		cmocka_unit_test(a_neighbor_can_change_no_byte_of_a_message),
		cmocka_unit_test(a_request_for_an_audit_needs_its_signature),
		cmocka_unit_test(a_request_must_come_by_its_own_link),
		cmocka_unit_test(nobody_gets_keys_ahead_of_time),
		cmocka_unit_test(only_the_neighbor_can_make_a_control_packet),
		cmocka_unit_test(limits_come_before_signatures),
		cmocka_unit_test(strangers_cannot_keep_a_private_session_from_its_renewal),
		cmocka_unit_test(a_source_gets_no_tags_but_its_own),
		cmocka_unit_test(one_source_cannot_fill_a_node),
		cmocka_unit_test(a_router_forgets_a_session_that_is_never_answered),
		cmocka_unit_test(a_refusal_cannot_write_to_the_terminal),
		cmocka_unit_test(shared_signatures_let_no_forgery_pass),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
