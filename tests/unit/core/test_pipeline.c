/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests the steps that all protocols share: the checks of the common header, and held packets. */
#include <stdlib.h>

#include "tests/unit/support/rig.h"

static void each_wrong_header_field_has_its_reason(void **state)
{
	static const struct {
		unsigned int hop;
		size_t offset;
		uint8_t value;
		enum pv_verdict verdict;
	} cases[] = {
		{ 1, 0, 0, PV_DROP_BAD_VERSION },
		{ 1, 0, 2, PV_DROP_BAD_VERSION },
		{ 1, 1, 0, PV_DROP_BAD_PROTOCOL },
		{ 1, 1, 3, PV_DROP_BAD_PROTOCOL }, /* it exists, but the node does not serve it */
		{ 1, 1, 255, PV_DROP_BAD_PROTOCOL },
		{ 1, 2, PV_KIND_CONTROL, PV_DROP_BAD_KIND },
		{ 1, 2, PV_KIND_ERROR, PV_DROP_BAD_KIND },
		{ 1, 2, 32, PV_DROP_BAD_KIND },
		{ 1, 3, 0x10, PV_DROP_BAD_FLAGS },
		{ 1, 3, 0x80, PV_DROP_BAD_FLAGS },
		{ 1, 3, 0x01, PV_DROP_BAD_EPOCH },
		{ 1, 4, 0, PV_DROP_BAD_HOP },
		{ 1, 4, 2, PV_DROP_BAD_HOP }, /* a router is never the last hop */
		{ 1, 4, 3, PV_DROP_BAD_HOP },
		{ 2, 4, 1, PV_DROP_BAD_HOP }, /* and a gateway always is */
		{ 1, 5, 0, PV_DROP_BAD_HOP },
		{ 1, 5, 33, PV_DROP_BAD_HOP },
		{ 1, 5, 32, PV_DROP_TRUNCATED },
		{ 1, 7, RIG_PAYLOAD_LEN + 1, PV_DROP_TRUNCATED },
		{ 1, 7, RIG_PAYLOAD_LEN - 1, PV_DROP_BAD_PROOF },
	};
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l3", 2);
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		struct wire wire = rig_send(&rig);

		rig_advance(&rig, &wire, 1, cases[i].hop);
		wire.bytes[cases[i].offset] = cases[i].value;
		assert_verdict(rig_at(&rig, cases[i].hop, &wire), cases[i].verdict);
	}
	rig_down(&rig);
}

static void sending_checks_size_headroom_and_epoch(void **state)
{
	uint8_t buffer[200];
	struct pv_packet packet = { .data = buffer + 100, .len = 10 };
	struct wire wire;
	struct rig rig;

	(void)state;
	rig_nodes(&rig, "epic-l3", 2);
	rig.nodes.params.mtu = 1472;
	rig_connect(&rig);
	packet.session = rig.nodes.node[0]->state.sessions[0];
	assert_int_equal(pv_session_mtu(packet.session), 1472 - 74);
	assert_verdict(rig_send_on(&rig, rig_worker(&rig, 0), 0, 1398, &wire), PV_FORWARD);
	assert_verdict(rig_send_on(&rig, rig_worker(&rig, 0), 0, 1399, &wire), PV_DROP_TOO_BIG);

	packet.headroom = 73;
	pv_worker_send(rig_worker(&rig, 0), &packet, 1, rig.now_ns);
	assert_verdict(packet.verdict, PV_DROP_NO_HEADROOM);

	rig.now_ns += (43200 + 86400) * PV_NS_PER_S;
	assert_verdict(rig_send_on(&rig, rig_worker(&rig, 0), 0, 10, &wire),
		       PV_DROP_SESSION_EXPIRED);
	rig.now_ns = RIG_START_NS - 43201 * PV_NS_PER_S;
	assert_verdict(rig_send_on(&rig, rig_worker(&rig, 0), 0, 10, &wire),
		       PV_DROP_SESSION_EXPIRED);
	assert_int_equal(rig_counters(&rig)->sent, 1);
	rig_down(&rig);
}

static void a_path_that_leaves_too_little_is_refused_with_the_numbers(void **state)
{
	struct pv_params params = { .protocol = rig_protocol("epic-l4"),
				    .hops = 32,
				    .mtu = 404 + 256 };
	struct pv_error error;

	(void)state;
	assert_int_equal(pv_params_check(&params, &error), 0);
	params.mtu--;
	assert_int_equal(pv_params_check(&params, &error), -EMSGSIZE);
	assert_non_null(strstr(error.message, "needs 404 bytes"));
	assert_non_null(strstr(error.message, "leaves 659"));
}

static void only_authentic_packets_enter_the_replay_filter(void **state)
{
	struct wire wires[3];
	enum pv_verdict verdicts[3];
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l3", 2);
	wires[0] = wires[1] = wires[2] = rig_send(&rig);
	wires[0].bytes[52 + 8] ^= 1; /* V_1 */
	rig_burst(&rig, rig_worker(&rig, 1), PV_LAB_WEST, wires, verdicts, 3);
	assert_verdict(verdicts[0], PV_DROP_BAD_PROOF);
	assert_verdict(verdicts[1], PV_FORWARD);
	assert_verdict(verdicts[2], PV_DROP_REPLAYED);
	rig_down(&rig);
}

static void a_replay_is_caught_on_another_worker_and_with_other_unchecked_bytes(void **state)
{
	struct pv_worker *second;
	struct pv_error error;
	enum pv_verdict verdict;
	struct wire wire, copy;
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l3", 2);
	copy = wire = rig_send(&rig);
	assert_verdict(rig_at(&rig, 1, &wire), PV_FORWARD);
	second = pv_worker_new(rig.nodes.node[1], &error);
	copy.bytes[copy.len - 1] ^= 1;
	copy.bytes[16] ^= 1; /* V_SD */
	rig_burst(&rig, second, PV_LAB_WEST, &copy, &verdict, 1);
	assert_verdict(verdict, PV_DROP_REPLAYED);
	pv_worker_free(second);
	rig_down(&rig);
}

/* A protocol that lets packets go in pairs, as one that validates groups would. */
struct pairs {
	struct pv_packet held[4];
	unsigned int count;
};

static void *pairs_attach(const struct pv_node *node, const struct pv_protocol *protocol,
			  unsigned int worker)
{
	(void)node;
	(void)protocol;
	(void)worker;
	return calloc(1, sizeof(struct pairs));
}

static void pairs_validate(struct pv_worker *worker, struct pv_batch *batch)
{
	struct pairs *pairs = batch->state;

	(void)worker;
	PV_FOR_EACH_BIT(i, batch->live) {
		pairs->held[pairs->count++] = *batch->packet[i];
		pv_batch_decide(batch, i, PV_HELD);
	}
}

static void pairs_poll(struct pv_worker *worker, struct pv_batch *batch, bool flush)
{
	struct pairs *pairs = batch->state;

	(void)worker;
	if (pairs->count < 2 && !flush)
		return;
	for (unsigned int i = 0; i < pairs->count; i++) {
		pv_batch_add(batch, &pairs->held[i]);
		batch->packet[i]->verdict = PV_DROP_TOO_OLD;
		batch->stamp[i] = pv_stamp_at(batch->now_ns);
		batch->identity[i] = pairs->held[i].data[8];
	}
	batch->live = pairs->count == 2 ? 3 : 0;
	pairs->count = 0;
}

static void pairs_update(struct pv_worker *worker, struct pv_batch *batch)
{
	(void)worker;
	PV_FOR_EACH_BIT(i, batch->live)
		batch->packet[i]->verdict = PV_FORWARD;
}

static void held_packets_come_back_from_poll_through_the_replay_filter(void **state)
{
	static const struct pv_protocol pairs = {
		.name = "pairs",
		.id = 200,
		.kinds = PV_KIND_BIT(PV_KIND_DATA),
		.stamped = true,
		.instance.attach = pairs_attach,
		.instance.detach = free,
		.packet.validate = pairs_validate,
		.packet.update = pairs_update,
		.packet.poll = pairs_poll,
	};
	static const enum pv_verdict wanted[] = { PV_FORWARD, PV_DROP_REPLAYED, PV_DROP_TOO_OLD };
	struct pv_packet out[2 * PV_BURST];
	unsigned int n = 0;
	struct rig rig;

	(void)state;
	rig_nodes(&rig, "epic-l0", 2);
	pv_node_serve(rig.nodes.node[1], &pairs, 0);
	rig.nodes.node[1]->state.settings.defers_slow_work =
		true; /* so that the rig leaves them held */
	for (unsigned int i = 0; i < 3; i++) {
		struct wire wire = { .bytes = { 1, 200, 0, 0, 1, 2, 0, 1, 42 }, .len = 9 };

		assert_verdict(rig_at(&rig, 1, &wire), PV_HELD);
		n += pv_worker_poll(rig_worker(&rig, 1), out + n, rig.now_ns);
		assert_int_equal(n, i == 0 ? 0 : 2);
	}
	assert_int_equal(pv_worker_flush(rig_worker(&rig, 1), out + n, rig.now_ns), 1);
	for (size_t i = 0; i < PV_COUNT(wanted); i++) {
		assert_verdict(out[i].verdict, wanted[i]);
		free(out[i].buffer);
	}
	rig_down(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_wrong_header_field_has_its_reason),
		cmocka_unit_test(sending_checks_size_headroom_and_epoch),
		cmocka_unit_test(a_path_that_leaves_too_little_is_refused_with_the_numbers),
		cmocka_unit_test(only_authentic_packets_enter_the_replay_filter),
		cmocka_unit_test(
			a_replay_is_caught_on_another_worker_and_with_other_unchecked_bytes),
		cmocka_unit_test(held_packets_come_back_from_poll_through_the_replay_filter),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
