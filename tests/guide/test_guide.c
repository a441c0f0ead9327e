/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests ppm, the example of docs/internals/adding-a-protocol.md, and with it what the core keeps
 * for each session. Also tests the check of the protocols' tables.
 */
#include <stdlib.h>

#include "core/session_data.h"
#include "protocols/check.h"
#include "tests/unit/support/sim.h"

#define HOPS 4
#define MARKER_AT 32
#define TAG_AT 41
/* The packets without a router's mark that ppm puts up with, at its default patience. */
#define LIMIT (UINT64_C(20) * (HOPS - 1))

enum {
	GOOD_MARKS,
	BAD_MARKS
};

static void assert_refused(const struct pv_protocol *protocol, const char *words)
{
	struct pv_error error;

	assert_true(pv_protocol_check(protocol, &error) < 0);
	assert_contains(error.message, words);
}

static void a_table_must_be_complete_and_clash_with_no_other(void **state)
{
	const struct pv_protocol *protocol;
	struct pv_protocol mine = *rig_protocol("ppm");
	struct pv_error error;

	(void)state;
	FOR_EACH_PROTOCOL(protocol)
		assert_int_equal(pv_protocol_check(protocol, &error), 0);
	assert_refused(&mine, "two protocols are called 'ppm'");
	mine.name = "mine";
	assert_refused(&mine, "'ppm' and 'mine' both have the id 255");
	mine.id = 240;
	assert_int_equal(pv_protocol_check(&mine, &error), 0);
	mine.session.counters = (const char *const[]){ "fine", "not \"fine\"" };
	assert_refused(&mine, "lower-case names");
	mine.session.counters = (const char *const[]){ "fine", "marks_made" };
	assert_refused(&mine, "that all differ");
	mine.packet.update = NULL;
	assert_refused(&mine, "'mine' needs packet.originate, packet.validate and packet.update");
	mine.name = NULL;
	assert_refused(&mine, "needs a short name");
}

struct seen {
	struct pv_path_finding finding;
	uint64_t counters[PV_MAX_COUNTERS];
};

/* Returns what @worker, with @other unless that is NULL, has for its node's first session. */
static struct seen seen_by(const struct pv_worker *worker, const struct pv_worker *other)
{
	const struct pv_workers workers = { { worker, other }, other != NULL ? 2 : 1 };
	const struct pv_session *session = worker->snapshot->sessions[0];
	struct seen seen = { .finding = pv_session_finding(session, &workers) };

	pv_session_sum_counters(session, &workers, seen.counters);
	return seen;
}

/* Takes a new packet up to the destination, round the router @skipped unless that is 0. */
static struct wire bring(struct rig *rig, unsigned int skipped)
{
	struct wire wire = rig_send(rig);

	for (unsigned int hop = 1; hop < rig->lab.hops; hop++) {
		if (hop == skipped)
			header_of(&wire)->hop++;
		else
			assert_verdict(rig_at(rig, hop, &wire), PV_FORWARD);
	}
	return wire;
}

static void deliver(struct rig *rig, struct pv_worker *worker, unsigned int skipped,
		    unsigned int count)
{
	while (count-- > 0) {
		struct wire wire = bring(rig, skipped);
		enum pv_verdict verdict;

		rig_burst(rig, worker, PV_LAB_WEST, &wire, &verdict, 1);
		assert_verdict(verdict, PV_DELIVER);
	}
}

static void only_the_mark_can_change_and_no_byte_can_go_missing(void **state)
{
	struct wire wire;
	struct rig rig;
	struct seen seen;

	(void)state;
	rig_up(&rig, "ppm", HOPS);
	for (size_t at = 0, len = rig_send(&rig).len; at < len; at++) {
		wire = bring(&rig, 0);
		wire.len = at;
		assert_verdict(rig_at(&rig, HOPS, &wire), PV_DROP_TRUNCATED);
		wire.len = len;
		wire.bytes[at] ^= 0x81;
		assert_int_equal(rig_at(&rig, HOPS, &wire) == PV_DELIVER,
				 at >= MARKER_AT && at < TAG_AT);
	}
	seen = seen_by(rig_worker(&rig, HOPS), NULL);
	assert_int_equal(seen.counters[GOOD_MARKS], 0);
	assert_int_equal(seen.counters[BAD_MARKS], TAG_AT - MARKER_AT);
	rig_down(&rig);
}

static void the_routers_marks_arrive_equally_often(void **state)
{
	unsigned int marks[HOPS] = { 0 };
	struct rig rig;

	(void)state;
	rig_up(&rig, "ppm", HOPS);
	for (unsigned int i = 0; i < 3000; i++)
		marks[bring(&rig, 0).bytes[MARKER_AT]]++;
	for (unsigned int router = 1; router < HOPS; router++)
		assert_in_range(marks[router], 800, 1200); /* 7.7 standard deviations */
	assert_true(pv_rng_next(&rig_worker(&rig, 0)->rng) !=
		    pv_rng_next(&rig_worker(&rig, HOPS)->rng));
	rig_down(&rig);
}

static void a_skipped_router_is_named_until_its_marks_return(void **state)
{
	(void)state;
	for (unsigned int skipped = 1; skipped < HOPS; skipped++) {
		struct pv_path_finding finding;
		struct pv_worker *worker;
		struct rig rig;

		rig_up(&rig, "ppm", HOPS);
		worker = rig_worker(&rig, HOPS);
		deliver(&rig, worker, skipped, LIMIT);
		assert_int_equal(seen_by(worker, NULL).finding.conclusion, PV_UNDECIDED);
		deliver(&rig, worker, skipped, 1);
		rig.now_ns += PV_NS_PER_MS;
		deliver(&rig, worker, skipped, 1);
		finding = seen_by(worker, NULL).finding;
		assert_int_equal(finding.conclusion, PV_OFF_PATH);
		assert_int_equal(finding.suspect, skipped);
		assert_int_equal(finding.since_ns, RIG_START_NS);
		deliver(&rig, worker, 0, LIMIT);
		assert_int_equal(seen_by(worker, NULL).finding.conclusion, PV_ON_PATH);
		rig_down(&rig);
	}
}

static void a_replayed_mark_is_no_evidence(void **state)
{
	struct wire wire, copy;
	struct rig rig;

	(void)state;
	rig_up(&rig, "ppm", PV_MAX_HOPS);
	copy = wire = bring(&rig, 0);
	assert_verdict(rig_at(&rig, PV_MAX_HOPS, &wire), PV_DELIVER);
	assert_verdict(rig_at(&rig, PV_MAX_HOPS, &copy), PV_DROP_REPLAYED);
	assert_int_equal(seen_by(rig_worker(&rig, PV_MAX_HOPS), NULL).counters[GOOD_MARKS], 1);
	rig_down(&rig);
}

static void workers_count_apart_and_the_gravest_finding_stands(void **state)
{
	struct pv_worker *first, *second;
	struct pv_error error;
	struct rig rig;

	(void)state;
	rig_up(&rig, "ppm", HOPS);
	first = rig_worker(&rig, HOPS);
	second = pv_worker_new(rig.nodes.node[HOPS], &error);
	deliver(&rig, first, 0, LIMIT);
	assert_int_equal(seen_by(second, first).finding.conclusion, PV_ON_PATH);
	deliver(&rig, second, 2, LIMIT + 1);
	assert_int_equal(seen_by(first, NULL).finding.conclusion, PV_ON_PATH);
	assert_int_equal(seen_by(first, second).finding.suspect, 2);
	assert_int_equal(seen_by(second, first).finding.suspect, 2);
	assert_int_equal(seen_by(first, second).counters[GOOD_MARKS], 2 * LIMIT + 1);
	pv_worker_free(second);
	rig_down(&rig);
}

static struct seen seen_at(const struct sim *sim, unsigned int hop)
{
	return seen_by(sim->at[hop].live.workers->worker, NULL);
}

static void send_and_run(struct sim *sim, unsigned int hop, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		sim_send(sim, hop, 1);
	sim_run(sim, SIM_TICK_NS);
}

/* A tap that spoils the marks of the third router, which the replies cross first. */
static bool spoil_marks_of_r3(struct sim *sim, const struct sim_frame *frame)
{
	(void)sim;
	if (frame->to == 0 && frame->bytes[1] == 255 && frame->bytes[MARKER_AT] == 1)
		((struct sim_frame *)frame)->bytes[MARKER_AT + 1] ^= 1;
	return true;
}

static void a_finding_outlasts_renewals_and_reloads_but_not_its_session(void **state)
{
	static struct sim sim;
	const struct pv_instance *instance;
	struct seen before, after;

	(void)state;
	sim_up(&sim, "ppm", HOPS, "epoch_length=10s", "patience=21");
	sim.tap = spoil_marks_of_r3;
	send_and_run(&sim, HOPS, 2 * LIMIT);
	before = seen_at(&sim, 0);
	assert_int_equal(before.finding.conclusion, PV_OFF_PATH);
	assert_int_equal(before.finding.suspect, 3);

	/* Another value of an option makes the worker replace its instance. */
	sim_run(&sim, SECONDS(30));
	instance = sim.at[0].live.workers->worker->instances[255];
	sim_edit(&sim, 0, "patience: 21", "patience: 22");
	sim_reload(&sim, 0);
	assert_ptr_not_equal(sim.at[0].live.workers->worker->instances[255], instance);
	send_and_run(&sim, HOPS, 1);
	after = seen_at(&sim, 0);
	assert_int_equal(after.finding.since_ns, before.finding.since_ns);
	assert_int_equal(after.finding.conclusion, PV_OFF_PATH);
	assert_true(after.counters[GOOD_MARKS] + after.counters[BAD_MARKS] > 2 * LIMIT);

	/* The third session takes the index that the first has left. */
	sim_edit(&sim, 0, "name: main", "name: second");
	sim_reload(&sim, 0);
	sim_run(&sim, SECONDS(8));
	sim_edit(&sim, 0, "name: second", "name: third");
	sim_reload(&sim, 0);
	sim_await(&sim, SECONDS(2));
	after = seen_at(&sim, 0);
	assert_int_equal(after.finding.conclusion, PV_UNDECIDED);
	assert_int_equal(after.counters[BAD_MARKS], 0);
	sim_down(&sim);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_table_must_be_complete_and_clash_with_no_other),
		cmocka_unit_test(only_the_mark_can_change_and_no_byte_can_go_missing),
		cmocka_unit_test(the_routers_marks_arrive_equally_often),
		cmocka_unit_test(a_skipped_router_is_named_until_its_marks_return),
		cmocka_unit_test(a_replayed_mark_is_no_evidence),
		cmocka_unit_test(workers_count_apart_and_the_gravest_finding_stands),
		cmocka_unit_test(a_finding_outlasts_renewals_and_reloads_but_not_its_session),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
