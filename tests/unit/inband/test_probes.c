/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What someone on a link can do with the probes of a protocol that does not protect its payloads.
 *
 *   src ===== r1 ==x== dst     'main' in opt, and 'weak' in epic-l0 or epic-l1
 */
#include "inband/probe.h"
#include "tests/unit/support/sim.h"

#define HOPS 2

/* What the ends know of each other's release. */
enum setting {
	IN_BAND,      /* the path has version 2 of set-up, under a network file of release 0.1 */
	PROVISIONED,  /* with min_setup_version */
	LEARNED,      /* provisioned without it, and a tag has come before */
	WITHOUT_TAGS, /* the same, but no tag ever comes, as from release 0.1 */
	SETTINGS,
};

static const char *const weak_protocols[] = { "epic-l0", "epic-l1" };

static struct sim sim;

static struct {
	bool spoil_tags;
	uint32_t claim; /* to write into the weak path's questions, or 0 */
	bool cut_main;
	bool cut_weak;	    /* its questions and its data do not arrive */
	struct wire answer; /* the last on the weak path, which is repeated while that is cut */
} attack;

static struct pv_tagged_probe *probe_in(const uint8_t *bytes, size_t len)
{
	const struct pv_packet packet = { .data = (uint8_t *)bytes, .len = (uint32_t)len };

	return (struct pv_tagged_probe *)pv_packet_probe(&packet);
}

static bool meddle(struct sim *in, const struct sim_frame *frame)
{
	struct pv_tagged_probe *probe = probe_in(frame->bytes, frame->len);

	if (frame->bytes[1] == in->lab.protocol->id)
		return !attack.cut_main;
	if (frame->bytes[2] == PV_KIND_DATA)
		return !attack.cut_weak;
	if (probe == NULL || frame->posted || frame->to == 1)
		return true;
	if (frame->to == 0) {
		memcpy(attack.answer.bytes, frame->bytes, attack.answer.len = frame->len);
		return true;
	}
	if (attack.spoil_tags)
		memset(probe->tag, 0, sizeof(probe->tag));
	if (attack.claim != 0)
		pv_put64(&probe->head.value, attack.claim);
	if (attack.cut_weak)
		sim_post(in, 0, PV_LAB_EAST, attack.answer.bytes, attack.answer.len);
	return !attack.cut_weak;
}

static void start(const char *weak, enum setting setting, bool backup, bool return_path)
{
	char text[200];

	assert_true(sim_plan(&sim, "opt", HOPS, 1500, "replay=off"));
	snprintf(
		text, sizeof(text),
		backup ? "::/0\"]\n    backups: [{name: weak, via: r1, protocol: %s}]"
		       : "::/0\"]\n  - {name: weak, via: r1, to: dst, protocol: %s, prefixes: 10.0.0.0/8}",
		weak);
	sim_edit(&sim, 0, "::/0\"]", text);
	for (unsigned int hop = 1; hop <= HOPS; hop++)
		sim_edit(&sim, hop, "[opt]", "[opt, epic-l0, epic-l1]");
	if (return_path)
		sim_edit(&sim, HOPS, "    prefixes", "    return_path: main\n    prefixes");
	if (setting != PROVISIONED)
		sim_allow_fallback(&sim);
	if (setting != IN_BAND)
		sim_provision(&sim);
	memset(&attack, 0, sizeof(attack));
	attack.spoil_tags = setting == WITHOUT_TAGS;
	sim.tap = meddle;
	sim_start(&sim);
	sim_run(&sim, SECONDS(2));
	assert_int_equal(sim_report(&sim, 1).health, PV_HEALTH_UP);
}

static const char *replies_take(void)
{
	return sim.at[HOPS].live.workers->routes[0].session->name;
}

static void assert_replies_stay_on_main(uint32_t claim)
{
	attack.claim = claim;
	for (int tick = 0; tick < 300; tick++) {
		sim_run(&sim, SIM_TICK_NS);
		assert_string_equal(replies_take(), "main");
	}
}

static void rewritten_probes_move_no_replies(void **state)
{
	(void)state;
	for (unsigned int i = 0; i < 8 * SETTINGS; i++) {
		const bool backup = i & 2, return_path = i & 4;

		/* A destination takes two provisioned paths only if it knows which to reply on. */
		if (!backup && !return_path)
			continue;
		start(weak_protocols[i & 1], i / 8, backup, return_path);
		assert_replies_stay_on_main(
			pv_path_number(&sim.at[0].live.config->remotes[0].path));
		assert_replies_stay_on_main(UINT32_MAX);
		assert_int_equal(sim_counters(&sim, HOPS)->invalid != 0, i / 8 != WITHOUT_TAGS);
		sim_down(&sim);
	}
}

static void replies_follow_a_real_failover_to_the_weak_path(void **state)
{
	(void)state;
	for (enum setting setting = 0; setting < SETTINGS; setting++) {
		start("epic-l1", setting, true, true);
		attack.cut_main = true;
		sim_run(&sim, SECONDS(2));
		assert_string_equal(replies_take(), "weak");
		assert_true(sim_carries(&sim));
		sim_down(&sim);
	}
}

static void old_answers_keep_no_cut_path_up(void **state)
{
	(void)state;
	for (unsigned int i = 0; i < 2 * WITHOUT_TAGS; i++) {
		start(weak_protocols[i % 2], i / 2, true, true);
		attack.cut_weak = true;
		sim_run(&sim, 1500 * PV_NS_PER_MS);
		assert_int_equal(sim_report(&sim, 1).health, PV_HEALTH_DOWN);
		assert_int_not_equal(sim_counters(&sim, 0)->replayed, 0);

		/* Nor does it help to give them a later time. */
		pv_put64(&probe_in(attack.answer.bytes, attack.answer.len)->time_ns, sim.now_ns);
		sim_run(&sim, 500 * PV_NS_PER_MS);
		assert_int_equal(sim_report(&sim, 1).health, PV_HEALTH_DOWN);
		assert_contains(sim.at[0].log, "has no valid tag");
		sim_down(&sim);
	}
}

static void a_probe_that_was_held_back_does_not_undo_a_later_one(void **state)
{
	struct pv_tagged_probe late = { .head.type = PV_PROBE_QUESTION };
	const struct pv_session *weak;

	(void)state;
	start("epic-l0", IN_BAND, true, true);
	attack.cut_weak = true;
	sim_run(&sim, 600 * PV_NS_PER_MS);
	weak = sim.at[HOPS]
		       .live.node->state
		       .sessions[sim.at[HOPS].live.workers->routes[0].session->index == 0];
	pv_put16(&late.len, sizeof(late));
	pv_put16(&late.mtu, weak->mtu);
	pv_put64(&late.head.value, sim.at[HOPS].live.workers->routes[0].session->number);
	for (int later = 0; later < 2; later++) {
		pv_put64(&late.time_ns, sim.now_ns - (later ? 0 : 500 * PV_NS_PER_MS) + 1000);
		pv_probe_add_tag(&late, weak, sim.at[HOPS].live.node->aes);
		sim_punt_probe(&sim, HOPS, weak->index,
			       (struct pv_span){ (const uint8_t *)&late, sizeof(late) });
		attack.cut_main = true;
		sim_run(&sim, SIM_TICK_NS);
		assert_string_equal(replies_take(), later ? "weak" : "main");
	}
	sim_down(&sim);
}

static void the_tag_is_as_the_manual_says(void **state)
{
	const struct pv_tagged_probe *probe;
	struct pv_block key, input[4] = { { { 0x03 } } };
	struct rig rig = { .now_ns = 0 };

	(void)state;
	start("epic-l0", IN_BAND, true, true);
	probe = probe_in(attack.answer.bytes, attack.answer.len);
	rig.nodes.node[0] = sim.at[0].live.node;
	rig.nodes.node[1] = sim.at[HOPS].live.node;
	memcpy(&input[1], &sim_report(&sim, 1).session->digest, sizeof(input[1]));
	key = reference_blocks(reference_agreed(&rig, 0, 1, "pathval 2 probe"), input, 2);
	memset(input, 0, sizeof(input));
	memcpy(mempcpy(input, "\x04", 1), probe, 50);
	key = reference_blocks(key, input, 4);
	assert_int_equal(probe->head.type, PV_PROBE_ANSWER);
	assert_memory_equal(probe->tag, &key, sizeof(key));
	sim_down(&sim);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rewritten_probes_move_no_replies),
		cmocka_unit_test(replies_follow_a_real_failover_to_the_weak_path),
		cmocka_unit_test(old_answers_keep_no_cut_path_up),
		cmocka_unit_test(a_probe_that_was_held_back_does_not_undo_a_later_one),
		cmocka_unit_test(the_tag_is_as_the_manual_says),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
