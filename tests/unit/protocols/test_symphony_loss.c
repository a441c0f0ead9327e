/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests Symphony on links that lose, reorder, repeat and flood. Every run has a fixed seed. */
#include <malloc.h>
#include <math.h>

#include "protocols/symphony/wire.h"
#include "tests/unit/support/stream.h"

#define SESSIONS 6

static void connect_sessions(struct rig *rig, uint32_t count)
{
	for (rig->nodes.params.number = 1; rig->nodes.params.number <= count;
	     rig->nodes.params.number++)
		rig_connect(rig);
}

static const struct symphony_front *front_of(const struct wire *wire)
{
	return (const struct symphony_front *)wire->bytes;
}

/* Returns the serial number at the start of a packet's payload. */
static uint32_t number_inside(const struct wire *wire)
{
	uint32_t number;

	memcpy(&number, wire->bytes + wire->len - pv_get16(&front_of(wire)->common.payload_len),
	       sizeof(number));
	return number;
}

static size_t dropped(const struct stream *stream)
{
	size_t total = 0;

	for (size_t verdict = PV_DROP_FIRST; verdict < STREAM_VERDICTS; verdict++)
		total += stream->verdicts[verdict];
	return total;
}

/* Sends trains of random length, on random sessions and flows. Returns the number of packets. */
static uint32_t send_medley(struct rig *rig, struct stream *stream, uint64_t *seed)
{
	uint32_t count = 0;

	while (count < 500) {
		const uint32_t length = 1 + rig_random(seed) % 24;

		stream_send(rig, stream, rig_random(seed) % SESSIONS, rig_random(seed) % 5, count,
			    length);
		count += length;
		rig->now_ns += rig_random(seed) % (200 * PV_NS_PER_US);
	}
	stream_poll(rig, stream, 0, STREAM_FLUSH);
	return count;
}

/* Loses and repeats packets, and notes for each number whether it should be delivered. */
static void mistreat(struct stream *stream, uint64_t *seed, bool regroups, bool *expected)
{
	const size_t count = stream->n;

	for (size_t first = 0, size; first < count; first += size) {
		const unsigned int loss_in_8 = rig_random(seed) % 2 ? 0 : rig_random(seed) % 8;
		const bool all_twice = rig_random(seed) % 8 == 0;
		uint32_t arrived = 0;

		size = front_of(&stream->wires[first])->group_size;
		for (size_t k = 0; k < size; k++) {
			if (rig_random(seed) % 8 < loss_in_8)
				continue;
			arrived |= 1U << k;
			stream->wires[stream->n++] = stream->wires[first + k];
			if (all_twice || rig_random(seed) % 8 == 0)
				stream->wires[stream->n++] = stream->wires[first + k];
		}
		for (size_t k = 0; k < size; k++)
			expected[number_inside(&stream->wires[first + k])] =
				(arrived >> k & 1) &&
				(size_t)__builtin_popcount(arrived) * 16 / size >=
					(regroups ? 4 : 16);
	}
	stream_remove(stream, 0, count);
	stream_shuffle(stream, seed);
}

static void check_medley(const char *protocol, uint64_t seed)
{
	const unsigned int bad_link = 1 + seed % 3;
	struct stream stream = stream_new();
	bool expected[STREAM_MAX] = { false };
	size_t arrived, delivered = 0;
	uint32_t count;
	struct rig rig;

	rig_nodes(&rig, protocol, 3);
	connect_sessions(&rig, SESSIONS);
	count = send_medley(&rig, &stream, &seed);
	for (unsigned int hop = 1; hop < bad_link; hop++)
		stream_pass(&rig, &stream, hop, STREAM_POLL);
	assert_int_equal(stream.n, count);
	mistreat(&stream, &seed, strcmp(protocol, "symphony-pr") == 0, expected);
	arrived = stream.n;
	for (unsigned int hop = bad_link; hop <= 3; hop++) {
		stream_pass(&rig, &stream, hop, STREAM_POLL);
		/* The timers alone give everything back. */
		while (pv_worker_due(rig_worker(&rig, hop)) != UINT64_MAX) {
			rig.now_ns = pv_worker_due(rig_worker(&rig, hop));
			stream_poll(&rig, &stream, hop, STREAM_POLL);
		}
		assert_int_equal(stream.held, 0);
		stream_shuffle(&stream, &seed);
	}
	for (uint32_t number = 0; number < count; number++)
		delivered += expected[number];
	assert_int_equal(stream.n, delivered);
	assert_int_equal(delivered + dropped(&stream), arrived);
	for (size_t i = 0; i < stream.n; i++) {
		const uint32_t number = stream_number(&stream.wires[i]);

		assert_true(expected[number]);
		expected[number] = false;
	}
	stream_free(&stream);
	rig_down(&rig);
}

static void every_complete_group_is_delivered_once_and_nothing_else(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 60; seed++)
		check_medley("symphony", seed);
}

static void regrouping_delivers_every_packet_that_can_be_verified(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 60; seed++)
		check_medley("symphony-pr", seed);
}

#define LOSS_ROUNDS 16
#define LOSS_PACKETS 1024

struct outcome {
	double of_sent;	   /* the share that was delivered */
	double of_arrived; /* the share delivered of those that no link lost */
	uint64_t regrouped[3];
};

static size_t lose(struct stream *stream, double p, uint64_t *seed)
{
	const size_t count = stream->n;

	stream->n = 0;
	for (size_t i = 0; i < count; i++)
		if ((double)rig_random(seed) >= p * (double)UINT64_MAX)
			stream->wires[stream->n++] = stream->wires[i];
	return count - stream->n;
}

/* The first @bad_links links of four each lose a packet with probability @p. */
static struct outcome run_with_loss(const char *protocol, const char *size, double p,
				    unsigned int bad_links)
{
	const double sent = LOSS_ROUNDS * LOSS_PACKETS;
	struct stream stream = stream_new();
	struct outcome outcome = { 0 };
	uint64_t seed = 1;
	size_t lost = 0;
	struct rig rig;

	rig_up(&rig, protocol, 4, size, "replay=off");
	for (size_t round = 0; round < LOSS_ROUNDS; round++) {
		stream.n = 0;
		stream_send(&rig, &stream, 0, 0, 0, LOSS_PACKETS);
		for (unsigned int hop = 1; hop <= 4; hop++) {
			lost += hop <= bad_links ? lose(&stream, p, &seed) : 0;
			stream_pass(&rig, &stream, hop, STREAM_FLUSH);
		}
		for (size_t i = 0; i < stream.n; i++)
			stream_number(&stream.wires[i]);
	}
	outcome.of_sent = (double)stream.verdicts[PV_DELIVER] / sent;
	outcome.of_arrived = (double)stream.verdicts[PV_DELIVER] / (sent - (double)lost);
	assert_int_equal(dropped(&stream), stream.verdicts[PV_DROP_GROUP_INCOMPLETE]);
	for (unsigned int hop = 1; strcmp(protocol, "symphony-pr") == 0 && hop <= 3; hop++)
		outcome.regrouped[hop - 1] = rig_counter(&rig, hop, "packets_regrouped");
	stream_free(&stream);
	rig_down(&rig);
	return outcome;
}

static void loss_costs_symphony_what_table_viii_says(void **state)
{
	static const struct {
		const char *size;
		unsigned int m;
		double p, reduction;
	} table[] = {
		{ "group_size=2", 2, 0.001, 0.0020 },
		{ "group_size=2", 2, 0.01, 0.0199 },
		{ "group_size=2", 2, 0.05, 0.0975 },
		{ "group_size=2", 2, 0.10, 0.1900 },
		{ "group_size=8", 8, 0.005, 0.0393 },
		{ "group_size=8", 8, 0.03, 0.2163 },
		{ "group_size=8", 8, 0.10, 0.5695 },
		/* Beyond the table, by its formula. */
		{ "group_size=16", 16, 0.05, 0.5599 },
		{ "group_size=2", 2, 0.45, 0.6975 },
	};

	(void)state;
	for (size_t i = 0; i < PV_COUNT(table); i++) {
		const double r = table[i].reduction;
		const double deviation =
			sqrt(r * (1 - r) * table[i].m / (LOSS_ROUNDS * LOSS_PACKETS));
		const struct outcome outcome =
			run_with_loss("symphony", table[i].size, table[i].p, 1);

		assert_true(fabs(1 - outcome.of_sent - r) < 3 * deviation);
	}
}

static void symphony_pr_delivers_nearly_all_that_arrives(void **state)
{
	static const char *const sizes[] = { "group_size=2", "group_size=8", "group_size=16" };
	static const double losses[] = { 0.05, 0.45 };

	(void)state;
	for (size_t i = 0; i < PV_COUNT(sizes) * PV_COUNT(losses); i++) {
		for (unsigned int bad_links = 1; bad_links <= 2; bad_links++) {
			const struct outcome outcome = run_with_loss("symphony-pr", sizes[i / 2],
								     losses[i % 2], bad_links);

			assert_true(outcome.of_arrived > 0.985);
			for (unsigned int router = 0; router < 3; router++)
				assert_int_equal(outcome.regrouped[router] != 0,
						 router < bad_links);
		}
	}
}

/* Sends all but one packet of ever new groups, as anyone who has seen one packet can. */
static void flood(struct rig *rig, struct stream *stream, const struct wire *group, uint32_t *tag)
{
	for (stream->n = 0; stream->n + 15 <= STREAM_MAX; ++*tag) {
		for (size_t k = 0; k < 15; k++) {
			struct wire *wire = &stream->wires[stream->n++];

			*wire = group[k];
			pv_put32(&((struct symphony_front *)wire->bytes)->group_tag, *tag);
		}
	}
	stream_pass(rig, stream, 1, STREAM_POLL);
	assert_int_equal(stream->n, 0);
}

static void check_flood(const char *protocol, enum pv_verdict fate)
{
	enum {
		FLOODERS = 3,
		LIMIT = 1024
	};
	static struct wire groups[FLOODERS][16], rest[8];
	struct stream stream = stream_new();
	size_t heap_len = 0;
	uint32_t tag = 0;
	struct rig rig;

	rig_nodes(&rig, protocol, 2, "reassembly_packets=1024");
	connect_sessions(&rig, FLOODERS + 1);
	for (uint32_t f = 0; f < FLOODERS; f++, stream.n = 0) {
		stream_send(&rig, &stream, 1 + f, 0, 0, 16);
		memcpy(groups[f], stream.wires, sizeof(groups[f]));
	}
	/* Half a group of the victim's comes before each wave, and half after it. */
	for (uint32_t wave = 0; wave < 8; wave++) {
		stream_send(&rig, &stream, 0, 0, 16 * wave, 16);
		memcpy(rest, stream.wires + 8, sizeof(rest));
		stream.n = 8;
		stream_pass(&rig, &stream, 1, STREAM_POLL);
		for (uint32_t f = 0; f <= PV_MIN(wave, FLOODERS - 1); f++)
			flood(&rig, &stream, groups[f], &tag);
		assert_in_range(stream.held, LIMIT / 3, wave == 0 ? LIMIT / 2 + 8 : LIMIT);
		assert_true(stream.held <= pv_node_max_held(rig.nodes.node[1]));
		memcpy(stream.wires, rest, sizeof(rest));
		stream.n = 8;
		stream_pass(&rig, &stream, 1, STREAM_POLL);
		stream_pass(&rig, &stream, 2, STREAM_POLL);
		stream_expect(&stream, 16 * wave, 16);
		/* The held packets' buffers are on the heap too, and their number settles. */
		heap_len = wave == 4 ? mallinfo2().uordblks : heap_len;
		assert_true(wave < 4 || mallinfo2().uordblks < heap_len + 65536);
	}
	stream_expect_drops(&stream, fate, (size_t)15 * tag - stream.held);
	stream_poll(&rig, &stream, 1, STREAM_FLUSH);
	stream_free(&stream);
	rig_down(&rig);
}

static void a_flood_stays_within_its_share_and_harms_no_other_session(void **state)
{
	(void)state;
	check_flood("symphony", PV_DROP_GROUP_EVICTED);
	check_flood("symphony-pr", PV_DROP_BAD_PROOF); /* it verifies what it evicts */
}

static void a_full_grid_refuses_a_new_session_and_evicts_no_other(void **state)
{
	struct stream stream = stream_new();
	struct rig rig;

	(void)state;
	rig_nodes(&rig, "symphony", 2, "reassembly_packets=64");
	connect_sessions(&rig, 5);
	for (uint32_t session = 0; session < 5; session++) {
		stream_send(&rig, &stream, session, 0, 0, 16);
		stream.n--;
	}
	stream_pass(&rig, &stream, 1, STREAM_POLL);
	stream_expect_drops(&stream, PV_DROP_QUEUE_FULL, 15);
	stream_poll(&rig, &stream, 1, STREAM_FLUSH);
	stream_expect_drops(&stream, PV_DROP_GROUP_INCOMPLETE, 60);
	stream_free(&stream);
	rig_down(&rig);
}

static void a_caller_that_never_polls_is_held_to_the_bound_too(void **state)
{
	struct stream stream = stream_new();
	struct rig rig;

	(void)state;
	rig_up(&rig, "symphony", 2, "reassembly_packets=64");
	stream_send(&rig, &stream, 0, 0, 0, 1024);
	for (size_t i = 0; i < 1024; i++) {
		struct wire *wire = &stream.wires[i];
		struct pv_packet packet = rig_exact_copy(wire->bytes, wire->len, 0, 0);
		const bool has_room = i < pv_node_max_held(rig.nodes.node[1]);

		packet.interface = PV_LAB_WEST;
		pv_worker_receive(rig_worker(&rig, 1), &packet, 1, rig.now_ns);
		assert_verdict(rig_to_wire(&packet, wire), has_room ? PV_HELD : PV_DROP_QUEUE_FULL);
		stream.held += has_room;
	}
	stream.n = 0;
	stream_poll(&rig, &stream, 1, STREAM_POLL);
	assert_int_equal(stream.n, 64 + 512);
	stream_free(&stream);
	rig_down(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_complete_group_is_delivered_once_and_nothing_else),
		cmocka_unit_test(regrouping_delivers_every_packet_that_can_be_verified),
		cmocka_unit_test(loss_costs_symphony_what_table_viii_says),
		cmocka_unit_test(symphony_pr_delivers_nearly_all_that_arrives),
		cmocka_unit_test(a_flood_stays_within_its_share_and_harms_no_other_session),
		cmocka_unit_test(a_full_grid_refuses_a_new_session_and_evicts_no_other),
		cmocka_unit_test(a_caller_that_never_polls_is_held_to_the_bound_too),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
