/* SPDX-License-Identifier: BSD-3-Clause */
/* Implements a worker's pool of one-time pairs, as a stack. */
#include "protocols/atomos/pairs.h"
#include "protocols/atomos/wire.h"
#include "util/memory.h"

struct atomos_pool {
	const struct atomos_group *group;
	uint8_t seed[crypto_stream_chacha20_KEYBYTES];
	uint64_t made;
	size_t count;
	size_t capacity;
	struct pair {
		uint8_t c[ATOMOS_MAX_KEY_LEN];
		uint8_t u[ATOMOS_MAX_LEN];
	} pairs[];
};

struct atomos_pool *pv_atomos_pool_new(const struct atomos_group *group, size_t capacity)
{
	struct atomos_pool *pool = pv_secret_new(sizeof(*pool) + capacity * sizeof(pool->pairs[0]));

	if (pool != NULL) {
		pool->group = group;
		pool->capacity = capacity;
		pv_random(pool->seed, sizeof(pool->seed));
	}
	return pool;
}

size_t pv_atomos_pool_count(const struct atomos_pool *pool)
{
	return pool->count;
}

bool pv_atomos_pool_is_full(const struct atomos_pool *pool)
{
	return pool->count == pool->capacity;
}

/* Draws the next @c from the pool's seed, and sets @u to g^c. Returns false on failure. */
static bool make_pair(struct atomos_pool *pool, BIGNUM *c, BIGNUM *u, BN_CTX *ctx)
{
	const unsigned int bits = pool->group->size->key_bits;
	const size_t len = PV_ROUND_UP(bits, 8) / 8;
	uint8_t bytes[ATOMOS_MAX_KEY_LEN];
	pv_be64 nonce;
	bool ok;

	pv_put64(&nonce, pool->made++);
	crypto_stream_chacha20(bytes, len, nonce.bytes, pool->seed);
	bytes[0] >>= 8 * len - bits;
	ok = BN_bin2bn(bytes, (int)len, c) != NULL &&
	     pv_atomos_secret_power(u, pool->group->powers, c, ctx);
	sodium_memzero(bytes, sizeof(bytes));
	return ok;
}

void pv_atomos_pool_add(struct atomos_pool *pool, BN_CTX *ctx)
{
	struct pair *pair = &pool->pairs[pool->count];
	BIGNUM *c, *u;

	BN_CTX_start(ctx);
	c = BN_CTX_get(ctx);
	u = BN_CTX_get(ctx);
	if (u != NULL) {
		pool->count += make_pair(pool, c, u, ctx) &&
			       BN_bn2binpad(c, pair->c, sizeof(pair->c)) > 0 &&
			       BN_bn2binpad(u, pair->u, sizeof(pair->u)) > 0;
		BN_clear(c);
	}
	BN_CTX_end(ctx);
}

bool pv_atomos_pool_take(struct atomos_pool *pool, BIGNUM *c, BIGNUM *u, BN_CTX *ctx)
{
	struct pair *pair;
	bool ok;

	if (pool->count == 0)
		return make_pair(pool, c, u, ctx);
	pair = &pool->pairs[--pool->count];
	ok = BN_bin2bn(pair->c, sizeof(pair->c), c) != NULL &&
	     BN_bin2bn(pair->u, sizeof(pair->u), u) != NULL;
	sodium_memzero(pair, sizeof(*pair));
	return ok;
}
