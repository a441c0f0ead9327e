/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests that Symphony skips no check for a group that takes no row, or for a packet that joins a
 * recent row without a look-up of its session.
 */
#include "core/worker_update.h"
#include "protocols/symphony/wire.h"
#include "tests/unit/support/stream.h"

#define GROUP 4

static const char *const variants[] = { "symphony", "symphony-pr" };

/* A router that holds the first packet of a group. The others are in @wires. */
struct test {
	struct rig rig;
	struct stream stream;
	struct wire wires[GROUP];
};

static void hold_first(struct test *t)
{
	stream_send(&t->rig, &t->stream, 0, 0, 0, GROUP);
	memcpy(t->wires, t->stream.wires, sizeof(t->wires));
	t->stream.n = 1;
	stream_pass(&t->rig, &t->stream, 1, STREAM_POLL);
	assert_int_equal(t->stream.held, 1);
}

static void start(struct test *t, const char *variant)
{
	rig_up(&t->rig, variant, 2, "group_size=4");
	t->stream = stream_new();
	hold_first(t);
}

static void finish(struct test *t)
{
	stream_poll(&t->rig, &t->stream, 1, STREAM_FLUSH);
	stream_free(&t->stream);
	rig_down(&t->rig);
}

/* Insists that the router drops @wire at once, as @verdict, when it comes by @interface. */
static void expect_drop(struct test *t, struct wire wire, uint16_t interface,
			enum pv_verdict verdict)
{
	struct pv_packet packet = rig_exact_copy(wire.bytes, wire.len, 0, 0);

	packet.interface = interface;
	pv_worker_receive(rig_worker(&t->rig, 1), &packet, 1, t->rig.now_ns);
	assert_verdict(rig_to_wire(&packet, &wire), verdict);
}

static void a_later_packet_is_checked_as_the_first_was(void **state)
{
	static const struct {
		size_t offset;
		uint8_t value;
		enum pv_verdict verdict;
	} cases[] = {
		{ offsetof(struct symphony_front, order_tag), GROUP, PV_DROP_BAD_GROUP_TAG },
		{ offsetof(struct symphony_front, order_tag), 255, PV_DROP_BAD_GROUP_TAG },
		{ offsetof(struct symphony_front, group_size), 8, PV_DROP_BAD_GROUP_TAG },
		{ offsetof(struct pv_header, hops), 3, PV_DROP_BAD_HOP },
	};

	(void)state;
	for (size_t v = 0; v < PV_COUNT(variants); v++) {
		struct wire wire;
		struct test t;

		start(&t, variants[v]);
		expect_drop(&t, t.wires[0], PV_LAB_WEST, PV_DROP_GROUP_DUPLICATE);
		expect_drop(&t, t.wires[1], PV_LAB_EAST, PV_DROP_WRONG_INGRESS);
		for (wire = t.wires[1]; wire.len-- > 0;)
			expect_drop(&t, wire, PV_LAB_WEST, PV_DROP_TRUNCATED);
		for (size_t at = 0; at < PV_BLOCK_LEN; at++) {
			wire = t.wires[1];
			((struct symphony_front *)wire.bytes)->session_id[at] ^= 1;
			expect_drop(&t, wire, PV_LAB_WEST, PV_DROP_UNKNOWN_SESSION);
		}
		for (size_t c = 0; c < PV_COUNT(cases); c++) {
			wire = t.wires[1];
			wire.len += 16; /* enough for one more hop */
			wire.bytes[cases[c].offset] = cases[c].value;
			expect_drop(&t, wire, PV_LAB_WEST, cases[c].verdict);
		}
		finish(&t);
	}
}

static void a_row_takes_no_packet_once_its_session_or_epoch_has_gone(void **state)
{
	(void)state;
	for (size_t v = 0; v < PV_COUNT(variants); v++) {
		struct pv_worker_update update = { 0 };
		struct pv_snapshot without;
		struct test t;
		uint64_t then_ns;

		start(&t, variants[v]);
		then_ns = t.rig.now_ns;
		/* After 16 epochs, the same flags name another epoch. */
		t.rig.now_ns += 16 * t.rig.lab.settings.timing.epoch_ns;
		expect_drop(&t, t.wires[1], PV_LAB_WEST, PV_DROP_UNKNOWN_SESSION);
		t.rig.now_ns = then_ns + 4 * t.rig.lab.settings.timing.epoch_ns;
		expect_drop(&t, t.wires[1], PV_LAB_WEST, PV_DROP_BAD_EPOCH);
		t.rig.now_ns = then_ns;

		without = t.rig.nodes.node[1]->state;
		without.inbound = (struct pv_session_table){ 0 };
		pv_worker_update_adopt(&update, rig_worker(&t.rig, 1), &without);
		expect_drop(&t, t.wires[1], PV_LAB_WEST, PV_DROP_UNKNOWN_SESSION);
		pv_worker_update_adopt(&update, rig_worker(&t.rig, 1), &t.rig.nodes.node[1]->state);
		finish(&t);
	}
}

static void a_row_that_has_closed_takes_no_packet(void **state)
{
	struct test t;

	(void)state;
	start(&t, "symphony");
	t.rig.now_ns += PV_NS_PER_S / 10;
	stream_poll(&t.rig, &t.stream, 1, STREAM_POLL);
	stream_expect_drops(&t.stream, PV_DROP_GROUP_INCOMPLETE, 1);
	memcpy(t.stream.wires, t.wires + 1, (GROUP - 1) * sizeof(*t.wires));
	t.stream.n = GROUP - 1;
	stream_travel(&t.rig, &t.stream, 1);
	stream_expect_drops(&t.stream, PV_DROP_GROUP_INCOMPLETE, GROUP - 1);
	finish(&t);
}

static void a_whole_group_does_not_overtake_one_that_its_burst_completes(void **state)
{
	(void)state;
	for (size_t v = 0; v < PV_COUNT(variants); v++) {
		struct test t;

		start(&t, variants[v]);
		memcpy(t.stream.wires, t.wires + 1, (GROUP - 1) * sizeof(*t.wires));
		t.stream.n = GROUP - 1;
		stream_send(&t.rig, &t.stream, 0, 0, GROUP, 2 * GROUP);
		stream_travel(&t.rig, &t.stream, 1);
		stream_expect(&t.stream, 0, 3 * GROUP);
		finish(&t);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_later_packet_is_checked_as_the_first_was),
		cmocka_unit_test(a_row_takes_no_packet_once_its_session_or_epoch_has_gone),
		cmocka_unit_test(a_row_that_has_closed_takes_no_packet),
		cmocka_unit_test(a_whole_group_does_not_overtake_one_that_its_burst_completes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
