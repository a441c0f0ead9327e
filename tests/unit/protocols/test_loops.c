/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests that no router sends a packet back by the link that it came on, and that longer loops end.
 */
#include "protocols/opt/wire.h"
#include "tests/unit/support/rig.h"

/*
 * The source has valid proofs for a route that turns back at r1. In OPT it can make them with its
 * key, in ICING with a delegation, and in epic-l0 it can guess them. Routers that hold sessions
 * take their links from a path that has no node twice, so they never have such a route.
 */
static void a_route_that_turns_back_is_refused(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	for (unsigned int p = 0; (protocol = pv_protocol_at(p)) != NULL; p++) {
		struct wire wire;
		struct rig rig;

		if (protocol->routers_hold_sessions)
			continue;
		rig_nodes(&rig, protocol->name, 3);
		rig.nodes.params.hop[1].egress = PV_LAB_WEST;
		rig_connect(&rig);
		wire = rig_send(&rig);
		assert_verdict(rig_at(&rig, 1, &wire), PV_DROP_REFUSED);
		assert_int_equal(rig_poll(&rig, 1, true, NULL, 0), 0);
		rig_down(&rig);
	}
}

static void a_packet_that_comes_in_by_its_egress_is_dropped(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	for (unsigned int p = 0; (protocol = pv_protocol_at(p)) != NULL; p++) {
		enum pv_verdict verdict;
		struct wire wire, copy;
		struct rig rig;

		rig_up(&rig, protocol->name, 2);
		copy = wire = rig_send(&rig);
		rig_burst(&rig, rig_worker(&rig, 1), PV_LAB_EAST, &copy, &verdict, 1);
		assert_true(verdict == PV_DROP_REFUSED || verdict == PV_DROP_WRONG_INGRESS);
		rig_advance(&rig, &wire, 1, 2); /* the copy has not shut it out */
		rig_down(&rig);
	}
}

/* The test links r3 back to r1. The packet is made without any key, and has the longest route. */
static void a_cycle_of_three_routers_forwards_a_packet_31_times(void **state)
{
	static const char *const protocols[] = { "opt-trace", "opt-retro" };

	(void)state;
	for (size_t p = 0; p < PV_COUNT(protocols); p++) {
		struct wire wire = { .len = 0 };
		struct opt_front *front = (struct opt_front *)wire.bytes;
		unsigned int forwarded = 0;
		enum pv_verdict verdict;
		struct rig rig;

		rig_up(&rig, protocols[p], 4);
		front->common = (struct pv_header){
			.version = PV_WIRE_VERSION,
			.protocol = rig.lab.protocol->id,
			.flags = rig.nodes.epochs.first & PV_EPOCH_MASK,
			.hop = 1,
			.hops = PV_MAX_HOPS,
		};
		pv_put64(&front->stamp, pv_stamp_at(rig.now_ns));
		wire.len = opt_header_len(rig.lab.protocol->variant, 0, PV_MAX_HOPS);
		for (size_t hop = 1; hop < PV_MAX_HOPS; hop++)
			wire.bytes[opt_entry_offset(OPT_TRACE, 0, hop) + 1] = PV_LAB_EAST;
		while ((verdict = rig_at(&rig, 1 + forwarded % 3, &wire)) == PV_FORWARD)
			forwarded++;
		assert_int_equal(forwarded, 31);
		assert_verdict(verdict, PV_DROP_BAD_HOP);
		rig_down(&rig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_route_that_turns_back_is_refused),
		cmocka_unit_test(a_packet_that_comes_in_by_its_egress_is_dropped),
		cmocka_unit_test(a_cycle_of_three_routers_forwards_a_packet_31_times),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
