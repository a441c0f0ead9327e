/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests what is particular to the OPT family: collusion, audits, short OVs and payload checks. */
#include <stdlib.h>
#include <unistd.h>

#include "core/payload_check.h"
#include "protocols/opt/wire.h"
#include "tests/unit/support/rig.h"
#include "util/memory.h"

/* Returns every node's grant for the first leg from the source to the destination. */
static struct pv_grants forward_grants(struct rig *rig)
{
	struct pv_grants grants;
	struct pv_leg leg;

	pv_leg_init(&leg, &rig->nodes.params, false, rig->nodes.epochs.first);
	rig_grants(rig, &leg, &grants);
	return grants;
}

/* The source gives r2 its key for r1, and they leave r1 out. */
static struct fate collude(const char *protocol)
{
	struct opt_front *front;
	struct pv_block key, input[3];
	struct wire wire;
	struct fate fate;
	struct rig rig;

	rig_up(&rig, protocol, 4);
	key = labelled(0, 0, forward_grants(&rig).hop[1].part[PV_FOR_SENDER].bytes, 16);
	wire = rig_send(&rig);
	front = (struct opt_front *)wire.bytes;
	pv_block_set(&input[0], opt_step_lead(false, PV_LAB_EAST << 8, front));
	input[1] = labelled(0, 0, front->pvf, 16);
	memcpy(front->pvf, reference_blocks(key, input, 2).bytes, 16);
	if (rig.lab.protocol->variant == OPT_EXT) {
		pv_block_set(&input[0], opt_step_lead(true, PV_LAB_EAST << 8, front));
		input[1] = labelled(0, 0, front->data_hash, 16);
		input[2] = labelled(0, 0, front->pvf_d, 16);
		memcpy(front->pvf_d, reference_blocks(key, input, 3).bytes, 16);
	}
	front->common.hop = 2;
	fate = rig_travel(&rig, &wire, 2);
	rig_down(&rig);
	return fate;
}

static void a_colluding_source_passes_opt_and_is_caught_by_opt_ext(void **state)
{
	struct fate fate = collude("opt-ext");

	(void)state;
	assert_int_equal(fate.hop, 4);
	assert_verdict(fate.verdict, PV_DROP_BAD_END_PROOF);
	assert_verdict(collude("opt").verdict, PV_DELIVER);
}

static void a_routers_key_belongs_to_one_session(void **state)
{
	struct pv_grant_part keys[7];
	struct rig rig;

	(void)state;
	rig_nodes(&rig, "opt", 3);
	for (size_t i = 0; i < PV_COUNT(keys); i++) {
		struct pv_params *params = &rig.nodes.params;

		params->number += i == 1;
		params->hop[2].egress += i == 2;
		params->hop[3].node += i == 3;
		params->hop[0].key = &rig.nodes.node[i == 4 ? 1 : 0]->identity.public_key;
		rig.nodes.epochs.first += i == 5;
		params->protocol = rig_protocol(i == 6 ? "opt-trace" : "opt");
		keys[i] = forward_grants(&rig).hop[1].part[PV_FOR_SENDER];
		for (size_t j = 0; j < i; j++)
			assert_memory_not_equal(keys[i].bytes, keys[j].bytes, 16);
	}
	rig_down(&rig);
}

static void an_opv_names_the_link_that_the_packet_came_by(void **state)
{
	struct wire wire;
	struct rig rig;

	(void)state;
	rig_up(&rig, "opt", 2);
	wire = rig_send(&rig);
	for (unsigned int hop = 1; hop <= 2; hop++) {
		struct wire copy = wire;
		enum pv_verdict verdict;

		rig_burst(&rig, rig_worker(&rig, hop), 3, &copy, &verdict, 1);
		assert_verdict(verdict, PV_DROP_BAD_PROOF);
		assert_true(rig_at(&rig, hop, &wire) < PV_DROP_FIRST);
	}
	rig_down(&rig);
}

static void a_changed_route_is_caught(void **state)
{
	static const struct {
		const char *protocol;
		unsigned int hop;
		enum pv_verdict verdict;
	} cases[] = {
		{ "opt", 1, PV_DROP_BAD_PROOF },	{ "opt-ext", 1, PV_DROP_BAD_PROOF },
		{ "opt-origin", 1, PV_DROP_BAD_PROOF }, { "opt-trace", 2, PV_DROP_BAD_PATH },
		{ "opt-retro", 2, PV_DROP_BAD_PATH },
	};

	(void)state;
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		struct wire wire;
		struct fate fate;
		struct rig rig;

		rig_up(&rig, cases[i].protocol, 2);
		wire = rig_send(&rig);
		rig_advance(&rig, &wire, 1, cases[i].hop);
		wire.bytes[opt_front_len(rig.lab.protocol->variant) + 1] = 3;
		fate = rig_travel(&rig, &wire, cases[i].hop);
		assert_int_equal(fate.hop, cases[i].hop);
		assert_verdict(fate.verdict, cases[i].verdict);
		rig_down(&rig);
	}
}

static void routers_that_verify_nothing_still_go_by_protocol_and_link(void **state)
{
	struct wire wire, copy;
	struct rig rig;

	(void)state;
	rig_up(&rig, "opt-trace", 2);
	copy = wire = rig_send(&rig);
	copy.bytes[opt_front_len(OPT_TRACE) + 1] = 9;
	assert_verdict(rig_at(&rig, 1, &copy), PV_DROP_REFUSED);
	assert_null(rig.nodes.node[1]->state.replay);
	rig.nodes.node[1]->state.links[PV_LAB_WEST].rules =
		2; /* a rule that does not list the protocol */
	assert_verdict(rig_at(&rig, 1, &wire), PV_DROP_REFUSED);
	rig_down(&rig);
}

static void the_source_is_confirmed_where_it_can_know_the_pvf(void **state)
{
	static const char *const protocols[] = { "opt", "opt-ext", "opt-trace", "opt-origin",
						 "opt-retro" };

	(void)state;
	for (size_t i = 0; i < PV_COUNT(protocols); i++) {
		struct wire wire;
		struct rig rig;

		rig_up(&rig, protocols[i], 4);
		wire = rig_send(&rig);
		assert_delivered(rig_travel(&rig, &wire, 1), &wire, RIG_PAYLOAD_LEN);
		assert_int_equal(rig_confirm(&rig), i < 3);
		assert_int_equal(rig_counters(&rig)->confirmed, i < 3);
		rig_down(&rig);
	}
}

static void every_length_of_ov_is_checked_to_its_last_byte(void **state)
{
	(void)state;
	for (size_t len = 2; len <= 16; len++) {
		char option[16];
		struct wire wire;
		struct rig rig;

		snprintf(option, sizeof(option), "ov_bytes=%zu", len);
		rig_up(&rig, "opt-origin", 3, option);
		wire = rig_send(&rig);
		for (size_t at = 0; at < len; at++) {
			struct wire copy = wire;

			copy.bytes[49 + 2 + at] ^= 1;
			assert_verdict(rig_at(&rig, 1, &copy), PV_DROP_BAD_PROOF);
		}
		assert_delivered(rig_travel(&rig, &wire, 1), &wire, RIG_PAYLOAD_LEN);
		rig_down(&rig);
	}
}

static void a_router_takes_no_shorter_ov_than_it_has_agreed_to(void **state)
{
	struct pv_error error;
	struct wire wire;
	struct rig rig;

	(void)state;
	rig_up(&rig, "opt-origin", 2, "ov_bytes=2");
	rig.nodes.node[1]->state.options[rig.lab.protocol->id] = (struct pv_options){ 0 };
	assert_int_equal(pv_lab_nodes_connect(&rig.nodes, &error), -EPERM);
	assert_non_null(strstr(error.message, "16 bytes or more"));
	wire = rig_send(&rig);
	assert_verdict(rig_at(&rig, 1, &wire), PV_DROP_BAD_PROOF);
	for (unsigned int len = 0; len <= UINT8_MAX; len++) {
		wire.bytes[48] = (uint8_t)len;
		wire.len = 1000;
		assert_verdict(rig_at(&rig, 1, &wire), PV_DROP_BAD_PROOF);
	}
	rig_down(&rig);
}

/* Sends @count packets with altered payloads to r1. Returns how many it let through. */
static unsigned int altered_get_through(struct rig *rig, unsigned int count)
{
	unsigned int through = 0;

	while (count-- > 0) {
		struct wire wire = rig_send(rig);
		enum pv_verdict verdict;

		wire.bytes[wire.len - 1] ^= 1;
		verdict = rig_at(rig, 1, &wire);
		through += verdict == PV_FORWARD;
		assert_true(verdict == PV_FORWARD || verdict == PV_DROP_BAD_PAYLOAD);
	}
	return through;
}

static void adaptive_checking_converges_on_the_link_that_alters(void **state)
{
	struct rig rig;

	(void)state;
	rig_up(&rig, "opt", 2, "payload_check=adaptive", "replay=off");
	/* One in 64 is checked, and then one in 8: 1500 get through once in 10^10 runs. */
	assert_in_range(altered_get_through(&rig, 2000), 0, 1500);
	assert_int_equal(altered_get_through(&rig, 2000), 0);
	rig_down(&rig);
}

/* Returns the share of packets that a router would check on a link, in 64ths. */
static unsigned int share(const struct pv_payload_check *check, uint16_t interface)
{
	struct pv_packet packet = { .interface = interface };
	struct pv_batch batch = { .packet = { &packet }, .n = 1, .live = 1 };
	unsigned int chosen = 0;

	for (batch.identity[0] = 0; batch.identity[0] < 640000; batch.identity[0]++)
		chosen += pv_payload_check_choose(check, &batch);
	return (chosen + 5000) / 10000;
}

static void the_share_that_is_checked_follows_each_links_record(void **state)
{
	static const unsigned int after_mismatches[] = { 8, 64, 64 };
	struct pv_payload_check *check;
	struct wire wire;
	struct pv_packet packet = { .data = wire.bytes, .interface = PV_LAB_WEST };
	struct pv_batch batch = { .packet = { &packet }, .n = 1 };
	struct rig rig;

	(void)state;
	rig_up(&rig, "opt", 2);
	wire = rig_send(&rig);
	packet.len = (uint32_t)wire.len;
	check = pv_payload_check_new(rig.nodes.node[1], PV_PAYLOAD_CHECK_ADAPTIVE);
	assert_int_equal(share(check, PV_LAB_WEST), 1);
	for (size_t i = 0; i < PV_COUNT(after_mismatches); i++) {
		pv_payload_check_run(check, &rig.nodes.node[1]->state, &batch, 1, 17, 0);
		assert_int_equal(share(check, PV_LAB_WEST), after_mismatches[i]);
	}
	assert_int_equal(share(check, PV_LAB_EAST), 1);
	for (unsigned int matches = 1; matches <= 7 * 4096; matches++) {
		pv_payload_check_run(check, &rig.nodes.node[1]->state, &batch, 1, 16, 0);
		if (matches % 4096 == 0)
			assert_int_equal(share(check, PV_LAB_WEST),
					 PV_MAX(64U >> matches / 4096, 1));
	}
	pv_secret_free(check);
	rig_down(&rig);
}

static void an_audit_names_exactly_the_packets_that_skipped_a_router(void **state)
{
	bool skipped[200];
	uint64_t seed = 5;
	struct rig rig;

	(void)state;
	rig_up(&rig, "opt-retro", 4);
	for (size_t i = 0; i < PV_COUNT(skipped); i++) {
		unsigned int left_out = (unsigned int)(rig_random(&seed) % 9);
		struct wire wire;

		rig.now_ns += i == 100 ? 86400 * PV_NS_PER_S : 0;
		wire = rig_send(&rig);
		skipped[i] = left_out >= 1 && left_out <= 3;
		for (unsigned int hop = 1; hop <= 3; hop++) {
			if (hop == left_out)
				header_of(&wire)->hop++;
			else
				rig_advance(&rig, &wire, hop, hop + 1);
		}
		assert_delivered(rig_travel(&rig, &wire, 4), &wire, RIG_PAYLOAD_LEN);
	}
	for (size_t i = 0; i < 2 * PV_COUNT(skipped); i++)
		assert_int_equal(rig_audit(&rig, i % 2, 1 + i / 2),
				 skipped[i / 2] ? PV_FINDING_OFF_PATH : PV_FINDING_ON_PATH);
	rig_down(&rig);
}

static void routers_answer_audits_for_a_limited_past(void **state)
{
	struct wire wire;
	struct rig rig;

	(void)state;
	rig_up(&rig, "opt-retro", 2, "audit_epochs=3");
	wire = rig_send(&rig);
	assert_delivered(rig_travel(&rig, &wire, 1), &wire, RIG_PAYLOAD_LEN);
	for (int days = -1; days <= 4; days++) {
		rig.now_ns = RIG_START_NS + (uint64_t)days * 86400 * PV_NS_PER_S;
		assert_int_equal(rig_audit(&rig, false, 1), days >= 0 && days <= 3
								    ? PV_FINDING_ON_PATH
								    : PV_FINDING_UNANSWERED);
	}
	rig.now_ns = RIG_START_NS;
	rig.nodes.params.hop[1].egress = 7;
	assert_int_equal(rig_audit(&rig, false, 1), PV_FINDING_OTHER_SESSION);
	rig_down(&rig);
}

static void a_full_audit_log_keeps_the_newest_and_counts_the_rest(void **state)
{
	struct rig rig;

	(void)state;
	rig_up(&rig, "opt-retro", 1, "audit_records=32");
	for (unsigned int i = 0; i < 50; i++) {
		struct wire wire = rig_send(&rig), copy = wire;

		assert_verdict(rig_at(&rig, 1, &wire), PV_DELIVER);
		assert_verdict(rig_at(&rig, 1, &copy), PV_DROP_REPLAYED); /* and so is not logged */
	}
	assert_int_equal(pv_audit_log_last(rig.nodes.node[1]->state.audit_log), 50);
	assert_int_equal(pv_audit_log_overwritten(rig.nodes.node[1]->state.audit_log), 18);
	for (uint64_t serial = 1; serial <= 51; serial++)
		assert_int_equal(rig_audit(&rig, false, serial) == PV_FINDING_ON_PATH,
				 serial > 18 && serial <= 50);
	rig_down(&rig);
}

static void an_audit_log_whose_serials_could_wrap_is_damaged(void **state)
{
	static const uint64_t lasts[] = { INT64_MAX, (uint64_t)INT64_MAX + 1, UINT64_MAX };
	char file[] = "/tmp/pathval-test-XXXXXX";
	const int fd = mkstemp(file);
	struct pv_error error;

	(void)state;
	pv_audit_log_close(pv_audit_log_open(file, 32, &error));
	for (size_t i = 0; i < 2 * PV_COUNT(lasts); i++) {
		const uint64_t last = htobe64(lasts[i / 2]);
		struct pv_audit_log *log;

		assert_int_equal(pwrite(fd, &last, sizeof(last), 32), sizeof(last));
		log = i % 2 != 0 ? pv_audit_log_open(file, 32, &error)
				 : pv_audit_log_read(file, &error);
		if (lasts[i / 2] == INT64_MAX)
			assert_true(log != NULL && pv_audit_log_last(log) == INT64_MAX);
		else
			assert_true(log == NULL && strstr(error.message, "is damaged") != NULL);
		pv_audit_log_close(log);
	}
	close(fd);
	unlink(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_colluding_source_passes_opt_and_is_caught_by_opt_ext),
		cmocka_unit_test(a_routers_key_belongs_to_one_session),
		cmocka_unit_test(an_opv_names_the_link_that_the_packet_came_by),
		cmocka_unit_test(a_changed_route_is_caught),
		cmocka_unit_test(routers_that_verify_nothing_still_go_by_protocol_and_link),
		cmocka_unit_test(the_source_is_confirmed_where_it_can_know_the_pvf),
		cmocka_unit_test(every_length_of_ov_is_checked_to_its_last_byte),
		cmocka_unit_test(a_router_takes_no_shorter_ov_than_it_has_agreed_to),
		cmocka_unit_test(adaptive_checking_converges_on_the_link_that_alters),
		cmocka_unit_test(the_share_that_is_checked_follows_each_links_record),
		cmocka_unit_test(an_audit_names_exactly_the_packets_that_skipped_a_router),
		cmocka_unit_test(routers_answer_audits_for_a_limited_past),
		cmocka_unit_test(a_full_audit_log_keeps_the_newest_and_counts_the_rest),
		cmocka_unit_test(an_audit_log_whose_serials_could_wrap_is_damaged),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
