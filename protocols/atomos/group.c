/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds the groups modulo a safe prime in which the published scheme computes. */
#include <stdlib.h>

#include "protocols/atomos/group.h"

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

/* Frees a struct atomos_group, even a partly built one. The key cache calls it too. */
static void free_group(void *cached)
{
	struct atomos_group *group = cached;

	pv_atomos_powers_free(group->powers);
	BN_MONT_CTX_free(group->mont);
	BN_free(group->p);
	free(group);
}

/*
 * Sets @g to the smallest non-square. Modulo a safe prime, every non-square but -1 generates the
 * whole group.
 */
static bool find_generator(BIGNUM *g, const BIGNUM *p, BN_CTX *ctx)
{
	int symbol = 1;

	for (BN_ULONG candidate = 2; symbol == 1; candidate++)
		symbol = BN_set_word(g, candidate) ? BN_kronecker(g, p, ctx) : 0;
	return symbol == -1;
}

/* Sets the prime, the Montgomery context and the power tables. Returns false on failure. */
static bool init_group(struct atomos_group *group, BN_CTX *ctx)
{
	BIGNUM *g = BN_new();

	if (group->size->standard_prime != NULL)
		group->p = group->size->standard_prime(NULL);
	else
		BN_hex2bn(&group->p, group->size->own_prime);
	group->mont = BN_MONT_CTX_new();
	if (g != NULL && group->p != NULL && group->mont != NULL &&
	    BN_MONT_CTX_set(group->mont, group->p, ctx) && find_generator(g, group->p, ctx))
		group->powers =
			pv_atomos_powers_new(g, group->p, group->mont,
					     atomos_sigma_bits(group->size) + ATOMOS_WEIGHTED_BITS,
					     group->size->key_bits, ctx);
	BN_free(g);
	return group->powers != NULL;
}

/* Makes a group for the key cache, or returns NULL. @name points to the index of its size. */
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
	static const struct pv_key_cache_kind groups = { .make = make_group, .free = free_group };

	return pv_key_cache_get(node->key_cache, node, &groups, &size, sizeof(size));
}
