/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests ICING's error packets: their causes, their path back to the source, and their rate limit.
 */
#include "protocols/icing/wire.h"
#include "tests/unit/support/rig.h"

/* Takes a new packet to node @hop, and has it fail there. */
static struct wire fail_at(struct rig *rig, unsigned int hop)
{
	struct wire wire = rig_send(rig);

	rig_advance(rig, &wire, 1, hop);
	icing_verifier_of(wire.bytes, hop)->proofs[0] ^= 1;
	assert_verdict(rig_at(rig, hop, &wire), PV_DROP_BAD_PROOF);
	return wire;
}

static struct wire error_of(struct rig *rig, unsigned int hop)
{
	struct wire error;

	assert_int_equal(rig_poll(rig, hop, false, &error, 1), 1);
	return error;
}

static void an_error_from_any_hop_reaches_the_source(void **state)
{
	struct rig rig;

	(void)state;
	rig_up(&rig, "icing", PV_MAX_HOPS);
	for (unsigned int hop = 1; hop <= PV_MAX_HOPS; hop++) {
		struct wire error;

		fail_at(&rig, hop);
		error = error_of(&rig, hop);
		assert_verdict(rig_travel_back(&rig, &error, hop - 1).verdict, PV_CONSUMED);
		assert_int_equal(rig_counters(&rig)->errors, hop);
		assert_int_equal(rig_counters(&rig)->by_hop[hop - 1], 1);
	}
	rig_down(&rig);
}

static void each_cause_is_reported(void **state)
{
	static const enum pv_verdict causes[] = { PV_DROP_HOP_EXPIRED, PV_DROP_UNKNOWN_LINK,
						  PV_DROP_TOO_BIG, PV_DROP_UNKNOWN_SESSION };

	(void)state;
	for (size_t i = 0; i < PV_COUNT(causes); i++) {
		struct wire wire;
		struct fate fate;
		struct rig rig;

		rig_nodes(&rig, "icing", 3);
		if (causes[i] == PV_DROP_HOP_EXPIRED)
			rig.nodes.grantors[2].until_ns = rig.now_ns;
		rig_connect(&rig);
		wire = rig_send(&rig);
		if (causes[i] == PV_DROP_UNKNOWN_LINK || causes[i] == PV_DROP_TOO_BIG)
			rig.nodes.node[2]->state.links[PV_LAB_EAST].mtu =
				causes[i] == PV_DROP_TOO_BIG ? (unsigned int)wire.len - 1 : 0;
		if (causes[i] == PV_DROP_UNKNOWN_SESSION)
			pv_session_table_clear(&rig.nodes.node[3]->state.inbound);
		fate = rig_travel(&rig, &wire, 1);
		assert_verdict(fate.verdict, causes[i]);
		wire = error_of(&rig, fate.hop);
		assert_verdict(rig_travel_back(&rig, &wire, fate.hop - 1).verdict, PV_CONSUMED);
		assert_verdict(rig_counters(&rig)->last_error, causes[i]);
		rig_down(&rig);
	}
}

static void a_node_carries_no_error_for_a_packet_that_it_never_forwarded(void **state)
{
	struct wire wire;
	struct fate fate;
	struct rig rig;

	(void)state;
	rig_up(&rig, "icing", 4);
	wire = rig_send(&rig);
	rig_advance(&rig, &wire, 1, 2);
	header_of(&wire)->hop = 3;
	assert_verdict(rig_at(&rig, 3, &wire), PV_DROP_BAD_PROOF);
	wire = error_of(&rig, 3);
	fate = rig_travel_back(&rig, &wire, 2);
	assert_int_equal(fate.hop, 2);
	assert_verdict(fate.verdict, PV_DROP_BAD_PROOF);
	/* An error never causes another error. */
	assert_int_equal(rig_poll(&rig, 2, true, NULL, 0), 0);
	rig_down(&rig);
}

static void an_error_cannot_skip_a_node_or_come_twice(void **state)
{
	struct wire failed, error, copy;
	struct rig rig;

	(void)state;
	rig_up(&rig, "icing", 3);
	failed = fail_at(&rig, 3);
	copy = error = error_of(&rig, 3);
	header_of(&copy)->hop = 1;
	assert_verdict(rig_travel_back(&rig, &copy, 1).verdict, PV_DROP_BAD_PROOF);
	copy = error;
	header_of(&copy)->hop = 0;
	assert_verdict(rig_travel_back(&rig, &copy, 0).verdict, PV_DROP_BAD_PROOF);
	assert_verdict(rig_travel_back(&rig, &error, 2).verdict, PV_CONSUMED);

	/* A second error about the same packet is a replay. */
	icing_verifier_of(failed.bytes, 3)->proofs[1] ^= 1;
	assert_verdict(rig_at(&rig, 3, &failed), PV_DROP_BAD_PROOF);
	error = error_of(&rig, 3);
	assert_verdict(rig_travel_back(&rig, &error, 2).verdict, PV_DROP_REPLAYED);
	rig_down(&rig);
}

/* Another stamp would give each copy another place in the replay filter. */
static void an_error_has_the_stamp_of_its_original(void **state)
{
	struct wire error;
	struct rig rig;

	(void)state;
	rig_up(&rig, "icing", 2);
	fail_at(&rig, 2);
	error = error_of(&rig, 2);
	error.bytes[12] ^= 0x20;
	/* It fails before the PoPs, which the node that made the error could renew. */
	assert_verdict(rig_travel_back(&rig, &error, 1).verdict, PV_DROP_BAD_HARDENER);
	rig_down(&rig);
}

static void no_altered_or_truncated_error_reaches_the_source(void **state)
{
	struct wire whole;
	struct rig rig;

	(void)state;
	rig_up(&rig, "icing", 3, "replay=off");
	fail_at(&rig, 3);
	whole = error_of(&rig, 3);
	for (unsigned int hop = 3; hop-- > 0;) {
		/* The verifiers of the nodes that are behind it no longer matter. */
		const size_t spent_from = 16 + (size_t)18 * hop, spent_to = 16 + 18 * 3;
		enum pv_verdict verdict;

		for (size_t bit = 0; bit < 8 * whole.len; bit++) {
			struct wire wire = whole;

			wire.bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
			if ((bit / 8 < spent_from || bit / 8 >= spent_to) &&
			    rig_travel_back(&rig, &wire, hop).verdict < PV_DROP_FIRST)
				fail_msg("bit %zu changed before hop %u", bit, hop);
			wire = whole;
			wire.len = bit / 8;
			assert_verdict(rig_travel_back(&rig, &wire, hop).verdict,
				       PV_DROP_TRUNCATED);
		}
		rig_burst(&rig, rig_worker(&rig, hop), PV_LAB_EAST, &whole, &verdict, 1);
		assert_verdict(verdict, hop == 0 ? PV_CONSUMED : PV_FORWARD);
	}
	assert_int_equal(rig_counters(&rig)->errors, 1);
	rig_down(&rig);
}

static void a_node_can_decline_to_make_and_carry_errors(void **state)
{
	struct wire error;
	struct rig rig;

	(void)state;
	rig_up(&rig, "icing", 3, "errors=off");
	rig.nodes.node[2]->state.options[rig.lab.protocol->id] = (struct pv_options){ 0 };
	fail_at(&rig, 1);
	assert_int_equal(rig_poll(&rig, 1, true, NULL, 0), 0);
	fail_at(&rig, 2);
	error = error_of(&rig, 2);
	assert_verdict(rig_travel_back(&rig, &error, 1).verdict, PV_DROP_REFUSED);
	rig_down(&rig);
}

static void errors_keep_to_their_rate(void **state)
{
	unsigned int made = 0;
	struct wire error;
	struct rig rig;

	(void)state;
	rig_up(&rig, "icing", 2, "error_rate=50");
	for (int i = 0; i < 2000; i++, rig.now_ns += PV_NS_PER_MS) {
		fail_at(&rig, 1);
		made += rig_poll(&rig, 1, false, &error, 1);
	}
	/* Two seconds' worth, and the tenth of a second that may come at once. */
	assert_in_range(made, 100, 105);
	assert_int_equal(rig_counter(&rig, 1, "errors_suppressed"), 2000 - made);
	rig_down(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_error_from_any_hop_reaches_the_source),
		cmocka_unit_test(each_cause_is_reported),
		cmocka_unit_test(a_node_carries_no_error_for_a_packet_that_it_never_forwarded),
		cmocka_unit_test(an_error_cannot_skip_a_node_or_come_twice),
		cmocka_unit_test(an_error_has_the_stamp_of_its_original),
		cmocka_unit_test(no_altered_or_truncated_error_reaches_the_source),
		cmocka_unit_test(a_node_can_decline_to_make_and_carry_errors),
		cmocka_unit_test(errors_keep_to_their_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
