/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests the proofs of both Atomos protocols against docs/reference/atomos.md, from public values
 * and with OpenSSL's plainest calls. The same values then serve to forge a proof of atomos.
 */
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "protocols/atomos/group.h"
#include "tests/unit/support/rig.h"

#define HOPS 4
#define FRONT_LEN 48

static const struct {
	const char *option;
	unsigned int bits, key_bits, proof_bits, generator;
} groups[] = {
	{ "group_bits=2048", 2048, 224, 2503, 11 }, { "group_bits=500", 500, 112, 843, 5 },
	{ "group_bits=600", 600, 124, 955, 5 },	    { "group_bits=768", 768, 132, 1131, 7 },
	{ "group_bits=1024", 1024, 160, 1415, 5 },  { "group_bits=3072", 3072, 256, 3559, 5 },
};

/* What anyone can know of a session. The numbers last as long as the context. */
struct public
{
	BN_CTX *ctx;
	struct pv_grants grants;
	struct pv_leg leg;
	size_t len; /* of a key */
	BIGNUM *key[HOPS];
	BIGNUM *p, *g;
	size_t sigma_len;
};

static BIGNUM *number(const struct public *known, const uint8_t *bytes, size_t len)
{
	return BN_bin2bn(bytes, (int)len, BN_CTX_get(known->ctx));
}

static BIGNUM *word(const struct public *known, uint64_t value)
{
	BIGNUM *out = BN_CTX_get(known->ctx);

	BN_set_word(out, value);
	return out;
}

/* Fills @known with the public keys that the rig's nodes grant. */
static void learn(struct public *known, const struct rig *rig)
{
	known->ctx = BN_CTX_new();
	BN_CTX_start(known->ctx);
	pv_leg_init(&known->leg, &rig->nodes.params, false, rig->nodes.epochs.first);
	rig_grants(rig, &known->leg, &known->grants);
	for (size_t j = 0; j < HOPS; j++) {
		const struct pv_grant_part *part = &known->grants.hop[j].part[PV_FOR_ALL];
		uint8_t text[512], *at = mempcpy(text, "pathval 1 public key", 20);

		known->len = part->len - 64;
		known->key[j] = number(known, part->bytes, known->len);
		*at++ = rig->lab.protocol->id;
		pv_put64((pv_be64 *)at, known->leg.epoch);
		at = mempcpy(at + 8, part->bytes, known->len);
		assert_int_equal(crypto_sign_verify_detached(part->bytes + known->len, text,
							     (size_t)(at - text),
							     known->leg.hop[j].key->sign),
				 0);
	}
}

static void learn_group(struct public *known, const struct rig *rig, unsigned int size)
{
	learn(known, rig);
	known->p = pv_atomos_group(rig->nodes.node[0], size)->p;
	known->g = word(known, groups[size].generator);
	known->sigma_len = (groups[size].key_bits + 167 + 7) / 8;
}

static BIGNUM *power(const struct public *known, const BIGNUM *base, const BIGNUM *exponent)
{
	BIGNUM *out = BN_CTX_get(known->ctx);

	assert_true(BN_mod_exp(out, base, exponent, known->p, known->ctx));
	return out;
}

static BIGNUM *times(const struct public *known, const BIGNUM *a, const BIGNUM *b)
{
	BIGNUM *out = BN_CTX_get(known->ctx);

	assert_true(BN_mod_mul(out, a, b, known->p, known->ctx));
	return out;
}

static BIGNUM *half(const struct public *known, const BIGNUM *a)
{
	BIGNUM *out = BN_CTX_get(known->ctx);

	BN_rshift1(out, a);
	return out;
}

static BIGNUM *hash_of(const struct public *known, const struct wire *wire)
{
	uint8_t message[FRONT_LEN], digest[32];

	memcpy(message, wire->bytes, FRONT_LEN);
	message[4] = 0;
	SHA256(message, FRONT_LEN, digest);
	digest[19] &= 0xfe;
	return number(known, digest, 20);
}

/*
 * Returns g^delta times the keys of the nodes before @hop, and gives the sum of their identifiers.
 */
static BIGNUM *expected(const struct public *known, unsigned int hop, uint64_t *sum)
{
	BIGNUM *product = word(known, 1);
	uint64_t delta = 0;

	*sum = 0;
	for (unsigned int j = 0; j < hop; j++) {
		for (unsigned int k = 0; k < j; k++)
			delta += known->leg.hop[k].node;
		*sum += known->leg.hop[j].node;
		product = times(known, product, known->key[j]);
	}
	return times(known, product, power(known, known->g, word(known, delta)));
}

static void assert_front(const struct public *known, const struct wire *wire, unsigned int hop)
{
	const uint8_t common[] = { 1,	known->leg.params->protocol->id,
				   0,	known->leg.epoch % 16,
				   hop, HOPS,
				   0,	RIG_PAYLOAD_LEN };
	const struct pv_block session_id = pv_leg_session_id(&known->leg);
	uint8_t digest[32];

	SHA256(rig_payload(RIG_PAYLOAD_LEN), RIG_PAYLOAD_LEN, digest);
	assert_memory_equal(wire->bytes, common, 8);
	assert_memory_equal(wire->bytes + 16, digest, 16);
	assert_memory_equal(wire->bytes + 32, &session_id, 16);
}

static void each_group_has_a_safe_prime_and_a_generator_of_all_of_it(void **state)
{
	(void)state;
	for (unsigned int size = 0; size < PV_COUNT(groups); size++) {
		static struct public known;
		struct rig rig;

		rig_nodes(&rig, "atomos", HOPS, groups[size].option);
		learn_group(&known, &rig, size);
		assert_int_equal(BN_num_bits(known.p), groups[size].bits);
		assert_int_equal(BN_check_prime(known.p, known.ctx, NULL), 1);
		assert_int_equal(BN_check_prime(half(&known, known.p), known.ctx, NULL), 1);
		for (unsigned int x = 2; x <= groups[size].generator; x++)
			assert_int_equal(
				BN_is_one(power(&known, word(&known, x), half(&known, known.p))),
				x < groups[size].generator);
		BN_CTX_free(known.ctx);
		rig_down(&rig);
	}
}

static void the_tables_give_the_powers_of_the_generator(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (unsigned int size = 0; size < PV_COUNT(groups); size++) {
		static struct public known;
		const struct atomos_group *group;
		struct rig rig;

		rig_nodes(&rig, "atomos", HOPS, groups[size].option);
		learn_group(&known, &rig, size);
		group = pv_atomos_group(rig.nodes.node[0], size);
		for (int i = 0; i < 40; i++) {
			const bool secret = i % 2;
			BIGNUM *exponent, *got = BN_CTX_get(known.ctx);
			uint8_t bytes[64];

			rig_fill(&seed, bytes, sizeof(bytes));
			if (i < 4)
				memset(bytes, i < 2 ? 0 : 0xff, sizeof(bytes));
			exponent = number(&known, bytes, sizeof(bytes));
			BN_mask_bits(exponent, (int)groups[size].key_bits + (secret ? 0 : 165));
			assert_true((secret ? pv_atomos_secret_power : pv_atomos_power)(
				got, group->powers, exponent, known.ctx));
			BN_from_montgomery(got, got, group->mont, known.ctx);
			assert_int_equal(BN_cmp(got, power(&known, known.g, exponent)), 0);
		}
		BN_CTX_free(known.ctx);
		rig_down(&rig);
	}
}

static void atomos_satisfies_algorithm_1_on_every_link(void **state)
{
	(void)state;
	for (unsigned int size = 0; size < PV_COUNT(groups); size++) {
		static struct public known;
		struct wire wire;
		struct rig rig;

		rig_nodes(&rig, "atomos", HOPS, groups[size].option);
		rig.nodes.params.hop[0].node = UINT32_MAX; /* so that the sums pass 32 bits */
		rig_connect(&rig);
		learn_group(&known, &rig, size);
		wire = rig_send(&rig);
		for (unsigned int hop = 1; hop <= HOPS; hop++) {
			const uint8_t *sigma = wire.bytes + FRONT_LEN + 8;
			const BIGNUM *u = number(&known, sigma + known.sigma_len, known.len);
			uint64_t sum;

			assert_front(&known, &wire, hop);
			assert_int_equal(BN_cmp(power(&known, known.g,
						      number(&known, sigma, known.sigma_len)),
						times(&known, expected(&known, hop, &sum),
						      power(&known, u, hash_of(&known, &wire)))),
					 0);
			assert_int_equal(pv_get64((const pv_be64 *)(wire.bytes + FRONT_LEN)), sum);
			assert_verdict(rig_at(&rig, hop, &wire),
				       hop < HOPS ? PV_FORWARD : PV_DELIVER);
		}
		BN_CTX_free(known.ctx);
		rig_down(&rig);
	}
}

static size_t header_len(const char *protocol, const char *option, unsigned int hops)
{
	struct pv_error error;
	struct pv_params params;
	struct pv_lab lab;

	pv_lab_init(&lab, rig_protocol(protocol), hops);
	lab.settings.allow_forgeable = true;
	assert_int_equal(pv_lab_set(&lab, option, &error), 0);
	assert_int_equal(pv_lab_params(&lab, &params, &error), 0);
	return lab.protocol->format.header_len(&params);
}

static void sizes_are_those_of_tables_ii_and_iii_on_any_path(void **state)
{
	/* Before the proof, the paper has DataHash, SessionID and a 4-byte Timestamp. */
	enum {
		PAPERS_FRONT = 16 + 16 + 4,
		COMMON_HEADER = 8,
		LONGER_STAMP = 4
	};

	(void)state;
	assert_int_equal(FRONT_LEN, PAPERS_FRONT + COMMON_HEADER + LONGER_STAMP);
	for (unsigned int hops = 1; hops <= PV_MAX_HOPS; hops++) {
		for (size_t size = 0; size < PV_COUNT(groups); size++)
			assert_int_equal(header_len("atomos", groups[size].option, hops),
					 FRONT_LEN + (groups[size].proof_bits + 7) / 8);
		assert_int_equal(header_len("atomos-sas", "modulus_bits=2048", hops),
				 FRONT_LEN + 292);
		assert_int_equal(header_len("atomos-sas", "modulus_bits=3072", hops),
				 FRONT_LEN + 420);
	}
}

/* t ^= SHA-256(label, i, the moduli, the message, s) */
static void hash_into_t(const struct public *known, struct wire *wire, unsigned int i)
{
	uint8_t text[2 + 32 + FRONT_LEN + 384] = { 0x50, (uint8_t)i }, moduli[HOPS * 384],
					  digest[32];

	for (size_t j = 0; j <= i; j++)
		BN_bn2binpad(known->key[j], moduli + j * known->len, (int)known->len);
	SHA256(moduli, (i + 1) * known->len, text + 2);
	memcpy(text + 34, wire->bytes, FRONT_LEN + known->len);
	text[34 + 4] = 0;
	SHA256(text, 34 + FRONT_LEN + known->len, digest);
	for (size_t at = 0; at < sizeof(digest); at++)
		wire->bytes[FRONT_LEN + known->len + at] ^= digest[at];
}

/* s = the low bits of s XOR G(t) */
static void mask_s(const struct public *known, struct wire *wire)
{
	EVP_MD_CTX *shake = EVP_MD_CTX_new();
	uint8_t *s = wire->bytes + FRONT_LEN, mask[384];

	EVP_DigestInit(shake, EVP_shake256());
	EVP_DigestUpdate(shake, s + known->len, 32);
	EVP_DigestFinalXOF(shake, mask, known->len);
	EVP_MD_CTX_free(shake);
	for (size_t at = 0; at < known->len; at++)
		s[at] ^= mask[at];
	s[0] &= 0x7f;
}

/* Takes node @i's signature off a proof, which needs only its public key. */
static void undo(struct public *known, struct wire *wire, unsigned int i)
{
	uint8_t *s = wire->bytes + FRONT_LEN;
	pv_be32 *b = (pv_be32 *)(s + known->len + 32);

	known->p = known->key[i];
	assert_int_equal(BN_num_bits(known->p), 8 * known->len);
	BN_bn2binpad(power(known, number(known, s, known->len), word(known, 65537)), s,
		     (int)known->len);
	assert_false(s[0] & 0x80);
	mask_s(known, wire);
	s[0] |= (pv_get32(b) >> i & 1) << 7;
	pv_put32(b, pv_get32(b) & ~(1U << i));
	hash_into_t(known, wire, i);
}

static void undoing_each_signature_gives_the_proof_before_it(void **state)
{
	static const char *const options[] = { "modulus_bits=2048", "modulus_bits=3072" };

	(void)state;
	for (size_t size = 0; size < PV_COUNT(options); size++) {
		static struct public known;
		struct rig rig;

		rig_up(&rig, "atomos-sas", HOPS, options[size]);
		learn(&known, &rig);
		for (unsigned int round = 0; round < 8; round++) {
			struct wire wire = rig_send(&rig), before = { .len = 0 };

			for (unsigned int hop = 1; hop <= HOPS; hop++) {
				struct wire undone = wire;

				assert_front(&known, &wire, hop);
				undo(&known, &undone, hop - 1);
				assert_memory_equal(undone.bytes + FRONT_LEN,
						    before.bytes + FRONT_LEN, known.len + 36);
				before = wire;
				assert_verdict(rig_at(&rig, hop, &wire),
					       hop < HOPS ? PV_FORWARD : PV_DELIVER);
			}
		}
		BN_CTX_free(known.ctx);
		rig_down(&rig);
	}
}

/* Returns a packet for the destination that the source never sent. It has no proof yet. */
static struct wire make_up(const struct public *known, const struct rig *rig, size_t proof_len)
{
	static const char text[] = "this crossed no router";
	const struct pv_block session_id = pv_leg_session_id(&known->leg);
	struct wire wire = {
		.bytes = { 1, rig->lab.protocol->id, 0, known->leg.epoch % 16, HOPS, HOPS, 0,
			   sizeof(text) },
		.len = FRONT_LEN + proof_len + sizeof(text),
	};

	pv_put64((pv_be64 *)(wire.bytes + 8), pv_stamp_at(rig->now_ns));
	SHA256((const uint8_t *)text, sizeof(text), wire.bytes + 16);
	memcpy(wire.bytes + 32, &session_id, 16);
	memcpy(wire.bytes + FRONT_LEN + proof_len, text, sizeof(text));
	return wire;
}

/* Chooses sigma, and solves for u: an even hash has an inverse modulo q, which roots any square. */
static void anyone_can_forge_an_atomos_proof(void **state)
{
	static struct public known;
	BIGNUM *q, *sigma, *inverse, *target;
	struct wire wire;
	struct rig rig;
	uint64_t sum;

	(void)state;
	rig_up(&rig, "atomos", HOPS);
	learn_group(&known, &rig, 0);
	wire = make_up(&known, &rig, 8 + known.sigma_len + known.len);
	q = half(&known, known.p);
	sigma = word(&known, 1000);
	inverse = BN_mod_inverse(BN_CTX_get(known.ctx), expected(&known, HOPS, &sum), known.p,
				 known.ctx);
	do {
		BN_add_word(sigma, 1);
		target = times(&known, power(&known, known.g, sigma), inverse);
	} while (!BN_is_one(power(&known, target, q)));
	BN_mod_inverse(inverse, hash_of(&known, &wire), q, known.ctx);

	pv_put64((pv_be64 *)(wire.bytes + FRONT_LEN), sum);
	BN_bn2binpad(sigma, wire.bytes + FRONT_LEN + 8, (int)known.sigma_len);
	BN_bn2binpad(power(&known, target, inverse), wire.bytes + FRONT_LEN + 8 + known.sigma_len,
		     (int)known.len);
	assert_verdict(rig_at(&rig, HOPS, &wire), PV_DELIVER);
	assert_string_equal((const char *)wire.bytes, "this crossed no router");
	BN_CTX_free(known.ctx);
	rig_down(&rig);
}

static void assert_refused(struct rig *rig, unsigned int hop, struct wire wire)
{
	enum pv_verdict verdict;

	header_of(&wire)->hop = (uint8_t)hop;
	verdict = rig_at(rig, hop, &wire);
	assert_true(verdict == PV_DROP_BAD_PROOF || verdict == PV_DROP_OUT_OF_RANGE);
}

static void a_forger_gets_nothing_past_atomos_sas(void **state)
{
	static struct public known;
	struct wire seen, wire;
	uint64_t seed = 1;
	struct rig rig;

	(void)state;
	rig_up(&rig, "atomos-sas", HOPS);
	learn(&known, &rig);
	seen = rig_send(&rig);
	rig_advance(&rig, &seen, 1, HOPS);

	/* The forger takes a real proof, and peels it for each earlier node. */
	wire = make_up(&known, &rig, 292);
	for (unsigned int hop = HOPS; hop > 0; hop--) {
		memcpy(wire.bytes + FRONT_LEN, seen.bytes + FRONT_LEN, 292);
		assert_refused(&rig, hop, wire);
		undo(&known, &seen, hop - 1);
	}
	/* The forger chooses s, also among the roots that it knows, and solves for t. */
	for (unsigned int attempt = 0; attempt < 100; attempt++) {
		uint8_t *s = wire.bytes + FRONT_LEN;

		memset(s, 0, 292);
		hash_into_t(&known, &wire, 0);
		s[255] = (uint8_t)attempt;
		if (attempt > 1)
			rig_fill(&seed, s + 1, 255);
		for (unsigned int hop = 1; hop <= HOPS; hop++)
			assert_refused(&rig, hop, wire);
	}
	/* The forger does every step of signing but the private one. */
	memset(wire.bytes + FRONT_LEN, 0, 292);
	for (unsigned int i = 0; i < HOPS; i++) {
		hash_into_t(&known, &wire, i);
		mask_s(&known, &wire);
		assert_refused(&rig, i + 1, wire);
	}
	BN_CTX_free(known.ctx);
	rig_down(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_group_has_a_safe_prime_and_a_generator_of_all_of_it),
		cmocka_unit_test(the_tables_give_the_powers_of_the_generator),
		cmocka_unit_test(atomos_satisfies_algorithm_1_on_every_link),
		cmocka_unit_test(sizes_are_those_of_tables_ii_and_iii_on_any_path),
		cmocka_unit_test(undoing_each_signature_gives_the_proof_before_it),
		cmocka_unit_test(anyone_can_forge_an_atomos_proof),
		cmocka_unit_test(a_forger_gets_nothing_past_atomos_sas),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
