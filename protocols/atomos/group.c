/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A power of g is the product of one entry from each row of a table, chosen by a digit of the
 * exponent: entry d of row r is f g^(d 2^(6r)). Without the random factor f, the entries for small
 * powers would be short numbers, which OpenSSL multiplies at another speed. The product starts
 * from the power of f that cancels them all.
 */
#include <stdlib.h>

#include "group.h"
#include "region.h"
#include "wire.h"

#define DIGIT_BITS 6
#define DIGITS (1U << DIGIT_BITS)
#define ROWS_FOR(bits) (PV_ROUND_UP(bits, DIGIT_BITS) / DIGIT_BITS)
#define MAX_ROWS ROWS_FOR(8 * ATOMOS_MAX_KEY_LEN + ATOMOS_HASH_BITS + 5)
#define EXPONENT_LEN (MAX_ROWS * DIGIT_BITS / 8 + 2)

/*
 * The two short primes are made like those of RFC 2409, §6: each is the first safe prime of the
 * form 2^n - 2^(n-64) - 1 + 2^64 (floor(2^(n-130) pi) + k), at k = 10400 and k = 97882.
 */
const struct atomos_group_size pv_atomos_group_sizes[] = {
	{ 2048, 224, BN_get_rfc3526_prime_2048, NULL },
	{ 500, 112, NULL,
	  "FFFFFFFFFFFFFFFFC90FDAA22168C234C4C6628B80DC1CD129024E088A67CC74"
	  "020BBEA63B139B22514A08798E3404DDEF9519B3CFC43FFFFFFFFFFFFFFFF" },
	{ 600, 124, NULL,
	  "FFFFFFFFFFFFFFFFC90FDAA22168C234C4C6628B80DC1CD129024E088A67CC74"
	  "020BBEA63B139B22514A08798E3404DDEF9519B3CD3A431B302B0A6DF25F1437"
	  "515F8EFFFFFFFFFFFFFFFF" },
	{ 768, 132, BN_get_rfc2409_prime_768, NULL },
	{ 1024, 160, BN_get_rfc2409_prime_1024, NULL },
	{ 3072, 256, BN_get_rfc3526_prime_3072, NULL },
};

/* All numbers are in Montgomery form. */
struct atomos_powers {
	size_t rows;
	BIGNUM *start;
	BIGNUM *entry[MAX_ROWS][DIGITS];

	/* The first rows again, as little-endian bytes that can be scanned. */
	size_t secret_rows;
	BIGNUM *secret_start;
	size_t vectors; /* in an entry */
	pv_vector flat[];
};

static void free_group(void *thing)
{
	struct atomos_group *group = thing;
	struct atomos_powers *powers = group->powers;

	if (powers != NULL) {
		for (size_t i = 0; i < powers->rows * DIGITS; i++)
			BN_free(powers->entry[i / DIGITS][i % DIGITS]);
		BN_free(powers->start);
		BN_free(powers->secret_start);
	}
	pv_secret_free(powers);
	BN_MONT_CTX_free(group->mont);
	BN_free(group->p);
	free(group);
}

/* With a safe prime, any number but -1 that is not a square generates the whole group. */
static bool find_generator(BIGNUM *g, const BIGNUM *p, BN_CTX *ctx)
{
	int symbol = 1;

	for (BN_ULONG candidate = 2; symbol == 1; candidate++)
		symbol = BN_set_word(g, candidate) ? BN_kronecker(g, p, ctx) : 0;
	return symbol == -1;
}

/* Fills row @r, and raises @base to that of the next. */
static bool fill_row(const struct atomos_group *group, size_t r, BIGNUM *base, const BIGNUM *factor,
		     BN_CTX *ctx)
{
	struct atomos_powers *powers = group->powers;
	BIGNUM **row = powers->entry[r];
	bool ok = true;

	for (size_t d = 0; ok && d < DIGITS; d++) {
		row[d] = BN_dup(factor);
		ok = row[d] != NULL &&
		     (d == 0 || BN_mod_mul_montgomery(row[d], row[d - 1], base, group->mont, ctx));
		if (ok && r < powers->secret_rows)
			ok = BN_bn2lebinpad(
				     row[d],
				     (uint8_t *)&powers->flat[(r * DIGITS + d) * powers->vectors],
				     (int)(powers->vectors * sizeof(pv_vector))) > 0;
	}
	for (size_t i = 0; ok && i < DIGIT_BITS; i++)
		ok = BN_mod_mul_montgomery(base, base, base, group->mont, ctx);
	return ok;
}

/* @inverse to the power of @rows. NULL on failure. */
static BIGNUM *new_start(const struct atomos_group *group, const BIGNUM *inverse, size_t rows,
			 BN_CTX *ctx)
{
	BIGNUM *start = BN_new(), *exponent = BN_CTX_get(ctx);

	if (start != NULL && exponent != NULL && BN_set_word(exponent, rows) &&
	    BN_mod_exp_mont(start, inverse, exponent, group->p, ctx, group->mont) &&
	    BN_to_montgomery(start, start, group->mont, ctx))
		return start;
	BN_free(start);
	return NULL;
}

static bool fill_powers(const struct atomos_group *group, BN_CTX *ctx)
{
	struct atomos_powers *powers = group->powers;
	BIGNUM *base, *factor, *inverse;
	bool ok;

	BN_CTX_start(ctx);
	base = BN_CTX_get(ctx);
	factor = BN_CTX_get(ctx);
	inverse = BN_CTX_get(ctx);
	ok = inverse != NULL && find_generator(base, group->p, ctx) &&
	     BN_to_montgomery(base, base, group->mont, ctx) && BN_rand_range(factor, group->p) &&
	     BN_mod_inverse(inverse, factor, group->p, ctx) != NULL &&
	     BN_to_montgomery(factor, factor, group->mont, ctx);
	for (size_t r = 0; ok && r < powers->rows; r++)
		ok = fill_row(group, r, base, factor, ctx);
	if (ok) {
		powers->start = new_start(group, inverse, powers->rows, ctx);
		powers->secret_start = new_start(group, inverse, powers->secret_rows, ctx);
	}
	BN_CTX_end(ctx);
	return powers->start != NULL && powers->secret_start != NULL;
}

static bool init_group(struct atomos_group *group, BN_CTX *ctx)
{
	const struct atomos_group_size *size = group->size;
	const size_t secret_rows = ROWS_FOR(size->key_bits);
	const size_t vectors =
		PV_ROUND_UP(atomos_element_len(size), PV_CACHE_LINE) / sizeof(pv_vector);

	if (size->standard_prime != NULL)
		group->p = size->standard_prime(NULL);
	else
		BN_hex2bn(&group->p, size->own_prime);
	group->mont = BN_MONT_CTX_new();
	group->powers = pv_secret_new(sizeof(*group->powers) +
				      secret_rows * DIGITS * vectors * sizeof(pv_vector));
	if (group->p == NULL || group->mont == NULL || group->powers == NULL)
		return false;
	group->powers->rows = ROWS_FOR(atomos_sigma_bits(size));
	group->powers->secret_rows = secret_rows;
	group->powers->vectors = vectors;
	return BN_MONT_CTX_set(group->mont, group->p, ctx) && fill_powers(group, ctx);
}

static void *make_group(const struct pv_node *node, const void *name, size_t name_len)
{
	struct atomos_group *group = calloc(1, sizeof(*group));
	BN_CTX *ctx = BN_CTX_new();

	(void)node;
	(void)name_len;
	if (group != NULL) {
		group->size = &pv_atomos_group_sizes[*(const unsigned int *)name];
		if (ctx == NULL || !init_group(group, ctx)) {
			free_group(group);
			group = NULL;
		}
	}
	BN_CTX_free(ctx);
	return group;
}

const struct atomos_group *pv_atomos_group(const struct pv_node *node, unsigned int size)
{
	static const struct pv_memo_kind groups = { make_group, free_group };

	return pv_memo_get(node, &groups, &size, sizeof(size));
}

static unsigned int digit_of(const uint8_t exponent[EXPONENT_LEN], size_t row)
{
	return pv_load(exponent + row * DIGIT_BITS / 8, 2) >> row * DIGIT_BITS % 8 & (DIGITS - 1);
}

bool pv_atomos_power(BIGNUM *out, const struct atomos_group *group, const BIGNUM *exponent,
		     BN_CTX *ctx)
{
	const struct atomos_powers *powers = group->powers;
	uint8_t digits[EXPONENT_LEN];
	bool ok = BN_bn2lebinpad(exponent, digits, sizeof(digits)) > 0 &&
		  BN_copy(out, powers->start) != NULL;

	for (size_t r = 0; ok && r < powers->rows; r++)
		ok = BN_mod_mul_montgomery(out, out, powers->entry[r][digit_of(digits, r)],
					   group->mont, ctx);
	return ok;
}

/* Reads every entry of a row, a cache line at a time, and keeps the one for @digit. */
static void scan_row(const struct atomos_powers *powers, size_t r, unsigned int digit,
		     pv_vector *out)
{
	const size_t vectors = powers->vectors;
	pv_vector masks[DIGITS];

	for (unsigned int d = 0; d < DIGITS; d++) {
		uint64_t mask = (uint64_t)(((int64_t)(d ^ digit) - 1) >> 63);

		__asm__("" : "+r"(mask)); /* or the compiler might see a branch in it */
		masks[d] = (pv_vector){ mask, mask };
	}
	for (size_t at = 0; at < vectors; at += PV_CACHE_LINE / sizeof(pv_vector)) {
		const pv_vector *from = &powers->flat[r * DIGITS * vectors + at];
		pv_vector line[PV_CACHE_LINE / sizeof(pv_vector)] = { { 0 } };

		for (size_t d = 0; d < DIGITS; d++, from += vectors)
			for (size_t v = 0; v < PV_COUNT(line); v++)
				line[v] |= from[v] & masks[d];
		memcpy(out + at, line, sizeof(line));
	}
	sodium_memzero(masks, sizeof(masks));
}

bool pv_atomos_secret_power(BIGNUM *out, const struct atomos_group *group, const BIGNUM *exponent,
			    BN_CTX *ctx)
{
	const struct atomos_powers *powers = group->powers;
	const int len = (int)(powers->vectors * sizeof(pv_vector));
	pv_vector bytes[ATOMOS_MAX_LEN / sizeof(pv_vector) + 1];
	uint8_t digits[EXPONENT_LEN];
	BIGNUM *entry;
	bool ok;

	BN_CTX_start(ctx);
	entry = BN_CTX_get(ctx);
	ok = entry != NULL && BN_bn2lebinpad(exponent, digits, sizeof(digits)) > 0 &&
	     BN_copy(out, powers->secret_start) != NULL;
	/* BN_lebin2bn() skips leading zero bytes. With a bit above the number there are none. */
	bytes[powers->vectors] = pv_vector_of(1, 0);
	for (size_t r = 0; ok && r < powers->secret_rows; r++) {
		scan_row(powers, r, digit_of(digits, r), bytes);
		ok = BN_lebin2bn((const uint8_t *)bytes, len + 1, entry) != NULL &&
		     BN_clear_bit(entry, 8 * len) &&
		     BN_mod_mul_montgomery(out, out, entry, group->mont, ctx);
	}
	if (entry != NULL)
		BN_clear(entry);
	BN_CTX_end(ctx);
	sodium_memzero(bytes, sizeof(bytes));
	sodium_memzero(digits, sizeof(digits));
	return ok;
}
