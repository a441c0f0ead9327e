/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests ICING's bytes against docs/reference/icing.md and the paper, with none of the protocol's
 * own code.
 */
#include <openssl/evp.h>

#include "tests/unit/support/rig.h"

#define HOPS 3
#define PATH_AT (16 + (size_t)18 * HOPS)
#define PATH_LEN ((size_t)24 * (HOPS + 1))

static void header_sizes_are_the_papers_and_our_extras(void **state)
{
	(void)state;
	for (size_t hops = 1; hops <= PV_MAX_HOPS; hops++) {
		/* §6.1. The common header and the stamp take 16 bytes where the paper has 13. */
		size_t paper = 13 + 24 + 42 * hops;
		struct rig rig;

		assert_true(hops != 4 || paper == 205);
		rig_up(&rig, "icing", (unsigned int)hops, "replay=off");
		assert_int_equal(rig_send(&rig).len - RIG_PAYLOAD_LEN, paper + 3);
		rig_down(&rig);
	}
}

static struct pv_block prf(struct pv_block key, uint8_t index, const struct pv_digest *hash)
{
	uint8_t input[32] = { index };

	memcpy(input + 1, hash, 31);
	return reference_mac(&key, input, sizeof(input));
}

static struct pv_block stamped_prf(struct pv_block key, uint8_t index, const struct pv_digest *hash,
				   const struct wire *wire)
{
	uint8_t input[48] = { index };

	memcpy(mempcpy(input + 1, hash, 31), wire->bytes + 8, 8);
	return reference_mac(&key, input, sizeof(input));
}

static struct pv_digest hash_of(const struct wire *wire, size_t path_at)
{
	const size_t payload_at = path_at + PATH_LEN;
	struct wire text = *wire;
	struct pv_digest hash;

	memcpy(text.bytes + wire->len, reference_stamped(wire->bytes).bytes, 16);
	EVP_Digest(wire->bytes + path_at, PATH_LEN, text.bytes + wire->len + 16, NULL, EVP_sha256(),
		   NULL);
	EVP_Digest(text.bytes + payload_at, wire->len - payload_at + 48, hash.bytes, NULL,
		   EVP_sha256(), NULL);
	return hash;
}

static struct pv_block consent(struct rig *rig, unsigned int hop, const struct wire *wire)
{
	const uint32_t tag =
		pv_get32((const pv_be32 *)(wire->bytes + PATH_AT + (size_t)24 * hop + 20));
	struct pv_block input = { { 0x31 } },
			key = reference_blocks(reference_epoch_key(rig, hop, 0), &input, 1);
	uint8_t text[48] = { 0x32, 11, 0xff, 0xff };

	for (uint8_t len = 1; len <= 32; len++) {
		input = (struct pv_block){ { 0x31, len } };
		pv_put32((pv_be32 *)(input.bytes + 4), tag >> (32 - len) << (32 - len));
		key = reference_blocks(key, &input, 1);
	}
	EVP_Digest(wire->bytes + PATH_AT, PATH_LEN, text + 16, NULL, EVP_sha256(), NULL);
	return reference_mac(&key, text, sizeof(text));
}

static void add_pop(struct pv_block *proofs, struct rig *rig, uint8_t from, unsigned int to,
		    const struct pv_digest *hash)
{
	struct pv_block pop = prf(reference_agreed(rig, from, to, "pathval 1 icing"), from, hash);

	for (size_t i = 0; i < 12; i++)
		proofs->bytes[i] ^= pop.bytes[i];
}

static void the_path_names_nodes_by_their_keys(void **state)
{
	struct wire wire;
	struct rig rig;

	(void)state;
	rig_nodes(&rig, "icing", HOPS);
	rig.nodes.params.hop[1].block = 0x8001;
	rig_connect(&rig);
	wire = rig_send(&rig);
	for (size_t hop = 0; hop <= HOPS; hop++) {
		static const uint32_t tags[] = { 1, 0x80010000 | PV_LAB_EAST, PV_LAB_EAST, 0 };
		struct pv_digest id;

		EVP_Digest(rig.nodes.node[hop]->identity.public_key.exchange, 32, id.bytes, NULL,
			   EVP_sha256(), NULL);
		assert_memory_equal(wire.bytes + PATH_AT + 24 * hop, &id, 20);
		assert_int_equal(pv_get32((pv_be32 *)(wire.bytes + PATH_AT + 24 * hop + 20)),
				 tags[hop]);
	}
	rig_down(&rig);
}

/* Figures 6 and 7. */
static void every_verifier_after_every_node(void **state)
{
	struct pv_digest hash;
	struct wire wire;
	struct rig rig;

	(void)state;
	rig_nodes(&rig, "icing", HOPS);
	rig.nodes.params.hop[2].block = 0xa5c3;
	rig_connect(&rig);
	wire = rig_send(&rig);
	hash = hash_of(&wire, PATH_AT);
	for (uint8_t after = 0; after < HOPS; after++) {
		rig_advance(&rig, &wire, PV_MAX(after, 1), after + 1U);
		for (unsigned int i = 1; i <= HOPS; i++) {
			const uint8_t *verifier = wire.bytes + 16 + (size_t)18 * (i - 1);
			struct pv_block proof = consent(&rig, i, &wire),
					proofs = stamped_prf(proof, 0xff, &hash, &wire);

			for (uint8_t j = 0; j <= after && j <= i; j++)
				add_pop(&proofs, &rig, j, i, &hash);
			assert_memory_equal(verifier, "\xff\xff", 2);
			assert_memory_equal(verifier + 2, &proofs, 12);
			assert_memory_equal(verifier + 14,
					    stamped_prf(proof, 0, &hash, &wire).bytes + 12, 4);
		}
	}
	rig_down(&rig);
}

static void an_error_on_its_way_back(void **state)
{
	struct pv_block source_proofs = { { 0 } };
	struct pv_digest original, hash;
	struct wire wire, error;
	enum pv_verdict verdict;
	struct rig rig;

	(void)state;
	rig_up(&rig, "icing", HOPS);
	wire = rig_send(&rig);
	original = hash_of(&wire, PATH_AT);
	rig_advance(&rig, &wire, 1, 2);
	wire.bytes[16 + 18 + 2] ^= 1; /* V_2.proofs */
	assert_verdict(rig_at(&rig, 2, &wire), PV_DROP_BAD_PROOF);
	assert_int_equal(rig_poll(&rig, 2, false, &error, 1), 1);

	assert_int_equal(error.len, PATH_AT + 12 + PATH_LEN + 33);
	assert_memory_equal(error.bytes, ((uint8_t[]){ 1, 11, 3, 22000 % 16, 1, HOPS, 0, 33 }), 8);
	assert_memory_equal(error.bytes + 8, wire.bytes + 8, 8);
	assert_memory_equal(error.bytes + PATH_AT + 12, wire.bytes + PATH_AT, PATH_LEN);
	assert_memory_equal(error.bytes + error.len - 33, ((uint8_t[]){ 2, 2 }), 2);
	assert_memory_equal(error.bytes + error.len - 31, &original, 31);
	hash = hash_of(&error, PATH_AT + 12);
	rig_burst(&rig, rig_worker(&rig, 1), PV_LAB_EAST, &error, &verdict, 1);
	add_pop(&source_proofs, &rig, 2, 0, &hash);
	add_pop(&source_proofs, &rig, 1, 0, &hash);
	assert_memory_equal(error.bytes + PATH_AT, &source_proofs, 12);
	rig_down(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(header_sizes_are_the_papers_and_our_extras),
		cmocka_unit_test(the_path_names_nodes_by_their_keys),
		cmocka_unit_test(every_verifier_after_every_node),
		cmocka_unit_test(an_error_on_its_way_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
