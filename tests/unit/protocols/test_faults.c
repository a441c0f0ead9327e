/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests which node catches each fault in each protocol, against the table in
 * docs/first-steps/protocols.md, and the behavior that all protocols must share.
 *
 *   src ===== r1 ==x== r2 ===== r3 ===== r4 ===== dst
 *
 * Faults are made at x by someone with no keys, who fixes up the hop index.
 */
#include "tests/unit/support/rig.h"

#define HOPS 5

enum where {
	NO,
	NEXT,
	DEST,
	AUDIT,
};

enum fault {
	ALTERED,
	SKIPPED,
	SWAPPED,
	FORGED,
	REPLAYED,
	FAULTS,
};

static const struct row {
	const char *protocol;
	enum where caught[FAULTS];
	const char *option;
} table[] = {
	{ "epic-l0", { NO, NO, NO, NO, NO }, NULL },
	{ "epic-l1", { NO, NO, NO, NEXT, NEXT }, NULL },
	{ "epic-l2", { DEST, NO, NO, NEXT, NEXT }, NULL },
	{ "epic-l3", { DEST, DEST, NO, NEXT, NEXT }, NULL },
	{ "epic-l4", { DEST, NEXT, NEXT, NEXT, NEXT }, NULL },
	{ "opt", { DEST, NEXT, NEXT, NEXT, NEXT }, NULL },
	{ "opt-ext", { DEST, NEXT, NEXT, NEXT, NEXT }, NULL },
	{ "opt-origin", { DEST, NO, NO, NEXT, NEXT }, NULL },
	{ "opt-trace", { DEST, DEST, DEST, DEST, DEST }, NULL },
	{ "opt-retro", { DEST, AUDIT, AUDIT, DEST, DEST }, NULL },
	{ "icing", { NEXT, NEXT, NEXT, NEXT, NEXT }, NULL },
	{ "symphony", { DEST, NEXT, NEXT, NEXT, NEXT }, NULL },
	{ "symphony-pr", { DEST, NEXT, NEXT, NEXT, NEXT }, NULL },
	{ "atomos", { DEST, NEXT, NEXT, NEXT, NEXT }, NULL },
	{ "atomos-sas", { DEST, NEXT, NEXT, NEXT, NEXT }, NULL },

	{ "opt", { NEXT, NEXT, NEXT, NEXT, NEXT }, "payload_check=always" },
	{ "opt-ext", { NEXT, NEXT, NEXT, NEXT, NEXT }, "payload_check=always" },
	{ "opt-ext", { DEST, NEXT, NEXT, NEXT, NEXT }, "binding=full" },
	{ "opt-origin", { NEXT, NO, NO, NEXT, NEXT }, "payload_check=always" },
	{ "opt-origin", { DEST, NO, NO, NEXT, NEXT }, "ov_bytes=5" },
	{ "symphony", { NEXT, NEXT, NEXT, NEXT, NEXT }, "payload_check=always" },
	{ "atomos", { NEXT, NEXT, NEXT, NEXT, NEXT }, "payload_check=always" },
	{ "atomos", { DEST, NEXT, NEXT, NEXT, NEXT }, "group_bits=500" },
	{ "atomos-sas", { NEXT, NEXT, NEXT, NEXT, NEXT }, "payload_check=always" },
};

/* The first rows have each protocol at its defaults. */
#define PROTOCOLS 15U

#define FOR_EACH_ROW(row) \
	for (const struct row *(row) = table; (row) < table + PV_COUNT(table); (row)++)

/* Sends the packet through the nodes in @order, which ends with 0. */
static struct fate divert(struct rig *rig, struct wire *wire, const unsigned int *order)
{
	struct fate fate = { 0, PV_FORWARD };

	for (; *order != 0 && fate.verdict == PV_FORWARD; order++) {
		header_of(wire)->hop = (uint8_t)*order;
		fate = (struct fate){ *order, rig_at(rig, *order, wire) };
	}
	return fate;
}

static struct wire forge(struct rig *rig)
{
	struct pv_error error;
	struct pv_node *impostor = pv_lab_nodes_impostor(&rig->nodes, &error);
	struct pv_worker *worker = pv_worker_new(impostor, &error);
	struct wire wire;

	assert_verdict(rig_send_on(rig, worker, 0, RIG_PAYLOAD_LEN, &wire), PV_FORWARD);
	pv_worker_free(worker);
	pv_node_free(impostor);
	return wire;
}

/* Sends a packet with @fault and returns its fate. Sets @next to the first node that sees it. */
static struct fate commit_fault(struct rig *rig, enum fault fault, unsigned int *next)
{
	struct wire wire = fault == FORGED ? forge(rig) : rig_send(rig), copy;

	*next = fault == FORGED ? 1 : 2;
	rig_advance(rig, &wire, 1, *next);
	if (fault == SKIPPED || fault == SWAPPED) {
		*next = 3;
		return divert(rig, &wire,
			      fault == SKIPPED ? (const unsigned int[]){ 3, 4, 5, 0 }
					       : (const unsigned int[]){ 3, 2, 4, 5, 0 });
	}
	if (fault == ALTERED)
		wire.bytes[wire.len - 1] ^= 1;
	if (fault == REPLAYED) {
		copy = wire;
		assert_delivered(rig_travel(rig, &copy, 2), &copy, RIG_PAYLOAD_LEN);
	}
	return rig_travel(rig, &wire, *next);
}

static bool is_reason_for(enum fault fault, enum pv_verdict verdict)
{
	if (fault == REPLAYED)
		return verdict == PV_DROP_REPLAYED;
	if (fault == ALTERED)
		return verdict == PV_DROP_BAD_END_PROOF || verdict == PV_DROP_BAD_PAYLOAD ||
		       verdict == PV_DROP_BAD_HARDENER;
	/* A signature under one RSA modulus need not be less than another. */
	return verdict == PV_DROP_BAD_PROOF || verdict == PV_DROP_BAD_END_PROOF ||
	       verdict == PV_DROP_OUT_OF_RANGE ||
	       (fault == FORGED && verdict == PV_DROP_BAD_HARDENER);
}

static void each_fault_is_caught_where_the_table_says(void **state)
{
	(void)state;
	FOR_EACH_ROW(row) {
		for (enum fault fault = 0; fault < FAULTS; fault++) {
			enum where caught = row->caught[fault];
			unsigned int next;
			struct fate fate;
			struct rig rig;

			rig_up(&rig, row->protocol, HOPS, row->option);
			fate = commit_fault(&rig, fault, &next);
			if (fate.hop != (caught == NEXT ? next : HOPS) ||
			    (fate.verdict == PV_DELIVER) != (caught == NO || caught == AUDIT))
				fail_msg("%s, fault %d: %s at hop %u", row->protocol, fault,
					 pv_verdict_name(fate.verdict), fate.hop);
			if (fate.verdict != PV_DELIVER)
				assert_true(is_reason_for(fault, fate.verdict));
			if (rig.lab.protocol->retroactive)
				assert_int_equal(rig_audit(&rig, false, 1) == PV_FINDING_OFF_PATH,
						 caught == AUDIT);
			rig_down(&rig);
		}
	}
}

static void the_table_has_every_protocol(void **state)
{
	(void)state;
	for (unsigned int i = 0; i < PROTOCOLS; i++)
		assert_string_equal(pv_protocol_at(i)->name, table[i].protocol);
	assert_null(pv_protocol_at(PROTOCOLS));
}

/* Someone on both sides of r2 shows it a harmless payload, and puts the real one back. */
static void only_a_router_that_checks_the_payload_sees_through_a_decoy(void **state)
{
	(void)state;
	FOR_EACH_ROW(row) {
		struct wire wire;
		struct rig rig;

		rig_up(&rig, row->protocol, HOPS, row->option);
		wire = rig_send(&rig);
		rig_advance(&rig, &wire, 1, 2);
		memset(wire.bytes + wire.len - RIG_PAYLOAD_LEN, 0, RIG_PAYLOAD_LEN);
		if (row->caught[ALTERED] == NEXT) {
			assert_true(is_reason_for(ALTERED, rig_at(&rig, 2, &wire)));
		} else {
			assert_verdict(rig_at(&rig, 2, &wire), PV_FORWARD);
			memcpy(wire.bytes + wire.len - RIG_PAYLOAD_LEN,
			       rig_payload(RIG_PAYLOAD_LEN), RIG_PAYLOAD_LEN);
			assert_delivered(rig_travel(&rig, &wire, 3), &wire, RIG_PAYLOAD_LEN);
		}
		rig_down(&rig);
	}
}

static void every_path_length_carries_packets_both_ways(void **state)
{
	static const size_t lengths[] = { 0, 1, 15, 16, 17, 1000, 2500 };

	(void)state;
	FOR_EACH_ROW(row) {
		/* A slow protocol takes only the two ends of the range. */
		const unsigned int step = rig_protocol(row->protocol)->slow ? PV_MAX_HOPS - 1 : 1;

		for (unsigned int hops = 1; hops <= PV_MAX_HOPS; hops += step) {
			struct wire wire;
			struct rig rig;

			rig_up(&rig, row->protocol, hops, "replay_rate=1000", row->option);
			for (size_t i = 0; i < PV_COUNT(lengths); i++) {
				size_t len = lengths[i];

				assert_verdict(
					rig_send_on(&rig, rig_worker(&rig, 0), 0, len, &wire),
					PV_FORWARD);
				assert_delivered(rig_travel(&rig, &wire, 1), &wire, len);
				assert_verdict(
					rig_send_on(&rig, rig_worker(&rig, hops), 0, len, &wire),
					PV_FORWARD);
				assert_delivered(rig_travel_back(&rig, &wire, hops - 1), &wire,
						 len);
			}
			if (rig_confirm(&rig) != 0)
				assert_int_equal(rig_counters(&rig)->confirmed, PV_COUNT(lengths));
			rig_down(&rig);
		}
	}
}

static void every_truncation_is_dropped_by_name(void **state)
{
	(void)state;
	FOR_EACH_ROW(row) {
		struct wire whole;
		struct rig rig;

		rig_up(&rig, row->protocol, 2, row->option);
		whole = rig_send(&rig);
		for (unsigned int hop = 1; hop <= 2; hop++) {
			for (size_t len = 0; len < whole.len; len++) {
				struct wire cut = whole;

				cut.len = len;
				assert_verdict(rig_at(&rig, hop, &cut), PV_DROP_TRUNCATED);
			}
			assert_verdict(rig_at(&rig, hop, &whole),
				       hop == 1 ? PV_FORWARD : PV_DELIVER);
		}
		rig_down(&rig);
	}
}

static void padding_is_cut_off(void **state)
{
	(void)state;
	FOR_EACH_ROW(row) {
		struct wire wire;
		struct rig rig;
		size_t len;

		rig_up(&rig, row->protocol, 2, row->option);
		wire = rig_send(&rig);
		len = wire.len;
		wire.len += 9;
		assert_verdict(rig_at(&rig, 1, &wire), PV_FORWARD);
		assert_int_equal(wire.len, len);
		wire.len += 9;
		assert_delivered(rig_travel(&rig, &wire, 2), &wire, RIG_PAYLOAD_LEN);
		rig_down(&rig);
	}
}

/* Every packet must get a verdict, and one that checks the payload must deliver no other. */
static void garbled_packets_do_no_harm(void **state)
{
	uint64_t seed = 1;

	(void)state;
	FOR_EACH_ROW(row) {
		struct rig rig;

		rig_up(&rig, row->protocol, 3, "replay=off", row->option);
		for (unsigned int round = 0; round < (rig.lab.protocol->slow ? 600 : 6000);
		     round++) {
			struct wire wire = rig_send(&rig);
			unsigned int hop = 1 + round % 3;
			struct fate fate;

			rig_advance(&rig, &wire, 1, hop);
			for (uint64_t n = 1 + rig_random(&seed) % 3; n > 0; n--)
				wire.bytes[rig_random(&seed) % (round % 2 ? 8 : wire.len)] =
					(uint8_t)rig_random(&seed);
			fate = rig_travel(&rig, &wire, hop);
			if (fate.verdict == PV_DELIVER && row->caught[ALTERED] != NO)
				assert_delivered(fate, &wire, RIG_PAYLOAD_LEN);
			else if (fate.verdict != PV_DELIVER)
				assert_true(fate.verdict >= PV_DROP_FIRST);
		}
		rig_down(&rig);
	}
}

/* Sessions of all protocols between the same nodes, and every packet dressed up as each other. */
static void no_packet_passes_as_another_protocol(void **state)
{
	struct rig rig;

	(void)state;
	rig_nodes(&rig, table[0].protocol, 2);
	for (unsigned int i = 0; i < PROTOCOLS; i++) {
		rig.nodes.params.protocol = pv_protocol_at(i);
		rig_connect(&rig);
	}
	for (uint32_t real = 0; real < PROTOCOLS; real++) {
		for (unsigned int claimed = 0; claimed < PROTOCOLS; claimed++) {
			struct wire wire;

			rig_send_on(&rig, rig_worker(&rig, 0), real, RIG_PAYLOAD_LEN, &wire);
			header_of(&wire)->protocol = pv_protocol_at(claimed)->id;
			assert_int_equal(rig_travel(&rig, &wire, 1).verdict == PV_DELIVER,
					 real == claimed);
		}
	}
	rig_down(&rig);
}

/* Gives node @hop one burst of the packets that cross it. Packet i enters at node 4 - i % 4. */
static void pass_those_that_cross(struct rig *rig, unsigned int hop, struct wire *wires)
{
	static struct wire some[PV_BURST];
	enum pv_verdict verdicts[PV_BURST];
	unsigned int n = 0;

	for (unsigned int i = 0; i < PV_BURST; i++)
		if (4 - i % 4 <= hop)
			some[n++] = wires[i];
	rig_burst(rig, rig_worker(rig, hop), PV_LAB_WEST, some, verdicts, n);
	for (unsigned int i = PV_BURST; i-- > 0;) {
		if (4 - i % 4 <= hop) {
			assert_verdict(verdicts[--n], PV_FORWARD);
			wires[i] = some[n];
		}
	}
}

/* The ends work on whole columns, in which short paths finish before long ones. */
static void one_gateway_mixes_path_lengths_in_a_burst(void **state)
{
	(void)state;
	for (unsigned int p = 0; p < PROTOCOLS; p++) {
		static struct wire wires[PV_BURST];
		struct pv_packet packets[PV_BURST];
		enum pv_verdict verdicts[PV_BURST];
		struct pv_lab_nodes whole;
		struct rig rig;

		/* The sessions cross the last 0 to 3 routers of one path. */
		rig_nodes(&rig, table[p].protocol, 4);
		whole = rig.nodes;
		for (unsigned int hops = 1; hops <= 4; hops++) {
			rig.nodes.params.hops = rig.nodes.params.number = hops;
			for (unsigned int hop = 1; hop <= hops; hop++) {
				rig.nodes.node[hop] = whole.node[4 - hops + hop];
				rig.nodes.grantors[hop] = whole.grantors[4 - hops + hop];
				rig.nodes.params.hop[hop] = whole.params.hop[4 - hops + hop];
			}
			rig_connect(&rig);
		}
		for (uint32_t i = 0; i < PV_BURST; i++)
			packets[i] = (struct pv_packet){
				.data = memcpy(wires[i].bytes + 512, rig_payload(i), i),
				.buffer = &wires[i],
				.session = whole.node[0]->state.sessions[i % 4],
				.len = i,
				.headroom = 512,
			};
		pv_worker_send(rig_worker(&rig, 0), packets, PV_BURST, rig.now_ns);
		rig_await(&rig, rig_worker(&rig, 0), packets, PV_BURST);
		for (unsigned int i = 0; i < PV_BURST; i++) {
			wires[i].len = packets[i].len;
			memmove(wires[i].bytes, packets[i].data, packets[i].len);
		}
		for (unsigned int hop = 1; hop < 4; hop++)
			pass_those_that_cross(&rig, hop, wires);
		rig_burst(&rig, rig_worker(&rig, 4), PV_LAB_WEST, wires, verdicts, PV_BURST);
		for (unsigned int i = 0; i < PV_BURST; i++)
			assert_delivered((struct fate){ 4, verdicts[i] }, &wires[i], i);
		rig_down(&rig);
	}
}

static void one_burst_mixes_protocols_sessions_epochs_and_faults(void **state)
{
	static struct wire wires[PV_BURST];
	const uint64_t boundary_ns = RIG_START_NS + 43200 * PV_NS_PER_S;
	enum pv_verdict verdicts[PV_BURST];
	struct rig rig;

	(void)state;
	rig_nodes(&rig, table[0].protocol, 2);
	for (uint32_t i = 0; i < 2 * PROTOCOLS; i++) {
		rig.nodes.params.protocol = pv_protocol_at(i % PROTOCOLS);
		rig.nodes.params.number = 1 + i;
		rig_connect(&rig);
	}
	for (uint32_t i = 0; i < PV_BURST; i++) {
		rig.now_ns = i < PV_BURST / 2 ? boundary_ns - PV_NS_PER_MS : boundary_ns;
		rig_send_on(&rig, rig_worker(&rig, 0), i % (2 * PROTOCOLS), 20 + 41 * i, &wires[i]);
		if (i % 7 == 0)
			wires[i].len = i;
	}
	assert_int_not_equal(header_of(&wires[1])->flags, header_of(&wires[PV_BURST - 1])->flags);
	for (unsigned int hop = 1; hop <= 2; hop++)
		rig_burst(&rig, rig_worker(&rig, hop), PV_LAB_WEST, wires, verdicts, PV_BURST);
	for (uint32_t i = 0; i < PV_BURST; i++) {
		if (i % 7 == 0)
			assert_true(verdicts[i] >= PV_DROP_FIRST);
		else
			assert_delivered((struct fate){ 2, verdicts[i] }, &wires[i], 20 + 41 * i);
	}
	rig_down(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_fault_is_caught_where_the_table_says),
		cmocka_unit_test(the_table_has_every_protocol),
		cmocka_unit_test(only_a_router_that_checks_the_payload_sees_through_a_decoy),
		cmocka_unit_test(every_path_length_carries_packets_both_ways),
		cmocka_unit_test(every_truncation_is_dropped_by_name),
		cmocka_unit_test(padding_is_cut_off),
		cmocka_unit_test(garbled_packets_do_no_harm),
		cmocka_unit_test(no_packet_passes_as_another_protocol),
		cmocka_unit_test(one_gateway_mixes_path_lengths_in_a_burst),
		cmocka_unit_test(one_burst_mixes_protocols_sessions_epochs_and_faults),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
