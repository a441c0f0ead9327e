/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests OPT's bytes against docs/reference/opt.md and the paper, with none of the protocol's own
 * code.
 */
#include <openssl/evp.h>

#include "tests/unit/support/rig.h"

#define HOPS 3

static void header_sizes_are_the_papers_and_our_extras(void **state)
{
	/*
	 * The sizes of Figures 3 and 4 and §5.3.1, as fixed + n * per_hop. Only OPT has a
	 * timestamp, of 4 bytes.
	 */
	static const struct {
		const char *protocol;
		size_t fixed, per_hop, stamp_extra, other_extra;
	} sizes[] = {
		{ "opt", 52, 16, 4, 0 },	{ "opt-ext", 68, 16, 4, 0 },
		{ "opt-origin", 32, 16, 8, 1 }, /* the length of the OVs */
		{ "opt-trace", 48, 0, 8, 0 },	{ "opt-retro", 48, 0, 8, 16 }, /* OV_D */
	};

	(void)state;
	for (size_t i = 0; i < PV_COUNT(sizes); i++) {
		for (size_t hops = 1; hops <= PV_MAX_HOPS; hops++) {
			size_t common = 8, route = 2 * (hops - 1);
			struct rig rig;

			rig_up(&rig, sizes[i].protocol, (unsigned int)hops, "replay=off");
			assert_int_equal(rig_send(&rig).len - RIG_PAYLOAD_LEN,
					 sizes[i].fixed + hops * sizes[i].per_hop + common + route +
						 sizes[i].stamp_extra + sizes[i].other_extra);
			rig_down(&rig);
		}
	}
}

static void short_ovs_shorten_only_the_routers(void **state)
{
	struct rig rig;

	(void)state;
	rig_up(&rig, "opt-origin", 8, "ov_bytes=2");
	assert_int_equal(rig_send(&rig).len - RIG_PAYLOAD_LEN, 49 + 7 * (2 + 2) + 16);
	rig_down(&rig);
}

static struct pv_block field(const struct wire *wire, size_t at)
{
	return labelled(0, 0, wire->bytes + at, 16);
}

static struct pv_block key_of(struct rig *rig, unsigned int hop, uint8_t purpose,
			      const struct wire *wire)
{
	const struct pv_block input[] = { { { 0x20 } }, field(wire, 32) };

	return reference_blocks(reference_epoch_key(rig, hop, purpose), input, 2);
}

static struct pv_block first_pvf(struct pv_block key, const struct wire *wire)
{
	const struct pv_block input[] = { { { 0x23 } },
					  reference_stamped(wire->bytes),
					  field(wire, 16) };

	return reference_blocks(key, input, 3);
}

static struct pv_block step(struct pv_block key, bool traced, const struct wire *wire,
			    struct pv_block pvf)
{
	struct pv_block input[] = { labelled(traced ? 0x25 : 0x24, 8,
					     reference_stamped(wire->bytes).bytes, 8),
				    traced ? field(wire, 16) : pvf, pvf };

	input[0].bytes[5] = PV_LAB_EAST;
	return reference_blocks(key, input, traced ? 3 : 2);
}

static struct pv_block ov(struct pv_block key, uint8_t len, uint8_t egress, const struct wire *wire)
{
	const struct pv_block input[] = { { { 0x22, len, 0, 0, 0, egress } },
					  reference_stamped(wire->bytes),
					  field(wire, 16) };

	return reference_blocks(key, input, 3);
}

static void opt_and_opt_ext(void **state)
{
	(void)state;
	for (size_t ext = 0; ext <= 1; ext++) {
		struct pv_block pvf, pvf_d;
		struct pv_digest hash;
		struct wire wire;
		struct rig rig;

		rig_up(&rig, ext ? "opt-ext" : "opt", HOPS);
		wire = rig_send(&rig);
		EVP_Digest(rig_payload(RIG_PAYLOAD_LEN), RIG_PAYLOAD_LEN, hash.bytes, NULL,
			   EVP_sha256(), NULL);
		assert_memory_equal(wire.bytes + 16, &hash, 16);
		pvf = pvf_d = first_pvf(key_of(&rig, HOPS, 0, &wire), &wire);
		for (unsigned int hop = 1; hop <= HOPS; hop++) {
			const uint8_t egress = hop < HOPS ? PV_LAB_EAST : 0;
			const uint8_t *entry = wire.bytes + 64 + 16 * ext + (size_t)18 * (hop - 1);
			const struct pv_block input[] = { { { 0x21, 0, 0, PV_LAB_WEST, 0,
							      egress } },
							  reference_stamped(wire.bytes),
							  field(&wire, 16),
							  pvf };

			assert_memory_equal(wire.bytes + 48, &pvf, 16);
			if (ext)
				assert_memory_equal(wire.bytes + 64, &pvf_d, 16);
			assert_memory_equal(
				entry + (hop < HOPS ? 2 : 0),
				reference_blocks(key_of(&rig, hop, 0, &wire), input, 4).bytes, 16);
			pvf = step(key_of(&rig, hop, 0, &wire), false, &wire, pvf);
			pvf_d = step(key_of(&rig, hop, 1, &wire), true, &wire, pvf_d);
			assert_true(rig_at(&rig, hop, &wire) < PV_DROP_FIRST);
		}
		rig_down(&rig);
	}
}

static void opt_origin(void **state)
{
	struct wire wire;
	struct rig rig;

	(void)state;
	rig_up(&rig, "opt-origin", 2, "ov_bytes=4");
	wire = rig_send(&rig);
	assert_memory_equal(wire.bytes + 48, ((uint8_t[]){ 4, 0, PV_LAB_EAST }), 3);
	assert_memory_equal(wire.bytes + 51,
			    ov(key_of(&rig, 1, 0, &wire), 4, PV_LAB_EAST, &wire).bytes, 4);
	assert_memory_equal(wire.bytes + 55, ov(key_of(&rig, 2, 0, &wire), 16, 0, &wire).bytes, 16);
	rig_down(&rig);
}

static void opt_trace_and_opt_retro(void **state)
{
	(void)state;
	for (int retro = 0; retro <= 1; retro++) {
		struct pv_block key, pvf;
		struct wire wire;
		struct rig rig;

		rig_up(&rig, retro ? "opt-retro" : "opt-trace", HOPS);
		wire = rig_send(&rig);
		key = key_of(&rig, HOPS, 0, &wire);
		if (retro) {
			const struct pv_block input[] = { { { 0x20 } }, field(&wire, 32) };

			key = reference_blocks(
				reference_agreed(&rig, 0, HOPS, "pathval 1 opt-retro"), input, 2);
			assert_memory_equal(wire.bytes + 68, ov(key, 16, 0, &wire).bytes, 16);
		}
		pvf = first_pvf(key, &wire);
		for (unsigned int hop = 1; hop < HOPS; hop++) {
			rig_advance(&rig, &wire, hop, hop + 1);
			pvf = step(key_of(&rig, hop, 0, &wire), true, &wire, pvf);
			assert_memory_equal(wire.bytes + 48, &pvf, 16);
		}
		rig_down(&rig);
	}
}

static void the_session_id_is_the_hash_that_the_manual_gives(void **state)
{
	const uint64_t heading[] = { 8, 1, 86400 * PV_NS_PER_S, 2 * PV_NS_PER_S, PV_NS_PER_S, 1 };
	uint8_t text[256], *at = text;
	struct rig rig;

	(void)state;
	rig_up(&rig, "opt-origin", 1, "ov_bytes=4", "payload_check=always");
	for (size_t i = 0; i < PV_COUNT(heading); i++, at += 8)
		pv_put64((pv_be64 *)at, heading[i]);
	for (uint64_t hop = 0; hop <= 1; hop++, at += 24 + 64) {
		pv_put64((pv_be64 *)at, 1 + hop);
		pv_put64((pv_be64 *)at + 1, hop * PV_LAB_WEST);
		pv_put64((pv_be64 *)at + 2, (1 - hop) * PV_LAB_EAST);
		memcpy(at + 24, &rig.nodes.node[hop]->identity.public_key, 64);
	}
	pv_put64((pv_be64 *)at,
		 1); /* ov_bytes is the second option; payload_check is not a path's option */
	pv_put64((pv_be64 *)at + 1, 4);
	EVP_Digest(text, (size_t)(at + 16 - text), text, NULL, EVP_sha256(), NULL);
	pv_put64((pv_be64 *)(text + 32), 22000);
	pv_put64((pv_be64 *)(text + 40), 0);
	EVP_Digest(text, 48, text, NULL, EVP_sha256(), NULL);
	assert_memory_equal(rig_send(&rig).bytes + 32, text, 16);
	rig_down(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(header_sizes_are_the_papers_and_our_extras),
		cmocka_unit_test(short_ovs_shorten_only_the_routers),
		cmocka_unit_test(opt_and_opt_ext),
		cmocka_unit_test(opt_origin),
		cmocka_unit_test(opt_trace_and_opt_retro),
		cmocka_unit_test(the_session_id_is_the_hash_that_the_manual_gives),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
