/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the workers of one node share. Once it has a worker, only its filter, log and ledgers
 * change; revision.h tells how a live node changes all the same.
 */
#pragma once

#include "backends.h"
#include "memo.h"
#include "session_copy.h"

#define PV_PROTOCOL_IDS 256

/* The settings of a node that do not concern its links. */
struct pv_node_settings {
	struct pv_timing timing;
	bool gateway;	   /* it ends paths; otherwise it is a router */
	uint64_t start_ns; /* see pv_node_open() */
	bool in_order;	   /* packets leave in the order in which they came, whatever their flows */
	bool allow_forgeable;
	bool replay;		     /* whether to suppress replays */
	uint64_t replay_rate;	     /* packets a second */
	uint64_t confirm_store;	     /* for each worker: sent packets that can await confirmation */
	uint64_t confirm_delay_ns;   /* how long a receipt waits for company */
	uint64_t confirm_timeout_ns; /* how long a sent packet waits for its receipt */
	uint64_t audit_records;	     /* in a new audit log */
	uint64_t audit_epochs;	     /* how far back a router answers an audit */
	uint64_t max_sessions;	     /* of a live node */
	uint64_t setup_rate;	     /* messages a second from each link */
	uint64_t probe_interval_ns;  /* or 0 for no probes */
	uint64_t probe_timeout_ns;
};

#define PV_NODE_SETTINGS_DEFAULT                                             \
	((struct pv_node_settings){ .timing = PV_TIMING_DEFAULT,             \
				    .replay = true,                          \
				    .replay_rate = 10000000,                 \
				    .confirm_store = 1U << 19,               \
				    .confirm_delay_ns = 5 * PV_NS_PER_MS,    \
				    .confirm_timeout_ns = 4 * PV_NS_PER_S,   \
				    .audit_records = 1U << 18,               \
				    .audit_epochs = 30,                      \
				    .max_sessions = 4096,                    \
				    .setup_rate = 200,                       \
				    .probe_interval_ns = 250 * PV_NS_PER_MS, \
				    .probe_timeout_ns = PV_NS_PER_S })

/* A node of the network. */
struct pv_peer {
	struct pv_public_key key;
	uint16_t interface; /* of the link to it, or 0 */
};

struct pv_node_link {
	uint64_t rules;	  /* a bit for each rule of the policy that allows this neighbor */
	unsigned int mtu; /* for the pathval header and its payload; 0 if there is no link */
	uint32_t peer_id;
	struct pv_block key; /* for control packets; the two ends agree on it */
};

struct pv_node {
	struct pv_identity identity;
	struct pv_node_settings settings;
	uint64_t first_stamp; /* a gateway neither issues nor accepts earlier ones */

	const struct pv_protocol *protocols[PV_PROTOCOL_IDS]; /* those that it serves, by id */
	uint64_t rules[PV_PROTOCOL_IDS];		      /* the rules that list each */
	struct pv_options options[PV_PROTOCOL_IDS];
	struct pv_revocation *revocations;
	size_t n_revocations;

	struct pv_peer *peers; /* all nodes, this one too */
	size_t n_peers;
	struct pv_node_link *links; /* by interface */
	size_t n_interfaces;

	struct pv_session **sessions; /* by index; a node that changes has gaps */
	uint32_t n_sessions;
	struct pv_session_table inbound;

	/* Of a node that changes. */
	bool changes;
	bool changed; /* since its last revision */
	uint64_t revision;
	uint64_t network_revision;	 /* counts the changes of its peers and revocations */
	uint64_t bases[PV_PROTOCOL_IDS]; /* what each protocol's basis said for the last revision */
	struct pv_session *retired;
	struct pv_session_copy copies[2]; /* revisions use them in turn */

	/* These three are made with the workers, if they are needed. */
	struct pv_replay *replay;
	struct pv_audit_log *audit_log;
	struct pv_ledger *ledgers[PV_MAX_WORKERS]; /* by worker, which they outlive */
	char *audit_file;			   /* NULL for a log in memory */
	const struct pv_sha *sha;
	unsigned int n_workers;
	/* For set-up. */
	struct pv_aes *aes;
	struct pv_memo *memo;
};

/* Refuses a protocol that can be forged, unless the settings ask for it. */
PV_MUST_CHECK int pv_settings_allow(const struct pv_node_settings *settings,
				    const struct pv_protocol *protocol, struct pv_error *error);

struct pv_node *pv_node_new(const struct pv_identity *identity,
			    const struct pv_node_settings *settings, struct pv_error *error);

static inline void pv_node_serve(struct pv_node *node, const struct pv_protocol *protocol,
				 uint64_t rules)
{
	node->protocols[protocol->id] = protocol;
	node->rules[protocol->id] |= rules;
}

/* These return -ENOMEM on failure. The first makes @count zeroed peers. */
PV_MUST_CHECK int pv_node_set_peers(struct pv_node *node, size_t count);
PV_MUST_CHECK int pv_node_add_link(struct pv_node *node, uint16_t interface,
				   struct pv_node_link link);
PV_MUST_CHECK int pv_node_revoke(struct pv_node *node, struct pv_revocation revocation);

/* Takes over @session, even if it fails. Its legs are open, and the node has no workers yet. */
PV_MUST_CHECK int pv_node_add_session(struct pv_node *node, struct pv_session *session,
				      struct pv_error *error);

/* Gives @user the replay filter and the audit log, if it needs them and @node lacks them too. */
PV_MUST_CHECK int pv_node_equip(const struct pv_node *node, struct pv_node *user,
				struct pv_error *error);

/* Runs @session over the sessions of @node. */
#define PV_FOR_EACH_SESSION(session, node)                                                 \
	for (uint32_t session##_at = 0; session##_at < (node)->n_sessions; session##_at++) \
		if (((session) = (node)->sessions[session##_at]) != NULL)

PV_INLINE const struct pv_session *pv_node_session_at(const struct pv_node *node, uint32_t index)
{
	return index < node->n_sessions ? node->sessions[index] : NULL;
}

/* Every index of a session, now or later, is below this. */
static inline uint32_t pv_node_session_room(const struct pv_node *node)
{
	return node->changes ? (uint32_t)node->settings.max_sessions : node->n_sessions;
}

/* Whether it has one, or may get one later. */
bool pv_node_expects_sessions(const struct pv_node *node, const struct pv_protocol *protocol);

PV_INLINE const struct pv_node_link *pv_node_link(const struct pv_node *node, uint16_t interface)
{
	return interface < node->n_interfaces && node->links[interface].mtu != 0
		       ? &node->links[interface]
		       : NULL;
}

/* Whether one rule lists the protocol and the neighbors on both links. */
PV_INLINE bool pv_node_may_relay(const struct pv_node *node, const struct pv_protocol *protocol,
				 uint16_t ingress, uint16_t egress)
{
	return ingress < node->n_interfaces && egress < node->n_interfaces &&
	       (node->rules[protocol->id] & node->links[ingress].rules &
		node->links[egress].rules) != 0;
}

/* The node's value for option @index of @protocol, or 0 if that member of its family lacks it. */
static inline uint32_t pv_node_option(const struct pv_node *node,
				      const struct pv_protocol *protocol, unsigned int index)
{
	if (index >= protocol->n_options)
		return 0;
	return pv_option_value(protocol->options, &node->options[protocol->id], index);
}

/* Whether slow work is done at once, because no other packet or timer is waiting for the core. */
PV_INLINE bool pv_node_works_on_the_spot(const struct pv_node *node)
{
	return node->settings.start_ns == 0;
}

/* Whether the protocol's packets go through the replay filter here, if there is one. */
PV_INLINE bool pv_node_filters(const struct pv_node *node, const struct pv_protocol *protocol)
{
	return protocol->stamped && (node->settings.gateway || !protocol->routers_verify_nothing);
}
