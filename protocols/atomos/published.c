/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The proof scheme of atomos: Algorithm 1 as published, whose lines the comments cite. Anyone can
 * forge its proofs; docs/reference/atomos.md shows how.
 */
#include "protocols/atomos/internal.h"
#include "protocols/atomos/pairs.h"
#include "protocols/atomos/primes.h"
#include "protocols/atomos/product.h"
#include "util/memory.h"

/* Tables II and III give sigma this many bits more than a key, and the identifiers' sum 64 bits. */
#define SIGMA_EXTRA_BITS 167
#define SUM_LEN sizeof(pv_be64)

_Static_assert(2 * PV_BURST <= ATOMOS_MAX_FACTORS, "each proof has a u, and may have its own leg");

/* A node's keys in one epoch (§IV-F), as big-endian bytes. */
struct key_pair {
	uint8_t secret[ATOMOS_MAX_KEY_LEN];
	uint8_t public[ATOMOS_MAX_LEN];
};

/* What a node keeps for a leg. */
struct leg {
	struct atomos_leg common;
	const struct atomos_group *group;
	uint8_t secret[ATOMOS_MAX_KEY_LEN]; /* not at the receiver */
	uint32_t id;
	/*
	 * These are precomputed over the nodes before this one (§IV-G): the sum of their
	 * identifiers, and g^delta times the product of their public keys, in Montgomery form.
	 */
	uint64_t sum;
	uint8_t product[ATOMOS_MAX_LEN];
	uint8_t prime[ATOMOS_MAX_LEN];
	bool odd_sigma; /* the product is not a square, so only an odd sigma can be right */
};

/* A worker's scratch numbers, and its pool of one-time pairs for each size in use. */
struct state {
	BN_CTX *ctx;
	BIGNUM *hash, *sigma, *u, *left, *right;
	struct atomos_pool *pools[ATOMOS_GROUP_SIZES];
};

/* Returns the bytes of a group element, such as u or a public key. @size is an index. */
static size_t element_len(unsigned int size)
{
	return atomos_element_len(&pv_atomos_group_sizes[size]);
}

/* Returns the bytes of the proof's sigma field. @size is an index. */
static size_t sigma_len(unsigned int size)
{
	return PV_ROUND_UP(pv_atomos_group_sizes[size].key_bits + SIGMA_EXTRA_BITS, 8) / 8;
}

/* Returns the bytes of a whole proof: the sum of identifiers, sigma and u. */
static size_t proof_len(unsigned int size)
{
	return SUM_LEN + sigma_len(size) + element_len(size);
}

/* Implements the scheme's dissect. Shows the proof's fields r, sigma and u. */
static void dissect(unsigned int size, struct pv_fields *fields)
{
	pv_fields_take(fields, "r", PV_FIELD_NUMBER, SUM_LEN);
	pv_fields_take(fields, "sigma", PV_FIELD_BYTES, sigma_len(size));
	pv_fields_take(fields, "u", PV_FIELD_BYTES, element_len(size));
}

/* Names a key pair in the key cache. The cache compares bytes, so the struct has no padding. */
struct key_name {
	uint64_t epoch;
	uint32_t protocol;
	uint32_t size;
};

/* Derives the node's key pair for the key cache: lines 8 and 9. Returns NULL on failure. */
static void *make_key_pair(const struct pv_node *node, const void *name_bytes, size_t name_len)
{
	const struct key_name *name = name_bytes;
	const struct atomos_group *group = pv_atomos_group(node, name->size);
	const struct atomos_prime_name prime_name = {
		.epoch = name->epoch,
		.bits = (uint16_t)pv_atomos_group_sizes[name->size].key_bits,
		.protocol = (uint8_t)name->protocol,
		.purpose = (uint8_t)name->size,
	};
	struct key_pair *pair = pv_secret_new(sizeof(*pair));
	BIGNUM *secret = BN_new(), *public = BN_new();
	BN_CTX *ctx = BN_CTX_new();
	bool ok = group != NULL && pair != NULL && secret != NULL && public != NULL &&
		  ctx != NULL && pv_atomos_derive_prime(secret, node, prime_name, ctx) &&
		  pv_atomos_secret_power(public, group->powers, secret, ctx) &&
		  BN_from_montgomery(public, public, group->mont, ctx) &&
		  BN_bn2binpad(secret, pair->secret, sizeof(pair->secret)) > 0 &&
		  BN_bn2binpad(public, pair->public, (int)element_len(name->size)) > 0;

	(void)name_len;
	BN_clear_free(secret);
	BN_free(public);
	BN_CTX_free(ctx);
	if (ok)
		return pair;
	pv_secret_free(pair);
	return NULL;
}

/* Returns the node's key pair for the epoch of @leg, which the key cache owns, or NULL. */
static const struct key_pair *key_pair_of(const struct pv_node *node, const struct pv_leg *leg,
					  unsigned int size)
{
	static const struct pv_key_cache_kind key_pairs = { make_key_pair, pv_secret_free,
							    .evictable = true };
	const struct key_name name = { leg->epoch, leg->params->protocol->id, size };

	return pv_key_cache_get(node->key_cache, node, &key_pairs, &name, sizeof(name));
}

/*
 * Implements the scheme's public_key. Writes g^secret for the epoch of @leg to @out, and derives
 * the key pair first if the key cache lacks it. Returns 0 or -ENOMEM.
 */
static int public_key(const struct pv_node *node, const struct pv_leg *leg, unsigned int size,
		      uint8_t *out)
{
	const struct key_pair *pair = key_pair_of(node, leg, size);

	if (pair == NULL)
		return -ENOMEM;
	memcpy(out, pair->public, element_len(size));
	return 0;
}

/* Returns whether the big-endian @number lies between 1 and p - 1. */
static bool is_element(const struct leg *leg, const uint8_t *number)
{
	const size_t len = element_len(leg->common.size);

	return !sodium_is_zero(number, len) && memcmp(number, leg->prime, len) < 0;
}

/*
 * Precomputes out->sum, out->product and out->odd_sigma: line 35, and all of line 37 that is the
 * same for every packet. Returns 0 or -ENOMEM.
 */
static int multiply_keys(struct leg *out, const struct pv_leg *leg, const uint8_t *const *keys)
{
	const struct atomos_group *group = out->group;
	const int len = (int)element_len(out->common.size);
	BIGNUM *product = BN_new(), *factor = BN_new();
	BN_CTX *ctx = BN_CTX_new();
	uint64_t delta = 0;
	pv_be64 field;
	int symbol = 1;
	bool ok;

	for (size_t j = 0; j < out->common.at.hop; j++) {
		delta += out->sum;
		out->sum += leg->hop[j].node;
	}
	pv_put64(&field, delta);
	ok = product != NULL && factor != NULL && ctx != NULL &&
	     BN_bin2bn(field.bytes, sizeof(field), factor) != NULL &&
	     pv_atomos_power(product, group->powers, factor, ctx);
	for (size_t j = 0; ok && j < out->common.at.hop; j++)
		ok = BN_bin2bn(keys[j], len, factor) != NULL &&
		     BN_mod_mul(product, product, factor, group->p, ctx);
	ok = ok && BN_bn2binpad(product, out->product, len) > 0;
	/* Montgomery form multiplies by an even power of 2, so it keeps the Legendre symbol. */
	if (ok && out->common.at.hop != 0)
		symbol = BN_kronecker(product, group->p, ctx);
	out->odd_sigma = symbol == -1;
	BN_free(product);
	BN_free(factor);
	BN_CTX_free(ctx);
	return ok && symbol != -2 ? 0 : -ENOMEM;
}

/*
 * Implements the scheme's open. Allocates *@state with this node's secret key, unless it is the
 * receiver, and the product of the earlier nodes' public @keys. Returns 0, -EINVAL if a key is out
 * of range, or -ENOMEM. The caller frees *@state even after a failure.
 */
static int open_leg(const struct pv_node *node, const struct pv_leg *leg,
		    const struct atomos_leg *common, const uint8_t *const *keys, void **state)
{
	struct leg *out = pv_secret_new(sizeof(*out));

	*state = out;
	if (out == NULL)
		return -ENOMEM;
	out->common = *common;
	out->id = leg->hop[common->at.hop].node;
	out->group = pv_atomos_group(node, common->size);
	if (out->group == NULL ||
	    BN_bn2binpad(out->group->p, out->prime, (int)element_len(common->size)) < 0)
		return -ENOMEM;
	if (common->at.hop < common->at.hops) {
		const struct key_pair *own = key_pair_of(node, leg, common->size);

		if (own == NULL)
			return -ENOMEM;
		memcpy(out->secret, own->secret, sizeof(out->secret));
	}
	for (size_t j = 0; j < common->at.hop; j++)
		if (!is_element(out, keys[j]))
			return -EINVAL;
	return multiply_keys(out, leg, keys);
}

/* Implements the scheme's detach. Wipes and frees a worker's pools and scratch numbers. */
static void detach(void *attached)
{
	struct state *state = attached;

	for (size_t size = 0; size < ATOMOS_GROUP_SIZES; size++)
		pv_secret_free(state->pools[size]);
	if (state->ctx != NULL)
		BN_CTX_end(state->ctx);
	BN_CTX_free(state->ctx);
	pv_secret_free(state);
}

/*
 * Implements the scheme's attach. Allocates a worker's scratch numbers, and an empty pool of
 * one-time pairs for each bit of @sizes. Returns NULL on failure.
 */
static void *attach(const struct pv_node *node, const struct pv_protocol *protocol, uint32_t sizes)
{
	const uint32_t capacity =
		pv_snapshot_option(&node->state, protocol, ATOMOS_OPTION_POOL_PAIRS);
	struct state *state = pv_secret_new(sizeof(*state));
	bool ok;

	if (state == NULL)
		return NULL;
	state->ctx = BN_CTX_new();
	if (state->ctx != NULL) {
		/* These last as long as the context, which wipes them. */
		BN_CTX_start(state->ctx);
		state->hash = BN_CTX_get(state->ctx);
		state->sigma = BN_CTX_get(state->ctx);
		state->u = BN_CTX_get(state->ctx);
		state->left = BN_CTX_get(state->ctx);
		state->right = BN_CTX_get(state->ctx);
	}
	ok = state->right != NULL;
	PV_FOR_EACH_BIT(size, sizes) {
		const struct atomos_group *group = pv_atomos_group(node, (unsigned int)size);

		state->pools[size] = group != NULL ? pv_atomos_pool_new(group, capacity) : NULL;
		ok &= state->pools[size] != NULL;
	}
	if (ok)
		return state;
	detach(state);
	return NULL;
}

/*
 * Checks that sigma and u are in range, and that the sum of identifiers and the parity of sigma are
 * the expected ones. Joint checks are sound only for proofs with that parity. Returns PV_FORWARD or
 * a drop reason.
 */
static enum pv_verdict precheck(const struct atomos_leg *common, const uint8_t *proof)
{
	const struct leg *leg = (const struct leg *)common;
	const uint8_t *sigma = proof + SUM_LEN;
	const size_t spare_bits = 8 * sigma_len(common->size) - atomos_sigma_bits(leg->group->size);

	if (pv_get16((const pv_be16 *)sigma) >> (16 - spare_bits) != 0 ||
	    !is_element(leg, sigma + sigma_len(common->size)))
		return PV_DROP_OUT_OF_RANGE;
	if ((sigma[sigma_len(common->size) - 1] & 1) != leg->odd_sigma)
		return PV_DROP_BAD_PROOF;
	return pv_get64((const pv_be64 *)proof) == leg->sum ? PV_FORWARD : PV_DROP_BAD_PROOF;
}

/*
 * Reads sigma and u into @state, and computes H(h), which is even (§IV-E). Returns false if OpenSSL
 * fails.
 */
static bool load_proof(struct state *state, const struct leg *leg, const uint8_t *header)
{
	uint8_t message[sizeof(struct atomos_front)];
	const size_t message_len = atomos_message(message, header);
	const uint8_t *sigma = header + message_len + SUM_LEN;
	const unsigned int size = leg->common.size;
	struct pv_digest digest;

	crypto_hash_sha256(digest.bytes, message, message_len);
	digest.bytes[ATOMOS_HASH_BITS / 8 - 1] &= 0xfe;
	return BN_bin2bn(digest.bytes, ATOMOS_HASH_BITS / 8, state->hash) != NULL &&
	       BN_bin2bn(sigma, (int)sigma_len(size), state->sigma) != NULL &&
	       BN_bin2bn(sigma + sigma_len(size), (int)element_len(size), state->u) != NULL;
}

/*
 * The equation of lines 36 to 41, g^sigma = u^H(h) X, where X is the leg's precomputed product. For
 * several proofs it is the product of their equations, each to the power of a weight.
 */
struct equation {
	BIGNUM *sigma;
	struct atomos_factor factors[ATOMOS_MAX_FACTORS];
	const struct leg *leg_of[ATOMOS_MAX_FACTORS]; /* NULL where the base is a u */
	size_t n;
};

/*
 * Appends a factor with a zero exponent to @equation, in numbers from @ctx. Returns NULL on
 * failure.
 */
static struct atomos_factor *add_factor(struct equation *equation, const struct leg *leg,
					BN_CTX *ctx)
{
	struct atomos_factor *factor = &equation->factors[equation->n];

	equation->leg_of[equation->n++] = leg;
	factor->base = BN_CTX_get(ctx);
	factor->exponent = BN_CTX_get(ctx);
	return factor->exponent != NULL ? factor : NULL;
}

/* Returns the factor for the X of @leg, which the leg's proofs share, or NULL on failure. */
static struct atomos_factor *factor_of_leg(struct equation *equation, const struct leg *leg,
					   BN_CTX *ctx)
{
	struct atomos_factor *factor;

	for (size_t f = 0; f < equation->n; f++)
		if (equation->leg_of[f] == leg)
			return &equation->factors[f];
	factor = add_factor(equation, leg, ctx);
	if (factor == NULL ||
	    BN_bin2bn(leg->product, (int)element_len(leg->common.size), factor->base) == NULL)
		return NULL;
	return factor;
}

/* Multiplies @equation by that of @claim to the power @weight. Returns false on failure. */
static bool add_claim(struct state *state, struct equation *equation, struct atomos_claim claim,
		      uint64_t weight)
{
	const struct leg *leg = (const struct leg *)claim.leg;
	const struct atomos_factor *u = add_factor(equation, NULL, state->ctx);
	const struct atomos_factor *x = factor_of_leg(equation, leg, state->ctx);

	_Static_assert(sizeof(BN_ULONG) == sizeof(weight), "a weight is one word");
	return u != NULL && x != NULL && load_proof(state, leg, claim.header) &&
	       BN_to_montgomery(u->base, state->u, leg->group->mont, state->ctx) &&
	       BN_copy(u->exponent, state->hash) != NULL && BN_mul_word(u->exponent, weight) &&
	       BN_add_word(x->exponent, weight) && BN_mul_word(state->sigma, weight) &&
	       BN_add(equation->sigma, equation->sigma, state->sigma);
}

/*
 * Checks the equation of @n @claims. The first has the weight 1, and the others draw theirs from
 * @rng; docs/reference/atomos.md has the argument. Returns PV_FORWARD, PV_DROP_BAD_PROOF or
 * PV_DROP_CRYPTO_FAILED.
 */
static enum pv_verdict check_claims(struct state *state, const struct atomos_claim *claims,
				    size_t n, struct pv_rng *rng)
{
	const struct atomos_group *group = ((const struct leg *)claims[0].leg)->group;
	struct equation equation;
	bool ok;

	BN_CTX_start(state->ctx);
	equation.sigma = BN_CTX_get(state->ctx);
	equation.n = 0;
	ok = equation.sigma != NULL;
	for (size_t i = 0; ok && i < n; i++)
		ok = add_claim(state, &equation, claims[i], i == 0 ? 1 : pv_rng_next(rng));
	ok = ok && pv_atomos_power(state->left, group->powers, equation.sigma, state->ctx) &&
	     pv_atomos_product(state->right, equation.factors, equation.n, group->mont, state->ctx);
	BN_CTX_end(state->ctx);
	if (!ok)
		return PV_DROP_CRYPTO_FAILED;
	return BN_cmp(state->left, state->right) == 0 ? PV_FORWARD : PV_DROP_BAD_PROOF;
}

/* Implements the scheme's verify. A single claim needs no random weight, so the check is exact. */
static enum pv_verdict verify(void *state, const struct atomos_leg *leg, const uint8_t *header)
{
	return check_claims(state, &(struct atomos_claim){ leg, header }, 1, NULL);
}

/* Implements the scheme's verify_jointly. */
static bool verify_jointly(void *state, const struct atomos_claim *claims, size_t n,
			   struct pv_rng *rng)
{
	return check_claims(state, claims, n, rng) == PV_FORWARD;
}

/*
 * Adds this node to the proof with a one-time pair: lines 18 to 23, and 26 to 32. Sigma never
 * reaches p - 1, so it is not reduced modulo that. It counts in @counters whether the pair came
 * from the pool. Returns PV_FORWARD or PV_DROP_CRYPTO_FAILED.
 */
static enum pv_verdict extend(void *attached, const struct atomos_leg *common, uint8_t *header,
			      uint64_t *counters)
{
	const struct leg *leg = (const struct leg *)common;
	struct state *state = attached;
	struct atomos_pool *pool = state->pools[common->size];
	uint8_t *proof = header + atomos_proof_offset(header);
	BIGNUM *sigma = state->sigma, *u = state->u, *term = state->left, *factor = state->right;
	const int len = (int)sigma_len(common->size);
	bool ok;

	counters[pv_atomos_pool_count(pool) != 0 ? ATOMOS_PAIRS_FROM_POOL
						 : ATOMOS_PAIRS_ON_THE_SPOT]++;
	ok = load_proof(state, leg, header) && (common->at.hop != 0 || BN_one(u)) &&
	     pv_atomos_pool_take(pool, term, factor, state->ctx) &&
	     BN_mod_mul_montgomery(u, u, factor, leg->group->mont, state->ctx) &&
	     BN_mul(factor, term, state->hash, state->ctx) && BN_add(sigma, sigma, factor) &&
	     BN_bin2bn(leg->secret, sizeof(leg->secret), term) != NULL &&
	     BN_add(sigma, sigma, term) && BN_bin2bn(proof, SUM_LEN, term) != NULL &&
	     BN_add(sigma, sigma, term) && BN_bn2binpad(sigma, proof + SUM_LEN, len) > 0 &&
	     BN_bn2binpad(u, proof + SUM_LEN + len, (int)element_len(common->size)) > 0;
	BN_clear(term);
	BN_clear(factor);
	pv_put64((pv_be64 *)proof, leg->sum + leg->id);
	return ok ? PV_FORWARD : PV_DROP_CRYPTO_FAILED;
}

/* Returns whether any pool has room and, if @now, adds a pair to the emptiest one. */
static bool precompute(void *attached, bool now)
{
	struct state *state = attached;
	struct atomos_pool *emptiest = NULL;

	for (size_t size = 0; size < ATOMOS_GROUP_SIZES; size++) {
		struct atomos_pool *pool = state->pools[size];

		if (pool != NULL && !pv_atomos_pool_is_full(pool) &&
		    (emptiest == NULL ||
		     pv_atomos_pool_count(pool) < pv_atomos_pool_count(emptiest)))
			emptiest = pool;
	}
	if (emptiest != NULL && now)
		pv_atomos_pool_add(emptiest, state->ctx);
	return emptiest != NULL;
}

const struct atomos_scheme pv_atomos_published = {
	.key_len = element_len,
	.proof_len = proof_len,
	.dissect = dissect,
	.public_key = public_key,
	.open = open_leg,
	.attach = attach,
	.detach = detach,
	.precheck = precheck,
	.verify = verify,
	.verify_jointly = verify_jointly,
	.extend = extend,
	.precompute = precompute,
};
