/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * All that a worker may read of its node: settings, links, sessions and the shared tables. A
 * snapshot does not change while a worker has it, so workers read it without a lock.
 */
#pragma once

#include "core/session_table.h"
#include "util/racy.h"

#define PV_PROTOCOL_IDS 256

/* A node of the network. */
struct pv_peer {
	struct pv_public_key key;
	uint16_t interface; /* of the link to that node, or 0 if it is no neighbor */
	bool revoked;
};

/* A link to a neighbor. */
struct pv_node_link {
	uint64_t rules;	  /* a bit for each rule of the policy that allows this neighbor */
	unsigned int mtu; /* for the pathval header and its payload; 0 if there is no link */
	uint32_t peer_id;
	bool revoked; /* one of its ends is; it then has no mtu, and so counts as no link */
	unsigned int shortfall; /* how much less it has proved to carry; not for workers */
	bool older;		/* the neighbor runs release 0.1; not for workers either */
	struct pv_block key;	/* authenticates control packets; both ends derive it */
};

/* What keeps the replay filter sound after a live node's clock has been set back. */
struct pv_clock_steps {
	/* Is added to stamps, so that the filter's time still goes forward. */
	uint64_t filter_offset;
	/* The stamps, now in the future, that the node may have taken and has forgotten. */
	struct pv_window barred;
};

struct pv_snapshot {
	struct pv_block root_key; /* the parent of the epoch keys; workers get no other secret */
	struct pv_node_settings settings;
	bool live; /* the node sets up sessions while it runs, and so publishes more snapshots */
	bool draining; /* the router is being drained, so its workers note what still crosses it */
	uint64_t first_stamp; /* a gateway neither issues nor accepts earlier stamps */
	const struct pv_sha *sha;
	struct pv_clock_steps steps;

	/* By protocol id: the protocols that the node serves, and a router's rules for each. */
	const struct pv_protocol *protocols[PV_PROTOCOL_IDS];
	uint64_t rules[PV_PROTOCOL_IDS];
	struct pv_options options[PV_PROTOCOL_IDS];
	struct pv_revocation *revocations;
	size_t n_revocations;

	struct pv_peer *peers; /* all nodes of the network, this one too */
	size_t n_peers;
	uint32_t *revoked_ids; /* of the revoked nodes, in rising order */
	size_t n_revoked_ids;
	struct pv_node_link *links; /* by interface */
	size_t n_interfaces;

	struct pv_session **sessions; /* by index; a live node's array has gaps */
	uint32_t n_sessions;
	struct pv_session_table inbound;
	struct pv_index_set changed_sessions; /* since the snapshot before; it may list more */

	/* The tables that all workers write, without locks. Each is NULL if nothing needs it. */
	struct pv_replay *replay;
	struct pv_audit_log *audit_log;
	/* By worker, and then by session. Only that worker writes them. The list ends with NULL. */
	const struct pv_session_counters *counters[PV_MAX_WORKERS + 1];
};

/* The data packets that a gateway's workers have sent and delivered on a session, modulo 2^32. */
struct pv_traffic {
	uint32_t sent; /* with the unsent ones, since the path has lost those too */
	uint32_t delivered;
};

/* Adds up the traffic of the session with @index. Any thread may ask while the workers count. */
static inline struct pv_traffic pv_snapshot_traffic(const struct pv_snapshot *snapshot,
						    uint32_t index)
{
	struct pv_traffic sum = { 0, 0 };

	for (size_t worker = 0; snapshot->counters[worker] != NULL; worker++) {
		const volatile struct pv_session_counters *own = &snapshot->counters[worker][index];

		/* Each counter is an aligned word with one writer, so it reads as old or as new. */
		PV_RACY_READ(sum.sent += (uint32_t)own->sent);
		PV_RACY_READ(sum.delivered += (uint32_t)own->delivered);
	}
	return sum;
}

/* Runs @session over the sessions of @snapshot. */
#define PV_FOR_EACH_SESSION(session, snapshot)                                                 \
	for (uint32_t session##_at = 0; session##_at < (snapshot)->n_sessions; session##_at++) \
		if (((session) = (snapshot)->sessions[session##_at]) != NULL)

PV_INLINE const struct pv_session *pv_snapshot_session(const struct pv_snapshot *snapshot,
						       uint32_t index)
{
	return index < snapshot->n_sessions ? snapshot->sessions[index] : NULL;
}

/* Returns an upper bound, exclusive, on the index of every present or future session. */
static inline uint32_t pv_snapshot_session_room(const struct pv_snapshot *snapshot)
{
	return snapshot->live ? (uint32_t)snapshot->settings.max_sessions : snapshot->n_sessions;
}

/* Returns the link on @interface, or NULL if there is none. */
PV_INLINE const struct pv_node_link *pv_snapshot_link(const struct pv_snapshot *snapshot,
						      uint16_t interface)
{
	return interface < snapshot->n_interfaces && snapshot->links[interface].mtu != 0
		       ? &snapshot->links[interface]
		       : NULL;
}

/* Returns whether the link on @interface is closed because one of its ends is revoked. */
PV_INLINE bool pv_snapshot_link_is_revoked(const struct pv_snapshot *snapshot, uint16_t interface)
{
	return interface < snapshot->n_interfaces && snapshot->links[interface].revoked;
}

/* Returns whether the node with @id is revoked. The caller has checked that some node is. */
PV_INLINE bool pv_snapshot_id_is_revoked(const struct pv_snapshot *snapshot, uint32_t id)
{
	const uint32_t *first = snapshot->revoked_ids;

	for (size_t count = snapshot->n_revoked_ids; count > 1; count -= count / 2)
		first += first[count / 2] <= id ? count / 2 : 0;
	return *first == id;
}

/* Returns whether one rule lists the protocol and the neighbors on both links. */
PV_INLINE bool pv_snapshot_may_relay(const struct pv_snapshot *snapshot,
				     const struct pv_protocol *protocol, uint16_t ingress,
				     uint16_t egress)
{
	return ingress < snapshot->n_interfaces && egress < snapshot->n_interfaces &&
	       (snapshot->rules[protocol->id] & snapshot->links[ingress].rules &
		snapshot->links[egress].rules) != 0;
}

/*
 * Returns the node's value for option @index, or 0 if this member of the family lacks the option.
 */
static inline uint32_t pv_snapshot_option(const struct pv_snapshot *snapshot,
					  const struct pv_protocol *protocol, unsigned int index)
{
	if (index >= protocol->n_options)
		return 0;
	return pv_option_value(protocol->options, &snapshot->options[protocol->id], index);
}

/* Returns whether any of the protocol's packets go through this node's replay filter. */
PV_INLINE bool pv_snapshot_filters(const struct pv_snapshot *snapshot,
				   const struct pv_protocol *protocol)
{
	return pv_protocol_filters(protocol, snapshot->settings.gateway);
}
