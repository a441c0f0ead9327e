/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The proof scheme of atomos-sas: a sequential aggregate signature over RSA, after Lysyanskaya,
 * Micali, Reyzin and Shacham, and Neven. The proof (s, t, b) starts at zero, and node i signs with
 *
 *   t  ^= SHA-256(label, i, the moduli up to N_i, the message, s)
 *   b_i = the top bit of s
 *   s   = (the other bits of s XOR G(t))^d_i mod N_i
 *
 * where G is SHAKE256. A verifier undoes these steps with the public keys, and must arrive at zero.
 */
#include "protocols/atomos/internal.h"
#include "protocols/atomos/rsa.h"
#include "util/memory.h"

#define TOP_BIT 0x80

struct leg {
	struct atomos_leg common;
	/*
	 * One entry for each node up to this one, with the digest of the moduli up to that node.
	 * This node's own entry has no key, and at the receiver no digest either.
	 */
	struct signer {
		struct atomos_rsa_public *key;
		struct pv_digest moduli;
	} signers[];
};

/* A worker's OpenSSL contexts, with a signer for each size in use. */
struct state {
	BN_CTX *ctx;
	const struct pv_sha *sha;
	EVP_MD *shake;
	EVP_MD_CTX *hasher;
	EVP_PKEY_CTX *signers[ATOMOS_RSA_SIZES];
};

/* A proof while it is being worked on. */
struct proof {
	size_t len;
	uint8_t s[ATOMOS_MAX_LEN];
	struct atomos_sas_tail tail;
};

/* Returns the bytes of a whole proof: s, t and b. @size is an index. */
static size_t proof_len(unsigned int size)
{
	return pv_atomos_rsa_len(size) + sizeof(struct atomos_sas_tail);
}

/* Implements the scheme's dissect. Shows the proof's fields s, t and b. */
static void dissect(unsigned int size, struct pv_fields *fields)
{
	pv_fields_take(fields, "s", PV_FIELD_BYTES, pv_atomos_rsa_len(size));
	pv_fields_take(fields, "t", PV_FIELD_BYTES, offsetof(struct atomos_sas_tail, b));
	pv_fields_take(fields, "b", PV_FIELD_BYTES, sizeof(pv_be32));
}

/*
 * Implements the scheme's public_key. Writes the node's RSA modulus, which is the same in every
 * epoch, to @out. It derives the key first if the key cache lacks it. Returns 0 or -ENOMEM.
 */
static int public_key(const struct pv_node *node, const struct pv_leg *leg, unsigned int size,
		      uint8_t *out)
{
	const struct atomos_rsa_private *key =
		pv_atomos_rsa_private(node, leg->params->protocol, size);

	if (key == NULL)
		return -ENOMEM;
	memcpy(out, key->modulus, pv_atomos_rsa_len(size));
	return 0;
}

/* Hashes one more modulus into @list, and returns the digest of the moduli so far. */
static struct pv_digest add_modulus(crypto_hash_sha256_state *list, const uint8_t *modulus,
				    size_t len)
{
	crypto_hash_sha256_state copy;
	struct pv_digest digest;

	crypto_hash_sha256_update(list, modulus, len);
	copy = *list;
	crypto_hash_sha256_final(&copy, digest.bytes);
	return digest;
}

/*
 * Implements the scheme's open. Allocates *@state with an RSA public key for each earlier node, and
 * the digests of the moduli. Returns 0, -EINVAL if a modulus is short or even, or -ENOMEM. The
 * caller closes and frees *@state even after a failure.
 */
static int open_leg(const struct pv_node *node, const struct pv_leg *leg,
		    const struct atomos_leg *common, const uint8_t *const *keys, void **state)
{
	const size_t len = pv_atomos_rsa_len(common->size), hop = common->at.hop;
	struct leg *out = pv_secret_new(sizeof(*out) + (hop + 1) * sizeof(out->signers[0]));
	crypto_hash_sha256_state list;
	uint8_t own[ATOMOS_MAX_LEN];

	*state = out;
	if (out == NULL)
		return -ENOMEM;
	out->common = *common;
	crypto_hash_sha256_init(&list);
	for (size_t j = 0; j < hop; j++) {
		if (!(keys[j][0] & TOP_BIT) || !(keys[j][len - 1] & 1))
			return -EINVAL;
		out->signers[j].key = pv_atomos_rsa_public_new(keys[j], len);
		out->signers[j].moduli = add_modulus(&list, keys[j], len);
		if (out->signers[j].key == NULL)
			return -ENOMEM;
	}
	if (hop == common->at.hops)
		return 0;
	if (public_key(node, leg, common->size, own) < 0)
		return -ENOMEM;
	out->signers[hop].moduli = add_modulus(&list, own, len);
	return 0;
}

void pv_atomos_sas_close(void *state)
{
	struct leg *leg = state;

	for (size_t j = 0; j < leg->common.at.hop; j++)
		pv_atomos_rsa_public_free(leg->signers[j].key);
}

/* Implements the scheme's detach. Frees a worker's signers and its other OpenSSL contexts. */
static void detach(void *attached)
{
	struct state *state = attached;

	for (size_t size = 0; size < ATOMOS_RSA_SIZES; size++)
		pv_atomos_rsa_signer_free(state->signers[size]);
	EVP_MD_CTX_free(state->hasher);
	EVP_MD_free(state->shake);
	BN_CTX_free(state->ctx);
	pv_secret_free(state);
}

/*
 * Implements the scheme's attach. Allocates a worker's OpenSSL contexts and a signer for each bit
 * of @sizes, or an empty state if @sizes is 0. Returns NULL on failure.
 */
static void *attach(const struct pv_node *node, const struct pv_protocol *protocol, uint32_t sizes)
{
	struct state *state = pv_secret_new(sizeof(*state));
	bool ok;

	if (state == NULL || sizes == 0)
		return state;
	state->ctx = BN_CTX_new();
	state->sha = node->state.sha;
	state->shake = EVP_MD_fetch(NULL, "SHAKE256", NULL);
	state->hasher = EVP_MD_CTX_new();
	ok = state->ctx != NULL && state->shake != NULL && state->hasher != NULL;
	PV_FOR_EACH_BIT(size, sizes) {
		const struct atomos_rsa_private *key =
			pv_atomos_rsa_private(node, protocol, (unsigned int)size);

		state->signers[size] = key != NULL ? pv_atomos_rsa_signer(key) : NULL;
		ok &= state->signers[size] != NULL;
	}
	if (ok)
		return state;
	detach(state);
	return NULL;
}

/* Returns whether the big-endian number @s is less than the RSA modulus of @signer. */
static bool is_below_modulus(const uint8_t *s, const struct signer *signer)
{
	return memcmp(s, signer->key->bytes, (size_t)signer->key->len) < 0;
}

/*
 * Checks that s is below the last signer's modulus, and that b has no bit for a later node. Returns
 * PV_FORWARD or PV_DROP_OUT_OF_RANGE.
 */
static enum pv_verdict precheck(const struct atomos_leg *common, const uint8_t *proof)
{
	const struct atomos_sas_tail *tail =
		(const struct atomos_sas_tail *)(proof + pv_atomos_rsa_len(common->size));

	if (!is_below_modulus(proof, &((const struct leg *)common)->signers[common->at.hop - 1]) ||
	    (uint64_t)pv_get32(&tail->b) >> common->at.hop != 0)
		return PV_DROP_OUT_OF_RANGE;
	return PV_FORWARD;
}

/* Copies s, t and b out of the packet's @header into @proof, and sets proof->len. */
static void load_proof(struct proof *proof, const struct atomos_leg *common, const uint8_t *header)
{
	proof->len = pv_atomos_rsa_len(common->size);
	memcpy(proof->s, header + atomos_proof_offset(header), proof->len);
	memcpy(&proof->tail, header + atomos_proof_offset(header) + proof->len,
	       sizeof(proof->tail));
}

/* XORs the hash of node @i's step into t. Doing so again undoes it. */
static void hash_into_t(const struct state *state, struct proof *proof, const struct leg *leg,
			size_t i, const uint8_t *header)
{
	struct step {
		uint8_t label;
		uint8_t i;
		struct pv_digest moduli;
		uint8_t rest[sizeof(struct atomos_front) + ATOMOS_MAX_LEN]; /* the message and s */
	} step = { ATOMOS_LABEL_SAS_STEP, (uint8_t)i, leg->signers[i].moduli, { 0 } };
	const size_t message_len = atomos_message(step.rest, header);
	const struct pv_sha_message message = {
		.body = { (const uint8_t *)&step,
			  offsetof(struct step, rest) + message_len + proof->len },
	};
	struct pv_digest digest;

	memcpy(step.rest + message_len, proof->s, proof->len);
	state->sha->hash(&message, &digest, 1);
	for (size_t at = 0; at < sizeof(digest); at++)
		proof->tail.t[at] ^= digest.bytes[at];
}

/*
 * XORs G(t) into s and clears the top bit. Doing so again restores all but that bit. Returns false
 * if OpenSSL fails.
 */
static bool mask_s(struct state *state, struct proof *proof)
{
	uint8_t mask[ATOMOS_MAX_LEN];

	if (!EVP_DigestInit_ex(state->hasher, state->shake, NULL) ||
	    !EVP_DigestUpdate(state->hasher, proof->tail.t, sizeof(proof->tail.t)) ||
	    !EVP_DigestFinalXOF(state->hasher, mask, proof->len))
		return false;
	for (size_t at = 0; at < proof->len; at++)
		proof->s[at] ^= mask[at];
	proof->s[0] &= (uint8_t)~TOP_BIT;
	return true;
}

/*
 * Undoes the earlier nodes' signatures, last first, and checks that s and t end at zero. It works
 * on a copy of the proof. Returns PV_FORWARD, PV_DROP_BAD_PROOF or PV_DROP_CRYPTO_FAILED.
 */
static enum pv_verdict verify(void *attached, const struct atomos_leg *common,
			      const uint8_t *header)
{
	const struct leg *leg = (const struct leg *)common;
	struct state *state = attached;
	struct proof proof;

	load_proof(&proof, common, header);
	for (size_t i = common->at.hop; i-- > 0;) {
		if (!is_below_modulus(proof.s, &leg->signers[i]))
			return PV_DROP_BAD_PROOF;
		if (!pv_atomos_rsa_recover(leg->signers[i].key, proof.s, state->ctx))
			return PV_DROP_CRYPTO_FAILED;
		if (proof.s[0] & TOP_BIT)
			return PV_DROP_BAD_PROOF;
		if (!mask_s(state, &proof))
			return PV_DROP_CRYPTO_FAILED;
		proof.s[0] |= pv_get32(&proof.tail.b) >> i & 1 ? TOP_BIT : 0;
		hash_into_t(state, &proof, leg, i, header);
	}
	return sodium_is_zero(proof.s, proof.len) &&
			       sodium_is_zero(proof.tail.t, sizeof(proof.tail.t))
		       ? PV_FORWARD
		       : PV_DROP_BAD_PROOF;
}

/*
 * Adds this node's signature to the proof in @header. Returns PV_FORWARD or PV_DROP_CRYPTO_FAILED.
 */
static enum pv_verdict extend(void *attached, const struct atomos_leg *common, uint8_t *header,
			      uint64_t *counters)
{
	uint8_t *out = header + atomos_proof_offset(header);
	struct state *state = attached;
	struct proof proof;

	(void)counters;
	load_proof(&proof, common, header);
	hash_into_t(state, &proof, (const struct leg *)common, common->at.hop, header);
	pv_put32(&proof.tail.b, pv_get32(&proof.tail.b) | (uint32_t)(proof.s[0] / TOP_BIT)
								  << common->at.hop);
	if (!mask_s(state, &proof) ||
	    !pv_atomos_rsa_sign(state->signers[common->size], out, proof.s, proof.len))
		return PV_DROP_CRYPTO_FAILED;
	memcpy(out + proof.len, &proof.tail, sizeof(proof.tail));
	return PV_FORWARD;
}

const struct atomos_scheme pv_atomos_sequential = {
	.key_len = pv_atomos_rsa_len,
	.proof_len = proof_len,
	.dissect = dissect,
	.public_key = public_key,
	.open = open_leg,
	.attach = attach,
	.detach = detach,
	.precheck = precheck,
	.verify = verify,
	.extend = extend,
};
