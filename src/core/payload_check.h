/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Checks that a payload matches its DataHash, for protocols whose proofs cover the hash and not the
 * payload. A receiver checks every packet, and a router as many as its payload_check option says,
 * or all if it has a service. One worker owns each pv_payload_check.
 */
#pragma once

#include "core/node.h"

enum pv_payload_check_mode {
	PV_PAYLOAD_CHECK_OFF,
	PV_PAYLOAD_CHECK_ADAPTIVE,
	PV_PAYLOAD_CHECK_ALWAYS,
};

#define PV_PAYLOAD_CHECK_OPTION                                                      \
	{                                                                            \
		.name = "payload_check",                                             \
		.meaning = "whether a router hashes payloads",                       \
		.scopes = PV_SCOPE_NODE,                                             \
		.words = (const char *const[]){ "off", "adaptive", "always", NULL }, \
	}

/*
 * A source can find two payloads with the same 16-byte DataHash in 2^64 steps. With "full", the
 * header also carries the other 16 bytes of the hash, and each router's proof covers all 32 and
 * the stamp. The source chooses for its path, so a node that distrusts it must demand "full".
 */
#define PV_BINDING_OPTION                                                                          \
	{                                                                                          \
		.name = "binding",                                                                 \
		.meaning = "whether routers' proofs cover the stamp and the payload's whole hash", \
		.scopes = PV_SCOPE_PATH | PV_SCOPE_NODE,                                           \
		.words = (const char *const[]){ "paper", "full", NULL },                           \
		.flag = PV_FLAG_FULL_BINDING,                                                      \
		.omit_default = true,                                                              \
	}

/* Refuses a path with the paper's binding if the node demands the full one. grant() calls it. */
PV_MUST_CHECK int pv_binding_check(const struct pv_node *node, const struct pv_params *params,
				   struct pv_error *error);

struct pv_payload_check;

/* Makes a worker's state, or returns NULL if memory runs out. Free it with pv_secret_free(). */
struct pv_payload_check *pv_payload_check_new(const struct pv_node *node,
					      enum pv_payload_check_mode mode);

/*
 * Returns the mask of the live packets to check, in which the first packet of a group stands for
 * the group. The packets must be authentic and have their identities.
 */
uint32_t pv_payload_check_choose(const struct pv_payload_check *check,
				 const struct pv_batch *batch);

/* Adapts the share of packets that are checked on @interface to the outcome of one check. */
void pv_payload_check_learn(struct pv_payload_check *check, uint16_t interface, bool mismatch);

/* Hashes the payloads of the packets in @which. */
void pv_hash_payloads(const struct pv_snapshot *snapshot, const struct pv_batch *batch,
		      uint32_t which, struct pv_digest *digests);

/*
 * Drops those packets in @which whose payloads differ from the 16-byte DataHash at @hash_offset
 * of their headers, and learns from the outcome. A packet with PV_FLAG_FULL_BINDING must also have
 * the rest of the hash at @tail_offset.
 */
void pv_payload_check_run(struct pv_payload_check *check, const struct pv_snapshot *snapshot,
			  struct pv_batch *batch, uint32_t which, size_t hash_offset,
			  size_t tail_offset);
