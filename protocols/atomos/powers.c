/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Computes powers of a group's generator g from tables. A power is the product of one entry from
 * each row, chosen by a digit of the exponent. With digits of w bits, entry d of row r is g^(d
 * 2^(wr)), in Montgomery form.
 *
 * Secret exponents have a table of their own, which hides the digits in two ways. A look-up reads
 * the whole row, so the digits are shorter to keep the rows small. Each entry also carries a random
 * factor, because small powers would otherwise be short numbers, which OpenSSL multiplies at
 * another speed. The product starts from a value that cancels those factors.
 */
#include <sodium.h>

#include "protocols/atomos/powers.h"
#include "protocols/atomos/wire.h"
#include "util/memory.h"

#define PUBLIC_DIGITS 256 /* a byte each */
#define PUBLIC_ROWS (ATOMOS_MAX_KEY_LEN + (ATOMOS_HASH_BITS + ATOMOS_WEIGHTED_BITS) / 8 + 2)
#define SECRET_BITS 5
#define SECRET_DIGITS (1U << SECRET_BITS)
#define LINE_VECTORS (PV_CACHE_LINE / sizeof(pv_vector))

struct atomos_powers {
	BN_MONT_CTX *mont; /* borrowed */

	size_t public_rows;
	BIGNUM *public[PUBLIC_ROWS][PUBLIC_DIGITS];

	size_t secret_rows;
	size_t vectors; /* the length of a secret entry, in vectors */
	BIGNUM *start;
	alignas(PV_CACHE_LINE) pv_vector secret[]; /* little-endian */
};

/* Multiplies @product by @factor in place, in Montgomery form. Returns false on failure. */
static bool multiply(BIGNUM *product, const BIGNUM *factor, const struct atomos_powers *powers,
		     BN_CTX *ctx)
{
	return BN_mod_mul_montgomery(product, product, factor, powers->mont, ctx);
}

/* Fills the table for public exponents. Returns false on failure. */
static bool fill_public(struct atomos_powers *powers, const BIGNUM *g, BN_CTX *ctx)
{
	BIGNUM *base, *entry;
	bool ok;

	BN_CTX_start(ctx);
	base = BN_CTX_get(ctx);
	entry = BN_CTX_get(ctx);
	ok = entry != NULL && BN_to_montgomery(base, g, powers->mont, ctx);
	for (size_t r = 0; ok && r < powers->public_rows; r++) {
		ok = BN_to_montgomery(entry, BN_value_one(), powers->mont, ctx);
		for (size_t d = 0; ok && d < PUBLIC_DIGITS; d++) {
			powers->public[r][d] = BN_dup(entry);
			ok = powers->public[r][d] != NULL && multiply(entry, base, powers, ctx);
		}
		BN_swap(base, entry);
	}
	BN_CTX_end(ctx);
	return ok;
}

/*
 * Fills the table for secret exponents, and sets powers->start to cancel its random factors.
 * Returns false on failure.
 */
static bool fill_secret(struct atomos_powers *powers, const BIGNUM *p, const BIGNUM *g, BN_CTX *ctx)
{
	BIGNUM *base, *factor, *inverse, *entry;
	pv_vector *out = powers->secret;
	bool ok;

	BN_CTX_start(ctx);
	base = BN_CTX_get(ctx);
	factor = BN_CTX_get(ctx);
	inverse = BN_CTX_get(ctx);
	entry = BN_CTX_get(ctx);
	ok = entry != NULL && BN_to_montgomery(base, g, powers->mont, ctx) &&
	     BN_rand_range(factor, p) && BN_mod_inverse(inverse, factor, p, ctx) != NULL &&
	     BN_set_word(entry, powers->secret_rows) &&
	     BN_mod_exp(powers->start, inverse, entry, p, ctx) &&
	     BN_to_montgomery(powers->start, powers->start, powers->mont, ctx);
	for (size_t r = 0; ok && r < powers->secret_rows; r++) {
		ok = BN_to_montgomery(entry, factor, powers->mont, ctx);
		for (size_t d = 0; ok && d < SECRET_DIGITS; d++, out += powers->vectors)
			ok = BN_bn2lebinpad(entry, (uint8_t *)out,
					    (int)(powers->vectors * sizeof(*out))) > 0 &&
			     multiply(entry, base, powers, ctx);
		for (size_t i = 0; ok && i < SECRET_BITS; i++)
			ok = multiply(base, base, powers, ctx);
	}
	BN_CTX_end(ctx);
	return ok;
}

struct atomos_powers *pv_atomos_powers_new(const BIGNUM *g, const BIGNUM *p, BN_MONT_CTX *mont,
					   unsigned int public_bits, unsigned int secret_bits,
					   BN_CTX *ctx)
{
	const size_t rows = PV_ROUND_UP(secret_bits, SECRET_BITS) / SECRET_BITS;
	const size_t entry_len = PV_ROUND_UP((size_t)BN_num_bytes(p), PV_CACHE_LINE);
	struct atomos_powers *powers =
		pv_secret_new(sizeof(*powers) + rows * SECRET_DIGITS * entry_len);

	if (powers == NULL)
		return NULL;
	powers->public_rows = PV_ROUND_UP(public_bits, 8) / 8;
	powers->secret_rows = rows;
	powers->mont = mont;
	powers->vectors = entry_len / sizeof(pv_vector);
	powers->start = BN_new();
	if (powers->start == NULL || !fill_public(powers, g, ctx) ||
	    !fill_secret(powers, p, g, ctx)) {
		pv_atomos_powers_free(powers);
		powers = NULL;
	}
	return powers;
}

void pv_atomos_powers_free(struct atomos_powers *powers)
{
	if (powers == NULL)
		return;
	for (size_t r = 0; r < powers->public_rows; r++)
		for (size_t d = 0; d < PUBLIC_DIGITS; d++)
			BN_free(powers->public[r][d]);
	BN_free(powers->start);
	pv_secret_free(powers);
}

bool pv_atomos_power(BIGNUM *out, const struct atomos_powers *powers, const BIGNUM *exponent,
		     BN_CTX *ctx)
{
	const size_t rows = (size_t)BN_num_bytes(exponent);
	const BIGNUM *entries[PUBLIC_ROWS];
	uint8_t digits[PUBLIC_ROWS];
	bool ok;

	if (BN_bn2lebinpad(exponent, digits, (int)powers->public_rows) < 0)
		return false;
	for (size_t r = 0; r < rows; r++) {
		entries[r] = powers->public[r][digits[r]];
		__builtin_prefetch(entries[r]);
	}
	ok = BN_copy(out, powers->public[0][digits[0]]) != NULL;
	for (size_t r = 1; ok && r < rows; r++)
		ok = multiply(out, entries[r], powers, ctx);
	return ok;
}

/*
 * Copies the entry for @digit in row @r of the secret table to @out. It reads every entry of the
 * row, a cache line at a time, so that no address depends on @digit.
 */
static void scan_row(const struct atomos_powers *powers, size_t r, uint64_t digit, pv_vector *out)
{
	const size_t vectors = powers->vectors;
	pv_vector masks[SECRET_DIGITS];

	for (uint64_t d = 0; d < SECRET_DIGITS; d++) {
		uint64_t mask = 0 - (((d ^ digit) - 1) >> 63);

		__asm__("" : "+r"(mask)); /* or the compiler might see a branch in it */
		masks[d] = (pv_vector){ mask, mask };
	}
	for (size_t at = 0; at < vectors; at += LINE_VECTORS) {
		const pv_vector *from = &powers->secret[r * SECRET_DIGITS * vectors + at];
		pv_vector line[LINE_VECTORS] = { { 0 } };

		for (size_t d = 0; d < SECRET_DIGITS; d++, from += vectors)
			for (size_t v = 0; v < LINE_VECTORS; v++)
				line[v] |= from[v] & masks[d];
		memcpy(out + at, line, sizeof(line));
	}
	sodium_memzero(masks, sizeof(masks));
}

bool pv_atomos_secret_power(BIGNUM *out, const struct atomos_powers *powers, const BIGNUM *exponent,
			    BN_CTX *ctx)
{
	const int len = (int)(powers->vectors * sizeof(pv_vector));
	pv_vector bytes[ATOMOS_MAX_LEN / sizeof(pv_vector) + 1];
	uint8_t digits[ATOMOS_MAX_KEY_LEN + 1];
	BIGNUM *entry;
	bool ok;

	BN_CTX_start(ctx);
	entry = BN_CTX_get(ctx);
	ok = entry != NULL && BN_bn2lebinpad(exponent, digits, sizeof(digits)) > 0 &&
	     BN_copy(out, powers->start) != NULL;
	/* BN_lebin2bn() skips leading zero bytes. With a bit above the number there are none. */
	bytes[powers->vectors] = pv_vector_of(1, 0);
	for (size_t r = 0, bit = 0; ok && r < powers->secret_rows; r++, bit += SECRET_BITS) {
		scan_row(powers, r, (pv_load(digits + bit / 8, 2) >> bit % 8) % SECRET_DIGITS,
			 bytes);
		ok = BN_lebin2bn((const uint8_t *)bytes, len + 1, entry) != NULL &&
		     BN_clear_bit(entry, 8 * len) && multiply(out, entry, powers, ctx);
	}
	if (entry != NULL)
		BN_clear(entry);
	BN_CTX_end(ctx);
	sodium_memzero(bytes, sizeof(bytes));
	sodium_memzero(digits, sizeof(digits));
	return ok;
}
