/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A node: the owner of a key, of its sessions, and of everything that its workers share.
 *
 * One thread owns a node. Workers never see the node itself, but only a snapshot (snapshot.h). For
 * a node with fixed sessions that is node->state. A live node changes node->state at will, and
 * gives its workers copies of it (node_update.h).
 */
#pragma once

#include "core/key_cache.h"
#include "core/session_copy.h"
#include "core/snapshot.h"
#include "crypto/backends.h"

/* One of the node's links, as pv_node_links() lists it. */
struct pv_neighbor_entry {
	char name[PV_NAME_SIZE];
	uint16_t interface;
	uint16_t peer_interface;
};

struct pv_node {
	struct pv_snapshot state;
	struct pv_identity identity;
	struct pv_aes *aes; /* for set-up; each worker has its own */
	struct pv_key_cache *key_cache;
	char *audit_file;      /* NULL for an audit log in memory */
	bool audits_in_memory; /* a live node keeps such a log only if this is set */
	struct pv_neighbor_entry *neighbors;
	size_t n_neighbors;
	unsigned int n_workers;
	/* By worker. They outlive the workers, since any worker may match receipts in any store. */
	struct pv_confirm_store *confirm_stores[PV_MAX_WORKERS];

	/* The rest is used only by a live node, whose sessions change while its workers run. */
	bool changed;		     /* node->state differs from the latest snapshot */
	uint64_t n_snapshots;	     /* made so far, and so the number of the latest */
	uint64_t network_generation; /* counts the changes of the peers and the revocations */
	uint64_t generations[PV_PROTOCOL_IDS]; /* what each protocol's generation() last returned */
	struct pv_session *retired;	       /* replaced, but perhaps still in use by a worker */
	struct pv_session_copy copies[2];      /* snapshots use them in turn */
};

/* Makes a node that has no peers, links or sessions yet. Returns NULL on failure. */
struct pv_node *pv_node_new(const struct pv_identity *identity,
			    const struct pv_node_settings *settings, struct pv_error *error);

/* Makes the node serve @protocol, and adds @rules to the mask of the policy rules that list it. */
static inline void pv_node_serve(struct pv_node *node, const struct pv_protocol *protocol,
				 uint64_t rules)
{
	node->state.protocols[protocol->id] = protocol;
	node->state.rules[protocol->id] |= rules;
}

/* Allocates @count zeroed peers for the caller to fill in. Returns 0 or -ENOMEM. */
PV_MUST_CHECK int pv_node_set_peers(struct pv_node *node, size_t count);

/* Sets the link on @interface. Returns 0 or -ENOMEM. */
PV_MUST_CHECK int pv_node_add_link(struct pv_node *node, uint16_t interface,
				   struct pv_node_link link);

/* Adds a revocation of tags. Returns 0 or -ENOMEM. */
PV_MUST_CHECK int pv_node_revoke(struct pv_node *node, struct pv_revocation revocation);

/* Adds @session, whose legs are open, to a node without workers. Takes it over even on failure. */
PV_MUST_CHECK int pv_node_add_session(struct pv_node *node, struct pv_session *session,
				      struct pv_error *error);

/*
 * Makes the replay filter and the audit log for @next, if it needs them and neither it nor @node
 * has them. @next is @node itself, or the node that a reload has opened.
 */
PV_MUST_CHECK int pv_node_add_shared_tables(const struct pv_node *node, struct pv_node *next,
					    struct pv_error *error);

/* Returns whether the node has a session of @protocol, or may get one later. */
bool pv_node_expects_sessions(const struct pv_node *node, const struct pv_protocol *protocol);
