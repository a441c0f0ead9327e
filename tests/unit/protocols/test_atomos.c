/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests both Atomos protocols at work: range checks, keys, the pool of one-time pairs, and the
 * share of a live worker's time that they take.
 */
#include <stdlib.h>

#include "tests/unit/support/stream.h"

#define FRONT_LEN 48
#define EPOCH_NS (86400 * PV_NS_PER_S)
#define QUEUE_LEN 256

/* The proof in the 500-bit group, which is the quickest. */
#define SMALL "group_bits=500"
#define SIGMA (FRONT_LEN + 8)
#define SIGMA_LEN 35
#define U (SIGMA + SIGMA_LEN)
#define U_LEN 63

/* Returns the verdict of the next node on a copy of @wire that has @value at offset @at. */
static enum pv_verdict with_byte(struct rig *rig, struct wire wire, size_t at, uint8_t value)
{
	wire.bytes[at] = value;
	return rig_at(rig, header_of(&wire)->hop, &wire);
}

static void numbers_out_of_range_are_dropped_by_name(void **state)
{
	static const char prime[] =
		"0FFFFFFFFFFFFFFFFC90FDAA22168C234C4C6628B80DC1CD129024E088A67CC7"
		"4020BBEA63B139B22514A08798E3404DDEF9519B3CFC43FFFFFFFFFFFFFFFF";
	struct wire good, wire;
	struct rig rig;

	(void)state;
	rig_up(&rig, "atomos", 2, SMALL);
	good = wire = rig_send(&rig);
	assert_verdict(with_byte(&rig, good, SIGMA, 0x20), PV_DROP_OUT_OF_RANGE); /* 2^277 */
	assert_verdict(with_byte(&rig, good, SIGMA, 0x1f), PV_DROP_BAD_PROOF);
	assert_verdict(with_byte(&rig, good, SIGMA - 1, 2), PV_DROP_BAD_PROOF); /* the sum is 1 */

	memset(wire.bytes + U, 0, U_LEN);
	assert_verdict(with_byte(&rig, wire, U + U_LEN - 1, 0), PV_DROP_OUT_OF_RANGE);
	assert_verdict(with_byte(&rig, wire, U + U_LEN - 1, 1), PV_DROP_BAD_PROOF);
	sodium_hex2bin(wire.bytes + U, U_LEN, prime, strlen(prime), NULL, NULL, NULL);
	assert_verdict(with_byte(&rig, wire, U + U_LEN - 1, 0xfe), PV_DROP_BAD_PROOF);
	assert_verdict(with_byte(&rig, wire, U + U_LEN - 1, 0xff), PV_DROP_OUT_OF_RANGE);
	assert_verdict(with_byte(&rig, good, U, 0x10), PV_DROP_OUT_OF_RANGE);
	assert_verdict(rig_at(&rig, 1, &good), PV_FORWARD);
	rig_down(&rig);
}

static void a_signature_past_its_modulus_or_a_stray_bit_is_out_of_range(void **state)
{
	const size_t b = FRONT_LEN + 256 + 32;
	struct pv_grants grants;
	struct wire good, wire;
	struct pv_leg leg;
	struct rig rig;

	(void)state;
	rig_up(&rig, "atomos-sas", 2);
	pv_leg_init(&leg, &rig.nodes.params, false, rig.nodes.epochs.first);
	rig_grants(&rig, &leg, &grants);
	good = rig_send(&rig);
	rig_advance(&rig, &good, 1, 2);
	wire = good;
	memcpy(wire.bytes + FRONT_LEN, grants.hop[1].part[PV_FOR_ALL].bytes, 256);
	assert_verdict(with_byte(&rig, wire, b, 0), PV_DROP_OUT_OF_RANGE);
	assert_verdict(with_byte(&rig, wire, FRONT_LEN + 255, wire.bytes[FRONT_LEN + 255] - 1),
		       PV_DROP_BAD_PROOF);
	assert_verdict(with_byte(&rig, good, b, 0x80), PV_DROP_OUT_OF_RANGE);
	assert_verdict(with_byte(&rig, good, b + 3, good.bytes[b + 3] | 4), PV_DROP_OUT_OF_RANGE);
	for (size_t at = 8; at < good.len; at++)
		assert_true(with_byte(&rig, good, at, good.bytes[at] ^ 1) >= PV_DROP_FIRST);
	assert_verdict(with_byte(&rig, good, b + 3, good.bytes[b + 3] ^ 2), PV_DROP_BAD_PROOF);
	assert_verdict(rig_at(&rig, 2, &good), PV_DELIVER);
	rig_down(&rig);
}

static void a_packet_must_fit_a_session_of_the_node(void **state)
{
	enum pv_verdict verdict;
	struct wire wire;
	struct rig rig;

	(void)state;
	rig_up(&rig, "atomos", 3, SMALL);
	wire = rig_send(&rig);
	assert_verdict(with_byte(&rig, wire, 32, wire.bytes[32] ^ 1), PV_DROP_UNKNOWN_SESSION);
	assert_verdict(with_byte(&rig, wire, offsetof(struct pv_header, hops), 4), PV_DROP_BAD_HOP);
	assert_verdict(rig_at(&rig, 2, &wire), PV_DROP_BAD_HOP);
	rig_burst(&rig, rig_worker(&rig, 1), PV_LAB_EAST, &wire, &verdict, 1);
	assert_verdict(verdict, PV_DROP_WRONG_INGRESS);
	rig_down(&rig);
}

static void atomos_runs_only_where_forgeable_protocols_are_allowed(void **state)
{
	struct pv_error error;
	struct rig rig;

	(void)state;
	rig_nodes(&rig, "atomos", 2, SMALL);
	rig.nodes.node[1]->state.settings.allow_forgeable = false;
	assert_true(pv_lab_nodes_connect(&rig.nodes, &error) < 0);
	assert_non_null(strstr(error.message, "allow_forgeable"));
	rig_down(&rig);
}

static void a_public_key_needs_its_nodes_signature_for_this_epoch(void **state)
{
	static struct pv_grants grants[2];
	struct pv_session *session;
	struct pv_error error;
	struct pv_leg legs[2];
	struct rig rig;

	(void)state;
	rig_nodes(&rig, "atomos", 2, SMALL);
	for (size_t i = 0; i < 2; i++) {
		pv_leg_init(&legs[i], &rig.nodes.params, false, rig.nodes.epochs.first + i);
		rig_grants(&rig, &legs[i], &grants[i]);
	}
	assert_memory_not_equal(grants[0].hop[1].part->bytes, grants[1].hop[1].part->bytes, U_LEN);
	session = pv_session_new(&rig.nodes.node[2]->state.settings, &rig.nodes.params, 2,
				 rig.nodes.epochs, &error);
	assert_int_equal(
		pv_session_open_leg(rig.nodes.node[2], session, &legs[0], grants[1].hop, &error),
		-EINVAL);
	grants[0].hop[1].part->bytes[9] ^= 1;
	assert_int_equal(
		pv_session_open_leg(rig.nodes.node[2], session, &legs[0], grants[0].hop, &error),
		-EINVAL);
	grants[0].hop[1].part->bytes[9] ^= 1;
	assert_int_equal(
		pv_session_open_leg(rig.nodes.node[2], session, &legs[0], grants[0].hop, &error),
		0);
	pv_session_free(session);
	rig_down(&rig);
}

/* Session files hold these keys, so a later release must derive the same ones. */
static void public_keys_depend_on_nothing_but_the_key_file(void **state)
{
	static const char *const cases[][2] = { { "atomos", "fe1d0aa6b198d3be461aa82c781cf050" },
						{ "atomos-sas",
						  "eea04e1e6cf51a3b5882a3ebb4579914" } };

	(void)state;
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		static struct pv_grants grants;
		struct pv_leg leg;
		struct rig rig;
		char hex[33];

		rig_nodes(&rig, cases[i][0], 1);
		pv_identity_derive(&rig.nodes.node[0]->identity, (uint8_t[PV_SEED_LEN]){ 0 });
		pv_leg_init(&leg, &rig.nodes.params, false, 22000);
		rig_grants(&rig, &leg, &grants);
		assert_string_equal(sodium_bin2hex(hex, sizeof(hex), grants.hop[0].part->bytes, 16),
				    cases[i][1]);
		rig_down(&rig);
	}
}

/* Each packet spends a step on each link, so both epochs are under way at once. */
static void a_rekey_under_traffic_loses_nothing(void **state)
{
	struct wire wires[24];
	struct rig rig;

	(void)state;
	rig_up(&rig, "atomos", 4, SMALL);
	rig.now_ns += EPOCH_NS / 2 - 1200 * PV_NS_PER_MS;
	for (size_t step = 0; step < PV_COUNT(wires) + 4; step++) {
		if (step < PV_COUNT(wires))
			wires[step] = rig_send(&rig);
		for (unsigned int hop = 1; hop <= PV_MIN(step, 4); hop++)
			if (step - hop < PV_COUNT(wires))
				assert_verdict(rig_at(&rig, hop, &wires[step - hop]),
					       hop < 4 ? PV_FORWARD : PV_DELIVER);
		rig.now_ns += 100 * PV_NS_PER_MS;
	}
	assert_int_equal(pv_epoch_at(&rig.lab.settings.timing, rig.now_ns),
			 rig.nodes.epochs.first + 1);
	rig_down(&rig);
}

/* Polls an idle worker until it has no work left. Returns how many turns that took. */
static size_t leave_idle(const struct rig *rig, struct pv_worker *worker)
{
	struct pv_packet packets[PV_BURST];
	size_t turns = 0;

	do {
		assert_int_equal(pv_worker_poll(worker, packets, rig->now_ns), 0);
		turns++;
	} while (pv_worker_due(worker) != UINT64_MAX);
	return turns;
}

static void the_pool_fills_when_idle_and_an_empty_one_is_counted(void **state)
{
	struct pv_packet packets[PV_BURST];
	struct rig rig;

	(void)state;
	rig_up(&rig, "atomos", 1, SMALL, "pool_pairs=10");
	assert_in_range(leave_idle(&rig, rig_worker(&rig, 0)), 10, 11); /* a pair in each */
	for (size_t i = 0; i < 15; i++) {
		struct wire wire = rig_send(&rig);

		assert_int_equal(pv_worker_poll(rig_worker(&rig, 0), packets, rig.now_ns), 0);
		assert_verdict(rig_at(&rig, 1, &wire), PV_DELIVER);
	}
	assert_int_equal(rig_counter(&rig, 0, "pairs_from_pool"), 10);
	assert_int_equal(rig_counter(&rig, 0, "pairs_on_the_spot"), 5);
	leave_idle(&rig, rig_worker(&rig, 0));
	rig_send(&rig);
	assert_int_equal(rig_counter(&rig, 0, "pairs_from_pool"), 11);
	rig_down(&rig);
}

static int compare_u(const void *a, const void *b)
{
	return memcmp(a, b, U_LEN);
}

/* A packet from the source shows that node's u. A new worker also stands for a restart. */
static void no_pair_is_used_twice_by_any_worker(void **state)
{
	enum {
		WORKERS = 4,
		EACH = 500
	};
	static uint8_t seen[WORKERS * EACH][U_LEN];
	struct pv_worker *workers[WORKERS];
	struct pv_error error;
	struct rig rig;

	(void)state;
	rig_up(&rig, "atomos", 1, SMALL, "pool_pairs=16");
	for (size_t w = 0; w < WORKERS; w++)
		workers[w] = pv_worker_new(rig.nodes.node[0], &error);
	for (size_t i = 0; i < PV_COUNT(seen); i++) {
		struct wire wire;

		if (i % 101 < WORKERS)
			leave_idle(&rig, workers[i % WORKERS]);
		assert_verdict(rig_send_on(&rig, workers[i % WORKERS], 0, 1, &wire), PV_FORWARD);
		memcpy(seen[i], wire.bytes + U, U_LEN);
	}
	qsort(seen, PV_COUNT(seen), U_LEN, compare_u);
	for (size_t i = 1; i < PV_COUNT(seen); i++)
		assert_memory_not_equal(seen[i - 1], seen[i], U_LEN);
	for (size_t w = 0; w < WORKERS; w++)
		pv_worker_free(workers[w]);
	rig_down(&rig);
}

static void a_live_worker_does_one_packet_in_a_turn_from_a_bounded_queue(void **state)
{
	struct stream stream = stream_new();
	struct rig rig;

	(void)state;
	rig_up(&rig, "atomos", 2, SMALL);
	for (size_t hop = 0; hop <= 2; hop++)
		rig.nodes.node[hop]->state.settings.defers_slow_work = true;
	assert_int_equal(pv_node_max_held(rig.nodes.node[1]), 3 * QUEUE_LEN);

	stream_send(&rig, &stream, 0, 0, 0, 10 * PV_BURST);
	assert_int_equal(stream.n, 10);
	assert_int_equal(stream.held, QUEUE_LEN - 1);
	stream_expect_drops(&stream, PV_DROP_QUEUE_FULL, 10 * PV_BURST - 9 - QUEUE_LEN);
	assert_int_equal(pv_worker_due(rig_worker(&rig, 0)), rig.now_ns);
	stream_poll(&rig, &stream, 0, STREAM_FLUSH);

	stream.n = 20;
	for (unsigned int hop = 1; hop <= 2; hop++) {
		stream_pass(&rig, &stream, hop, STREAM_POLL);
		for (size_t done = stream.n; done < 20; done++) {
			assert_int_equal(stream.n, done);
			stream_poll(&rig, &stream, hop, STREAM_POLL);
		}
	}
	stream_expect(&stream, 0, 20);

	/* Whatever grows old in the queue is dropped. */
	stream_send(&rig, &stream, 0, 0, 0, 5);
	stream_poll(&rig, &stream, 0, STREAM_FLUSH);
	stream_pass(&rig, &stream, 1, STREAM_POLL);
	rig.now_ns += 4 * PV_NS_PER_S;
	stream_poll(&rig, &stream, 1, STREAM_FLUSH);
	stream_expect_drops(&stream, PV_DROP_TOO_OLD, 5 - stream.n);
	assert_true(stream.n < 5);
	stream_free(&stream);
	rig_down(&rig);
}

static void a_flood_of_its_own_packets_delays_a_gateways_probe_only_a_little(void **state)
{
	struct pv_packet probe = rig_exact_copy(rig_payload(9), 9, 1024, 0), out[PV_BURST];
	struct stream stream = stream_new();
	struct pv_worker *worker;
	struct rig rig;

	(void)state;
	rig_up(&rig, "atomos", 1, SMALL);
	rig.nodes.node[0]->state.settings.defers_slow_work = true;
	worker = rig_worker(&rig, 0);
	stream_send(&rig, &stream, 0, 0, 0, 10 * PV_BURST);
	stream_expect_drops(&stream, PV_DROP_QUEUE_FULL, 10 * PV_BURST - 9 - QUEUE_LEN);
	assert_int_equal(worker->counters[0].sent, stream.n);

	probe.session = worker->snapshot->sessions[0];
	pv_worker_probe(worker, &probe, 1, rig.now_ns);
	assert_verdict(probe.verdict, PV_HELD);
	for (const size_t end = stream.n + 32; stream.n < end;)
		stream_poll(&rig, &stream, 0, STREAM_POLL);
	assert_int_equal(pv_worker_poll(worker, out, rig.now_ns), 1);
	assert_ptr_equal(out[0].buffer, probe.buffer);
	free(probe.buffer);
	stream_poll(&rig, &stream, 0, STREAM_FLUSH);
	stream_free(&stream);
	rig_down(&rig);
}

/* The test's clock has an Atomos packet take 500 us, and a turn without one 10. */
static void other_protocols_get_half_of_a_busy_worker(void **state)
{
	struct stream stream = stream_new();
	size_t others = 0;
	struct rig rig;

	(void)state;
	rig_up(&rig, "atomos", 1, SMALL);
	rig.nodes.params.protocol = rig_protocol("epic-l1");
	rig.nodes.params.options = (struct pv_options){ 0 };
	rig_connect(&rig);
	rig.nodes.node[0]->state.settings.defers_slow_work = true;
	stream_send(&rig, &stream, 0, 0, 0, 21);
	for (size_t done = 0; stream.held != 0; others++) {
		struct wire wire;

		rig.now_ns += (stream.n > done ? 500 : 10) * PV_NS_PER_US;
		done = stream.n;
		assert_verdict(rig_send_on(&rig, rig_worker(&rig, 0), 1, 1, &wire), PV_FORWARD);
		stream_poll(&rig, &stream, 0, STREAM_POLL);
	}
	assert_int_equal(others, 20 * (1 + 500 / 10));
	stream_free(&stream);
	rig_down(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_out_of_range_are_dropped_by_name),
		cmocka_unit_test(a_signature_past_its_modulus_or_a_stray_bit_is_out_of_range),
		cmocka_unit_test(a_packet_must_fit_a_session_of_the_node),
		cmocka_unit_test(atomos_runs_only_where_forgeable_protocols_are_allowed),
		cmocka_unit_test(a_public_key_needs_its_nodes_signature_for_this_epoch),
		cmocka_unit_test(public_keys_depend_on_nothing_but_the_key_file),
		cmocka_unit_test(a_rekey_under_traffic_loses_nothing),
		cmocka_unit_test(the_pool_fills_when_idle_and_an_empty_one_is_counted),
		cmocka_unit_test(no_pair_is_used_twice_by_any_worker),
		cmocka_unit_test(a_live_worker_does_one_packet_in_a_turn_from_a_bounded_queue),
		cmocka_unit_test(a_flood_of_its_own_packets_delays_a_gateways_probe_only_a_little),
		cmocka_unit_test(other_protocols_get_half_of_a_busy_worker),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
