/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests how Symphony's groups are formed, reassembled, verified, dropped and regrouped. */
#include "protocols/symphony/grid.h"
#include "tests/unit/support/stream.h"

#define FLUSH_NS (250 * PV_NS_PER_US)
#define TIMEOUT_NS (20 * PV_NS_PER_MS)

static const char *const variants[] = { "symphony", "symphony-pr" };
static const char *const sizes[] = { "group_size=1", "group_size=2", "group_size=4", "group_size=8",
				     "group_size=16" };

struct test {
	struct rig rig;
	struct stream stream;
};

#define start(test, ...) (rig_up(&(test)->rig, __VA_ARGS__), (test)->stream = stream_new())

static void finish(struct test *test)
{
	stream_free(&test->stream);
	rig_down(&test->rig);
}

static struct symphony_front *front(struct test *test, size_t i)
{
	return (struct symphony_front *)test->stream.wires[i].bytes;
}

/* Fills the stream with packets numbered from 0, as they leave the source. */
static void send_packets(struct test *test, uint32_t count)
{
	test->stream.n = test->stream.verdicts[PV_DELIVER] = 0;
	stream_send(&test->rig, &test->stream, 0, 0, 0, count);
	stream_poll(&test->rig, &test->stream, 0, STREAM_FLUSH);
	assert_int_equal(test->stream.n, count);
}

static void a_lone_packet_waits_for_the_flush_timer_and_nothing_else(void **state)
{
	(void)state;
	for (size_t v = 0; v < PV_COUNT(variants); v++) {
		struct test t;

		start(&t, variants[v], 3);
		stream_send(&t.rig, &t.stream, 0, 0, 0, 1);
		assert_int_equal(pv_worker_due(rig_worker(&t.rig, 0)), t.rig.now_ns + FLUSH_NS);
		t.rig.now_ns += FLUSH_NS - 1;
		stream_send(&t.rig, &t.stream, 0, 0, 1,
			    1); /* a second packet does not restart the timer */
		assert_int_equal(t.stream.n, 0);
		t.rig.now_ns++;
		stream_poll(&t.rig, &t.stream, 0, STREAM_POLL);
		assert_int_equal(pv_worker_due(rig_worker(&t.rig, 0)), UINT64_MAX);
		for (unsigned int hop = 1; hop <= 3; hop++)
			stream_pass(&t.rig, &t.stream, hop, STREAM_POLL);
		stream_expect(&t.stream, 0, 2);
		finish(&t);
	}
}

static void a_clock_that_steps_back_keeps_no_packet(void **state)
{
	struct test t;

	(void)state;
	start(&t, "symphony", 2);
	stream_send(&t.rig, &t.stream, 0, 0, 0, 1);
	t.rig.now_ns -= PV_NS_PER_S / 2;
	stream_poll(&t.rig, &t.stream, 0, STREAM_POLL);
	stream_travel(&t.rig, &t.stream, 1);
	stream_expect(&t.stream, 0, 1);
	finish(&t);
}

static void any_count_splits_into_descending_powers_of_two(void **state)
{
	(void)state;
	for (size_t i = 0; i < PV_COUNT(variants) * PV_COUNT(sizes); i++) {
		struct test t;

		start(&t, variants[i % 2], 3, sizes[i / 2]);
		for (uint32_t count = 1; count <= 70; count++) {
			unsigned int size = 1U << i / 2;

			t.rig.now_ns += 10 * PV_NS_PER_MS; /* keeps within the rig's replay_rate */
			send_packets(&t, count);
			for (size_t at = 0; at < count; at += size) {
				while (size > count - at)
					size /= 2;
				for (unsigned int k = 0; k < size; k++) {
					assert_int_equal(front(&t, at + k)->group_size, size);
					assert_int_equal(front(&t, at + k)->order_tag, k);
				}
			}
			stream_travel(&t.rig, &t.stream, 1);
			stream_expect(&t.stream, 0, count);
		}
		finish(&t);
	}
}

static void a_group_has_one_lane_and_a_flow_keeps_its_order(void **state)
{
	enum {
		FLOWS = 7,
		COUNT = 500
	};
	uint32_t next[FLOWS] = { 0, 1, 2, 3, 4, 5, 6 }, lanes = 0;
	uint16_t flow_on_wire[COUNT];
	struct test t;

	(void)state;
	start(&t, "symphony", 2, "lanes=3");
	for (uint32_t i = 0; i < COUNT; i++)
		stream_send(&t.rig, &t.stream, 0, i % FLOWS, i, 1);
	stream_poll(&t.rig, &t.stream, 0, STREAM_FLUSH);
	for (size_t i = 0; i < COUNT; i++)
		assert_int_equal(t.stream.wires[i].flow,
				 t.stream.wires[i - front(&t, i)->order_tag].flow);
	stream_travel(&t.rig, &t.stream, 1);
	assert_int_equal(t.stream.n, COUNT);
	for (size_t i = 0; i < COUNT; i++) {
		const uint32_t number = stream_number(&t.stream.wires[i]);

		assert_int_equal(number, next[number % FLOWS]);
		next[number % FLOWS] += FLOWS;
		flow_on_wire[number] = t.stream.wires[i].flow;
		assert_int_equal(flow_on_wire[number], flow_on_wire[number % FLOWS]);
		lanes |= 1U << flow_on_wire[number];
	}
	assert_int_equal(__builtin_popcount(lanes), 3);
	finish(&t);
}

static void a_source_with_too_many_lanes_closes_the_oldest(void **state)
{
	struct test t;

	(void)state;
	rig_nodes(&t.rig, "symphony", 1);
	t.stream = stream_new();
	for (t.rig.nodes.params.number = 1; t.rig.nodes.params.number <= 200;
	     t.rig.nodes.params.number++)
		rig_connect(&t.rig);
	for (uint32_t i = 0; i < 200; i++)
		stream_send(&t.rig, &t.stream, i, 0, i, 1);
	assert_int_equal(t.stream.held, 64);
	stream_poll(&t.rig, &t.stream, 0, STREAM_FLUSH);
	stream_travel(&t.rig, &t.stream, 1);
	stream_expect(&t.stream, 0, 200);
	finish(&t);
}

static void two_workers_never_share_a_group_tag(void **state)
{
	struct pv_error error;
	struct pv_worker *second;
	struct wire wires[2];
	struct rig rig;

	(void)state;
	rig_up(&rig, "symphony", 1);
	rig_worker(&rig, 0);
	second = pv_worker_new(rig.nodes.node[0], &error);
	for (unsigned int i = 0; i < 100; i++) {
		wires[0] = rig_send(&rig);
		rig_send_on(&rig, second, 0, 1, &wires[1]);
		for (size_t w = 0; w < 2; w++)
			assert_int_equal(
				pv_get32(&((struct symphony_front *)wires[w].bytes)->group_tag) %
					64,
				w);
	}
	pv_worker_free(second);
	rig_down(&rig);
}

/* The table has groups of three, which no path can have, so this test drives the grid itself. */
static void the_grid_follows_the_papers_table_iii(void **state)
{
	static const struct {
		char name;
		unsigned int session, group_tag, order_tag, group_size;
	} table[] = {
		{ 'A', 0, 1, 0, 3 }, { 'B', 0, 1, 2, 3 }, { 'C', 1, 2, 2, 4 }, { 'D', 0, 1, 1, 3 }
	};
	const struct pv_session sessions[] = { { .index = 0 }, { .index = 1 } };
	struct pv_packet packets[PV_BURST];
	struct pv_batch batch = { .room = packets };
	struct symphony_grid grid;

	(void)state;
	assert_int_equal(pv_symphony_grid_init(&grid, 64, 2, TIMEOUT_NS), 0);
	for (size_t i = 0; i < PV_COUNT(table); i++) {
		const struct pv_session *session = &sessions[table[i].session];
		const struct symphony_row_key key = { (const void *)session, table[i].group_tag };
		struct symphony_row *row = pv_symphony_grid_find(&grid, key);

		assert_null(pv_symphony_grid_take(&grid, &batch));
		if (row == NULL)
			row = pv_symphony_grid_open(&grid, key, session, table[i].group_size, 0);
		symphony_row_put(row, table[i].order_tag,
				 &(struct pv_packet){ .len = table[i].name });
		if (symphony_row_is_full(row))
			pv_symphony_grid_close(&grid, row);
	}
	assert_non_null(pv_symphony_grid_take(&grid, &batch));
	assert_null(pv_symphony_grid_take(&grid, &batch));
	assert_int_equal(batch.n, 3);
	for (size_t i = 0; i < 3; i++)
		assert_int_equal(packets[i].len, "ADB"[i]);
	assert_int_equal(pv_symphony_grid_expire(&grid, 0, false), TIMEOUT_NS); /* C still waits */
	pv_symphony_grid_clear(&grid);
}

static void set_payload_len(struct wire *wire, int change)
{
	pv_be16 *field = &header_of(wire)->payload_len;

	pv_put16(field, (uint16_t)(pv_get16(field) + change));
	wire->len += (size_t)change;
}

/* The last byte of one payload becomes the first of the next, so their concatenation stays. */
static void bytes_cannot_move_between_the_packets_of_a_group(void **state)
{
	(void)state;
	for (size_t v = 0; v < PV_COUNT(variants); v++) {
		struct wire *from, *to;
		struct test t;
		size_t at;

		start(&t, variants[v], 2);
		send_packets(&t, 4);
		from = &t.stream.wires[1];
		to = &t.stream.wires[2];
		at = to->len - stream_payload(2).len;
		memmove(to->bytes + at + 1, to->bytes + at, to->len - at);
		to->bytes[at] = from->bytes[from->len - 1];
		set_payload_len(from, -1);
		set_payload_len(to, 1);
		stream_travel(&t.rig, &t.stream, 1);
		stream_expect_drops(&t.stream, v == 0 ? PV_DROP_BAD_PAYLOAD : PV_DROP_BAD_END_PROOF,
				    v == 0 ? 4 : 2);
		assert_int_equal(t.stream.n, v == 0 ? 0 : 2);
		finish(&t);
	}
}

static void no_byte_of_a_packet_can_change_unnoticed(void **state)
{
	(void)state;
	for (size_t i = 0; i < PV_COUNT(variants) * PV_COUNT(sizes); i++) {
		const uint32_t size = 1U << i / 2;
		struct test t;

		start(&t, variants[i % 2], 3, sizes[i / 2]);
		for (uint32_t victim = 0; victim < size; victim += PV_MAX(size - 1, 1)) {
			for (size_t at = 0, len = 1; at < len; at++) {
				send_packets(&t, size);
				len = t.stream.wires[victim].len;
				t.stream.wires[victim].bytes[at] ^= (uint8_t)(1U << at % 8);
				stream_travel(&t.rig, &t.stream, 1);
				assert_true(i % 2 == 1 || t.stream.n == 0);
				for (size_t k = 0; k < t.stream.n; k++)
					assert_int_not_equal(stream_number(&t.stream.wires[k]),
							     victim);
			}
		}
		finish(&t);
	}
}

static void a_whole_group_meets_the_fate_of_its_proof(void **state)
{
	(void)state;
	for (size_t v = 0; v < PV_COUNT(variants); v++) {
		struct test t;

		start(&t, variants[v], 3);
		send_packets(&t, 16);
		for (size_t i = 0; i < 16; i++)
			front(&t, i)->common.hop = 2;
		stream_pass(&t.rig, &t.stream, 2, STREAM_POLL);
		stream_expect_drops(&t.stream, PV_DROP_BAD_PROOF, 16);

		send_packets(&t, 16);
		t.rig.now_ns += 3 * PV_NS_PER_S + PV_NS_PER_MS;
		stream_pass(&t.rig, &t.stream, 1, STREAM_POLL);
		stream_expect_drops(&t.stream, PV_DROP_TOO_OLD, 16);

		/* The copy of the first group shares its batch with the second. */
		for (unsigned int hop = 1; hop <= 3; hop++) {
			send_packets(&t, 12);
			for (unsigned int before = 1; before < hop; before++)
				stream_pass(&t.rig, &t.stream, before, STREAM_POLL);
			memmove(t.stream.wires + 8, t.stream.wires, 12 * sizeof(struct wire));
			t.stream.n = 20;
			stream_travel(&t.rig, &t.stream, hop);
			stream_expect_drops(&t.stream, PV_DROP_REPLAYED, 8);
			stream_expect(&t.stream, 0, 12);
		}
		finish(&t);
	}
}

static void a_router_that_checks_payloads_drops_only_the_altered_group(void **state)
{
	static const char *const modes[] = { "payload_check=always", "payload_check=adaptive" };

	(void)state;
	for (size_t m = 0; m < PV_COUNT(modes); m++) {
		size_t caught = 0, rounds = 0;
		struct test t;

		start(&t, "symphony", 2, "group_size=4", modes[m]);
		/* The adaptive mode samples one group in 64 at first, and ends up checking all. */
		for (; caught < 20 && rounds < 3000; rounds++) {
			send_packets(&t, 8);
			t.stream.wires[6].bytes[t.stream.wires[6].len - 1] ^= 1;
			stream_pass(&t.rig, &t.stream, 1, STREAM_POLL);
			caught = t.stream.n == 4 ? caught + 1 : 0;
			stream_travel(&t.rig, &t.stream, 2);
			stream_expect_drops(&t.stream, PV_DROP_BAD_PAYLOAD, 4);
			stream_expect(&t.stream, 0, 4);
			t.rig.now_ns += PV_NS_PER_MS;
		}
		assert_int_equal(caught, 20);
		assert_true(m == 1 || rounds == 20);
		finish(&t);
	}
}

static void what_is_wrong_with_one_packet_is_named(void **state)
{
	static const struct {
		size_t offset;
		uint8_t value;
		enum pv_verdict verdict;
	} cases[] = {
		{ offsetof(struct symphony_front, group_size), 0, PV_DROP_BAD_GROUP_TAG },
		{ offsetof(struct symphony_front, group_size), 6, PV_DROP_BAD_GROUP_TAG },
		{ offsetof(struct symphony_front, group_size), 32, PV_DROP_BAD_GROUP_TAG },
		{ offsetof(struct symphony_front, group_size), 16, PV_DROP_BAD_GROUP_TAG },
		{ offsetof(struct symphony_front, group_size), 8, PV_DROP_GROUP_MISMATCH },
		{ offsetof(struct symphony_front, order_tag), 4, PV_DROP_BAD_GROUP_TAG },
		{ offsetof(struct symphony_front, order_tag), 255, PV_DROP_BAD_GROUP_TAG },
		{ offsetof(struct symphony_front, order_tag), 1, PV_DROP_GROUP_DUPLICATE },
		{ offsetof(struct symphony_front, session_id), 0, PV_DROP_UNKNOWN_SESSION },
		{ offsetof(struct pv_header, hop), 2, PV_DROP_BAD_HOP },
		{ offsetof(struct pv_header, hops), 2, PV_DROP_BAD_HOP },
		{ offsetof(struct pv_header, flags), 7, PV_DROP_BAD_EPOCH },
		{ offsetof(struct symphony_pr_front, former), 1, PV_DROP_BAD_GROUP_TAG },
		{ offsetof(struct symphony_pr_front, whole.stamp), 0, PV_DROP_TOO_OLD },
		{ offsetof(struct symphony_pr_front, whole.data_hash), 0, PV_DROP_BAD_PROOF },
		{ sizeof(struct symphony_pr_front) - 1, 0, PV_DROP_BAD_PROOF },
	};

	(void)state;
	for (size_t i = 0; i < PV_COUNT(variants) * PV_COUNT(cases); i++) {
		const size_t offset = cases[i / 2].offset;
		enum pv_verdict verdict = cases[i / 2].verdict;
		struct wire *wires;
		struct test t;

		if (i % 2 == 0 && offset >= sizeof(struct symphony_front))
			continue;
		/* In symphony-pr a packet that disagrees with its group has a row of its own. */
		if (i % 2 == 1 && verdict == PV_DROP_GROUP_MISMATCH)
			verdict = PV_DROP_GROUP_INCOMPLETE;
		start(&t, variants[i % 2], 3, "group_size=8");
		send_packets(&t, 4);
		/* A spoilt copy of the third packet comes before it, and does the group no harm. */
		wires = t.stream.wires;
		memmove(wires + 3, wires + 2, 2 * sizeof(*wires));
		t.stream.n++;
		wires[2].bytes[offset] =
			cases[i / 2].value + (wires[2].bytes[offset] == cases[i / 2].value);
		stream_travel(&t.rig, &t.stream, 1);
		stream_expect_drops(&t.stream, verdict, 1);
		stream_expect(&t.stream, 0, 4);
		finish(&t);
	}
}

static void a_packet_from_another_link_takes_no_place(void **state)
{
	enum pv_verdict verdict;
	struct wire wire;
	struct rig rig;

	(void)state;
	rig_up(&rig, "symphony", 2);
	wire = rig_send(&rig);
	rig_burst(&rig, rig_worker(&rig, 1), PV_LAB_EAST, &wire, &verdict, 1);
	assert_verdict(verdict, PV_DROP_WRONG_INGRESS);
	rig_down(&rig);
}

/* Gives r1 all but the last packet of a group, and that one @delay_ns later. */
static void come_late(struct test *t, uint64_t delay_ns)
{
	struct wire last;

	send_packets(t, 16);
	last = t->stream.wires[--t->stream.n];
	stream_pass(&t->rig, &t->stream, 1, STREAM_POLL);
	assert_int_equal(pv_worker_due(rig_worker(&t->rig, 1)), t->rig.now_ns + TIMEOUT_NS);
	t->rig.now_ns += delay_ns;
	stream_poll(&t->rig, &t->stream, 1, STREAM_POLL);
	t->stream.wires[t->stream.n++] = last;
	stream_travel(&t->rig, &t->stream, 1);
}

static void reassembly_is_timed_and_has_a_deadline(void **state)
{
	static const struct {
		uint64_t delay_ns;
		const char *bucket;
		uint64_t count;
	} cases[] = {
		{ 0, "reassembled_in_10us", 1 },
		{ 10000, "reassembled_in_10us", 2 },
		{ 10001, "reassembled_in_100us", 1 },
		{ PV_NS_PER_MS, "reassembled_in_1ms", 1 },
		{ 10 * PV_NS_PER_MS, "reassembled_in_10ms", 1 },
		{ TIMEOUT_NS - 1, "reassembled_in_100ms", 1 },
	};
	struct test t;

	(void)state;
	start(&t, "symphony", 2);
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		come_late(&t, cases[i].delay_ns);
		stream_expect(&t.stream, 0, 16);
		assert_int_equal(rig_counter(&t.rig, 1, cases[i].bucket), cases[i].count);
	}
	come_late(&t, TIMEOUT_NS);
	stream_expect_drops(&t.stream, PV_DROP_GROUP_INCOMPLETE, 16);
	finish(&t);
}

static void a_change_of_epoch_loses_nothing_and_keeps_the_order(void **state)
{
	struct test t;

	(void)state;
	start(&t, "symphony-pr", 3);
	t.rig.now_ns += 43200 * PV_NS_PER_S - 1;
	stream_send(&t.rig, &t.stream, 0, 0, 0, 8);
	t.rig.now_ns += 2;
	stream_send(&t.rig, &t.stream, 0, 0, 8, 16); /* a full lane, which must not overtake */
	assert_int_not_equal(front(&t, 0)->common.flags, front(&t, 8)->common.flags);
	stream_remove(&t.stream, 23, 1);
	stream_remove(&t.stream, 0, 1); /* r1 regroups in both epochs */
	stream_travel(&t.rig, &t.stream, 1);
	stream_expect(&t.stream, 1, 22);
	finish(&t);
}

static void an_incomplete_group_needs_four_right_bytes(void **state)
{
	(void)state;
	for (unsigned int size = 2; size <= 16; size *= 2) {
		const unsigned int least = PV_MAX(size / 4, 1);

		for (unsigned int hops = 1; hops <= 2; hops++) {
			struct test t;

			start(&t, "symphony-pr", hops);
			send_packets(&t, size);
			stream_remove(&t.stream, 0, size - least);
			stream_travel(&t.rig, &t.stream, 1);
			stream_expect(&t.stream, size - least, least);

			send_packets(&t, size);
			t.stream.n = least - 1;
			stream_travel(&t.rig, &t.stream, 1);
			stream_expect_drops(&t.stream, PV_DROP_GROUP_INCOMPLETE, least - 1);
			finish(&t);
		}
	}
}

/* A forger who may show wrong shares too has more tries, so then it takes six right bytes. */
static void the_valid_packets_of_a_group_outlast_its_invalid_ones(void **state)
{
	(void)state;
	for (unsigned int size = 2; size <= 16; size *= 2) {
		const unsigned int len = 16 / size, least = (6 + len - 1) / len;

		for (unsigned int hops = 1; hops <= 3; hops += 2) {
			struct test t;

			start(&t, "symphony-pr", hops);
			for (unsigned int wrong = 1; wrong <= size; wrong++) {
				const unsigned int saved = size - wrong >= least ? size - wrong : 0;

				send_packets(&t, size);
				for (size_t i = 0; i < wrong; i++)
					t.stream.wires[i].bytes[sizeof(struct symphony_pr_front) +
								i % len] ^= 1;
				stream_travel(&t.rig, &t.stream, 1);
				stream_expect_drops(&t.stream, PV_DROP_BAD_PROOF, size - saved);
				stream_expect(&t.stream, wrong, saved);
			}
			finish(&t);
		}
	}
}

/* Whichever byte is wrong, and even if that packet comes first. */
static void one_invalid_packet_costs_symphony_pr_no_other(void **state)
{
	struct test t;

	(void)state;
	start(&t, "symphony-pr", 3);
	for (uint32_t victim = 0; victim < 16; victim += 15) {
		for (size_t at = 0, len = 1; at < len; at++) {
			send_packets(&t, 16);
			len = t.stream.wires[victim].len;
			/* The top bit keeps an OrderTag from taking the place of a valid packet. */
			t.stream.wires[victim].bytes[at] ^= 0x80;
			stream_travel(&t.rig, &t.stream, 1);
			stream_expect(&t.stream, victim == 0, 15);
			t.rig.now_ns += 10 * PV_NS_PER_MS;
		}
	}
	finish(&t);
}

static void what_is_left_of_several_groups_forms_a_new_one(void **state)
{
	struct test t;

	(void)state;
	start(&t, "symphony-pr", 3);
	send_packets(&t, 32);
	stream_remove(&t.stream, 24, 8);
	stream_remove(&t.stream, 0, 8);
	stream_pass(&t.rig, &t.stream, 1, STREAM_POLL);
	assert_int_equal(t.stream.n, 0);
	t.rig.now_ns += TIMEOUT_NS;
	stream_poll(&t.rig, &t.stream, 1, STREAM_POLL);
	assert_int_equal(front(&t, 0)->group_size, 16);
	assert_int_equal(((struct symphony_pr_front *)front(&t, 0))->former, 1);
	assert_int_equal(rig_counter(&t.rig, 1, "packets_regrouped"), 16);
	assert_int_equal(rig_counter(&t.rig, 1, "groups_formed"), 1);
	stream_travel(&t.rig, &t.stream, 2);
	stream_expect(&t.stream, 8, 16);
	finish(&t);
}

static void regrouping_needs_room_in_the_buffer(void **state)
{
	enum pv_verdict verdict;
	struct pv_packet packet;
	struct test t;

	(void)state;
	start(&t, "symphony-pr", 2);
	send_packets(&t, 2);
	packet = rig_exact_copy(t.stream.wires[0].bytes, t.stream.wires[0].len, 0, 2 * 8 - 1);
	packet.interface = PV_LAB_WEST;
	pv_worker_receive(rig_worker(&t.rig, 1), &packet, 1, t.rig.now_ns);
	rig_await(&t.rig, rig_worker(&t.rig, 1), &packet, 1);
	verdict = rig_to_wire(&packet, &t.stream.wires[0]);
	assert_verdict(verdict, PV_DROP_NO_HEADROOM);
	finish(&t);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_lone_packet_waits_for_the_flush_timer_and_nothing_else),
		cmocka_unit_test(a_clock_that_steps_back_keeps_no_packet),
		cmocka_unit_test(any_count_splits_into_descending_powers_of_two),
		cmocka_unit_test(a_group_has_one_lane_and_a_flow_keeps_its_order),
		cmocka_unit_test(a_source_with_too_many_lanes_closes_the_oldest),
		cmocka_unit_test(two_workers_never_share_a_group_tag),
		cmocka_unit_test(the_grid_follows_the_papers_table_iii),
		cmocka_unit_test(bytes_cannot_move_between_the_packets_of_a_group),
		cmocka_unit_test(no_byte_of_a_packet_can_change_unnoticed),
		cmocka_unit_test(a_whole_group_meets_the_fate_of_its_proof),
		cmocka_unit_test(a_router_that_checks_payloads_drops_only_the_altered_group),
		cmocka_unit_test(what_is_wrong_with_one_packet_is_named),
		cmocka_unit_test(a_packet_from_another_link_takes_no_place),
		cmocka_unit_test(reassembly_is_timed_and_has_a_deadline),
		cmocka_unit_test(a_change_of_epoch_loses_nothing_and_keeps_the_order),
		cmocka_unit_test(an_incomplete_group_needs_four_right_bytes),
		cmocka_unit_test(the_valid_packets_of_a_group_outlast_its_invalid_ones),
		cmocka_unit_test(one_invalid_packet_costs_symphony_pr_no_other),
		cmocka_unit_test(what_is_left_of_several_groups_forms_a_new_one),
		cmocka_unit_test(regrouping_needs_room_in_the_buffer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
