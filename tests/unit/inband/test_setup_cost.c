/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests how fast a source may set up its paths, and the work that other nodes spend on that. */
#include <stdio.h>

#include "tests/unit/support/sim.h"

#define MOST_PATHS 1000
#define STEADY_RATE UINT64_C(25)

static struct sim sim;

/* Plans @count paths across one router. All nodes have the default limits. */
static void plan_paths(size_t count)
{
	static char text[MOST_PATHS * 100];
	size_t len = (size_t)snprintf(text, sizeof(text), "paths:\n");

	assert_true(sim_plan(&sim, "opt", 2, 1500, "probe_interval=off"));
	for (size_t i = 1; i < count; i++)
		len += (size_t)snprintf(text + len, sizeof(text) - len,
					"  - {name: p%zu, via: r1, to: dst, protocol: opt, "
					"prefixes: 10.%zu.%zu.0/24}\n",
					i, i / 256, i % 256);
	sim_edit(&sim, 0, "paths:\n", text);
	for (unsigned int hop = 0; hop <= 2; hop++)
		sim_edit(&sim, hop, "max_sessions: 16", "max_sessions: 4096");
}

static uint64_t limited(void)
{
	return sim_counters(&sim, 0)->limited + sim_counters(&sim, 1)->limited +
	       sim_counters(&sim, 2)->limited;
}

static void a_thousand_paths_are_set_up_in_four_seconds(void **state)
{
	(void)state;
	plan_paths(MOST_PATHS);
	sim_start(&sim);
	sim_run(&sim, SECONDS(4));
	assert_int_equal(sim_sessions(&sim, 0), MOST_PATHS);
	assert_int_equal(sim_counters(&sim, 0)->requests, MOST_PATHS);
	assert_int_equal(limited(), 0);
	sim_down(&sim);
}

static bool play_old_router(struct sim *in, const struct sim_frame *frame)
{
	return frame->to != 1 || !sim_refuse_as_old(in, frame);
}

static void a_router_of_release_0_1_gets_only_the_steady_rate(void **state)
{
	(void)state;
	plan_paths(200);
	sim_allow_fallback(&sim);
	sim.tap = play_old_router;
	sim_start(&sim);
	sim_run(&sim, SECONDS(2));
	assert_in_range(sim_sessions(&sim, 0), 3 * STEADY_RATE - 1, 3 * STEADY_RATE);
	sim_down(&sim);
}

static void a_router_that_allows_no_burst_still_serves_the_steady_rate(void **state)
{
	(void)state;
	plan_paths(200);
	sim_edit(&sim, 1, "max_sessions: 4096", "max_sessions: 16");
	sim_start(&sim);
	sim_run(&sim, SECONDS(2));
	assert_in_range(sim_sessions(&sim, 0), 3 * STEADY_RATE, 150);
	assert_in_range(limited(), 1, 3 * STEADY_RATE);
	sim_down(&sim);
}

/* Returns how many messages of a flood that lasts for @duration_ns a link's limit lets through. */
static uint64_t flood(uint64_t max_sessions, uint64_t duration_ns)
{
	struct pv_node_settings settings = PV_NODE_SETTINGS_DEFAULT;
	struct pv_setup_limit limit = { 0 };
	uint64_t passed = 0;

	settings.max_sessions = max_sessions;
	for (uint64_t at_ns = 0; at_ns <= duration_ns; at_ns += SIM_TICK_NS)
		while (pv_setup_limit_take(&limit, &settings, 1, RIG_START_NS + at_ns))
			passed++;
	return passed;
}

static void a_flood_gets_one_spread_burst_and_then_the_rate(void **state)
{
	(void)state;
	assert_int_equal(flood(4096, 0), 200);
	assert_int_equal(flood(4096, SECONDS(1)), 200 + 1600);
	assert_int_equal(flood(4096, SECONDS(60)), 4096 + 60 * 200);
	assert_int_equal(flood(65536, SECONDS(60)), (32 + 60) * 200);
	assert_int_equal(flood(16, SECONDS(60)), (1 + 60) * 200);
}

/* The message that is kept from its node. */
static struct {
	enum pv_step step;
	unsigned int to;
	struct wire message;
} kept;

static bool keep(struct sim *in, const struct sim_frame *frame)
{
	const struct pv_span message = sim_frame_message(frame);

	(void)in;
	if (frame->posted || frame->to != kept.to || message.len == 0 ||
	    message.data[0] != kept.step)
		return true;
	memcpy(kept.message.bytes, message.data, kept.message.len = message.len);
	return false;
}

/* Spoils each entry of a @step to router @to in turn, and leaves all signatures as they are. */
static void spoil_each_entry(enum pv_step step, unsigned int to)
{
	const uint16_t interface = step == PV_STEP_REQUEST ? PV_LAB_WEST : PV_LAB_EAST;
	uint8_t *bytes = kept.message.bytes;
	struct pv_message message;
	struct pv_reader in;
	uint64_t spoiled = 0;

	assert_true(sim_plan(&sim, "opt", 5, 1500));
	kept.step = step;
	kept.to = to;
	sim.tap = keep;
	sim_start(&sim);
	sim_run(&sim, SIM_TICK_NS);
	assert_true(pv_message_split(&message, (struct pv_span){ bytes, kept.message.len }));
	for (in = (struct pv_reader){ message.body, false }; in.left.len != 0; spoiled++) {
		size_t box;

		pv_read_field(&in);
		pv_read_field(&in);
		box = (size_t)(pv_read_field(&in).data - bytes);
		pv_read_bytes(&in, crypto_sign_BYTES);
		assert_false(in.failed);
		bytes[box] ^= 1;
		sim_post_message(&sim, to, interface, message.bytes);
		bytes[box] ^= 1;
	}
	sim_run(&sim, SIM_TICK_NS);
	assert_int_equal(spoiled, 4);
	assert_int_equal(sim_counters(&sim, to)->invalid, spoiled);
	sim_down(&sim);
}

/* This makes set-up quadratic. Without it, cheating nodes could hide another node's refusal. */
static void a_router_verifies_every_entry_and_not_only_its_neighbors(void **state)
{
	(void)state;
	spoil_each_entry(PV_STEP_REQUEST, 4);
	spoil_each_entry(PV_STEP_ANSWER, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thousand_paths_are_set_up_in_four_seconds),
		cmocka_unit_test(a_router_of_release_0_1_gets_only_the_steady_rate),
		cmocka_unit_test(a_router_that_allows_no_burst_still_serves_the_steady_rate),
		cmocka_unit_test(a_flood_gets_one_spread_burst_and_then_the_rate),
		cmocka_unit_test(a_router_verifies_every_entry_and_not_only_its_neighbors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
