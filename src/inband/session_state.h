/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The sessions of a live node: which index each has, what the agent knows of it beside its keys,
 * and when it ends.
 */
#pragma once

#include "inband/path_state.h"

/* The directions for pv_session_states_open(), as a mask. */
#define PV_FORWARD_LEG 1U
#define PV_BOTH_LEGS 3U

/* Ends a warning about a node that lacks the latest version of set-up. */
#define PV_FALLBACK_CURE "; upgrade it, and then set min_setup_version"

/* The state of the session with the same index. It outlasts the session's renewals. */
struct pv_session_state {
	uint32_t source_id; /* 0 if the index has no session */
	uint32_t number;
	uint64_t vacant_since_ns;
	uint32_t former_source_id; /* of the last session at a vacant index */
	size_t remote;	     /* its path at a source, its peer at a destination, or PV_NO_REMOTE */
	uint32_t next_alike; /* 1 + the next index in the same bucket, or 0 */
	uint16_t mtu;	     /* what the path has been found to carry, or 0 if all that it should */
	bool in_new_file;    /* used only during a reload */

	/* At either end: the source's time in the last probe that had the right tag, or 0. */
	uint64_t probe_ns;

	/* At a destination: what the source's probes say, for return_paths.c. */
	uint32_t carries;	/* the number of the path whose traffic this session has, or 0 */
	bool carries_is_proven; /* nobody but the source can have said so */
	uint64_t heard_ns;	/* when the last probe came */
	uint64_t gap_ns;	/* between the last two probes */

	/* At a destination: what the source says of the path, for peer_health.c. */
	enum pv_health health;
	uint32_t rtt_us;
	uint64_t asked_ns;	   /* when the last question with a tag came, or 0 */
	uint64_t alive_ns;	   /* when that or data last came */
	uint64_t interval_ns;	   /* within which the next question is due */
	struct pv_traffic traffic; /* when it was last looked at */

	/* For a session that was set up in band. */
	unsigned int version; /* of the latest charter; 0 if that is private or there is none */
	uint32_t older_id;    /* the node that made set-up fall back to that version, or 0 */
	bool answered;	      /* false at a router while the destination may yet refuse */
	uint64_t until_ns;    /* when this node's consent ends */
	uint64_t charter_ns;
	size_t charter_len;
	uint8_t charter[PV_CHARTER_MAX_LEN]; /* to check the session again at a reload */
};

struct pv_session_states {
	struct pv_agent_context *ctx;
	struct pv_path_states *paths; /* each of which is told the index of its session */
	struct pv_session_state *of;  /* by index, up to max_sessions */
	uint64_t last_probe_ns;	      /* the time in the last probe that the node has sent */
	bool routes_stale;	      /* a destination must choose its return paths again */
	/* A hash table by source and number. Each bucket holds 1 + its first index, or 0. */
	uint32_t buckets[4096];
	uint64_t seed[2];
	uint8_t padded[UINT16_MAX]; /* the probe that is being sent, and then only zeros */
};

/* How a session was set up. */
struct pv_setup_report {
	unsigned int version; /* 0 if no grants were exchanged in band */
	/* The node that keeps it from the latest version, or NULL. Routers know only the source. */
	const char *fallback;
};

/*
 * Opens the session that @charter asks for at node @hop, or adds the charter's epoch to it. It
 * opens the legs in @directions on @grants, and the session ends at @until_ns. Returns its index,
 * -ESTALE if a later charter has superseded this one, or another negative errno and @error.
 */
PV_MUST_CHECK int pv_session_states_open(struct pv_session_states *states,
					 const struct pv_charter *charter, unsigned int hop,
					 const struct pv_duplex_grants *grants,
					 unsigned int directions, uint64_t until_ns,
					 struct pv_error *error);

/* Returns the index of the session with this source and number, or PV_NO_SESSION. */
uint32_t pv_session_states_find(const struct pv_session_states *states, uint32_t source_id,
				uint32_t number);

/* Returns whether the node has a session with just these parameters. */
bool pv_session_states_have(const struct pv_session_states *states, uint32_t source_id,
			    uint32_t number, const struct pv_digest *digest);

/* Makes the session with @index carry payloads of up to @mtu bytes, and logs a change. */
void pv_session_states_set_mtu(struct pv_session_states *states, uint32_t index, unsigned int mtu);

/* Ends the session with @index. */
void pv_session_states_drop(struct pv_session_states *states, uint32_t index);

/* Ends @session if it was set up in band, and its keys or this node's consent have run out. */
void pv_session_states_expire(struct pv_session_states *states, const struct pv_session *session);

/* Makes the states of the provisioned sessions that the node starts with. */
void pv_session_states_start(struct pv_session_states *states);

/* Before a reload to @config: fails unless the sessions of @next fit beside the present ones. */
PV_MUST_CHECK int pv_session_states_check_room(const struct pv_session_states *states,
					       const struct pv_config *config,
					       const struct pv_node *next, struct pv_error *error);

/*
 * After a reload: takes over the provisioned sessions of @next, keeps those from set-up that the
 * new configuration allows, and ends all others.
 */
void pv_session_states_reload(struct pv_session_states *states, struct pv_node *next);

/* Records which node has made the session with @index fall back, or 0, and logs a change. */
void pv_session_states_note_fallback(struct pv_session_states *states, uint32_t index,
				     uint32_t older_id);

/* Returns in which version of set-up @session was made, and which node caused a fallback. */
struct pv_setup_report pv_session_states_report(const struct pv_session_states *states,
						const struct pv_session *session);
