/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests stamps, their window, and epochs. */
#include "provision/expiry.h"
#include "tests/unit/support/rig.h"

#define MIDNIGHT_NS (RIG_START_NS + 43200 * PV_NS_PER_S)

static void a_stamp_is_seconds_and_a_binary_fraction(void **state)
{
	(void)state;
	assert_int_equal(pv_stamp_at(7 * PV_NS_PER_S), UINT64_C(0x700000000));
	assert_int_equal(pv_stamp_at(7500 * PV_NS_PER_MS), UINT64_C(0x780000000));
}

static void stamps_are_unique_across_workers_and_backward_steps(void **state)
{
	static const int64_t steps_ns[] = { 0, 0, 1, 20, -500000000, 0, 500000021, 1000 };
	const struct pv_timing timing = { .skew_ns = PV_NS_PER_S };

	(void)state;
	for (uint64_t worker = 0; worker < PV_MAX_WORKERS; worker++) {
		struct pv_stamper stamper = { worker };
		uint64_t now_ns = RIG_START_NS, last = 0;

		for (size_t i = 0; i < PV_COUNT(steps_ns); i++) {
			now_ns += (uint64_t)steps_ns[i];
			pv_stamper_sync(&stamper, &timing, now_ns);
			for (int n = 0; n < 3; n++) {
				uint64_t stamp = pv_stamper_next(&stamper);

				assert_true(stamp > last);
				assert_int_equal(stamp % PV_MAX_WORKERS, worker);
				last = stamp;
			}
		}
		assert_in_range(last, pv_stamp_at(now_ns), pv_stamp_at(now_ns + 100));
	}
}

static void the_window_is_from_minus_skew_to_lifetime_plus_skew(void **state)
{
	static const struct {
		int64_t age_ns;
		enum pv_verdict verdict;
	} cases[] = {
		{ -1000000001, PV_DROP_TOO_NEW },     { -1000000000, PV_FORWARD },
		{ 3000000000, PV_FORWARD },	      { 3000000001, PV_DROP_TOO_OLD },
		{ 999000000000000, PV_DROP_TOO_OLD }, /* the stamp speaks before the epoch does */
	};

	(void)state;
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		struct wire wire;
		struct rig rig;

		rig_up(&rig, "epic-l1", 2);
		wire = rig_send(&rig);
		rig.now_ns += (uint64_t)cases[i].age_ns;
		assert_verdict(rig_at(&rig, 1, &wire), cases[i].verdict);
		rig_down(&rig);
	}
}

static void a_clock_at_zero_is_no_trouble(void **state)
{
	struct wire wire;
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l3", 1);
	wire = rig_send(&rig);
	rig.now_ns = 0;
	assert_verdict(rig_at(&rig, 1, &wire), PV_DROP_TOO_NEW);
	assert_int_equal(rig_poll(&rig, 1, false, NULL, 0), 0);
	rig_down(&rig);
}

static void neighboring_epochs_overlap_exactly_as_far_as_stamps_do(void **state)
{
	static const struct {
		int64_t sent_ns, arrives_ns; /* after midnight */
		enum pv_verdict verdict;
	} cases[] = {
		{ -1, 2999999999, PV_DELIVER },
		{ -1, 3000000000, PV_DROP_BAD_EPOCH },
		{ 0, -1000000000, PV_DELIVER },
		{ 0, -1000000001, PV_DROP_BAD_EPOCH },
		/* The bits on the wire have come round again. */
		{ -1, INT64_C(16) * 86400000000000 - 1, PV_DROP_HOP_EXPIRED },
	};

	(void)state;
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		struct wire wire;
		struct rig rig;

		rig_up(&rig, "epic-l0", 3);
		rig.now_ns = MIDNIGHT_NS + (uint64_t)cases[i].sent_ns;
		wire = rig_send(&rig);
		rig.now_ns = MIDNIGHT_NS + (uint64_t)cases[i].arrives_ns;
		assert_verdict(rig_travel(&rig, &wire, 1).verdict, cases[i].verdict);
		rig_down(&rig);
	}
}

static void forty_changes_of_epoch_lose_nothing(void **state)
{
	struct rig rig;

	(void)state;
	rig_nodes(&rig, "epic-l4", 3);
	rig.nodes.epochs.count = 41;
	rig_connect(&rig);
	for (uint64_t day = 0; day < 40; day++) {
		struct wire wire;

		rig.now_ns = MIDNIGHT_NS + day * 86400 * PV_NS_PER_S - PV_NS_PER_MS;
		wire = rig_send(&rig);
		rig.now_ns += PV_NS_PER_S;
		assert_delivered(rig_travel(&rig, &wire, 1), &wire, RIG_PAYLOAD_LEN);
		assert_int_equal(rig_confirm(&rig), 1);
	}
	assert_int_equal(rig_counters(&rig)->confirmed, 40);
	rig_down(&rig);
}

static void keys_differ_by_protocol_purpose_and_epoch(void **state)
{
	const struct pv_block root = { { 1 } };
	struct pv_block keys[4];
	struct pv_aes *aes;

	(void)state;
	assert_int_equal(pv_aes_new(NULL, &aes), 0);
	for (unsigned int i = 0; i < PV_COUNT(keys); i++) {
		keys[i] = pv_epoch_key(aes, &root, 1 + (i == 1), i == 2, 100 + (i == 3 ? 16 : 0));
		for (unsigned int j = 0; j < i; j++)
			assert_memory_not_equal(&keys[i], &keys[j], sizeof(keys[0]));
	}
	pv_aes_free(aes);
}

static void a_node_warns_in_the_last_quarter_of_its_sessions(void **state)
{
	const uint64_t end_ns = MIDNIGHT_NS + 86400 * PV_NS_PER_S;
	const struct pv_session *session;
	const struct pv_node *node;
	struct pv_error warning;
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l0", 1);
	node = rig.nodes.node[0];
	session = node->state.sessions[0];
	assert_false(pv_session_ends_soon(node, session, end_ns - 43201 * PV_NS_PER_S, &warning));
	assert_true(pv_session_ends_soon(node, session, end_ns - 43200 * PV_NS_PER_S, &warning));
	assert_non_null(strstr(warning.message, "runs out at 2030-03-29T00:00:00Z"));
	assert_true(pv_session_ends_soon(node, session, end_ns, &warning));
	assert_non_null(strstr(warning.message, "ran out"));
	assert_true(pv_session_ends_soon(node, session, 0, &warning));
	assert_non_null(strstr(warning.message, "check the clock"));
	rig_down(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stamp_is_seconds_and_a_binary_fraction),
		cmocka_unit_test(stamps_are_unique_across_workers_and_backward_steps),
		cmocka_unit_test(the_window_is_from_minus_skew_to_lifetime_plus_skew),
		cmocka_unit_test(a_clock_at_zero_is_no_trouble),
		cmocka_unit_test(neighboring_epochs_overlap_exactly_as_far_as_stamps_do),
		cmocka_unit_test(forty_changes_of_epoch_lose_nothing),
		cmocka_unit_test(keys_differ_by_protocol_purpose_and_epoch),
		cmocka_unit_test(a_node_warns_in_the_last_quarter_of_its_sessions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
