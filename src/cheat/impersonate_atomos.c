/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Adds any node to a proof of the published Atomos, from its public key y alone.
 * docs/reference/atomos.md explains the flaw. The check is g^sigma = X u^H, and the node multiplies
 * X by y g^r. So it is enough to add r + t to sigma, and to multiply u by the H-th root of g^t / y,
 * where t is 0 or 1 and makes that a square.
 */
#include "cheat/internal.h"
#include "protocols/atomos/group.h"
#include "protocols/atomos/wire.h"

/* The index of the Atomos option that chooses the group. */
#define GROUP_BITS 0

/* Reads big-endian @bytes into a temporary number of @ctx. Returns NULL on failure. */
static BIGNUM *number_in(BN_CTX *ctx, const uint8_t *bytes, size_t len)
{
	return BN_bin2bn(bytes, (int)len, BN_CTX_get(ctx));
}

/*
 * Sets @root to the H-th root of g^t / y, where y is @key and H is the hash of the header at
 * @front. Returns t, or -1 on failure.
 */
static int find_root(BIGNUM *root, const struct atomos_group *group, const uint8_t *key,
		     const uint8_t *front, BN_CTX *ctx)
{
	uint8_t message[sizeof(struct atomos_front)];
	struct pv_digest digest =
		pv_sha_one((struct pv_span){ message, atomos_message(message, front) });
	BIGNUM *y = number_in(ctx, key, atomos_element_len(group->size));
	BIGNUM *g = BN_CTX_get(ctx), *q = BN_CTX_get(ctx), *hash;
	int t;

	digest.bytes[ATOMOS_HASH_BITS / 8 - 1] &= 0xfe;
	hash = number_in(ctx, digest.bytes, ATOMOS_HASH_BITS / 8);
	if (hash == NULL || y == NULL || BN_mod_inverse(root, y, group->p, ctx) == NULL)
		return -1;
	t = BN_kronecker(root, group->p, ctx) == -1;
	if (t == 1 && !(pv_atomos_power(g, group->powers, BN_value_one(), ctx) &&
			BN_mod_mul_montgomery(root, root, g, group->mont, ctx)))
		return -1;
	return BN_rshift1(q, group->p) && BN_mod_inverse(hash, hash, q, ctx) != NULL &&
			       BN_mod_exp(root, root, hash, group->p, ctx)
		       ? t
		       : -1;
}

void pv_cheat_forge_atomos(const struct pv_cheat *cheat, unsigned int hop,
			   struct pv_cheat_packet *packet)
{
	const struct atomos_group *group = pv_atomos_group(
		pv_cheat_any_node(cheat), pv_option_value(cheat->params.protocol->options,
							  &cheat->params.options, GROUP_BITS));
	const struct pv_cheat_field r = pv_cheat_find(cheat, packet, "r", PV_NO_HOP);
	const struct pv_cheat_field sigma = pv_cheat_find(cheat, packet, "sigma", PV_NO_HOP);
	const struct pv_cheat_field u = pv_cheat_find(cheat, packet, "u", PV_NO_HOP);
	BN_CTX *ctx = group != NULL && u.len != 0 ? BN_CTX_new() : NULL;
	BIGNUM *root, *sum, *product;
	uint64_t ids;
	int t = -1;

	if (ctx == NULL)
		return;
	if (hop == 0) {
		memset(r.bytes, 0, r.len + sigma.len + u.len);
		u.bytes[u.len - 1] = 1;
	}
	BN_CTX_start(ctx);
	ids = pv_get64((const pv_be64 *)r.bytes);
	root = BN_CTX_get(ctx);
	sum = number_in(ctx, sigma.bytes, sigma.len);
	product = number_in(ctx, u.bytes, u.len);
	if (root != NULL && sum != NULL && product != NULL)
		t = find_root(root, group, cheat->known.hop[hop].part[PV_FOR_ALL].bytes,
			      packet->bytes, ctx);
	if (t >= 0 && BN_add_word(sum, ids + (unsigned int)t) &&
	    BN_mod_mul(product, product, root, group->p, ctx)) {
		pv_put64((pv_be64 *)r.bytes, ids + cheat->params.hop[hop].node);
		BN_bn2binpad(sum, sigma.bytes, (int)sigma.len);
		BN_bn2binpad(product, u.bytes, (int)u.len);
	}
	BN_CTX_end(ctx);
	BN_CTX_free(ctx);
}
