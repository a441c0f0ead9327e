/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A worker's PoP keys: the keys that this node shares with each other node. Making one takes an
 * X25519 operation, which is too slow for a live worker, so another thread does it (§3.2).
 */
#pragma once

#include "core/node.h"
#include "protocols/icing/wire.h"
#include "util/set_cache.h"

#define ICING_REQUESTS 256U

_Static_assert(sizeof(struct icing_id) == sizeof(struct pv_cache_name), "an ID names a cached key");

/* A node of the network, with its ICING ID. */
struct icing_peer {
	struct icing_id id;
	struct pv_peer peer;
	bool asked_for;
};

struct icing_pop_keys {
	struct pv_identity identity;
	struct icing_id own_id;
	struct icing_peer *peers; /* sorted by ID */
	size_t n_peers;
	struct pv_set_cache cache;

	/*
	 * A ring of requests. The worker advances asked, the other thread advances answered, and
	 * the worker advances taken as it collects the answers.
	 */
	struct icing_request {
		struct icing_peer *peer;
		struct pv_block key;
	} requests[ICING_REQUESTS];
	uint32_t asked;
	uint32_t taken;
	uint32_t answered;
};

/* Returns a node's ID: the first 20 bytes of the SHA-256 of its X25519 public key. */
struct icing_id pv_icing_id_of(const struct pv_public_key *key);

/*
 * Returns k_{i,j}, the key that two nodes share. If @other is not a valid point, returns a random
 * key, under which no proof will verify.
 */
struct pv_block pv_icing_pop_key(const struct pv_identity *own, const struct pv_public_key *other);

/*
 * Copies the identity and the peers of @node, and allocates a cache of @capacity keys. Returns 0 or
 * -ENOMEM; call pv_icing_pop_keys_clear() in either case.
 */
PV_MUST_CHECK int pv_icing_pop_keys_init(struct icing_pop_keys *keys, const struct pv_node *node,
					 size_t capacity);

/* Frees the list of peers and the cache, but not @keys itself. */
void pv_icing_pop_keys_clear(struct icing_pop_keys *keys);

/* Returns the node with this ID, or NULL if the network has none. */
struct icing_peer *pv_icing_find_peer(const struct icing_pop_keys *keys, const struct icing_id *id);

/*
 * Handles a key that is not in the cache. If @synchronous, makes @key now and returns PV_FORWARD.
 * Otherwise asks the other thread for it and returns PV_HELD. Returns a drop reason if the node is
 * unknown or the ring of requests is full.
 */
PV_MUST_CHECK enum pv_verdict pv_icing_pop_key_miss(struct icing_pop_keys *keys,
						    const struct icing_id *id, bool synchronous,
						    struct pv_block *key, uint64_t *counters);

/* Moves the other thread's answers into the cache. Returns whether there were any. */
bool pv_icing_pop_keys_collect(struct icing_pop_keys *keys, uint64_t *counters);

/* Makes the requested keys, on the other thread. Returns whether there were any requests. */
bool pv_icing_pop_keys_answer(struct icing_pop_keys *keys);
