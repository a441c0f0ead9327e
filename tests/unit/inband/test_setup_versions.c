/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests the two versions of set-up: which one a path takes, who is named for a fallback, and the
 * setting that forbids it. tests/e2e/compatibility/test_releases.py does the same with the programs
 * of release 0.1.
 */
#include "tests/unit/support/sim.h"

#define HOPS 3

static struct sim sim;

/* The node that behaves like release 0.1, or 0 for none. */
static unsigned int old_hop;

static bool play_old_node(struct sim *in, const struct sim_frame *frame)
{
	return old_hop == 0 || frame->to != old_hop || !sim_refuse_as_old(in, frame);
}

static void start(const char *protocol, unsigned int old, bool allow_fallback)
{
	assert_true(sim_plan(&sim, protocol, HOPS, 1500,
			     strcmp(protocol, "atomos") == 0 ? "group_bits=500" : NULL));
	if (allow_fallback)
		sim_allow_fallback(&sim);
	old_hop = old;
	sim.tap = play_old_node;
	sim_start(&sim);
}

static void assert_set_up(unsigned int hop, unsigned int version, const char *fallback)
{
	const struct pv_setup_report report = pv_session_states_report(
		&sim.at[hop].live.agent->sessions, sim.at[hop].live.workers->routes[0].session);

	assert_int_equal(report.version, version);
	assert_string_equal(report.fallback != NULL ? report.fallback : "", fallback);
}

static void new_nodes_take_version_2_under_old_files(void **state)
{
	(void)state;
	start("symphony", 0, true);
	sim_await(&sim, SECONDS(2));
	assert_set_up(0, 2, "");
	assert_set_up(HOPS, 2, "");
	for (unsigned int hop = 0; hop <= HOPS; hop++)
		assert_int_equal(sim_counters(&sim, hop)->fallbacks, 0);
	sim_down(&sim);
}

static void a_path_falls_back_and_both_ends_name_the_old_node(void **state)
{
	static const char *const protocols[] = { "epic-l0", "epic-l4",	   "opt-ext",
						 "icing",   "symphony-pr", "atomos" };

	(void)state;
	for (unsigned int i = 0; i < PV_COUNT(protocols); i++) {
		char name[PV_NAME_SIZE], line[2 * PV_NAME_SIZE];

		start(protocols[i], 1 + i % HOPS, true);
		sim_await(&sim, SECONDS(2));
		assert_true(sim_carries(&sim));
		snprintf(line, sizeof(line), "to version 1 of set-up, since %s has",
			 pv_lab_name(name, &sim.lab, old_hop));
		for (unsigned int end = 0; end <= HOPS; end += HOPS) {
			assert_set_up(end, 1, name);
			assert_contains(sim.at[end].log, line);
		}
		assert_contains(sim.at[1].log, "src asks for the path 'main' in version 1");
		for (unsigned int hop = 0; hop <= HOPS; hop++)
			assert_int_equal(sim_counters(&sim, hop)->fallbacks, 1);
		assert_null(sim_report(&sim, 0).trouble);
		sim_down(&sim);
	}
}

static void a_path_takes_version_2_once_its_old_node_is_upgraded(void **state)
{
	(void)state;
	for (int reload = 0; reload < 2; reload++) {
		start("epic-l1", 2, true);
		sim_await(&sim, SECONDS(2));
		old_hop = 0;
		sim_run(&sim, SECONDS(5));
		assert_set_up(0, 1, "r2");
		if (reload)
			sim_reload(&sim, 0);
		else
			sim.now_ns += SECONDS(300);
		sim_run(&sim, SECONDS(1));
		assert_set_up(0, 2, "");
		assert_set_up(HOPS, 2, "");
		assert_contains(sim.at[0].log, "now has version 2 of set-up");
		assert_true(sim_carries(&sim));
		sim_down(&sim);
	}
}

static void min_setup_version_forbids_a_fallback(void **state)
{
	(void)state;
	start("symphony", 2, false);
	sim_run(&sim, SECONDS(3));
	assert_null(sim_report(&sim, 0).session);
	assert_contains(sim_report(&sim, 0).trouble,
			"r2 refuses: its release is too old for min_setup_version");
	assert_int_equal(sim_counters(&sim, 1)->fallbacks, 0);
	sim_down(&sim);
}

static void any_one_node_can_insist_on_version_2(void **state)
{
	(void)state;
	for (unsigned int hop = 0; hop <= HOPS; hop += 1 + (hop == 1)) {
		start("symphony", 2, true);
		sim_await(&sim, SECONDS(2));
		sim_edit(&sim, SIM_NETWORK, "nodes:", "min_setup_version: 2\nnodes:");
		sim_reload(&sim, hop);
		assert_int_equal(sim_sessions(&sim, hop), 0);
		sim_run(&sim, SECONDS(4));
		assert_false(sim_carries(&sim));
		assert_contains(sim_report(&sim, 0).trouble, "min_setup_version");
		sim_down(&sim);
	}
}

static void a_refusal_for_another_reason_causes_no_fallback(void **state)
{
	(void)state;
	start("opt", 0, true);
	sim_edit(&sim, SIM_NETWORK, "nodes:", "lifetime: 3s\nnodes:");
	sim_restart(&sim, 2);
	sim_run(&sim, SECONDS(2));
	assert_contains(sim_report(&sim, 0).trouble, "r2 refuses: it has other keys");
	assert_int_equal(sim_counters(&sim, 1)->fallbacks, 0);
	sim_down(&sim);
}

static struct wire held_back;

static bool hold_back_old_requests(struct sim *in, const struct sim_frame *frame)
{
	const struct pv_piece *piece = (const struct pv_piece *)frame->bytes;
	const struct pv_span bytes = sim_frame_message(frame);
	struct pv_message message;

	/* The request must not get through in small pieces either. */
	if (frame->to == HOPS && piece->common.kind == PV_KIND_CONTROL && piece->count > 1)
		return false;
	if (frame->to != HOPS || !pv_message_split(&message, bytes) || message.charter.version != 1)
		return play_old_node(in, frame);
	memcpy(held_back.bytes, bytes.data, held_back.len = bytes.len);
	old_hop = 0;
	return frame->posted;
}

static void a_request_that_was_held_back_brings_no_fallback(void **state)
{
	(void)state;
	start("epic-l0", 2, true);
	sim.tap = hold_back_old_requests;
	sim_await(&sim, SECONDS(3));
	sim_post_message(&sim, HOPS, PV_LAB_WEST,
			 (struct pv_span){ held_back.bytes, held_back.len });
	sim_run(&sim, SIM_TICK_NS);
	assert_int_equal(sim_counters(&sim, HOPS)->replayed, 1);
	assert_set_up(HOPS, 2, "");
	sim_down(&sim);
}

static bool keep_first_request(struct sim *in, const struct sim_frame *frame)
{
	const struct pv_span message = sim_frame_message(frame);

	(void)in;
	if (frame->to == 1 && message.len != 0 && message.data[0] == PV_STEP_REQUEST)
		memcpy(held_back.bytes, message.data, held_back.len = message.len);
	return true;
}

/* Both ends share the code that signs and seals, so only this test holds it to the format. */
static void an_entry_of_version_2_is_as_the_manual_says(void **state)
{
	static const char purpose[] = "pathval 2 request";
	uint8_t text[1024], hash[32], digest[32], *at;
	const struct pv_identity *reader;
	struct pv_span charter, sealed;
	struct pv_reader in;

	(void)state;
	start("opt", 0, false);
	sim.tap = keep_first_request;
	sim_await(&sim, SECONDS(2));
	in = (struct pv_reader){ { held_back.bytes + 1, held_back.len - 1 }, false };
	charter = pv_read_field(&in);
	crypto_hash_sha256(hash, charter.data, charter.len);
	assert_int_equal(charter.data[17], 0x10);

	/* The signed bytes run from the charter's signature up to the entry's own. */
	at = mempcpy(mempcpy(text, purpose, strlen(purpose)), hash, sizeof(hash));
	at = mempcpy(at, in.left.data - 64, in.left.len);
	crypto_hash_sha256(digest, text, (size_t)(at - text));
	assert_int_equal(crypto_sign_verify_detached(held_back.bytes + held_back.len - 64, digest,
						     sizeof(digest),
						     sim.at[0].live.node->identity.public_key.sign),
			 0);

	pv_read_field(&in);
	pv_read_field(&in);
	sealed = pv_read_field(&in);
	reader = &sim.at[HOPS].live.node->identity;
	assert_int_equal(crypto_box_seal_open(text, sealed.data, sealed.len,
					      reader->public_key.exchange, reader->exchange),
			 0);
	assert_memory_equal(text, hash, sizeof(hash));
	assert_int_equal(text[32], PV_STEP_REQUEST);
	assert_int_equal(text[33], 0);
	sim_down(&sim);
}

static int fetch_keys(struct pv_error *error)
{
	const struct sim_node *source = &sim.at[0];
	int ret;

	while ((ret = pv_agent_fetch_keys(source->live.agent, &source->live.config->remotes[0].path,
					  pv_epoch_at(&sim.lab.settings.timing, sim.now_ns),
					  sim.now_ns, error)) == -EAGAIN)
		sim_run(&sim, SIM_TICK_NS);
	return ret;
}

static void an_audit_falls_back_only_where_that_is_allowed(void **state)
{
	struct pv_error error;

	(void)state;
	for (int allowed = 0; allowed < 2; allowed++) {
		start("opt-retro", 2, allowed);
		sim_await(&sim, SECONDS(2));
		assert_set_up(0, 0, "");
		assert_int_equal(fetch_keys(&error) == 0, allowed);
		assert_contains(allowed ? sim.at[0].log : error.message,
				allowed ? "since r2 has no later one" : "r2 refuses: its release");
		sim_down(&sim);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(new_nodes_take_version_2_under_old_files),
		cmocka_unit_test(a_path_falls_back_and_both_ends_name_the_old_node),
		cmocka_unit_test(a_path_takes_version_2_once_its_old_node_is_upgraded),
		cmocka_unit_test(min_setup_version_forbids_a_fallback),
		cmocka_unit_test(any_one_node_can_insist_on_version_2),
		cmocka_unit_test(a_refusal_for_another_reason_causes_no_fallback),
		cmocka_unit_test(a_request_that_was_held_back_brings_no_fallback),
		cmocka_unit_test(an_entry_of_version_2_is_as_the_manual_says),
		cmocka_unit_test(an_audit_falls_back_only_where_that_is_allowed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
