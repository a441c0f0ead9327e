/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes and caches PoP keys, and passes requests for them from a worker to another thread. */
#include <stdlib.h>

#include "protocols/icing/counters.h"
#include "protocols/icing/pop_keys.h"

struct icing_id pv_icing_id_of(const struct pv_public_key *key)
{
	struct pv_digest digest;
	struct icing_id id;

	crypto_hash_sha256(digest.bytes, key->exchange, sizeof(key->exchange));
	memcpy(&id, &digest, sizeof(id));
	return id;
}

struct pv_block pv_icing_pop_key(const struct pv_identity *own, const struct pv_public_key *other)
{
	struct pv_block key;

	if (!pv_identity_agree(own, other, "pathval 1 icing", &key))
		pv_random(&key, sizeof(key));
	return key;
}

/* Compares two IDs. Either may be a struct icing_peer, which starts with its ID. */
static int by_id(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct icing_id));
}

int pv_icing_pop_keys_init(struct icing_pop_keys *keys, const struct pv_node *node, size_t capacity)
{
	keys->identity = node->identity;
	keys->n_peers = node->state.n_peers;
	keys->own_id = pv_icing_id_of(&node->identity.public_key);
	keys->peers = calloc(node->state.n_peers + 1, sizeof(*keys->peers));
	if (keys->peers == NULL)
		return -ENOMEM;
	for (size_t i = 0; i < node->state.n_peers; i++)
		keys->peers[i] =
			(struct icing_peer){ .id = pv_icing_id_of(&node->state.peers[i].key),
					     .peer = node->state.peers[i] };
	qsort(keys->peers, node->state.n_peers, sizeof(*keys->peers), by_id);
	return pv_set_cache_init(&keys->cache, capacity);
}

void pv_icing_pop_keys_clear(struct icing_pop_keys *keys)
{
	free(keys->peers);
	pv_set_cache_clear(&keys->cache);
}

struct icing_peer *pv_icing_find_peer(const struct icing_pop_keys *keys, const struct icing_id *id)
{
	return bsearch(id, keys->peers, keys->n_peers, sizeof(*keys->peers), by_id);
}

/* Caches a newly made key, and counts it and any eviction. */
static void cache_key(struct icing_pop_keys *keys, const struct icing_id *id,
		      const struct pv_block *key, uint64_t *counters)
{
	counters[ICING_POP_KEYS_MADE]++;
	counters[ICING_POP_KEYS_EVICTED] += pv_set_cache_put(&keys->cache, (const void *)id, key);
}

enum pv_verdict pv_icing_pop_key_miss(struct icing_pop_keys *keys, const struct icing_id *id,
				      bool synchronous, struct pv_block *key, uint64_t *counters)
{
	struct icing_peer *peer = pv_icing_find_peer(keys, id);

	if (peer == NULL)
		return PV_DROP_UNKNOWN_NODE;
	/* A revocation replaces the instance with its caches, so such a node always misses. */
	if (peer->peer.revoked)
		return PV_DROP_REVOKED;
	if (synchronous) {
		*key = pv_icing_pop_key(&keys->identity, &peer->peer.key);
		cache_key(keys, id, key, counters);
		return PV_FORWARD;
	}
	if (!peer->asked_for) {
		if (keys->asked - keys->taken == ICING_REQUESTS)
			return PV_DROP_QUEUE_FULL;
		peer->asked_for = true;
		keys->requests[keys->asked % ICING_REQUESTS].peer = peer;
		__atomic_store_n(&keys->asked, keys->asked + 1, __ATOMIC_RELEASE);
	}
	return PV_HELD;
}

bool pv_icing_pop_keys_collect(struct icing_pop_keys *keys, uint64_t *counters)
{
	const uint32_t answered = __atomic_load_n(&keys->answered, __ATOMIC_ACQUIRE);
	const bool any = keys->taken != answered;

	for (; keys->taken != answered; keys->taken++) {
		struct icing_request *request = &keys->requests[keys->taken % ICING_REQUESTS];

		cache_key(keys, &request->peer->id, &request->key, counters);
		request->peer->asked_for = false;
	}
	return any;
}

bool pv_icing_pop_keys_answer(struct icing_pop_keys *keys)
{
	const uint32_t asked = __atomic_load_n(&keys->asked, __ATOMIC_ACQUIRE),
		       first = keys->answered;

	for (uint32_t at = first; at != asked; at++) {
		struct icing_request *request = &keys->requests[at % ICING_REQUESTS];

		request->key = pv_icing_pop_key(&keys->identity, &request->peer->peer.key);
	}
	/*
	 * Publish all answers at once, since each publication makes the worker retry its packets.
	 */
	__atomic_store_n(&keys->answered, asked, __ATOMIC_RELEASE);
	return first != asked;
}
