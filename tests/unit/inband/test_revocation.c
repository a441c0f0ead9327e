/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Revokes nodes of a simulated network. The stolen node never reloads, so it keeps its old files
 * and goes on sending.
 *
 *   src === r1 === r2 === r3 === dst
 */
#include "protocols/epic/wire.h"
#include "tests/unit/support/sim.h"
#include "util/file.h"
#include "util/memory.h"

enum {
	SRC,
	R1,
	R2,
	R3,
	DST
};

static struct sim sim;
static struct pv_error error;

/* What the tap has seen: by node, all frames that have come to it, and those from sim_send(). */
static unsigned int frames_to[DST + 1], data_to[DST + 1];

static bool count_frames(struct sim *tapped, const struct sim_frame *frame)
{
	(void)tapped;
	frames_to[frame->to]++;
	data_to[frame->to] += ((const struct pv_header *)frame->bytes)->kind == PV_KIND_DATA;
	return true;
}

static void start(const char *protocol, bool provisioned)
{
	assert_true(sim_plan(&sim, protocol, DST, 1500, "max_sessions=256",
			     strcmp(protocol, "atomos") == 0 ? "group_bits=500" : NULL));
	if (provisioned)
		sim_provision(&sim);
	sim.tap = count_frames;
	sim_start(&sim);
	sim_await(&sim, SECONDS(3));
	assert_true(sim_carries(&sim));
}

/* Adds the mark to the entry of node @hop, or removes it. */
static void mark(unsigned int hop, bool revoked)
{
	char name[PV_NAME_SIZE], entry[2][2 * PV_NAME_SIZE];

	pv_lab_name(name, &sim.lab, hop);
	snprintf(entry[0], sizeof(entry[0]), "- name: %s\n", name);
	snprintf(entry[1], sizeof(entry[1]), "- name: %s\n    revoked: true\n", name);
	sim_edit(&sim, SIM_NETWORK, entry[!revoked], entry[revoked]);
}

/* Lets the source ask again at once, and checks that the path is back. */
static void recover(void)
{
	sim_restart(&sim, SRC);
	sim_await(&sim, SECONDS(3));
	assert_true(sim_carries(&sim));
}

/*
 * Sends a packet from the end @from, and returns what @judge does with it: PV_FORWARD if it lets
 * the packet through, and otherwise the reason for the drop.
 */
static enum pv_verdict verdict_at(unsigned int judge, unsigned int from)
{
	const unsigned int to = DST - from, next = from == SRC ? judge + 1 : judge - 1;

	memset(data_to, 0, sizeof(data_to));
	sim.at[to].delivered = 0;
	sim.at[judge].data_drop = PV_FORWARD;
	sim_send(&sim, from, 1);
	sim_run(&sim, 2 * SIM_TICK_NS);
	assert_int_equal(data_to[judge], 1);
	assert_int_equal(judge == to ? sim.at[to].delivered : data_to[next],
			 sim.at[judge].data_drop == PV_FORWARD);
	return sim.at[judge].data_drop;
}

/* Returns the same, while @judge alone knows that @stolen is revoked. */
static enum pv_verdict verdict_alone(unsigned int judge, unsigned int stolen, unsigned int from)
{
	const bool held = sim_sessions(&sim, judge) != 0;
	enum pv_verdict verdict;

	mark(stolen, true);
	sim_reload(&sim, judge);
	assert_int_equal(sim_sessions(&sim, judge), 0);
	verdict = verdict_at(judge, from);
	mark(stolen, false);
	sim_reload(&sim, judge);
	assert_int_equal(sim_sessions(&sim, judge), held);
	return verdict;
}

/* Returns whether the threat model says that @protocol drops packets, in @column of its table. */
static bool manual_says_drops(const char *protocol, unsigned int column)
{
	char name[PV_NAME_SIZE], *page;
	const char *cell;
	size_t len;
	bool drops;

	assert_int_equal(pv_file_read(THREAT_MODEL_PAGE, 0, &page, &len, &error), 0);
	snprintf(name, sizeof(name), "`%s`", protocol);
	cell = strstr(strstr(strstr(page, "## A stolen node"), "\n|---"), name);
	assert_non_null(cell);
	while (column-- > 0)
		cell = strstr(cell, "| ") + 2;
	drops = strncmp(cell, "drops", strlen("drops")) == 0;
	assert_true(drops || strncmp(cell, "forwards", strlen("forwards")) == 0);
	pv_secret_free(page);
	return drops;
}

static void each_node_stops_what_the_threat_model_says(void **state)
{
	static const struct {
		unsigned int column, judge, stolen, from;
	} cases[] = {
		{ 1, R1, SRC, SRC },  { 1, R3, DST, DST },  { 1, R2, R1, SRC },
		{ 1, R1, R2, SRC },   { 2, R2, SRC, SRC },  { 2, R2, DST, DST },
		{ 2, R2, DST, SRC },  { 3, R3, R1, SRC },   { 3, R1, R3, SRC },
		{ 4, DST, SRC, SRC }, { 4, SRC, DST, DST }, { 4, DST, R1, SRC },
	};
	const struct pv_protocol *protocol;

	(void)state;
	FOR_EACH_PROTOCOL(protocol) {
		const bool epic = strncmp(protocol->name, "epic", strlen("epic")) == 0;

		start(protocol->name, true);
		for (size_t i = 0; i < PV_COUNT(cases); i++) {
			const bool end = cases[i].stolen == SRC || cases[i].stolen == DST;
			/* A router that holds sessions finds the egress link in the session. */
			const bool on_link =
				cases[i].column == 1 &&
				(cases[i].stolen != R2 || !protocol->routers_hold_sessions);
			const bool named = on_link || protocol->has_tags || (epic && end);
			const enum pv_verdict drop =
				named ? PV_DROP_REVOKED : PV_DROP_UNKNOWN_SESSION;
			const enum pv_verdict verdict =
				verdict_alone(cases[i].judge, cases[i].stolen, cases[i].from);

			if (verdict != (manual_says_drops(protocol->name, cases[i].column)
						? drop
						: PV_FORWARD))
				fail_msg("%s, case %zu: %s", protocol->name, i,
					 pv_verdict_name(verdict));
			assert_true(sim_carries(&sim));
		}

		/* The session files still have the path, and a fresh start skips it too. */
		mark(R2, true);
		for (unsigned int hop = SRC; hop <= DST; hop += hop == R1 ? 2 : 1) {
			sim_restart(&sim, hop);
			assert_int_equal(sim_sessions(&sim, hop), 0);
		}
		assert_contains(sim_report(&sim, 0).trouble, "r2 is revoked");
		sim_down(&sim);
	}
}

static void a_stolen_source_gets_no_session_in_band(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	FOR_EACH_PROTOCOL(protocol) {
		/* The routers of a retroactive protocol take no part in set-up. */
		const unsigned int judge = protocol->retroactive ? DST : R2;

		start(protocol->name, false);
		mark(SRC, true);
		sim_reload(&sim, judge);
		assert_int_equal(sim_sessions(&sim, judge), 0);
		mark(SRC, false);
		sim_restart(&sim, SRC);
		sim_run(&sim, SECONDS(2));
		assert_null(sim_report(&sim, 0).session);
		assert_int_equal(sim_sessions(&sim, judge), 0);
		assert_contains(sim_report(&sim, 0).trouble, "includes src, which is revoked");
		sim_reload(&sim, judge);
		recover();
		sim_down(&sim);
	}
}

static void a_revoked_router_hears_nothing_until_that_is_undone(void **state)
{
	uint64_t requests;

	(void)state;
	start("icing", false);
	mark(R2, true);
	sim_reload(&sim, R1);
	sim_reload(&sim, R3);
	memset(frames_to, 0, sizeof(frames_to));
	assert_false(sim_carries(&sim));
	sim_run(&sim, SECONDS(3));
	assert_contains(sim_report(&sim, 0).trouble,
			"r1 refuses: network: the path 'main' of src includes r2");

	/* Once the source knows, it stops asking. */
	sim_reload(&sim, SRC);
	sim_reload(&sim, DST);
	requests = sim_counters(&sim, SRC)->requests;
	sim_run(&sim, SECONDS(3));
	assert_int_equal(sim_counters(&sim, SRC)->requests, requests);
	assert_int_equal(sim_report(&sim, 0).health, PV_HEALTH_DOWN);
	assert_string_equal(sim_report(&sim, 0).trouble, "r2 is revoked in the network file");
	assert_int_equal(frames_to[R2], 0);

	/* The node that reads of its own revocation closes its links. */
	sim_reload(&sim, R2);
	assert_null(pv_snapshot_link(&sim.at[R2].live.node->state, PV_LAB_WEST));
	mark(R2, false);
	for (unsigned int hop = SRC; hop <= DST; hop++)
		sim_reload(&sim, hop);
	sim_await(&sim, SECONDS(1));
	assert_true(sim_carries(&sim));
	assert_null(sim_report(&sim, 0).trouble);
	sim_down(&sim);
}

/* Makes the packets that come to r2 claim to be from r1. */
static bool change_source(struct sim *tapped, const struct sim_frame *frame)
{
	uint8_t *bytes = (uint8_t *)frame->bytes;

	if (frame->to == R2 && ((const struct pv_header *)bytes)->kind == PV_KIND_DATA)
		pv_put32(&epic_path_of(bytes, tapped->lab.protocol->variant)->src.node,
			 tapped->at[R1].live.config->self->id);
	return count_frames(tapped, frame);
}

static void from_level_2_an_epic_source_cannot_take_another_id(void **state)
{
	(void)state;
	for (unsigned int level = 0; level <= 2; level += 2) {
		start(level == 0 ? "epic-l0" : "epic-l2", true);
		sim.tap = change_source;
		assert_int_equal(verdict_alone(R2, SRC, SRC),
				 level == 0 ? PV_FORWARD : PV_DROP_BAD_PROOF);
		sim_down(&sim);
	}
}

static void the_search_finds_just_the_revoked_ids(void **state)
{
	static uint32_t ids[] = { 2, 4, 6, 8, 10, 12, 14 };
	static struct pv_snapshot snapshot = { .revoked_ids = ids };

	(void)state;
	while (snapshot.n_revoked_ids++ < PV_COUNT(ids))
		for (uint32_t id = 0; id < 17; id++)
			assert_int_equal(pv_snapshot_id_is_revoked(&snapshot, id),
					 id != 0 && id % 2 == 0 &&
						 id / 2 <= snapshot.n_revoked_ids);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_node_stops_what_the_threat_model_says),
		cmocka_unit_test(a_stolen_source_gets_no_session_in_band),
		cmocka_unit_test(a_revoked_router_hears_nothing_until_that_is_undone),
		cmocka_unit_test(from_level_2_an_epic_source_cannot_take_another_id),
		cmocka_unit_test(the_search_finds_just_the_revoked_ids),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
