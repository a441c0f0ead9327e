/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests the receiver's confirmation sender and the source's confirmation store, through EPIC L3. */
#include "tests/unit/support/rig.h"

static void deliver(struct rig *rig, uint32_t session, unsigned int count)
{
	struct wire wire;

	while (count-- > 0) {
		assert_verdict(rig_send_on(rig, rig_worker(rig, 0), session, 10, &wire),
			       PV_FORWARD);
		assert_delivered(rig_travel(rig, &wire, 1), &wire, 10);
	}
}

static void receipts_wait_for_the_delay_and_share_a_packet(void **state)
{
	struct wire wire;
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l3", 2, "confirm_delay=5ms");
	deliver(&rig, 0, 3);
	rig.now_ns += 5 * PV_NS_PER_MS - 1;
	assert_int_equal(rig_poll(&rig, 2, false, &wire, 1), 0);
	rig.now_ns++;
	assert_int_equal(rig_poll(&rig, 2, false, &wire, 1), 1);
	assert_int_equal(header_of(&wire)->kind, PV_KIND_CONFIRMATION);
	assert_int_equal(pv_get16(&header_of(&wire)->payload_len), 3 * (9 + 2 * 3));
	assert_verdict(rig_travel_back(&rig, &wire, 1).verdict, PV_CONSUMED);
	assert_int_equal(rig_counters(&rig)->confirmed, 3);

	/* A confirmation is not confirmed, nor does it wait in a store. */
	assert_int_equal(rig_poll(&rig, 0, true, &wire, 1), 0);
	rig.now_ns += 10 * PV_NS_PER_S;
	assert_int_equal(rig_poll(&rig, 2, true, &wire, 1), 0);
	assert_int_equal(rig_worker(&rig, 2)->counters[0].timed_out, 0);
	rig_down(&rig);
}

static void a_full_confirmation_leaves_at_once_and_fits_the_path(void **state)
{
	struct wire wire;
	struct rig rig;

	(void)state;
	rig_nodes(&rig, "epic-l3", 2);
	rig.nodes.params.mtu = 74 + 300;
	rig_connect(&rig);
	deliver(&rig, 0, 19);
	assert_int_equal(rig_poll(&rig, 2, false, &wire, 1), 0);
	deliver(&rig, 0, 1);
	assert_int_equal(rig_poll(&rig, 2, false, &wire, 1), 1);
	assert_int_equal(wire.len, 74 + 300);
	rig_down(&rig);
}

static void a_confirmation_cannot_be_altered_or_replayed(void **state)
{
	struct wire wire, copy;
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l3", 1);
	deliver(&rig, 0, 1);
	assert_int_equal(rig_poll(&rig, 1, true, &wire, 1), 1);
	copy = wire;
	copy.bytes[copy.len - 1] ^= 1;
	assert_verdict(rig_travel_back(&rig, &copy, 0).verdict, PV_DROP_BAD_END_PROOF);
	copy = wire;
	header_of(&copy)->kind = PV_KIND_DATA;
	assert_verdict(rig_travel_back(&rig, &copy, 0).verdict, PV_DROP_BAD_PROOF);
	copy = wire;
	assert_verdict(rig_travel_back(&rig, &copy, 0).verdict, PV_CONSUMED);
	assert_verdict(rig_travel_back(&rig, &wire, 0).verdict, PV_DROP_REPLAYED);
	assert_int_equal(rig_counters(&rig)->confirmed, 1);
	assert_int_equal(rig_poll(&rig, 0, true, &wire, 1), 0);
	rig_down(&rig);
}

static void a_malformed_confirmation_is_dropped_whole(void **state)
{
	uint8_t bytes[2 * 12] = { [12 + 8] = 0x80 };
	struct pv_packet payload = { .data = bytes };
	static const uint32_t lengths[] = { 0, 11, 13, 24 };
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l3", 1);
	payload.session = rig.nodes.node[0]->state.sessions[0];
	for (size_t i = 0; i < PV_COUNT(lengths); i++) {
		payload.len = lengths[i];
		assert_verdict(
			pv_confirm_store_match(rig_worker(&rig, 0)->confirm_store, &payload, 3),
			PV_DROP_BAD_FEEDBACK);
	}
	assert_int_equal(rig_counters(&rig)->unmatched, 0);
	payload.len = 12;
	assert_verdict(pv_confirm_store_match(rig_worker(&rig, 0)->confirm_store, &payload, 3),
		       PV_CONSUMED);
	assert_int_equal(rig_counters(&rig)->unmatched, 1);
	rig_down(&rig);
}

static void a_peer_cannot_confirm_another_sessions_packet(void **state)
{
	uint8_t bytes[12] = { 0 };
	struct pv_packet payload = { .data = bytes, .len = sizeof(bytes) };
	struct wire wire;
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l3", 1);
	rig.nodes.params.number = 2;
	rig_connect(&rig);
	wire = rig_send(&rig);
	memcpy(bytes, wire.bytes + sizeof(struct pv_header), 8);
	payload.session = rig.nodes.node[0]->state.sessions[1];
	assert_verdict(pv_confirm_store_match(rig_worker(&rig, 0)->confirm_store, &payload, 3),
		       PV_CONSUMED);
	assert_int_equal(rig_worker(&rig, 0)->counters[1].unmatched, 1);
	assert_delivered(rig_travel(&rig, &wire, 1), &wire, RIG_PAYLOAD_LEN);
	rig_confirm(&rig);
	assert_int_equal(rig_counters(&rig)->confirmed, 1);
	rig_down(&rig);
}

/* A probe takes a stamp but no place in the store, so stamps no longer say where packets are. */
static void packets_are_found_across_a_gap_in_their_stamps(void **state)
{
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l3", 1);
	for (unsigned int burst = 0; burst < 20; burst++) {
		deliver(&rig, 0, 1 + burst % 5);
		pv_stamper_next(&rig_worker(&rig, 0)->stamper);
	}
	rig_confirm(&rig);
	assert_int_equal(rig_counters(&rig)->confirmed, 60);
	assert_int_equal(rig_counters(&rig)->unmatched, 0);
	rig_down(&rig);
}

static void a_full_store_evicts_the_oldest(void **state)
{
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l3", 1, "confirm_store=32");
	deliver(&rig, 0, 40);
	rig_confirm(&rig);
	assert_int_equal(rig_counters(&rig)->sent, 40);
	assert_int_equal(rig_counters(&rig)->evicted, 8);
	assert_int_equal(rig_counters(&rig)->confirmed, 32);
	assert_int_equal(rig_counters(&rig)->unmatched, 8);
	rig_down(&rig);
}

static void a_packet_times_out_after_the_timeout_and_not_before(void **state)
{
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l3", 1, "confirm_timeout=1s");
	rig_send(&rig);
	rig.now_ns += PV_NS_PER_S;
	rig_poll(&rig, 0, false, NULL, 0);
	assert_int_equal(rig_counters(&rig)->timed_out, 0);
	rig.now_ns += PV_NS_PER_US;
	rig_poll(&rig, 0, false, NULL, 0);
	assert_int_equal(rig_counters(&rig)->timed_out, 1);
	rig_down(&rig);
}

static void shuffled_packets_of_many_sessions_are_all_accounted_for(void **state)
{
	static struct wire wires[600];
	uint64_t seed = 3, confirmed = 0, timed_out = 0;
	struct rig rig;

	(void)state;
	rig_nodes(&rig, "epic-l4", 2, "replay_rate=100000", "confirm_store=1024");
	for (rig.nodes.params.number = 1; rig.nodes.params.number <= 7; rig.nodes.params.number++)
		rig_connect(&rig);
	for (unsigned int round = 0; round < 5; round++) {
		for (size_t i = 0; i < PV_COUNT(wires); i++) {
			size_t other = rig_random(&seed) % (i + 1);

			wires[i] = wires[other];
			rig_send_on(&rig, rig_worker(&rig, 0), (uint32_t)(rig_random(&seed) % 7),
				    10, &wires[other]);
		}
		for (size_t i = 100; i < PV_COUNT(wires); i++)
			assert_delivered(rig_travel(&rig, &wires[i], 1), &wires[i], 10);
		rig_confirm(&rig);
		rig.now_ns += 5 * PV_NS_PER_S;
		rig_poll(&rig, 0, false, NULL, 0);
	}
	for (size_t i = 0; i < 7; i++) {
		confirmed += rig_worker(&rig, 0)->counters[i].confirmed;
		timed_out += rig_worker(&rig, 0)->counters[i].timed_out;
	}
	assert_int_equal(confirmed, 5 * 500);
	assert_int_equal(timed_out, 5 * 100);
	rig_down(&rig);
}

static void more_sessions_than_buffers_lose_no_receipt_while_the_worker_is_polled(void **state)
{
	static struct wire wires[PV_BURST];
	const uint32_t sessions = 1100;
	unsigned int early = 0;
	struct rig rig;

	(void)state;
	rig_nodes(&rig, "epic-l3", 1, "replay=off");
	for (rig.nodes.params.number = 1; rig.nodes.params.number <= sessions;
	     rig.nodes.params.number++)
		rig_connect(&rig);
	for (uint32_t i = 0; i < sessions; i++) {
		deliver(&rig, i, 1);
		early += rig_poll(&rig, 1, false, wires, PV_BURST);
	}
	assert_int_equal(early + rig_confirm(&rig), sessions);

	/* Unpolled, the buffers run out, and that is counted. */
	for (uint32_t i = 0; i < sessions; i++)
		deliver(&rig, i, 1);
	assert_int_equal(rig_worker(&rig, 1)->counters[sessions - 1].unreported, 1);
	rig_down(&rig);
}

static void a_confirmation_may_reach_any_worker(void **state)
{
	struct pv_worker *others[2];
	struct pv_error error;
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l3", 2);
	rig_worker(&rig, 0);
	for (size_t w = 0; w < PV_COUNT(others); w++)
		others[w] = pv_worker_new(rig.nodes.node[0], &error);
	for (size_t i = 0; i < 300; i++) {
		struct wire wire;

		rig_send_on(&rig, i % 3 == 2 ? rig_worker(&rig, 0) : others[i % 3], 0, 1, &wire);
		if (i >= 6)
			assert_verdict(rig_travel(&rig, &wire, 1).verdict, PV_DELIVER);
	}
	rig_confirm(&rig);
	assert_int_equal(rig_counters(&rig)->confirmed, 294);
	assert_int_equal(rig_counters(&rig)->unmatched + rig_counters(&rig)->mismatched, 0);
	rig.now_ns += 5 * PV_NS_PER_S;
	for (size_t w = 0; w < PV_COUNT(others); w++) {
		struct pv_packet packets[PV_BURST];

		assert_int_equal(pv_worker_poll(others[w], packets, rig.now_ns), 0);
		assert_int_equal(others[w]->counters->timed_out, 2);
		pv_worker_free(others[w]);
	}
	rig_down(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_confirmation_may_reach_any_worker),
		cmocka_unit_test(receipts_wait_for_the_delay_and_share_a_packet),
		cmocka_unit_test(a_full_confirmation_leaves_at_once_and_fits_the_path),
		cmocka_unit_test(a_confirmation_cannot_be_altered_or_replayed),
		cmocka_unit_test(a_malformed_confirmation_is_dropped_whole),
		cmocka_unit_test(a_peer_cannot_confirm_another_sessions_packet),
		cmocka_unit_test(packets_are_found_across_a_gap_in_their_stamps),
		cmocka_unit_test(a_full_store_evicts_the_oldest),
		cmocka_unit_test(a_packet_times_out_after_the_timeout_and_not_before),
		cmocka_unit_test(shuffled_packets_of_many_sessions_are_all_accounted_for),
		cmocka_unit_test(
			more_sessions_than_buffers_lose_no_receipt_while_the_worker_is_polled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
