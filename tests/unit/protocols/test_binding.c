/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests the binding option: the tricks of a dishonest source that pass under "binding: paper" must
 * fail under "binding: full".
 */
#include "config/options.h"
#include "protocols/opt/wire.h"
#include "tests/unit/support/rig.h"

#define HOUR_NS (3600 * PV_NS_PER_S)
#define PAPER_FRONT_LEN offsetof(struct opt_front, data_hash_tail)

static struct opt_front *front_of(struct wire *wire)
{
	return (struct opt_front *)wire->bytes;
}

static struct pv_block block_at(const uint8_t *bytes)
{
	return labelled(0, 0, bytes, PV_BLOCK_LEN);
}

/* Sets up a path with @binding through nodes that would take either. */
static void rig_up_lenient(struct rig *rig, const char *protocol, unsigned int hops,
			   const char *binding)
{
	rig_up(rig, protocol, hops, binding);
	for (unsigned int hop = 0; hop <= hops; hop++)
		rig->nodes.node[hop]->state.options[rig->lab.protocol->id] =
			(struct pv_options){ 0 };
}

/* Returns K_1, the key that r1 grants to the source. */
static struct pv_block key_for_r1(struct rig *rig)
{
	struct pv_grants grants;
	struct pv_leg leg;

	pv_leg_init(&leg, &rig->nodes.params, false, rig->nodes.epochs.first);
	rig_grants(rig, &leg, &grants);
	return block_at(grants.hop[1].part[PV_FOR_SENDER].bytes);
}

/* Does all of r1's work on @wire that the source has the key for, and takes PVF^D from @marked. */
static void pose_as_r1(struct rig *rig, struct wire *wire, struct wire *marked)
{
	struct opt_front *front = front_of(wire);
	struct pv_block input[2] = { [1] = block_at(front->pvf) };

	pv_block_set(&input[0], opt_step_lead(false, PV_LAB_EAST << 8, front));
	memcpy(front->pvf, reference_blocks(key_for_r1(rig), input, 2).bytes, PV_BLOCK_LEN);
	memcpy(front->pvf_d, front_of(marked)->pvf_d, PV_BLOCK_LEN);
	front->common.hop++;
}

/* The source has r1 mark a packet now, and sends it past r1 an hour later. */
static enum pv_verdict mark_in_advance(const char *binding)
{
	struct wire early, late;
	enum pv_verdict verdict;
	struct rig rig;

	rig_up(&rig, "opt-ext", 2, binding);
	early = rig_send(&rig);
	rig.now_ns += HOUR_NS;
	late = rig_send(&rig);
	rig.now_ns -= HOUR_NS;
	memcpy(front_of(&early)->pvf_d, front_of(&late)->pvf_d, PV_BLOCK_LEN);
	rig_advance(&rig, &early, 1, 2);

	rig.now_ns += HOUR_NS;
	pose_as_r1(&rig, &late, &early);
	verdict = rig_at(&rig, 2, &late);
	rig_down(&rig);
	return verdict;
}

static void a_routers_mark_is_good_for_one_stamp(void **state)
{
	(void)state;
	assert_verdict(mark_in_advance("binding=paper"), PV_DELIVER);
	assert_verdict(mark_in_advance("binding=full"), PV_DROP_BAD_END_PROOF);
}

/* SHA-256, except that all payloads have the same first 16 bytes. It stands for 2^64 steps. */
static void hash_with_collisions(const struct pv_sha_message *messages, struct pv_digest *digests,
				 uint32_t which)
{
	const struct pv_sha *sha;

	assert_int_equal(pv_sha_find(NULL, &sha), 0);
	sha->hash(messages, digests, which);
	PV_FOR_EACH_BIT(i, which) {
		if (messages[i].body.len == RIG_PAYLOAD_LEN)
			memset(digests[i].bytes, 0, PV_BLOCK_LEN);
	}
}

/*
 * Shows r1 one payload, and the destination another one with the same DataHash. If @tail_offset is
 * not 0, the rest of the second payload's hash goes there.
 */
static enum pv_verdict swap_payload(const char *protocol, const char *binding, size_t tail_offset)
{
	static const struct pv_sha colliding = { .hash = hash_with_collisions };
	enum pv_verdict verdict;
	struct pv_digest hash;
	struct wire wire;
	struct rig rig;

	rig_up(&rig, protocol, 2, binding, "payload_check=always");
	for (size_t hop = 0; hop <= 2; hop++)
		rig.nodes.node[hop]->state.sha = &colliding;
	wire = rig_send(&rig);
	rig_advance(&rig, &wire, 1, 2);
	wire.bytes[wire.len - 1] ^= 1;
	hash = pv_sha_one(
		(struct pv_span){ wire.bytes + wire.len - RIG_PAYLOAD_LEN, RIG_PAYLOAD_LEN });
	if (tail_offset != 0)
		memcpy(wire.bytes + tail_offset, hash.bytes + PV_BLOCK_LEN, PV_BLOCK_LEN);
	if (tail_offset == PAPER_FRONT_LEN) {
		/* The source knows K_D, so it can make a new OPV_D. */
		const struct opt_front *front = front_of(&wire);
		const struct pv_block key_input[] = { { { 0x20 } }, block_at(front->session_id) };
		const struct pv_block input[] = {
			{ { 0x26, 0, 0, PV_LAB_WEST, 0, 0, 0, 0, 0, 0, 0, 3 } },
			reference_stamped(wire.bytes),
			block_at(front->data_hash),
			block_at(front->data_hash_tail),
			block_at(front->pvf),
		};
		const struct pv_block key =
			reference_blocks(reference_epoch_key(&rig, 2, 0), key_input, 2);

		memcpy(wire.bytes + wire.len - RIG_PAYLOAD_LEN - PV_BLOCK_LEN,
		       reference_blocks(key, input, PV_COUNT(input)).bytes, PV_BLOCK_LEN);
	}
	verdict = rig_at(&rig, 2, &wire);
	rig_down(&rig);
	return verdict;
}

static void a_routers_proof_covers_the_whole_hash(void **state)
{
	(void)state;
	assert_verdict(swap_payload("opt-ext", "binding=paper", 0), PV_DELIVER);
	assert_verdict(swap_payload("opt-ext", "binding=full", 0), PV_DROP_BAD_PAYLOAD);
	assert_verdict(swap_payload("opt-ext", "binding=full", PAPER_FRONT_LEN),
		       PV_DROP_BAD_END_PROOF);
	assert_verdict(swap_payload("atomos-sas", "binding=paper", 0), PV_DELIVER);
	assert_verdict(swap_payload("atomos-sas", "binding=full", 0), PV_DROP_BAD_PAYLOAD);
	assert_verdict(swap_payload("atomos-sas", "binding=full", 48), PV_DROP_BAD_PROOF);
}

/* Gives the packet a valid OPV_1 for whatever its header now says, as only the source can. */
static void make_opv_for_r1(struct rig *rig, struct wire *wire)
{
	const struct opt_front *front = front_of(wire);
	const bool full = (front->common.flags & PV_FLAG_FULL_BINDING) != 0;
	struct pv_block input[] = {
		{ { full ? 0x26 : 0x21, 0, 0, PV_LAB_WEST, 0, PV_LAB_EAST } },
		reference_stamped(wire->bytes),
		block_at(front->data_hash),
		block_at(full ? front->data_hash_tail : front->pvf),
		block_at(front->pvf),
	};

	if (full)
		memcpy(input[0].bytes + 8, &front->receiver, sizeof(front->receiver));
	memcpy(wire->bytes + (full ? sizeof(*front) : PAPER_FRONT_LEN) + sizeof(struct opt_entry),
	       reference_blocks(key_for_r1(rig), input, full ? 5 : 4).bytes, PV_BLOCK_LEN);
}

static void tell_r1_the_truth(struct wire *wire)
{
	(void)wire;
}

static void take_the_papers_form(struct wire *wire)
{
	header_of(wire)->flags &= ~PV_FLAG_FULL_BINDING;
	wire->len -= sizeof(struct opt_front) - PAPER_FRONT_LEN;
	memmove(wire->bytes + PAPER_FRONT_LEN, wire->bytes + sizeof(struct opt_front),
		wire->len - PAPER_FRONT_LEN);
}

static void name_another_receiver(struct wire *wire)
{
	pv_put32(&front_of(wire)->receiver, 1);
}

/* A router keeps no sessions, so it marks all of these. Only one mark counts at the destination. */
static void the_source_gains_nothing_by_lying_to_a_router(void **state)
{
	static const struct {
		void (*change)(struct wire *wire);
		enum pv_verdict as_it_is, changed_back;
	} cases[] = {
		{ tell_r1_the_truth, PV_DELIVER, PV_DROP_REPLAYED },
		{ take_the_papers_form, PV_DROP_BAD_PATH, PV_DROP_BAD_END_PROOF },
		{ name_another_receiver, PV_DROP_BAD_PATH, PV_DROP_BAD_END_PROOF },
	};

	(void)state;
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		struct wire wire, shown;
		struct rig rig;

		rig_up_lenient(&rig, "opt-ext", 2, "binding=full");
		shown = wire = rig_send(&rig);
		cases[i].change(&shown);
		make_opv_for_r1(&rig, &shown);
		rig_advance(&rig, &shown, 1, 2);
		pose_as_r1(&rig, &wire, &shown);
		assert_verdict(rig_at(&rig, 2, &shown), cases[i].as_it_is);
		assert_verdict(rig_at(&rig, 2, &wire), cases[i].changed_back);
		rig_down(&rig);
	}
}

static void a_router_of_atomos_sas_takes_only_its_sessions_form(void **state)
{
	static const char *const bindings[] = { "binding=paper", "binding=full" };

	(void)state;
	for (size_t i = 0; i < PV_COUNT(bindings); i++) {
		struct wire wire;
		struct rig rig;

		rig_up_lenient(&rig, "atomos-sas", 2, bindings[i]);
		wire = rig_send(&rig);
		header_of(&wire)->flags ^= PV_FLAG_FULL_BINDING;
		assert_verdict(rig_at(&rig, 1, &wire), PV_DROP_BAD_PATH);
		rig_down(&rig);
	}
}

static void a_node_can_demand_the_full_binding(void **state)
{
	static const char *const protocols[] = { "opt-ext", "atomos-sas" };

	(void)state;
	for (size_t i = 0; i < PV_COUNT(protocols); i++) {
		struct pv_error error;
		struct rig rig;

		rig_up(&rig, protocols[i], 2);
		rig.nodes.params.number++;
		for (unsigned int hop = 2; hop >= 1; hop--) {
			struct pv_options *options =
				&rig.nodes.node[hop]->state.options[rig.lab.protocol->id];
			struct wire wire = rig_send(&rig);
			struct fate fate;

			assert_int_equal(pv_options_set(options, rig.lab.protocol, PV_SCOPE_NODE,
							"binding", "full", &error),
					 0);
			assert_int_equal(pv_lab_nodes_connect(&rig.nodes, &error), -EPERM);
			assert_non_null(strstr(error.message, "binding: full"));
			/* The session that the node granted earlier no longer carries packets. */
			fate = rig_travel(&rig, &wire, 1);
			assert_int_equal(fate.hop, hop);
			assert_verdict(fate.verdict, PV_DROP_REFUSED);
			*options = (struct pv_options){ 0 };
		}
		rig_down(&rig);
	}
}

static void one_burst_mixes_both_forms(void **state)
{
	static struct wire wires[8];
	struct pv_packet packets[PV_COUNT(wires)];
	enum pv_verdict verdicts[PV_COUNT(wires)];
	struct rig rig;

	(void)state;
	rig_up_lenient(&rig, "opt-ext", 3, "binding=full");
	rig.nodes.params.options = (struct pv_options){ 0 };
	rig.nodes.params.number++;
	rig_connect(&rig);
	for (size_t i = 0; i < PV_COUNT(packets); i++) {
		const struct pv_session *session = rig.nodes.node[0]->state.sessions[i % 2];

		packets[i] = rig_exact_copy(rig_payload(RIG_PAYLOAD_LEN), RIG_PAYLOAD_LEN,
					    pv_session_headroom(session), 0);
		packets[i].session = session;
	}
	pv_worker_send(rig_worker(&rig, 0), packets, PV_COUNT(packets), rig.now_ns);
	for (size_t i = 0; i < PV_COUNT(packets); i++)
		assert_verdict(rig_to_wire(&packets[i], &wires[i]), PV_FORWARD);
	assert_int_equal(wires[0].len, wires[1].len + 20);
	for (unsigned int hop = 1; hop <= 3; hop++) {
		rig_burst(&rig, rig_worker(&rig, hop), PV_LAB_WEST, wires, verdicts,
			  PV_COUNT(wires));
		for (size_t i = 0; i < PV_COUNT(wires); i++)
			assert_verdict(verdicts[i], hop < 3 ? PV_FORWARD : PV_DELIVER);
	}
	assert_int_equal(rig_confirm(&rig), 2);
	assert_int_equal(rig_counters(&rig)->confirmed, PV_COUNT(wires) / 2);
	rig_down(&rig);
}

static void only_protocols_with_the_option_take_its_flag(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	for (unsigned int p = 0; (protocol = pv_protocol_at(p)) != NULL; p++) {
		uint8_t flags = 0;

		for (unsigned int i = 0; i < protocol->n_options; i++)
			flags |= protocol->options[i].flag;
		assert_int_equal(protocol->flags, flags);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_routers_mark_is_good_for_one_stamp),
		cmocka_unit_test(a_routers_proof_covers_the_whole_hash),
		cmocka_unit_test(the_source_gains_nothing_by_lying_to_a_router),
		cmocka_unit_test(a_router_of_atomos_sas_takes_only_its_sessions_form),
		cmocka_unit_test(a_node_can_demand_the_full_binding),
		cmocka_unit_test(one_burst_mixes_both_forms),
		cmocka_unit_test(only_protocols_with_the_option_take_its_flag),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
