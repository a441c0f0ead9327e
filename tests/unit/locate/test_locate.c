/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Measurements on the simulated network: faults on links, healthy paths, liars, silent nodes, and
 * the limits on questions. PATHVAL_LOCATE_FULL names the start of some protocols' names. Those
 * then meet each fault of 1% on every link, and 100 healthy runs, which takes minutes.
 */
#include <stdlib.h>

#include "cheat/lies.h"
#include "protocols/list.h"
#include "tests/unit/support/sim.h"

#define HOPS 3

enum harm {
	NOTHING,
	LOSE,
	CHANGE_PAYLOAD,
	CHANGE_LAST_PROOF,
	FORGE,
	CUT
};

/* What the wires do. */
static struct wires {
	enum harm harm;
	unsigned int from, to; /* the link, and the direction in which it does harm */
	unsigned int one_in;
	unsigned int harmed;
	unsigned int old;		     /* a node that takes no notice of measurements, or 0 */
	uint8_t question[PV_LOCATE_MAX_LEN]; /* the last that has reached the first router */
	size_t question_len;
} wires;

static struct sim sim;
static struct pv_error error;
static uint64_t random_state = 1;
static const char *full;

static uint32_t next_random(void)
{
	random_state = random_state * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t)(random_state >> 33);
}

static unsigned int sender_of(const struct sim_frame *frame)
{
	return frame->interface == PV_LAB_WEST ? frame->to - 1 : frame->to + 1;
}

static bool tap(struct sim *on, const struct sim_frame *frame)
{
	const struct pv_span message = sim_frame_message(frame);
	const size_t payload_len = pv_get16(&((const struct pv_header *)frame->bytes)->payload_len);
	uint8_t *bytes = (uint8_t *)frame->bytes;

	if (message.len != 0 && message.data[0] >= PV_STEP_OTHER) {
		if (frame->to == 1 && message.data[0] == PV_LOCATE_QUESTION)
			memcpy(wires.question, message.data, wires.question_len = message.len);
		if (wires.old != 0 && frame->to == wires.old)
			return false;
	}
	if (wires.harm == CUT)
		return frame->to + sender_of(frame) != wires.from + wires.to;
	if (wires.harm == NOTHING || frame->posted || frame->to != wires.to ||
	    sender_of(frame) != wires.from || next_random() % wires.one_in != 0)
		return true;
	wires.harmed++;
	if (wires.harm == CHANGE_LAST_PROOF && bytes[2] == PV_KIND_DATA)
		bytes[frame->len - payload_len - 1] ^= 1;
	if (wires.harm == FORGE && bytes[2] == PV_KIND_DATA) {
		bytes[frame->len - 1] ^= 1;
		sim_post(on, frame->to, frame->interface, bytes, frame->len);
		bytes[frame->len - 1] ^= 1;
	}
	if (wires.harm == CHANGE_PAYLOAD && payload_len != 0)
		bytes[frame->len - 1 - next_random() % payload_len] ^= 1U << next_random() % 8;
	return wires.harm != LOSE;
}

static void harm(enum harm what, unsigned int from, unsigned int to, unsigned int one_in)
{
	wires = (struct wires){
		.harm = what, .from = from, .to = to, .one_in = one_in, .old = wires.old
	};
}

static void start(void)
{
	wires = (struct wires){ .harm = NOTHING };
	sim_start(&sim);
	sim.tap = tap;
	sim_await(&sim, SECONDS(4));
	sim_run(&sim, SECONDS(2)); /* until no gateway is starting */
	sim.at[0].log[0] = '\0';
}

#define up(protocol, hops, ...) \
	(assert_true(sim_plan(&sim, protocol, hops, 1500, ##__VA_ARGS__)), start())

static struct pv_locator *locator_at(unsigned int hop)
{
	return sim.at[hop].live.locator;
}

static uint64_t begin(unsigned int seconds)
{
	uint64_t serial;

	assert_int_equal(pv_locator_start(locator_at(0),
					  sim.at[0].live.config->remotes[0].path.name, seconds,
					  sim.now_ns + (uint64_t)sim.clock_error_ns[0], &serial,
					  &error),
			 0);
	return serial;
}

/* Runs one tick, in which each gateway sends @each packets on average. */
static void step(unsigned int each)
{
	sim_send(&sim, 0, each != 0 ? each / 2 + next_random() % (each + 1) : 0);
	sim_send(&sim, sim.lab.hops, each);
	sim_run(&sim, SIM_TICK_NS);
}

/* Waits for the report, and calls @meddle after each tick unless that is NULL. */
static json_t *finish(uint64_t serial, unsigned int each, void (*meddle)(void))
{
	json_t *report = NULL;
	int ret;

	for (int left = 2000;
	     (ret = pv_locator_result(locator_at(0), serial, &report, &error)) == -EAGAIN &&
	     left > 0;
	     left--) {
		step(each);
		if (meddle != NULL)
			meddle();
	}
	assert_int_equal(ret, 0);
	return report;
}

static json_t *measure(unsigned int seconds, unsigned int each)
{
	return finish(begin(seconds), each, NULL);
}

static json_t *hop_in(const json_t *report, unsigned int hop)
{
	return json_array_get(json_object_get(report, "hops"), hop);
}

static unsigned long long count_in(const json_t *report, unsigned int hop, bool reverse,
				   const char *key)
{
	return pv_json_number(json_object_get(hop_in(report, hop), reverse ? "reverse" : "forward"),
			      key);
}

static unsigned int hop_named(const json_t *report, const json_t *suspect, const char *key)
{
	unsigned int hop = 0;

	while (strcmp(pv_json_text(hop_in(report, hop), "node"), pv_json_text(suspect, key)) != 0)
		hop++;
	return hop;
}

#define expect(condition, report)                                                              \
	do {                                                                                   \
		if (!(condition))                                                              \
			fail_msg("%s, with harm %d from %u to %u: %s", #condition, wires.harm, \
				 wires.from, wires.to, json_dumps(report, JSON_COMPACT));      \
	} while (0)

/* Checks that the only suspect is @fault from node @from to node @to, and frees @report. */
static void expect_suspect(json_t *report, unsigned int from, unsigned int to, const char *fault)
{
	const json_t *suspects = json_object_get(report, "suspects"),
		     *first = json_array_get(suspects, 0);

	expect(json_array_size(suspects) == 1, report);
	expect(hop_named(report, first, "from") == from && hop_named(report, first, "to") == to,
	       report);
	expect(strcmp(pv_json_text(first, "fault"), fault) == 0, report);
	json_decref(report);
}

static void expect_no_suspect(json_t *report)
{
	expect(json_array_size(json_object_get(report, "suspects")) == 0, report);
	json_decref(report);
}

static bool is_left_out(const struct pv_protocol *protocol)
{
	return full != NULL && strncmp(protocol->name, full, strlen(full)) != 0;
}

static void find_fault(const struct pv_protocol *protocol, unsigned int variant, bool in_full)
{
	const unsigned int link = variant / 4 % HOPS, reverse = variant / 2 % 2;
	const bool change = variant % 2;
	const uint64_t start_ns = sim.now_ns;
	json_t *report;

	harm(change ? CHANGE_PAYLOAD : LOSE, link + reverse, link + !reverse, in_full ? 100 : 6);
	report = in_full ? measure(PV_LOCATE_SECONDS, 10) : measure(1, protocol->slow ? 0 : 3);
	assert_in_range(sim.now_ns - start_ns, 0, SECONDS(10));
	expect(!change || count_in(report, wires.to, reverse, "changed") != 0, report);
	expect_suspect(report, wires.from, wires.to, change ? "change" : "loss");
}

/* One protocol of each fast family meets the faults of 1%, and all meet larger ones. */
static void every_protocol_finds_loss_and_corruption(void **state)
{
	const struct pv_protocol *protocol;
	unsigned int variant = 0;

	(void)state;
	FOR_EACH_PROTOCOL(protocol) {
		const bool in_full =
			full || strstr(" epic-l3 opt icing symphony ", protocol->name) != NULL;

		if (is_left_out(protocol))
			continue;
		up(protocol->name, HOPS);
		for (unsigned int i = 0;
		     i < (full ? (protocol->slow ? 2 : 4 * HOPS) : 2U - protocol->slow); i++)
			find_fault(protocol, variant += full ? 1 : 5, in_full);
		sim_down(&sim);
	}
}

/* The clocks differ by almost the skew, epochs change in the window, and the rates vary. */
static void healthy_paths_have_no_suspect(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	FOR_EACH_PROTOCOL(protocol) {
		if (is_left_out(protocol) || (protocol->slow && !full))
			continue;
		assert_true(sim_plan(&sim, protocol->name, HOPS, 1500,
				     protocol->slow ? "epoch_length=60s" : "epoch_length=4s"));
		for (unsigned int hop = 1; hop <= HOPS; hop++)
			sim.clock_error_ns[hop] =
				(int64_t)(next_random() % 900000000) * (at_ % 2 ? 1 : -1);
		start();
		for (unsigned int run = 0; run < (full && !protocol->slow ? 100 : 8); run++) {
			json_t *report = measure(1, run % 4 * 2);

			for (unsigned int reverse = 0; reverse < 2; reverse++) {
				const json_t *delay = json_object_get(
					json_object_get(hop_in(report, 2),
							reverse ? "reverse" : "forward"),
					"delay_us");
				const unsigned long long sent =
					count_in(report, reverse * HOPS, reverse, "out");

				expect(sent >= 130, report);
				for (unsigned int hop = 0; protocol->stamped && hop <= HOPS; hop++)
					expect(count_in(report, hop, reverse, "in") == sent &&
						       count_in(report, hop, reverse, "out") ==
							       sent,
					       report);
				expect(json_is_integer(delay) && json_integer_value(delay) <= 30000,
				       report);
			}
			expect(run % 4 < 2 || !protocol->stamped ||
				       pv_json_number(report, "trials") == 0,
			       report);
			expect_no_suspect(report);
		}
		if (strstr(sim.at[0].log, "warning") != NULL)
			fail_msg("%s: %s", protocol->name, sim.at[0].log);
		sim_down(&sim);
	}
}

static void an_idle_path_shows_one_percent(void **state)
{
	(void)state;
	assert_true(sim_plan(&sim, "opt", HOPS, 1500));
	sim_provision(&sim);
	start();
	harm(LOSE, 2, 1, 100);
	expect_suspect(measure(PV_LOCATE_SECONDS, 0), 2, 1, "loss");
	sim_down(&sim);
}

static void changes_are_estimated_beside_loss(void **state)
{
	json_t *report;

	(void)state;
	up("epic-l2", HOPS);
	harm(CHANGE_PAYLOAD, 0, 1, 10);
	report = measure(2, 10);
	expect(count_in(report, 1, false, "changed") >= 80 &&
		       count_in(report, 1, false, "changed") <= 400,
	       report);
	expect_suspect(report, 0, 1, "change");
	/* The destination drops these, but the link shows where the header was changed. */
	harm(CHANGE_LAST_PROOF, 0, 1, 20);
	report = measure(1, 10);
	expect(count_in(report, 1, false, "changed") == 0, report);
	expect_suspect(report, 0, 1, "change");
	/* A third of the control packets are lost too. */
	harm(LOSE, 1, 2, 3);
	report = measure(1, 10);
	expect(count_in(report, 2, false, "changed") == 0, report);
	expect(json_array_size(json_object_get(report, "suspects")) == 1, report);
	json_decref(report);
	sim_down(&sim);
}

static void forgeries_frame_no_link(void **state)
{
	static const char *const names[] = { "opt", "opt-trace", "icing" };

	(void)state;
	for (size_t i = 0; i < PV_COUNT(names); i++) {
		json_t *report;

		up(names[i], HOPS, "replay=off");
		harm(FORGE, 1, 2, 4);
		report = measure(1, 5);
		expect(count_in(report, 2, false, "in") > count_in(report, 1, false, "out") + 50,
		       report);
		expect_no_suspect(report);
		sim_down(&sim);
	}
}

#define LIAR 2
static enum pv_lie lie;
static bool lied;

/* Returns the finished counts of node @hop's latest measurement, or NULL. */
static struct pv_census_counts *counts_at(unsigned int hop)
{
	const struct pv_locator *source = locator_at(0);

	for (size_t i = 0; i < (size_t)PV_LOCATOR_MEASUREMENTS * PV_RESPONDER_SLOTS; i++) {
		const struct pv_measurement *at =
			&source->measurements[i % PV_LOCATOR_MEASUREMENTS];
		struct pv_responder_slot *slot =
			&locator_at(hop)->responder.slots[i / PV_LOCATOR_MEASUREMENTS];

		if (at->running && slot->counting == PV_COUNTING_DONE &&
		    memcmp(&slot->id, &at->question.id, sizeof(slot->id)) == 0)
			return slot->counts;
	}
	return NULL;
}

static void tell_lie(void)
{
	if (lied || counts_at(LIAR) == NULL || counts_at(LIAR + 1) == NULL)
		return;
	pv_cheat_lie(counts_at(LIAR), counts_at(LIAR + 1), lie, next_random());
	lied = true;
}

static void a_liar_shifts_blame_only_onto_its_own_links(void **state)
{
	static const char *const names[] = { "epic-l3", "opt", "icing", "symphony-pr" };

	(void)state;
	for (size_t i = 0; i < PV_COUNT(names); i++) {
		up(names[i], 5);
		for (unsigned int run = 0; run < 3 * PV_LIES; run += 1 + (i != 0)) {
			json_t *report, *suspect;
			size_t n;

			harm(LOSE + run / PV_LIES, LIAR, LIAR + 1, 10);
			lie = (run + i) % PV_LIES;
			lied = false;
			report = finish(begin(1), 3, tell_lie);
			expect(lied && json_array_size(json_object_get(report, "suspects")) != 0,
			       report);
			json_array_foreach(json_object_get(report, "suspects"), n, suspect)
				expect(hop_named(report, suspect, "from") <= LIAR &&
					       hop_named(report, suspect, "to") >= LIAR,
				       report);
			json_decref(report);
		}
		sim_down(&sim);
	}
}

static void expect_unknown(const json_t *report, unsigned int unknown, const char *reason)
{
	for (unsigned int hop = 0; hop <= sim.lab.hops; hop++)
		expect(strcmp(pv_json_text(hop_in(report, hop), "reason"),
			      hop == unknown ? reason : "-") == 0,
		       report);
}

static void nodes_behind_an_unknown_one_are_measured(void **state)
{
	json_t *report;

	(void)state;
	up("opt", 4);
	for (wires.old = 1; wires.old <= 4; wires.old++) {
		report = measure(3, 1);
		expect(count_in(report, 0, true, "in") != 0, report);
		if (wires.old != 4) /* the tap leaves the probes to a destination */
			expect_unknown(report, wires.old, "silent");
		expect_no_suspect(report);
	}
	wires.old = 1;
	harm(CHANGE_PAYLOAD, 2, 3, 10);
	expect_suspect(measure(1, 3), 2, 3, "change");
	harm(LOSE, 0, 1, 10);
	expect_suspect(measure(2, 3), 0, 2, "loss");

	wires = (struct wires){ .harm = NOTHING };
	sim_edit(&sim, 2, "role:", "locate: false\nrole:");
	sim_reload(&sim, 2);
	report = measure(1, 1);
	expect_unknown(report, 2, "refused");
	expect_no_suspect(report);
	sim_down(&sim);
}

static void a_restart_or_a_reload_makes_no_suspect(void **state)
{
	uint64_t serial;
	json_t *report;

	(void)state;
	up("epic-l2", HOPS);
	serial = begin(2);
	for (unsigned int tick = 0; tick < 150; tick++)
		step(3);
	sim_reload(&sim, 0);
	sim_reload(&sim, 1);
	sim_restart(&sim, 2);
	report = finish(serial, 3, NULL);
	expect_unknown(report, 2, "late");
	expect_no_suspect(report);
	sim_down(&sim);
}

static unsigned int lines_with(const char *part)
{
	unsigned int count = 0;

	for (const char *at = sim.at[0].log; (at = strstr(at, part)) != NULL; at++)
		count++;
	return count;
}

static void a_source_measures_a_failing_path_by_itself(void **state)
{
	uint64_t serial;

	(void)state;
	up("opt", HOPS);
	harm(CUT, 1, 2, 1);
	sim_run(&sim, SECONDS(60));
	assert_contains(sim.at[0].log, "fails on the link from r1 to r2: nothing comes back");
	assert_int_equal(lines_with("locate:"), 1);

	/* The link dies after all nodes have begun to count. */
	harm(NOTHING, 0, 0, 1);
	sim_await(&sim, SECONDS(30));
	serial = begin(2);
	sim_run(&sim, SECONDS(1));
	harm(CUT, 2, 3, 1);
	expect_suspect(finish(serial, 1, NULL), 2, 3, "silence");
	sim_down(&sim);

	up("opt", HOPS);
	harm(CHANGE_PAYLOAD, 0, 1, 4);
	for (unsigned int tick = 0; tick < 1500; tick++)
		step(2);
	assert_contains(sim.at[0].log, "'pvctl locate' shows where");
	assert_contains(sim.at[0].log, "fails on the link from src to r1: about");
	sim_down(&sim);

	up("opt", HOPS, "locate=false");
	harm(CUT, 1, 2, 1);
	sim_run(&sim, SECONDS(20));
	assert_int_equal(lines_with("locate:"), 0);
	sim_down(&sim);
}

/*
 * Has the first router get a question to start counting on the path @name, signed by node @signer.
 */
static void ask_router(const char *name, unsigned int signer)
{
	const struct pv_config *config = sim.at[0].live.config;
	struct pv_locate_question question = {
		.round = PV_ROUND_START,
		.wanted = 2,
		.windows = { { sim.now_ns, sim.now_ns + SECONDS(5) },
			     { sim.now_ns, sim.now_ns + SECONDS(5) } },
		.charter = { .version = PV_SETUP_VERSION,
			     .time_ns = sim.now_ns,
			     .path = config->remotes[0].path },
	};
	uint8_t bytes[PV_LOCATE_MAX_LEN];
	struct pv_writer out = { bytes, sizeof(bytes), 0, false };
	struct pv_digest digest;

	snprintf(question.charter.path.name, sizeof(question.charter.path.name), "%s", name);
	pv_store(question.id.bytes, next_random(), 4);
	assert_int_equal(pv_path_params(&question.charter.path, &config->network,
					&question.charter.params, &error),
			 0);
	digest = pv_params_digest(&question.charter.params);
	pv_locate_write_question(&out, &question, &digest, &sim.at[signer].live.node->identity);
	sim_post_message(&sim, 1, PV_LAB_WEST, pv_written_since(&out, 0));
	sim_run(&sim, SIM_TICK_NS);
}

static void questions_are_checked_and_limited(void **state)
{
	const struct pv_responder *router;
	char name[PV_NAME_SIZE];
	size_t len;

	(void)state;
	up("opt", HOPS);
	router = &locator_at(1)->responder;
	ask_router("a", 2);
	assert_int_equal(router->n_censuses, 0);
	assert_int_equal(sim_counters(&sim, 1)->invalid, 1);

	/*
	 * No bit of a question can be changed, and it counts neither cut short nor from elsewhere.
	 */
	wires.old = 1;
	ask_router("a", 0);
	wires.old = 0;
	len = wires.question_len;
	for (size_t at = 1; at < len; at++) {
		uint8_t bytes[PV_LOCATE_MAX_LEN];

		memcpy(bytes, wires.question, len);
		sim_post_message(&sim, 1, PV_LAB_EAST, (struct pv_span){ bytes, at });
		bytes[at] ^= 1U << at % 8;
		sim_post_message(&sim, 1, PV_LAB_WEST, (struct pv_span){ bytes, len });
		sim.tap = NULL;
		sim_run(&sim, SIM_TICK_NS);
	}
	assert_int_equal(router->n_censuses, 0);

	for (unsigned int i = 0; i < 80; i++) {
		snprintf(name, sizeof(name), "path-%u", i);
		ask_router(name, 0);
	}
	assert_int_equal(router->n_censuses, PV_CENSUSES_EACH_SOURCE);
	assert_int_equal(router->slots[PV_RESPONDER_SLOTS_EACH_SOURCE].hops, 0);
	assert_in_range(sim_counters(&sim, 1)->limited, 10, 40);
	assert_non_null(sim.at[1].live.workers->worker->censuses);
	sim_run(&sim, SECONDS(6));
	assert_null(sim.at[1].live.workers->worker->censuses);

	sim_edit(&sim, 1, "sources: [src]", "sources: [dst]");
	sim_reload(&sim, 1);
	ask_router("a", 0);
	assert_int_equal(router->n_censuses, 0);
	sim_down(&sim);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_protocol_finds_loss_and_corruption),
		cmocka_unit_test(healthy_paths_have_no_suspect),
		cmocka_unit_test(an_idle_path_shows_one_percent),
		cmocka_unit_test(changes_are_estimated_beside_loss),
		cmocka_unit_test(forgeries_frame_no_link),
		cmocka_unit_test(a_liar_shifts_blame_only_onto_its_own_links),
		cmocka_unit_test(nodes_behind_an_unknown_one_are_measured),
		cmocka_unit_test(a_restart_or_a_reload_makes_no_suspect),
		cmocka_unit_test(a_source_measures_a_failing_path_by_itself),
		cmocka_unit_test(questions_are_checked_and_limited),
	};

	full = getenv("PATHVAL_LOCATE_FULL");
	return _cmocka_run_group_tests("tests", tests, full != NULL ? 2 : PV_COUNT(tests), NULL,
				       NULL);
}
