/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests EPIC's bytes against docs/reference/epic.md and the paper. This file uses none of the
 * protocol's code: it takes the nodes' root keys and computes every field with OpenSSL.
 */
#include "tests/unit/support/rig.h"

#define HOPS 4
#define HOP_LEN ((size_t)11)
#define PATH_AT 32
#define HOPS_AT 52

/* Computes a hop's authenticator σ. @path points to SRC, and @field to the hop field. */
static struct pv_block sigma(struct rig *rig, unsigned int hop, const uint8_t *path,
			     const uint8_t *field, size_t field_len, size_t segment_len)
{
	struct pv_block input = labelled(0x10, 2, field, 6);

	input.bytes[1] = rig->lab.protocol->id;
	memcpy(input.bytes + 8, path + 16, 4);
	if (hop < HOPS)
		memcpy(input.bytes + 12, field + field_len + 6, segment_len);
	return reference_blocks(reference_epoch_key(rig, hop, 0), &input, 1);
}

static struct pv_block node_key(struct rig *rig, unsigned int hop, const uint8_t *path)
{
	struct pv_block input = labelled(0x11, 8, path, 4);

	return reference_blocks(reference_epoch_key(rig, hop, 1), &input, 1);
}

/* Computes C_i, at L2 and up. */
static struct pv_block c_of(struct rig *rig, unsigned int hop, const uint8_t *header)
{
	const uint8_t *path = header + PATH_AT;
	struct pv_block host = labelled(0x12, 12, path + 4, 4);
	struct pv_block input[] = {
		labelled(0x15, 8, path, 8),
		sigma(rig, hop, path, header + HOPS_AT + (hop - 1) * HOP_LEN, HOP_LEN, 2),
		reference_stamped(header),
	};

	return reference_blocks(reference_blocks(node_key(rig, hop, path), &host, 1), input, 3);
}

static void the_security_fields_have_the_papers_sizes(void **state)
{
	/* Table 4, as a * l + b. */
	static const size_t a[] = { 3, 5, 5, 5, 5 }, b[] = { 0, 8, 24, 24, 24 };

	(void)state;
	for (unsigned int level = 0; level <= 4; level++) {
		for (unsigned int hops = 1; hops <= PV_MAX_HOPS; hops++) {
			/* The common header, then SRC, DEST, TS_path and an HI for each hop. */
			size_t others = 8 + 8 + 8 + 4 + (size_t)6 * hops;
			struct rig rig;

			rig_up(&rig, pv_protocol_at(level)->name, hops, "replay=off");
			assert_int_equal(rig_send(&rig).len - RIG_PAYLOAD_LEN - others,
					 a[level] * hops + b[level]);
			rig_down(&rig);
		}
	}
}

static void the_fields_lie_where_the_manual_says(void **state)
{
	const uint32_t day_s = (uint32_t)(RIG_START_NS / PV_NS_PER_S) - 43200;
	struct wire wire;
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l3", HOPS);
	wire = rig_send(&rig);
	assert_memory_equal(wire.bytes, ((uint8_t[]){ 1, 4, 0, 22000 % 16, 1, HOPS, 0, 100 }), 8);
	assert_int_equal(pv_get64((pv_be64 *)&wire.bytes[8]), (uint64_t)(day_s + 43200) << 32);
	assert_memory_equal(wire.bytes + PATH_AT,
			    ((uint8_t[]){ 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, HOPS + 1, 0, 0, 0, 0 }),
			    16);
	assert_int_equal(pv_get32((pv_be32 *)&wire.bytes[48]), day_s);
	/* A day, the lifetime and the skew, in units of two seconds and rounded up. */
	assert_int_equal(pv_get16((pv_be16 *)&wire.bytes[HOPS_AT]), (86400 + 2 + 1 + 1) / 2);
	assert_memory_equal(wire.bytes + HOPS_AT + 2, ((uint8_t[]){ 0, 1, 0, 2 }), 4);
	assert_memory_equal(wire.bytes + HOPS_AT + (HOPS - 1) * HOP_LEN + 2,
			    ((uint8_t[]){ 0, 1, 0, 0 }), 4);
	rig_down(&rig);
}

static void l0_carries_its_authenticators(void **state)
{
	struct wire wire;
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l0", HOPS);
	wire = rig_send(&rig);
	for (unsigned int hop = 1; hop <= HOPS; hop++) {
		const uint8_t *field = wire.bytes + 28 + (size_t)9 * (hop - 1);

		assert_memory_equal(field + 6, sigma(&rig, hop, wire.bytes + 8, field, 9, 3).bytes,
				    3);
	}
	rig_down(&rig);
}

static void l1_keys_its_proofs_with_the_authenticators(void **state)
{
	struct wire wire;
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l1", HOPS);
	wire = rig_send(&rig);
	for (unsigned int hop = 1; hop <= HOPS; hop++) {
		const uint8_t *path = wire.bytes + 16, *field = path + 20 + HOP_LEN * (hop - 1);
		struct pv_block key = sigma(&rig, hop, path, field, HOP_LEN, 2);
		struct pv_block input[] = { labelled(0x14, 8, path, 8),
					    reference_stamped(wire.bytes) };

		assert_memory_equal(field + 6, key.bytes, 2);
		assert_memory_equal(field + 8, reference_blocks(key, input, 2).bytes, 3);
	}
	rig_down(&rig);
}

static void the_end_proof_covers_the_final_header_and_the_payload(void **state)
{
	const size_t header_len = HOPS_AT + HOPS * HOP_LEN, padded_len = 96;

	(void)state;
	for (unsigned int level = 2; level <= 4; level++) {
		uint8_t input[96 + RIG_PAYLOAD_LEN] = { 0x16, 0, (uint8_t)header_len, 0, 100 };
		struct pv_block key;
		struct wire wire;
		struct rig rig;

		rig_up(&rig, pv_protocol_at(level)->name, HOPS);
		wire = rig_send(&rig);
		memcpy(input + 16, reference_stamped(wire.bytes).bytes, 16);
		memcpy(input + PATH_AT, wire.bytes + PATH_AT, header_len - PATH_AT);
		for (unsigned int hop = 1; hop <= HOPS; hop++)
			memcpy(input + HOPS_AT + (hop - 1) * HOP_LEN + 8,
			       c_of(&rig, hop, wire.bytes).bytes + (level == 2 ? 0 : 3), 3);
		memcpy(input + padded_len, rig_payload(RIG_PAYLOAD_LEN), RIG_PAYLOAD_LEN);

		key = labelled(0x13, 8, wire.bytes + PATH_AT + 12, 4);
		memcpy(key.bytes + 12, wire.bytes + PATH_AT + 4, 4);
		key = reference_blocks(node_key(&rig, HOPS, wire.bytes + PATH_AT), &key, 1);
		assert_memory_equal(wire.bytes + 16,
				    reference_mac(&key, input, sizeof(input)).bytes, 16);
		rig_down(&rig);
	}
}

static void the_proofs_change_as_in_table_5(void **state)
{
	/* For V_i after each of H_S, A_1 ... A_4, its terms: "31" is C_3^[1]. */
	static const char *const params[HOPS][HOPS + 1] = {
		{ "11", "12", "12", "12", "12" },
		{ "21 13", "21", "22", "22", "22" },
		{ "31 23 13", "31 23", "31", "32", "32" },
		{ "41 33 23", "41 33 23", "41 33", "41", "42" },
	};
	struct wire wire, sent;
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l4", HOPS);
	sent = wire = rig_send(&rig);
	for (unsigned int after = 0; after <= HOPS; after++) {
		const uint8_t *proofs = wire.bytes + HOPS_AT + 8;
		size_t stride = HOP_LEN;

		if (after > 0)
			assert_verdict(rig_at(&rig, after, &wire),
				       after < HOPS ? PV_FORWARD : PV_DELIVER);
		/* What A_4 makes of the proofs shows in its confirmation, after stamp and flags. */
		if (after == HOPS) {
			assert_int_equal(rig_poll(&rig, HOPS, true, &wire, 1), 1);
			proofs = wire.bytes + HOPS_AT + HOPS * HOP_LEN + 9;
			stride = 3;
		}
		for (size_t i = 0; i < HOPS; i++) {
			uint8_t wanted[3] = { 0 };

			for (size_t at = 0; at < strlen(params[i][after]); at += 3) {
				const char *term = params[i][after] + at;
				struct pv_block c =
					c_of(&rig, (unsigned int)(term[0] - '0'), sent.bytes);

				for (int b = 0; b < 3; b++)
					wanted[b] ^= c.bytes[3 * (term[1] - '1') + b];
			}
			assert_memory_equal(proofs + i * stride, wanted, 3);
		}
	}
	rig_down(&rig);
}

static void l4_masks_at_five_distances(void **state)
{
	struct wire before, after;
	struct rig rig;

	(void)state;
	rig_up(&rig, "epic-l4", PV_MAX_HOPS);
	before = after = rig_send(&rig);
	rig_advance(&rig, &after, 1, 2);
	for (size_t distance = 1; distance < PV_MAX_HOPS; distance++) {
		size_t at = HOPS_AT + distance * HOP_LEN;

		assert_int_equal(memcmp(before.bytes + at, after.bytes + at, HOP_LEN) != 0,
				 (distance & (distance - 1)) == 0);
	}
	rig_down(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_security_fields_have_the_papers_sizes),
		cmocka_unit_test(the_fields_lie_where_the_manual_says),
		cmocka_unit_test(l0_carries_its_authenticators),
		cmocka_unit_test(l1_keys_its_proofs_with_the_authenticators),
		cmocka_unit_test(the_end_proof_covers_the_final_header_and_the_payload),
		cmocka_unit_test(the_proofs_change_as_in_table_5),
		cmocka_unit_test(l4_masks_at_five_distances),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
