/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A pool of the one-time pairs (c, u = g^c) that a worker makes in advance (§IV-G). Each pool draws
 * from a random seed of its own, so no two workers or runs share a pair.
 */
#pragma once

#include "protocols/atomos/group.h"

struct atomos_pool;

/* Returns an empty pool, or NULL without memory. Free it with pv_secret_free(). */
struct atomos_pool *pv_atomos_pool_new(const struct atomos_group *group, size_t capacity);

/* Returns how many pairs are ready to be taken. */
size_t pv_atomos_pool_count(const struct atomos_pool *pool);

bool pv_atomos_pool_is_full(const struct atomos_pool *pool);

/* Adds a pair to a pool that is not full, if OpenSSL can make one. */
void pv_atomos_pool_add(struct atomos_pool *pool, BN_CTX *ctx);

/*
 * Removes a pair from the pool, or makes one if the pool is empty. @u is in Montgomery form.
 * Returns false on failure.
 */
PV_MUST_CHECK bool pv_atomos_pool_take(struct atomos_pool *pool, BIGNUM *c, BIGNUM *u, BN_CTX *ctx);
