/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Implements the product of powers with sliding windows. A window is up to WINDOW_BITS bits of an
 * exponent that begin and end with a one, and costs one multiplication by an odd power of the base.
 */
#include "protocols/atomos/product.h"

#define WINDOW_BITS 4
#define ODD_POWERS (1U << (WINDOW_BITS - 1))

/* One factor, while its exponent is read from the top down. */
struct reader {
	const BIGNUM *exponent;
	BIGNUM *odd[ODD_POWERS]; /* the base to the powers 1, 3, 5 and so on */
	int bit;		 /* the lowest bit of the next window, or -1 after the last */
	unsigned int window;
};

/* Moves @reader to the highest window below its current one. */
static void next_window(struct reader *reader)
{
	int top = reader->bit - 1;

	while (top >= 0 && !BN_is_bit_set(reader->exponent, top))
		top--;
	reader->bit = top;
	reader->window = 1;
	for (int bit = top - 1; bit >= 0 && bit > top - WINDOW_BITS; bit--) {
		if (BN_is_bit_set(reader->exponent, bit)) {
			reader->window = reader->window << (reader->bit - bit) | 1;
			reader->bit = bit;
		}
	}
}

/* Sets @reader to the first window of @factor, with powers from @ctx. Returns false on failure. */
static bool start(struct reader *reader, const struct atomos_factor *factor, BIGNUM *square,
		  BN_MONT_CTX *mont, BN_CTX *ctx)
{
	bool ok;

	reader->exponent = factor->exponent;
	reader->odd[0] = factor->base;
	reader->bit = BN_num_bits(factor->exponent);
	next_window(reader);
	if (BN_is_one(factor->exponent))
		return true;
	ok = BN_mod_mul_montgomery(square, factor->base, factor->base, mont, ctx);
	for (size_t k = 1; ok && k < ODD_POWERS; k++) {
		reader->odd[k] = BN_CTX_get(ctx);
		ok = reader->odd[k] != NULL &&
		     BN_mod_mul_montgomery(reader->odd[k], reader->odd[k - 1], square, mont, ctx);
	}
	return ok;
}

bool pv_atomos_product(BIGNUM *out, const struct atomos_factor *factors, size_t n,
		       BN_MONT_CTX *mont, BN_CTX *ctx)
{
	struct reader readers[ATOMOS_MAX_FACTORS];
	bool ok = true, begun = false;
	int top = -1;

	BN_CTX_start(ctx);
	for (size_t f = 0; ok && f < n; f++) {
		ok = start(&readers[f], &factors[f], out, mont, ctx);
		top = PV_MAX(top, readers[f].bit);
	}
	for (int bit = top; ok && bit >= 0; bit--) {
		ok = !begun || BN_mod_mul_montgomery(out, out, out, mont, ctx);
		for (struct reader *reader = readers; ok && reader < readers + n; reader++) {
			const BIGNUM *power;

			if (reader->bit != bit)
				continue;
			power = reader->odd[reader->window / 2];
			ok = begun ? BN_mod_mul_montgomery(out, out, power, mont, ctx)
				   : BN_copy(out, power) != NULL;
			begun = true;
			next_window(reader);
		}
	}
	ok = ok && (begun || BN_to_montgomery(out, BN_value_one(), mont, ctx));
	BN_CTX_end(ctx);
	return ok;
}
