/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests ICING's consent, delegation, revocation and caches, and the packets that wait for keys.
 * test_icing_errors.c tests the error packets.
 */
#include <stdlib.h>

#include "protocols/icing/wire.h"
#include "provision/delegation.h"
#include "tests/unit/support/rig.h"
#include "util/memory.h"

#define MAX_WAITING 256U

static struct fate send_on(struct rig *rig, uint32_t session)
{
	struct wire wire;

	assert_verdict(rig_send_on(rig, rig_worker(rig, 0), session, 10, &wire), PV_FORWARD);
	return rig_travel(rig, &wire, 1);
}

/* Adds a session in which r1's tags are in @block. */
static int connect_in_block(struct rig *rig, uint16_t block)
{
	struct pv_error error;

	rig->nodes.params.number++;
	rig->nodes.params.hop[1].block = block;
	return pv_lab_nodes_connect(&rig->nodes, &error);
}

static struct pv_delegation *delegate(struct rig *rig, uint32_t tag, unsigned int len)
{
	struct pv_error error;

	return pv_delegation_new(rig->lab.protocol, &rig->nodes.grantors[1],
				 (struct pv_tag_prefix){ tag, len }, rig->nodes.epochs, &error);
}

static void stand_in_for_r1(struct rig *rig, const struct pv_delegation *delegation)
{
	rig->nodes.grantors[1].node = NULL;
	rig->nodes.grantors[1].delegation = delegation;
}

static void a_sub_delegate_mints_its_own_proofs(void **state)
{
	struct pv_delegation *wide, *narrow;
	struct rig rig;

	(void)state;
	rig_nodes(&rig, "icing", 2);
	wide = delegate(&rig, 0x80000000, 8);
	stand_in_for_r1(&rig, wide);
	assert_null(delegate(&rig, 0x81000000, 16));
	assert_null(delegate(&rig, 0x80000000, 7));
	narrow = delegate(&rig, 0x80070000, 16);
	stand_in_for_r1(&rig, narrow);
	assert_int_equal(connect_in_block(&rig, 0x8007), 0);
	assert_verdict(send_on(&rig, 0).verdict, PV_DELIVER);
	pv_secret_free(wide);
	pv_secret_free(narrow);
	rig_down(&rig);
}

static void a_delegate_cannot_mint_outside_its_prefix(void **state)
{
	/* A neighboring block, and the shorter prefix that has the same bits. */
	static const struct pv_tag_prefix claims[] = { { 0x80010000, 16 }, { 0x80000000, 15 } };

	(void)state;
	for (size_t i = 0; i < PV_COUNT(claims); i++) {
		struct pv_delegation *delegation;
		struct rig rig;

		rig_nodes(&rig, "icing", 2);
		delegation = delegate(&rig, 0x80000000, 16);
		stand_in_for_r1(&rig, delegation);
		assert_int_equal(connect_in_block(&rig, 0x8001), -EPERM);
		/* A delegate also gains nothing by lying to its own program. */
		delegation->prefix = claims[i];
		assert_int_equal(connect_in_block(&rig, 0x8001), 0);
		assert_verdict(send_on(&rig, 0).verdict, PV_DROP_BAD_HARDENER);
		pv_secret_free(delegation);
		rig_down(&rig);
	}
}

static void revoked_consent_is_refused_and_can_be_given_anew(void **state)
{
	static const enum pv_verdict wanted[] = {
		PV_DROP_BAD_HARDENER, /* granted before, in the revoked prefix */
		PV_DELIVER,	      /* granted before, beside it */
		PV_DROP_BAD_HARDENER, /* granted under the first revocation, then revoked again */
		PV_DELIVER,	      /* granted under the first revocation */
		PV_DELIVER,	      /* granted under the second */
		PV_DROP_BAD_HARDENER, /* minted from an old delegation of a prefix above */
	};
	struct pv_delegation *old;
	struct rig rig;

	(void)state;
	rig_nodes(&rig, "icing", 2);
	old = delegate(&rig, 0, 0);
	assert_int_equal(connect_in_block(&rig, 0x0101) | connect_in_block(&rig, 0x0201), 0);
	assert_int_equal(
		pv_node_revoke(rig.nodes.node[1], (struct pv_revocation){ { 0x01000000, 8 }, 1 }),
		0);
	assert_int_equal(connect_in_block(&rig, 0x0102) | connect_in_block(&rig, 0x0103), 0);
	assert_int_equal(
		pv_node_revoke(rig.nodes.node[1], (struct pv_revocation){ { 0x01020000, 16 }, 1 }),
		0);
	assert_int_equal(connect_in_block(&rig, 0x0102), 0);
	stand_in_for_r1(&rig, old);
	assert_int_equal(connect_in_block(&rig, 0x0104), 0);
	for (uint32_t i = 0; i < PV_COUNT(wanted); i++)
		assert_verdict(send_on(&rig, i).verdict, wanted[i]);

	/* After a restart with a wider revocation, the narrower ones protect nothing. */
	pv_worker_free(rig.worker[1]);
	rig.worker[1] = NULL;
	assert_int_equal(pv_node_revoke(rig.nodes.node[1], (struct pv_revocation){ { 0, 0 }, 1 }),
			 0);
	for (uint32_t i = 0; i < PV_COUNT(wanted); i++)
		assert_verdict(send_on(&rig, i).verdict, PV_DROP_BAD_HARDENER);
	pv_secret_free(old);
	rig_down(&rig);
}

static void expired_consent_is_refused(void **state)
{
	const uint64_t until_ns = RIG_START_NS + 60 * PV_NS_PER_S;
	struct wire wire;
	struct fate fate;
	struct rig rig;

	(void)state;
	rig_nodes(&rig, "icing", 3);
	rig.nodes.grantors[2].until_ns = until_ns;
	rig_connect(&rig);
	rig.now_ns = until_ns - 1400 * PV_NS_PER_MS; /* a unit is 1.32 s */
	assert_verdict(send_on(&rig, 0).verdict, PV_DELIVER);
	rig.now_ns = until_ns;
	wire = rig_send(&rig);
	fate = rig_travel(&rig, &wire, 1);
	assert_int_equal(fate.hop, 2);
	assert_verdict(fate.verdict, PV_DROP_HOP_EXPIRED);
	pv_put16(&icing_verifier_of(wire.bytes, 2)->expire, UINT16_MAX);
	assert_verdict(rig_at(&rig, 2, &wire), PV_DROP_BAD_HARDENER);
	rig_down(&rig);
}

/* The source has consent to two paths, and uses r1's consent to one of them on the other. */
static void a_spliced_path_is_refused(void **state)
{
	struct pv_grants grants, other;
	struct pv_session *session;
	struct pv_error error;
	struct pv_leg leg;
	struct fate fate;
	struct rig rig;

	(void)state;
	rig_nodes(&rig, "icing", 3);
	pv_leg_init(&leg, &rig.nodes.params, false, rig.nodes.epochs.first);
	rig_grants(&rig, &leg, &other);
	leg.hop[2].egress = PV_LAB_WEST;
	rig_grants(&rig, &leg, &grants);
	grants.hop[1] = other.hop[1];
	session = pv_session_new(&rig.nodes.node[0]->state.settings, &rig.nodes.params, 0,
				 rig.nodes.epochs, &error);
	assert_int_equal(pv_session_open_leg(rig.nodes.node[0], session, &leg, grants.hop, &error),
			 0);
	assert_int_equal(pv_node_add_session(rig.nodes.node[0], session, &error), 0);
	pv_node_serve(rig.nodes.node[1], rig.lab.protocol, 1);
	fate = send_on(&rig, 0);
	assert_int_equal(fate.hop, 1);
	assert_verdict(fate.verdict, PV_DROP_BAD_HARDENER);
	rig_down(&rig);
}

static void a_wrong_hardener_causes_no_x25519_work_and_fills_no_cache(void **state)
{
	(void)state;
	for (uint64_t live = 0; live <= 1; live++) {
		struct wire wire;
		struct rig rig;

		rig_up(&rig, "icing", 3);
		rig.nodes.node[1]->state.settings.defers_slow_work = live;
		wire = rig_send(&rig);
		for (size_t bit = 0; bit < 32; bit++) {
			struct wire copy = wire;

			icing_verifier_of(copy.bytes, 1)->hardener[bit / 8] ^=
				(uint8_t)(1 << bit % 8);
			assert_verdict(rig_at(&rig, 1, &copy), PV_DROP_BAD_HARDENER);
		}
		assert_false(pv_worker_background(rig_worker(&rig, 1)));
		assert_int_equal(rig_poll(&rig, 1, true, NULL, 0), 0);
		assert_int_equal(rig_counter(&rig, 1, "pop_keys_made"), 0);
		assert_int_equal(rig_counter(&rig, 1, "tag_keys_made"), 32);
		rig_down(&rig);
	}
}

static void keys_are_made_once(void **state)
{
	struct rig rig;

	(void)state;
	rig_up(&rig, "icing", 3);
	for (int i = 0; i < 5; i++)
		assert_verdict(send_on(&rig, 0).verdict, PV_DELIVER);
	assert_int_equal(rig_counter(&rig, 1, "pop_keys_made"), 4);
	assert_int_equal(rig_counter(&rig, 1, "tag_keys_made"), 1);
	rig_down(&rig);
}

static void a_cached_path_does_not_stand_in_for_a_changed_one(void **state)
{
	struct wire whole;
	struct rig rig;

	(void)state;
	rig_up(&rig, "icing", 3, "replay=off");
	assert_verdict(send_on(&rig, 0).verdict, PV_DELIVER);
	whole = rig_send(&rig);
	for (size_t at = icing_path_offset(false, 3); at < icing_header_len(false, 3); at++) {
		struct wire wire = whole;

		wire.bytes[at] ^= 1;
		assert_true(rig_at(&rig, 1, &wire) >= PV_DROP_FIRST);
	}
	assert_verdict(rig_at(&rig, 1, &whole), PV_FORWARD);
	rig_down(&rig);
}

static void a_node_that_the_network_lacks_is_named(void **state)
{
	struct rig rig;

	(void)state;
	rig_up(&rig, "icing", 3);
	rig.nodes.node[1]->state.n_peers--;
	assert_verdict(send_on(&rig, 0).verdict, PV_DROP_UNKNOWN_NODE);
	rig_down(&rig);
}

/* Makes the key caches far smaller than a user may choose. */
static void shrink_caches(struct rig *rig)
{
	const struct pv_protocol *icing = rig->lab.protocol;

	assert_string_equal(icing->options[2].name, "key_cache");
	rig->nodes.node[1]->state.options[icing->id].deltas[2] = 4 ^ icing->options[2].preset;
}

static void full_caches_evict_and_count(void **state)
{
	struct rig rig;

	(void)state;
	rig_nodes(&rig, "icing", 8);
	shrink_caches(&rig);
	for (uint16_t block = 0; block < 10; block++)
		assert_int_equal(connect_in_block(&rig, block), 0);
	for (uint32_t i = 0; i < 20; i++)
		assert_verdict(send_on(&rig, i % 10).verdict, PV_DELIVER);
	assert_int_equal(rig_counter(&rig, 1, "pop_keys_made") -
				 rig_counter(&rig, 1, "pop_keys_evicted"),
			 4);
	assert_int_equal(rig_counter(&rig, 1, "tag_keys_made") -
				 rig_counter(&rig, 1, "tag_keys_evicted"),
			 4);
	assert_int_equal(rig_counter(&rig, 1, "paths_evicted"), 19);
	rig_down(&rig);
}

/*
 * Polls r1 until it has nothing left. Counts the packets by verdict, and takes the forwarded ones
 * to the destination.
 */
static void drain(struct rig *rig, bool flush, unsigned int count[PV_DROP_REFUSED + 1])
{
	struct pv_packet packets[PV_BURST];
	unsigned int n;

	while ((n = (flush ? pv_worker_flush : pv_worker_poll)(rig_worker(rig, 1), packets,
							       rig->now_ns)) != 0) {
		for (unsigned int i = 0; i < n; i++) {
			struct wire wire = { .len = packets[i].len };

			count[packets[i].verdict]++;
			if (packets[i].verdict == PV_HELD)
				continue;
			memcpy(wire.bytes, packets[i].data, wire.len);
			free(packets[i].buffer);
			if (packets[i].verdict == PV_FORWARD)
				assert_delivered(rig_travel(rig, &wire, 2), &wire, RIG_PAYLOAD_LEN);
		}
	}
}

static void packets_wait_for_keys_in_a_bounded_queue(void **state)
{
	unsigned int count[PV_DROP_REFUSED + 1] = { 0 };
	struct wire wire;
	struct rig rig;

	(void)state;
	rig_up(&rig, "icing", 3);
	rig.nodes.node[1]->state.settings.defers_slow_work = true;
	for (unsigned int i = 0; i < MAX_WAITING + 5; i++) {
		struct wire copy = wire =
			i == 1 ? wire : rig_send(&rig); /* the second is a replay */

		assert_verdict(rig_at(&rig, 1, &copy),
			       i < MAX_WAITING ? PV_HELD : PV_DROP_QUEUE_FULL);
		drain(&rig, false, count);
	}
	/* The worker has made no key itself. */
	assert_int_equal(count[PV_FORWARD] + rig_counter(&rig, 1, "pop_keys_made"), 0);

	assert_true(pv_worker_background(rig_worker(&rig, 1)));
	assert_false(pv_worker_background(rig_worker(&rig, 1)));
	drain(&rig, false, count);
	assert_int_equal(count[PV_FORWARD], MAX_WAITING - 1);
	assert_int_equal(count[PV_DROP_REPLAYED], 1);
	assert_int_equal(rig_counter(&rig, 1, "pop_keys_made"), 4);
	assert_int_equal(rig_counter(&rig, 1, "packets_held"), MAX_WAITING);
	assert_verdict(send_on(&rig, 0).verdict, PV_DELIVER);
	rig_down(&rig);
}

static void a_waiting_packet_ends_when_it_is_too_old_or_at_a_flush(void **state)
{
	unsigned int count[PV_DROP_REFUSED + 1] = { 0 };
	struct wire wire;
	struct rig rig;

	(void)state;
	/* The cache cannot hold all keys of the path at once, so the packet would wait for ever. */
	rig_up(&rig, "icing", 8);
	shrink_caches(&rig);
	rig.nodes.node[1]->state.settings.defers_slow_work = true;
	wire = rig_send(&rig);
	assert_verdict(rig_at(&rig, 1, &wire), PV_HELD);
	for (int i = 0; i < 5; i++, rig.now_ns += PV_NS_PER_S) {
		pv_worker_background(rig_worker(&rig, 1));
		drain(&rig, false, count);
	}
	assert_int_equal(count[PV_DROP_TOO_OLD], 1);

	wire = rig_send(&rig);
	assert_verdict(rig_at(&rig, 1, &wire), PV_HELD);
	drain(&rig, true, count);
	assert_int_equal(count[PV_FORWARD], 1);
	assert_int_equal(rig_counter(&rig, 1, "packets_held"), 2);
	rig_down(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sub_delegate_mints_its_own_proofs),
		cmocka_unit_test(a_delegate_cannot_mint_outside_its_prefix),
		cmocka_unit_test(revoked_consent_is_refused_and_can_be_given_anew),
		cmocka_unit_test(expired_consent_is_refused),
		cmocka_unit_test(a_spliced_path_is_refused),
		cmocka_unit_test(a_wrong_hardener_causes_no_x25519_work_and_fills_no_cache),
		cmocka_unit_test(keys_are_made_once),
		cmocka_unit_test(a_cached_path_does_not_stand_in_for_a_changed_one),
		cmocka_unit_test(a_node_that_the_network_lacks_is_named),
		cmocka_unit_test(full_caches_evict_and_count),
		cmocka_unit_test(packets_wait_for_keys_in_a_bounded_queue),
		cmocka_unit_test(a_waiting_packet_ends_when_it_is_too_old_or_at_a_flush),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
