/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests that atomos's joint checks pass exactly the proofs that single checks pass. */
#include "protocols/atomos/group.h"
#include "protocols/atomos/internal.h"
#include "protocols/atomos/product.h"
#include "tests/unit/support/stream.h"

/* The proof in the 500-bit group, which is the quickest. */
#define SMALL "group_bits=500"
#define SIGMA 56
#define SIGMA_LEN 35
#define U (SIGMA + SIGMA_LEN)
#define U_LEN 63

/* What the router's scheme has been asked since the last reset. */
static struct {
	size_t singly, passed_jointly, failed_jointly;
} checked;

static enum pv_verdict count_verify(void *state, const struct atomos_leg *leg,
				    const uint8_t *header)
{
	checked.singly++;
	return pv_atomos_published.verify(state, leg, header);
}

static bool count_verify_jointly(void *state, const struct atomos_claim *claims, size_t n,
				 struct pv_rng *rng)
{
	const bool passed = pv_atomos_published.verify_jointly(state, claims, n, rng);

	*(passed ? &checked.passed_jointly : &checked.failed_jointly) += n;
	return passed;
}

/* Has the router count its checks from now on, with full savings. */
static void watch_router(struct rig *rig)
{
	struct atomos_state *state = rig_worker(rig, 1)->instances[rig->lab.protocol->id]->state;
	static struct atomos_scheme counting;

	counting = pv_atomos_published;
	counting.verify = count_verify;
	counting.verify_jointly = count_verify_jointly;
	state->scheme = &counting;
	state->savings = (struct atomos_savings){ 0 };
	memset(&checked, 0, sizeof(checked));
}

/* Makes a burst from the source's sessions in turn. */
static void send_burst(struct rig *rig, struct wire *wires)
{
	for (uint32_t i = 0; i < PV_BURST; i++)
		assert_verdict(rig_send_on(rig, rig_worker(rig, 0),
					   i % rig->nodes.node[0]->state.n_sessions, i, &wires[i]),
			       PV_FORWARD);
}

/* Insists that the router drops the packets in @forged as bad proofs, and forwards the others. */
static void expect_burst(struct rig *rig, struct wire *wires, uint32_t forged)
{
	enum pv_verdict verdicts[PV_BURST];

	rig_burst(rig, rig_worker(rig, 1), PV_LAB_WEST, wires, verdicts, PV_BURST);
	for (size_t i = 0; i < PV_BURST; i++)
		assert_verdict(verdicts[i], forged >> i & 1 ? PV_DROP_BAD_PROOF : PV_FORWARD);
}

static void add_to_sigma(struct wire *wire, int amount)
{
	BIGNUM *sigma = BN_bin2bn(wire->bytes + SIGMA, SIGMA_LEN, NULL);

	assert_true(amount < 0 ? BN_sub_word(sigma, (BN_ULONG)-amount)
			       : BN_add_word(sigma, (BN_ULONG)amount));
	BN_bn2binpad(sigma, wire->bytes + SIGMA, SIGMA_LEN);
	BN_free(sigma);
}

static void negate_u(const struct rig *rig, struct wire *wire)
{
	BIGNUM *u = BN_bin2bn(wire->bytes + U, U_LEN, NULL);

	assert_true(BN_sub(u, pv_atomos_group(rig->nodes.node[0], 1)->p, u));
	BN_bn2binpad(u, wire->bytes + U, U_LEN);
	BN_free(u);
}

static void a_product_of_powers_is_what_openssl_makes_of_it(void **state)
{
	struct atomos_factor factors[ATOMOS_MAX_FACTORS];
	BIGNUM *p = BN_get_rfc2409_prime_768(NULL), *wanted, *got;
	BN_MONT_CTX *mont = BN_MONT_CTX_new();
	BN_CTX *ctx = BN_CTX_new();
	uint64_t seed = 1;

	(void)state;
	BN_CTX_start(ctx);
	BN_MONT_CTX_set(mont, p, ctx);
	BN_one(wanted = BN_CTX_get(ctx));
	got = BN_CTX_get(ctx);
	for (size_t n = 0; n < ATOMOS_MAX_FACTORS; n++) {
		uint8_t bytes[90];

		rig_fill(&seed, bytes, sizeof(bytes));
		factors[n].base = BN_bin2bn(bytes, sizeof(bytes), BN_CTX_get(ctx));
		factors[n].exponent = BN_bin2bn(bytes, (int)n / 2, BN_CTX_get(ctx));
		if (n < 20)
			BN_set_word(factors[n].exponent, n);
		BN_mod_exp(got, factors[n].base, factors[n].exponent, p, ctx);
		BN_mod_mul(wanted, wanted, got, p, ctx);
		BN_to_montgomery(factors[n].base, factors[n].base, mont, ctx);
		assert_true(pv_atomos_product(got, factors, n + 1, mont, ctx));
		BN_from_montgomery(got, got, mont, ctx);
		assert_int_equal(BN_cmp(got, wanted), 0);
	}
	BN_CTX_free(ctx);
	BN_MONT_CTX_free(mont);
	BN_free(p);
}

/* A session for each packet makes the most factors, and the largest group the longest sum. */
static void a_valid_burst_needs_no_single_check(void **state)
{
	static const struct {
		const char *option;
		size_t sessions;
	} cases[] = { { SMALL, 1 }, { SMALL, 5 }, { SMALL, PV_BURST }, { "group_bits=3072", 1 } };
	static struct wire wires[PV_BURST];

	(void)state;
	for (size_t c = 0; c < PV_COUNT(cases); c++) {
		struct rig rig;

		rig_nodes(&rig, "atomos", 2, cases[c].option);
		for (size_t s = 0; s < cases[c].sessions; s++) {
			rig.nodes.params.number = (uint32_t)s + 1;
			rig_connect(&rig);
		}
		watch_router(&rig);
		send_burst(&rig, wires);
		expect_burst(&rig, wires, 0);
		assert_int_equal(checked.passed_jointly, PV_BURST);
		assert_int_equal(checked.singly, 0);
		rig_down(&rig);
	}
}

static void sessions_of_two_sizes_are_checked_apart(void **state)
{
	static struct wire wires[PV_BURST];
	struct rig rig;

	(void)state;
	rig_up(&rig, "atomos", 2, SMALL);
	rig.nodes.params.options.deltas[ATOMOS_OPTION_SIZE]++;
	rig_connect(&rig);
	watch_router(&rig);
	for (uint32_t i = 0; i < PV_BURST; i++)
		assert_verdict(rig_send_on(&rig, rig_worker(&rig, 0), i / 8 % 2, i, &wires[i]),
			       PV_FORWARD);
	assert_int_not_equal(wires[0].len + 8, wires[8].len);
	expect_burst(&rig, wires, 0);
	assert_int_equal(checked.passed_jointly, PV_BURST);
	rig_down(&rig);
}

/* Without weights, the product of these equations would hold. */
static void forgeries_that_cancel_each_other_are_dropped(void **state)
{
	static struct wire wires[PV_BURST];
	struct rig rig;

	(void)state;
	rig_up(&rig, "atomos", 2, SMALL);
	for (size_t a = 0; a < PV_BURST; a++) {
		const size_t b = (a + 1) % PV_BURST;

		watch_router(&rig);
		send_burst(&rig, wires);
		add_to_sigma(&wires[a], 2);
		add_to_sigma(&wires[b], -2);
		expect_burst(&rig, wires, UINT32_C(1) << a | UINT32_C(1) << b);
		assert_int_equal(checked.failed_jointly, PV_BURST);
	}
	rig_down(&rig);
}

/*
 * Turns a valid proof into one whose equation is wrong by the factor -1. With sigma + 1, that takes
 * a u^H that is -g times as large, and -g is a square, which has an H-th root.
 */
static void spoil_by_minus_one(const struct rig *rig, struct wire *wire)
{
	const BIGNUM *p = pv_atomos_group(rig->nodes.node[0], 1)->p;
	BIGNUM *hash = BN_new(), *q = BN_new(), *root = BN_dup(p);
	BIGNUM *u = BN_bin2bn(wire->bytes + U, U_LEN, NULL);
	uint8_t message[sizeof(struct atomos_front)];
	struct pv_digest digest =
		pv_sha_one((struct pv_span){ message, atomos_message(message, wire->bytes) });
	BN_CTX *ctx = BN_CTX_new();

	digest.bytes[19] &= 0xfe;
	assert_true(BN_bin2bn(digest.bytes, 20, hash) && BN_rshift1(q, p) &&
		    BN_mod_inverse(hash, hash, q, ctx) && BN_sub_word(root, 5) &&
		    BN_mod_exp(root, root, hash, p, ctx) && BN_mod_mul(u, u, root, p, ctx));
	BN_bn2binpad(u, wire->bytes + U, U_LEN);
	add_to_sigma(wire, 1);
	BN_CTX_free(ctx);
	BN_free(hash);
	BN_free(q);
	BN_free(root);
	BN_free(u);
}

/*
 * Every even weight would hide the factor -1. A negated u is another matter: H is even, so a single
 * check passes it. Each round has a key of its own, so X is a square in some and not in others.
 */
static void the_element_of_order_two_hides_nothing(void **state)
{
	static struct wire wires[PV_BURST];

	(void)state;
	for (size_t round = 1; round < PV_BURST; round++) {
		struct rig rig;

		rig_up(&rig, "atomos", 2, SMALL);
		watch_router(&rig);
		send_burst(&rig, wires);
		negate_u(&rig, &wires[0]);
		negate_u(&rig, &wires[round - 1]);
		spoil_by_minus_one(&rig, &wires[round]);
		expect_burst(&rig, wires, UINT32_C(1) << round);
		assert_int_equal(checked.passed_jointly, PV_BURST - 1);
		rig_down(&rig);
	}
}

static void a_flood_of_forgeries_ends_joint_checks_until_it_is_over(void **state)
{
	static struct wire wires[PV_BURST];
	struct rig rig;

	(void)state;
	rig_up(&rig, "atomos", 2, SMALL);
	watch_router(&rig);
	for (size_t round = 0; round < 12; round++) {
		checked.failed_jointly = 0;
		send_burst(&rig, wires);
		for (size_t i = 0; i < PV_BURST; i++)
			add_to_sigma(&wires[i], 2);
		expect_burst(&rig, wires, UINT32_MAX);
	}
	assert_int_equal(checked.failed_jointly, 0);
	for (size_t round = 0; round < 40; round++) {
		checked.singly = 0;
		send_burst(&rig, wires);
		expect_burst(&rig, wires, 0);
	}
	assert_int_equal(checked.singly, 0);
	rig_down(&rig);
}

/* The forger lets a joint check pass now and then, so that the worker keeps trying. */
static void no_pattern_of_forgeries_wastes_more_than_was_saved(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (uint64_t percent = 0; percent <= 100; percent += 5) {
		struct atomos_savings savings = { 0 };
		uint64_t cost = 0, allowed = (uint32_t)ATOMOS_MAX_SAVED;

		for (size_t burst = 0; burst < 10000; burst++) {
			const unsigned int n =
				atomos_savings_allow(&savings, 1 + rig_random(&seed) % PV_BURST);
			const bool passes = n != 0 && rig_random(&seed) % 100 < percent;

			if (n != 0) {
				atomos_savings_book_joint(&savings, n, passes);
				cost += ATOMOS_JOINT_COST + n * ATOMOS_JOINT_COST_EACH;
			}
			for (size_t i = 0; i < PV_MAX(n, 1); i++) {
				allowed += ATOMOS_SINGLE_COST + !passes;
				if (!passes) {
					atomos_savings_book_single(&savings);
					cost += ATOMOS_SINGLE_COST;
				}
			}
			assert_true(cost <= allowed);
		}
	}
}

/* Each outcome must stay with its packet, also when packets before it grow old in the queue. */
static void a_live_worker_checks_ahead_in_its_queue(void **state)
{
	struct stream stream = stream_new();
	struct rig rig;

	(void)state;
	rig_up(&rig, "atomos", 2, SMALL);
	rig.nodes.node[1]->state.settings.defers_slow_work = true;
	for (size_t forged = 0; forged < 24; forged++) {
		watch_router(&rig);
		stream_send(&rig, &stream, 0, 0, 0, 24);
		add_to_sigma(&stream.wires[forged], 2);
		stream_pass(&rig, &stream, 1, STREAM_FLUSH);
		stream_expect_drops(&stream, PV_DROP_BAD_PROOF, 1);
		assert_int_equal(checked.passed_jointly, 16);
		assert_int_equal(checked.singly, 8);
		stream_travel(&rig, &stream, 2);
		stream_expect_drops(&stream, PV_DROP_BAD_PROOF, 0);
		assert_int_equal(stream.n, 23);
		stream.n = 0;
	}
	stream_send(&rig, &stream, 0, 0, 0, 8);
	stream_pass(&rig, &stream, 1, STREAM_POLL);
	assert_in_range(stream.n, 1, 7);
	rig.now_ns += 4 * PV_NS_PER_S;
	stream_poll(&rig, &stream, 1, STREAM_FLUSH);
	stream_expect_drops(&stream, PV_DROP_TOO_OLD, 8 - stream.n);
	stream.n = 0;
	stream_send(&rig, &stream, 0, 0, 0, 1);
	add_to_sigma(&stream.wires[0], 2);
	stream_pass(&rig, &stream, 1, STREAM_FLUSH);
	stream_expect_drops(&stream, PV_DROP_BAD_PROOF, 1);
	stream_free(&stream);
	rig_down(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_product_of_powers_is_what_openssl_makes_of_it),
		cmocka_unit_test(a_valid_burst_needs_no_single_check),
		cmocka_unit_test(sessions_of_two_sizes_are_checked_apart),
		cmocka_unit_test(forgeries_that_cancel_each_other_are_dropped),
		cmocka_unit_test(the_element_of_order_two_hides_nothing),
		cmocka_unit_test(a_flood_of_forgeries_ends_joint_checks_until_it_is_over),
		cmocka_unit_test(no_pattern_of_forgeries_wastes_more_than_was_saved),
		cmocka_unit_test(a_live_worker_checks_ahead_in_its_queue),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
