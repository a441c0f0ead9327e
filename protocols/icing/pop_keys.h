/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A worker's PoP keys. Making one takes an X25519 operation, so a worker only asks for it, and
 * another thread answers (§3.2).
 */
#pragma once

#include "core/node.h"
#include "protocols/icing/wire.h"
#include "util/set_cache.h"

#define ICING_REQUESTS 256U

_Static_assert(sizeof(struct icing_id) == sizeof(struct pv_cache_name), "an ID names a cached key");

/* A node of the network, under its ID. */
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

	/* A ring. The worker moves asked and taken, and the other thread answered. */
	struct icing_request {
		struct icing_peer *peer;
		struct pv_block key;
	} requests[ICING_REQUESTS];
	uint32_t asked;
	uint32_t taken;
	uint32_t answered;
};

struct icing_id pv_icing_id_of(const struct pv_public_key *key);

/* k_{i,j}. With a key that is not a valid point, it is one that nobody else has. */
struct pv_block pv_icing_pop_key(const struct pv_identity *own, const struct pv_public_key *other);

/* Clear them even if it fails, which it does with -ENOMEM. */
PV_MUST_CHECK int pv_icing_pop_keys_init(struct icing_pop_keys *keys, const struct pv_node *node,
					 size_t capacity);
void pv_icing_pop_keys_clear(struct icing_pop_keys *keys);

struct icing_peer *pv_icing_find_peer(const struct icing_pop_keys *keys, const struct icing_id *id);

/*
 * For a key that is not in the cache. Makes it and returns PV_FORWARD if @on_the_spot, and
 * otherwise asks for it and returns PV_HELD. Or it returns why there will be none.
 */
PV_MUST_CHECK enum pv_verdict pv_icing_pop_key_miss(struct icing_pop_keys *keys,
						    const struct icing_id *id, bool synchronous,
						    struct pv_block *key, uint64_t *counters);

/* Puts the answers into the cache. Returns whether there were any. */
bool pv_icing_pop_keys_collect(struct icing_pop_keys *keys, uint64_t *counters);

/* The other thread's part. Returns whether there was anything to do. */
bool pv_icing_pop_keys_answer(struct icing_pop_keys *keys);
