/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests what is particular to EPIC: path authorization, dishonest nodes, and soft and hard mode. */
#include "protocols/epic/wire.h"
#include "tests/unit/support/rig.h"

static const char *const levels[] = { "epic-l0", "epic-l1", "epic-l2", "epic-l3", "epic-l4" };

#define FOR_EACH_LEVEL(level) for (unsigned int(level) = 0; (level) < PV_COUNT(levels); (level)++)

static struct epic_hop *hop_of(struct wire *wire, unsigned int level, size_t i)
{
	return epic_hop_of(epic_path_of(wire->bytes, level), level, i);
}

/*
 * One source is granted two paths that leave r2 by different links. It joins r1's hop field from
 * the first to the rest of the second.
 */
static void a_spliced_path_is_refused(void **state)
{
	(void)state;
	FOR_EACH_LEVEL(level) {
		struct wire a, b, spliced;
		struct rig rig;

		rig_up(&rig, levels[level], 3);
		rig.nodes.params.number = 2;
		rig.nodes.params.hop[2].egress = 3;
		rig_connect(&rig);
		a = rig_send(&rig);
		assert_verdict(rig_send_on(&rig, rig_worker(&rig, 0), 1, RIG_PAYLOAD_LEN, &b),
			       PV_FORWARD);

		spliced = b;
		memcpy(hop_of(&spliced, level, 1), hop_of(&a, level, 1), epic_hop_len(level));
		/* One time in 65536 the segment identifiers collide, and r1's σ with them. */
		if (memcmp(hop_of(&a, level, 2)->tags, hop_of(&b, level, 2)->tags,
			   EPIC_SEGMENT_LEN) != 0)
			assert_verdict(rig_at(&rig, 1, &spliced), PV_DROP_BAD_PATH);
		assert_verdict(rig_at(&rig, 1, &a), PV_FORWARD);
		assert_verdict(rig_at(&rig, 1, &b), PV_FORWARD);
		rig_down(&rig);
	}
}

static void the_wrong_ingress_link_is_refused(void **state)
{
	(void)state;
	FOR_EACH_LEVEL(level) {
		struct wire wire;
		struct rig rig;

		rig_up(&rig, levels[level], 2);
		wire = rig_send(&rig);
		for (unsigned int hop = 1; hop <= 2; hop++) {
			struct wire copy = wire;
			enum pv_verdict verdict;

			rig_burst(&rig, rig_worker(&rig, hop), 3, &copy, &verdict, 1);
			assert_verdict(verdict, PV_DROP_WRONG_INGRESS);
			/* Writing the real link into the hop field does not help. */
			pv_put16(&hop_of(&copy, level, hop)->info.ingress, 3);
			rig_burst(&rig, rig_worker(&rig, hop), 3, &copy, &verdict, 1);
			assert_true(verdict == PV_DROP_BAD_PATH || verdict == PV_DROP_BAD_PROOF);
			assert_verdict(rig_at(&rig, hop, &wire),
				       hop == 1 ? PV_FORWARD : PV_DELIVER);
		}
		rig_down(&rig);
	}
}

static void an_expired_hop_is_refused(void **state)
{
	const uint64_t until_ns = RIG_START_NS + 60 * PV_NS_PER_S;

	(void)state;
	FOR_EACH_LEVEL(level) {
		struct wire wire;
		struct fate fate;
		struct rig rig;

		rig_nodes(&rig, levels[level], 3);
		rig.nodes.grantors[2].until_ns = until_ns;
		rig_connect(&rig);
		rig.now_ns = until_ns - 1;
		wire = rig_send(&rig);
		assert_delivered(rig_travel(&rig, &wire, 1), &wire, RIG_PAYLOAD_LEN);

		rig.now_ns = until_ns;
		wire = rig_send(&rig);
		fate = rig_travel(&rig, &wire, 1);
		assert_int_equal(fate.hop, 2);
		assert_verdict(fate.verdict, PV_DROP_HOP_EXPIRED);

		/* Nobody can postpone the expiry either. */
		pv_put16(&hop_of(&wire, level, 2)->info.expiry, UINT16_MAX);
		fate.verdict = rig_at(&rig, 2, &wire);
		assert_true(fate.verdict == PV_DROP_BAD_PATH || fate.verdict == PV_DROP_BAD_PROOF);
		rig_down(&rig);
	}
}

/* Gives a rig's source a session in the name of node @poser, from the grants of node @holder. */
static void pose(struct rig *rig, uint32_t holder, uint32_t poser)
{
	struct pv_session *session;
	struct pv_params params = rig->nodes.params;
	struct pv_node *source = rig->nodes.node[0];
	struct pv_grants grants;
	struct pv_error error;
	struct pv_leg leg;

	params.hop[0].node = holder;
	pv_leg_init(&leg, &params, false, rig->nodes.epochs.first);
	rig_grants(rig, &leg, &grants);
	leg.hop[0].node = poser;
	session = pv_session_new(&source->state.settings, &params, 0, rig->nodes.epochs, &error);
	assert_int_equal(pv_session_open_leg(source, session, &leg, grants.hop, &error), 0);
	assert_int_equal(pv_node_add_session(source, session, &error), 0);
}

static void whoever_has_the_same_hops_forges_the_source_up_to_l1(void **state)
{
	(void)state;
	FOR_EACH_LEVEL(level) {
		struct wire wire;
		struct fate fate;
		struct rig rig;

		rig_up(&rig, levels[level], 3);
		pose(&rig, 77, rig.nodes.params.hop[0].node);
		assert_verdict(rig_send_on(&rig, rig_worker(&rig, 0), 1, RIG_PAYLOAD_LEN, &wire),
			       PV_FORWARD);
		fate = rig_travel(&rig, &wire, 1);
		assert_int_equal(fate.hop, level <= 1 ? 3 : 1);
		assert_verdict(fate.verdict, level <= 1 ? PV_DELIVER : PV_DROP_BAD_PROOF);
		rig_down(&rig);
	}
}

static void the_destination_takes_only_sessions_that_it_granted(void **state)
{
	(void)state;
	FOR_EACH_LEVEL(level) {
		struct wire wire;
		struct fate fate;
		struct rig rig;

		rig_up(&rig, levels[level], 3);
		pose(&rig, 77, 77);
		rig_send_on(&rig, rig_worker(&rig, 0), 1, RIG_PAYLOAD_LEN, &wire);
		fate = rig_travel(&rig, &wire, 1);
		assert_int_equal(fate.hop, 3);
		assert_verdict(fate.verdict, PV_DROP_UNKNOWN_SESSION);
		rig_down(&rig);
	}
}

/* The routers have authorized another route to the same last link, but not for this session. */
static void the_destination_takes_only_the_path_that_it_granted(void **state)
{
	(void)state;
	FOR_EACH_LEVEL(level) {
		struct wire wire;
		struct fate fate;
		struct rig rig;

		rig_up(&rig, levels[level], 3);
		rig.nodes.params.hop[1].egress = 3;
		pose(&rig, 1, 1);
		rig_send_on(&rig, rig_worker(&rig, 0), 1, RIG_PAYLOAD_LEN, &wire);
		fate = rig_travel(&rig, &wire, 1);
		assert_int_equal(fate.hop, 3);
		assert_verdict(fate.verdict, PV_DROP_BAD_PATH);
		rig_down(&rig);
	}
}

static struct fate skip_second_router(struct rig *rig)
{
	struct wire wire = rig_send(rig);

	rig_advance(rig, &wire, 1, 2);
	header_of(&wire)->hop = 3;
	return rig_travel(rig, &wire, 3);
}

static void in_soft_mode_the_source_learns_which_hop_is_missing(void **state)
{
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l3", 5);
	assert_verdict(skip_second_router(&rig).verdict, PV_DROP_BAD_END_PROOF);
	assert_int_equal(rig_confirm(&rig), 1);
	assert_int_equal(rig_counters(&rig)->confirmed, 0);
	assert_int_equal(rig_counters(&rig)->mismatched, 1);
	for (size_t hop = 1; hop <= 5; hop++)
		assert_int_equal(rig_counters(&rig)->by_hop[hop - 1], hop == 2);
	rig_down(&rig);
}

/* Spoiling a mark takes no key, so a count by hop is no evidence against that hop. */
static void a_later_router_can_frame_an_honest_one(void **state)
{
	(void)state;
	for (unsigned int level = 3; level <= 4; level++) {
		struct wire wire;
		struct rig rig;

		rig_up(&rig, levels[level], 5);
		wire = rig_send(&rig);
		rig_advance(&rig, &wire, 1, 5);
		epic_proof_xor(hop_of(&wire, level, 2), 1);
		assert_verdict(rig_at(&rig, 5, &wire), PV_DROP_BAD_END_PROOF);
		assert_int_equal(rig_confirm(&rig), 1);
		for (size_t hop = 1; hop <= 5; hop++)
			assert_int_equal(rig_counters(&rig)->by_hop[hop - 1], hop == 2);
		rig_down(&rig);
	}
}

static void in_soft_mode_an_altered_payload_is_reported_but_blames_no_hop(void **state)
{
	struct wire wire;
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l3", 2);
	wire = rig_send(&rig);
	wire.bytes[wire.len - 1] ^= 1;
	assert_verdict(rig_travel(&rig, &wire, 1).verdict, PV_DROP_BAD_END_PROOF);
	assert_int_equal(rig_confirm(&rig), 1);
	assert_int_equal(rig_counters(&rig)->mismatched, 1);
	assert_int_equal(rig_counters(&rig)->by_hop[0] + rig_counters(&rig)->by_hop[1], 0);
	rig_down(&rig);
}

static void in_hard_mode_the_source_sees_only_a_timeout(void **state)
{
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l3", 5, "mode=hard");
	assert_verdict(skip_second_router(&rig).verdict, PV_DROP_BAD_END_PROOF);
	assert_int_equal(rig_confirm(&rig), 0);
	rig.now_ns += 5 * PV_NS_PER_S;
	assert_int_equal(rig_poll(&rig, 0, false, NULL, 0), 0);
	assert_int_equal(rig_counters(&rig)->mismatched, 0);
	assert_int_equal(rig_counters(&rig)->timed_out, 1);
	rig_down(&rig);
}

static void an_altered_copy_does_not_shut_out_the_original(void **state)
{
	struct wire wire, copy;
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l2", 1);
	copy = wire = rig_send(&rig);
	copy.bytes[copy.len - 1] ^= 1;
	assert_verdict(rig_at(&rig, 1, &copy), PV_DROP_BAD_END_PROOF);
	assert_delivered(rig_travel(&rig, &wire, 1), &wire, RIG_PAYLOAD_LEN);
	rig_down(&rig);
}

/*
 * r2 is skipped, and r3 is dishonest. r3 knows what its own proof should be, so the difference is
 * r2's mask, which it takes off the later proofs. It cannot make r2's own final proof.
 */
static void a_dishonest_router_hides_a_skip_from_routers_but_not_from_the_end(void **state)
{
	struct wire wire, honest;
	struct fate fate;
	struct rig rig;
	uint32_t mask;

	(void)state;
	rig_up(&rig, "epic-l4", 7, "replay=off");
	wire = rig_send(&rig);
	rig_advance(&rig, &wire, 1, 2);
	honest = wire;
	rig_advance(&rig, &honest, 2, 3); /* only to learn C_3^[1], which r3's own keys give it */
	mask = epic_proof(hop_of(&wire, 4, 3)) ^ epic_proof(hop_of(&honest, 4, 3));
	for (size_t distance = 1; 2 + distance <= 7; distance *= 2)
		epic_proof_xor(hop_of(&wire, 4, 2 + distance), mask);
	header_of(&wire)->hop = 3;

	fate = rig_travel(&rig, &wire, 3);
	assert_int_equal(fate.hop, 7);
	assert_verdict(fate.verdict, PV_DROP_BAD_END_PROOF);
	assert_int_equal(rig_confirm(&rig), 1);
	assert_int_equal(rig_counters(&rig)->by_hop[1], 1);
	rig_down(&rig);
}

/* r2 is dishonest. It learns r1's mask as above, and has r3 see the packet before r1 does. */
static void a_dishonest_router_can_swap_two_honest_ones_in_l4(void **state)
{
	struct wire wire, first, honest;
	struct rig rig;
	uint32_t mask;

	(void)state;
	rig_up(&rig, "epic-l4", 4, "replay=off");
	honest = first = wire = rig_send(&rig);
	rig_advance(&rig, &honest, 1, 2); /* only to learn C_2^[1], which r2's own keys give it */
	mask = epic_proof(hop_of(&wire, 4, 2)) ^ epic_proof(hop_of(&honest, 4, 2));
	epic_proof_xor(hop_of(&wire, 4, 2), mask);
	epic_proof_xor(hop_of(&wire, 4, 3), mask);
	header_of(&wire)->hop = 2;
	rig_advance(&rig, &wire, 2, 4);

	rig_advance(&rig, &first, 1, 2);
	epic_proof_set(hop_of(&wire, 4, 1), epic_proof(hop_of(&first, 4, 1)));
	assert_delivered(rig_travel(&rig, &wire, 4), &wire, RIG_PAYLOAD_LEN);
	assert_int_equal(rig_confirm(&rig), 1);
	assert_int_equal(rig_counters(&rig)->confirmed, 1);
	rig_down(&rig);
}

/* The source knows every C_i, so it can write what a skipped router would have. */
static void a_source_can_help_to_skip_a_router(void **state)
{
	(void)state;
	for (unsigned int level = 3; level <= 4; level++) {
		struct wire wire;
		struct pv_grants grants;
		struct pv_block input[3], c, *secrets;
		struct pv_leg leg;
		struct rig rig;

		rig_up(&rig, levels[level], 2);
		pv_leg_init(&leg, &rig.nodes.params, false, rig.nodes.epochs.first);
		rig_grants(&rig, &leg, &grants);
		secrets = memcpy(input, grants.hop[1].part[PV_FOR_SENDER].bytes, 2 * sizeof(c));
		c = secrets[1]; /* K_1^S, after σ_1 */
		input[1] = secrets[0];

		wire = rig_send(&rig);
		epic_source_block(&input[0], level, &epic_path_of(wire.bytes, level)->src);
		pv_block_set(&input[2], pv_stamped_block(wire.bytes));
		c = reference_mac(&c, input, sizeof(input));
		epic_proof_set(hop_of(&wire, level, 1), epic_piece(&c, 2));
		if (level == 4)
			epic_proof_xor(hop_of(&wire, level, 2), epic_piece(&c, 3));
		header_of(&wire)->hop = 2;
		assert_delivered(rig_travel(&rig, &wire, 2), &wire, RIG_PAYLOAD_LEN);
		rig_down(&rig);
	}
}

static void from_l2_up_no_bit_can_change_on_any_link(void **state)
{
	(void)state;
	for (unsigned int level = 2; level <= 4; level++) {
		struct wire whole;
		struct rig rig;

		rig_up(&rig, levels[level], 3, "replay=off", level == 2 ? NULL : "mode=hard");
		whole = rig_send(&rig);
		for (unsigned int hop = 1; hop <= 3; hop++) {
			for (size_t bit = 0; bit < 8 * whole.len; bit++) {
				struct wire wire = whole;

				wire.bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
				if (rig_travel(&rig, &wire, hop).verdict < PV_DROP_FIRST)
					fail_msg("L%u: bit %zu changed before hop %u", level, bit,
						 hop);
			}
			assert_true(rig_at(&rig, hop, &whole) < PV_DROP_FIRST);
		}
		rig_down(&rig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_spliced_path_is_refused),
		cmocka_unit_test(the_wrong_ingress_link_is_refused),
		cmocka_unit_test(an_expired_hop_is_refused),
		cmocka_unit_test(whoever_has_the_same_hops_forges_the_source_up_to_l1),
		cmocka_unit_test(the_destination_takes_only_sessions_that_it_granted),
		cmocka_unit_test(the_destination_takes_only_the_path_that_it_granted),
		cmocka_unit_test(in_soft_mode_the_source_learns_which_hop_is_missing),
		cmocka_unit_test(a_later_router_can_frame_an_honest_one),
		cmocka_unit_test(in_soft_mode_an_altered_payload_is_reported_but_blames_no_hop),
		cmocka_unit_test(in_hard_mode_the_source_sees_only_a_timeout),
		cmocka_unit_test(an_altered_copy_does_not_shut_out_the_original),
		cmocka_unit_test(a_dishonest_router_hides_a_skip_from_routers_but_not_from_the_end),
		cmocka_unit_test(a_dishonest_router_can_swap_two_honest_ones_in_l4),
		cmocka_unit_test(a_source_can_help_to_skip_a_router),
		cmocka_unit_test(from_l2_up_no_bit_can_change_on_any_link),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
