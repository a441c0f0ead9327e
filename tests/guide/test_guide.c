/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests hopmac, the example of docs/internals/adding-a-protocol.md, which only its own folder and
 * the list of protocols know of. Also checks that every protocol's table is complete.
 */
#include <stdlib.h>

#include "tests/unit/support/sim.h"

#define HOPS 4
#define TAGS_AT 32
#define TAG_LEN 8

static void check_table(const struct pv_protocol *protocol)
{
	const unsigned int feedback =
		PV_KIND_BIT(PV_KIND_CONFIRMATION) | PV_KIND_BIT(PV_KIND_ERROR);

	/* A look-up finds the first of two that share a name or a number. 0 is for control. */
	assert_ptr_equal(rig_protocol(protocol->name), protocol);
	assert_ptr_equal(pv_protocol_with_id(protocol->id), protocol);
	assert_int_not_equal(protocol->id, 0);
	assert_in_range(protocol->n_options, 0, PV_MAX_OPTIONS);
	assert_in_range(protocol->n_counters, 0, PV_MAX_COUNTERS);
	assert_true(protocol->summary && protocol->format.header_len && protocol->format.dissect);
	assert_true(protocol->setup.grant && protocol->setup.open && protocol->instance.attach &&
		    protocol->instance.detach);
	assert_true(protocol->packet.originate && protocol->packet.validate &&
		    protocol->packet.update);
	assert_true(protocol->kinds & PV_KIND_BIT(PV_KIND_DATA));
	assert_int_equal(protocol->packet.feedback != NULL, (protocol->kinds & feedback) != 0);
	assert_int_equal(protocol->format.receipt_len != NULL,
			 (protocol->kinds & PV_KIND_BIT(PV_KIND_CONFIRMATION)) != 0);
	assert_true(protocol->packet.poll ||
		    !(protocol->instance.max_held || protocol->instance.oldest_held ||
		      protocol->instance.background));
}

static void every_table_is_complete_and_within_the_limits(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	FOR_EACH_PROTOCOL(protocol)
		check_table(protocol);
}

static void one_burst_mixes_the_shortest_path_and_the_longest(void **state)
{
	struct pv_packet packets[4];
	struct pv_lab_nodes whole;
	struct rig rig;

	(void)state;
	rig_up(&rig, "hopmac", PV_MAX_HOPS);
	whole = rig.nodes;
	rig.nodes.params.hops = 1;
	rig.nodes.params.number++;
	rig.nodes.params.hop[1] = whole.params.hop[PV_MAX_HOPS];
	rig.nodes.node[1] = whole.node[PV_MAX_HOPS];
	rig.nodes.grantors[1] = whole.grantors[PV_MAX_HOPS];
	rig_connect(&rig);
	rig.nodes = whole;

	for (size_t i = 0; i < PV_COUNT(packets); i++) {
		const struct pv_session *session = whole.node[0]->state.sessions[i % 2];

		packets[i] = rig_exact_copy(rig_payload(i), i, pv_session_headroom(session), 0);
		packets[i].session = session;
	}
	pv_worker_send(rig_worker(&rig, 0), packets, PV_COUNT(packets), rig.now_ns);
	for (size_t i = 0; i < PV_COUNT(packets); i++) {
		struct wire wire;

		assert_verdict(rig_to_wire(&packets[i], &wire), PV_FORWARD);
		assert_delivered(rig_travel(&rig, &wire, i % 2 ? PV_MAX_HOPS : 1), &wire, i);
	}
	rig_down(&rig);
}

static void a_forged_tag_is_caught_at_its_hop(void **state)
{
	struct rig rig;

	(void)state;
	rig_up(&rig, "hopmac", HOPS);
	for (unsigned int at = 0; at < HOPS * TAG_LEN; at++) {
		struct wire wire = rig_send(&rig);
		struct fate fate;

		wire.bytes[TAGS_AT + at] ^= 1;
		fate = rig_travel(&rig, &wire, 1);
		assert_verdict(fate.verdict, PV_DROP_BAD_PROOF);
		assert_int_equal(fate.hop, 1 + at / TAG_LEN);
	}
	rig_down(&rig);
}

static void no_other_byte_can_change_or_go_missing(void **state)
{
	struct wire sent, wire;
	struct rig rig;

	(void)state;
	rig_up(&rig, "hopmac", HOPS);
	sent = rig_send(&rig);
	for (size_t at = 0; at < sent.len; at++) {
		wire = sent;
		wire.len = at;
		assert_verdict(rig_at(&rig, 1, &wire), PV_DROP_TRUNCATED);
		if (at >= TAGS_AT && at < TAGS_AT + HOPS * TAG_LEN)
			continue;
		wire = sent;
		wire.bytes[at] ^= 1;
		assert_true(rig_at(&rig, 1, &wire) >= PV_DROP_FIRST);
	}
	assert_delivered(rig_travel(&rig, &sent, 1), &sent, RIG_PAYLOAD_LEN);
	rig_down(&rig);
}

static void a_skipped_router_is_missed_by_the_next_node(void **state)
{
	struct rig rig;

	(void)state;
	rig_up(&rig, "hopmac", HOPS);
	for (unsigned int skipped = 1; skipped < HOPS; skipped++) {
		struct wire wire = rig_send(&rig);

		rig_advance(&rig, &wire, 1, skipped);
		assert_verdict(rig_at(&rig, skipped + 1, &wire), PV_DROP_BAD_HOP);
		header_of(&wire)->hop++;
		assert_verdict(rig_at(&rig, skipped + 1, &wire), PV_DROP_BAD_PROOF);
	}
	rig_down(&rig);
}

static void every_node_catches_a_replay(void **state)
{
	struct wire wire;
	struct rig rig;

	(void)state;
	rig_up(&rig, "hopmac", HOPS);
	wire = rig_send(&rig);
	for (unsigned int hop = 1; hop <= HOPS; hop++) {
		struct wire copy = wire;

		assert_verdict(rig_at(&rig, hop, &wire), hop < HOPS ? PV_FORWARD : PV_DELIVER);
		assert_verdict(rig_at(&rig, hop, &copy), PV_DROP_REPLAYED);
	}
	rig_down(&rig);
}

static void it_is_set_up_in_band_probed_and_renewed(void **state)
{
	static struct sim sim;

	(void)state;
	sim_up(&sim, "hopmac", HOPS, "epoch_length=10s");
	sim_run(&sim, SECONDS(2));
	assert_true(sim_carries(&sim));
	sim_run(&sim, SECONDS(60));
	assert_true(sim_carries(&sim));
	sim_down(&sim);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_table_is_complete_and_within_the_limits),
		cmocka_unit_test(one_burst_mixes_the_shortest_path_and_the_longest),
		cmocka_unit_test(a_forged_tag_is_caught_at_its_hop),
		cmocka_unit_test(no_other_byte_can_change_or_go_missing),
		cmocka_unit_test(a_skipped_router_is_missed_by_the_next_node),
		cmocka_unit_test(every_node_catches_a_replay),
		cmocka_unit_test(it_is_set_up_in_band_probed_and_renewed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
